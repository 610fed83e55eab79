//! Sessions, bisect, forks, settings and finding things, by keys alone.

use std::os::unix::fs::PermissionsExt;

use whydid::engine::record;

use super::demo::{self, CLIENT_PATH};
use super::terminal::Terminal;
use super::{ENTER, ESC, LARGE, SMALL, open};
use crate::support::{Project, wait_until};

#[test]
fn a_session_is_undone_and_the_others_work_stays() {
    let project = demo::project();
    let mut screen = open(&project, SMALL);
    screen
        .press("2")
        .see("1 of 2")
        .press("j")
        .see("codex:b93f55a8")
        .press("u")
        .see("Undo 2 changes?");
    screen.press(ENTER).see("Undid 2 changes");
    let client = project.read(CLIENT_PATH);
    assert!(
        client.contains("* 5 / 9")
            && client.contains("RETRIES")
            && client.contains("WEATHER_TIMEOUT")
    );
    assert!(!project.read("web/Card.tsx").contains("day.low"));
    assert_eq!(project.read("TODO.txt"), "cache\nwind\nalerts\n");
}

#[test]
fn a_bisect_leads_to_the_hunk_and_undoes_only_that() {
    let project = demo::project();
    let before = project.read(CLIENT_PATH);
    let mut screen = open(&project, LARGE);
    screen.press("3").see("none was found").press("s").see("Test command").press("sh check.sh\r");
    screen.see("How it failed").see("expected 37.8").see("codex Show whole degrees only");
    assert_eq!(project.read(CLIENT_PATH), before);

    screen.press(ENTER).see("3 of 9").see("▶M weather/client.py");
    screen.press("3u").see("Undo part of").press(ENTER).see("Undid part of");
    assert!(project.read(CLIENT_PATH).contains("* 5 / 9"));
    assert!(project.read("pyproject.toml").contains("Whole degrees"));
    screen.see("tests failed earlier").press("t").see("Tests passed").see("✓ tests");
}

#[test]
fn other_views_work_during_a_bisect_and_cancelling_or_quitting_ends_its_tests() {
    let project = demo::project();
    let pid = project.scratch.join("pid");
    // The sandbox lets no file be made directly beside the project.
    std::fs::write(&pid, "").unwrap();
    let command = format!("echo $$ > {}; echo start''ed; exec sleep 600", pid.display());
    let is_alive = || {
        let pid = std::fs::read_to_string(&pid).unwrap();
        project
            .program("sh")
            .args(["-c", &format!("kill -0 {pid}")])
            .output()
            .unwrap()
            .status
            .success()
    };
    let mut screen = open(&project, SMALL);
    screen.press("3e").see("Test command").press(&format!("{command}\rs")).see("started");
    screen.press("1j").see("2 of 9").see("Find what broke ●");
    assert!(is_alive());
    screen.press("3x").see("Cancelled");
    wait_until("the test has ended", || !is_alive());

    screen.press("s").see("started").press("q").see("Keep recording").press("q").end();
    wait_until("the test has ended", || !is_alive());
}

#[test]
fn a_command_from_the_projects_config_waits_for_approval() {
    let project = demo::project();
    project.write(".whydid/config.json", r#"{"test_command": "touch ../ran"}"#);
    let mut screen = open(&project, SMALL);
    screen.press("t").see("Run this command?").press(ENTER).see_no("Run this command?");
    assert!(!project.scratch.join("ran").exists());
    screen.press("t").see("Run this command?").press("j\r").see("Tests passed");
    assert!(project.scratch.join("ran").exists());
}

#[test]
fn a_command_too_long_for_its_dialog_says_so_and_scrolls() {
    let project = Project::with(&[]);
    let command = format!("true{}\ntouch hidden", "\n#".repeat(30));
    project
        .write(".whydid/config.json", serde_json::json!({ "test_command": command }).to_string());
    let mut screen = open(&project, SMALL);
    screen.press("t").see("This is not all of it").press(&"J".repeat(30)).see("┃ touch hidden");
}

#[test]
fn a_fork_goes_back_and_restoring_the_old_tip_returns() {
    let project = demo::project();
    let before = project.read(CLIENT_PATH);
    let mut screen = open(&project, SMALL);
    screen
        .press("GkFearly\r")
        .see("Fork early?")
        .see("deletes 1 file")
        .press(ENTER)
        .see("Now on early");
    assert!(!project.path("TODO.txt").exists() && !project.read(CLIENT_PATH).contains("RETRIES"));
    assert_eq!(project.json("status")[0]["branch"], "early");

    screen
        .press("4")
        .see("[main]")
        .press("jr")
        .see("Restore the project?")
        .press(ENTER)
        .see("Restored");
    assert_eq!(project.read(CLIENT_PATH), before);
    assert_eq!(project.json("status")[0]["branch"], "main");
}

#[test]
fn settings_are_saved_and_in_force_at_once() {
    let project = demo::project();
    let config =
        || serde_json::from_str::<serde_json::Value>(&project.read(".whydid/config.json")).unwrap();
    let mut screen = open(&project, SMALL);
    screen.press("5").see("Monthly limit");
    project.write("notes.txt", "by hand\n");
    screen.press("j\r").see("Connected Codex");
    assert_eq!(crate::support::paths_of(&project.json("list")[0]), [".codex/hooks.json"]);
    assert!(project.read(".codex/hooks.json").contains("hook codex"));

    screen.press("jj\rmake check\r").see("Saved");
    assert_eq!(config()["test_command"], "make check");
    screen.press("jjjj\r\x15lots\r").see("takes a whole number").press(ESC).see_no("whole number");
    screen.press("jj\r").see("○ off");
    assert_eq!(config()["ai"]["send_diff"], false);

    screen.press("j\r").see("high-contrast").press("jjj\r");
    screen.until("a black background", |it| {
        it.screen().cell(5, 5).unwrap().bgcolor() == vt100::Color::Idx(16)
    });
    assert_eq!(config()["theme"], "high-contrast");
    screen.press("j\r").until("no mouse", |it| {
        it.screen().mouse_protocol_mode() == vt100::MouseProtocolMode::None
    });
}

#[test]
fn an_overlap_is_resolved_in_the_editor_and_markers_never_reach_the_project() {
    let project = demo::project();
    let editor = project.scratch.join("my editor");
    let script = "#!/bin/sh\necho editing; read answer; echo \"# $answer\" >> \"$1\"\n\
        [ $answer = fix ] && sed -e '/^<<<<<<</,/^=======/d' -e '/^>>>>>>>/d' \"$1\" > \"$1.new\" && mv \"$1.new\" \"$1\"\nexit 0\n";
    std::fs::write(&editor, script).unwrap();
    std::fs::set_permissions(&editor, PermissionsExt::from_mode(0o755)).unwrap();
    let mut screen = Terminal::start(
        project.command("").env("EDITOR", format!("'{}'", editor.display())),
        SMALL,
    );
    screen.see("1 of 9").press("Gku").see("Resolve it in your editor");
    screen.press("5").see("editing").press("leave\r").see("still has conflict markers");
    screen.press(ESC).see_no("conflict markers").press("5").see("leave\nediting").press("fix\r");
    screen.see("5 ● Resolve").press(ENTER).see("Undid");
    let client = project.read(CLIENT_PATH);
    assert!(
        client.contains("TIMEOUT = 10\n") && client.contains("RETRIES") && !client.contains("<<<")
    );
    assert!(client.ends_with("# leave\n# fix\n"), "the unfinished edit was lost: {client}");
}

#[test]
fn search_filters_and_blame_lead_to_the_change() {
    let project = demo::project();
    let mut screen = open(&project, LARGE);
    screen.press("/TIMEOUT\rn").see("7 of 9").press("n").see("8 of 9").press("n").see("1 of 9");
    screen.press("N").see("8 of 9").press("/no such words\r").see("No change mentions");

    screen
        .press("fj\r")
        .see("Anyone")
        .press("j\r")
        .see("by codex")
        .see("2 of 9")
        .see_no("Retry requests");
    screen.press("fjjj\r").see("Medium or high").press("j\r").see("3 of 9").see_no("each card");

    screen
        .press("H")
        .see("Which file?")
        .press("j\r")
        .see("built on by")
        .press(ESC)
        .see_no("History of");
    screen.press("bj\r").see("# back off").press("/back off\r\r").see("7 of 9").see_no("by codex");
}

#[test]
fn milestones_checkpoints_and_exports_are_stored() {
    let project = demo::project();
    let mut screen = open(&project, SMALL);
    screen.press("mv1\r").see("★ v1");
    assert_eq!(project.json("timeline")[0]["milestone"], "v1");
    screen.press("m\x15\r").see_no("★ v1");

    project.write("notes.txt", "text\n");
    screen.press("cTidy up\r").see("Recorded");
    assert!(project.ok("list").contains("Tidy up"));

    screen.press("Xj\r\r").see("Exported 10 changes");
    assert!(
        std::fs::read_to_string(project.home.join("project-history.md"))
            .unwrap()
            .contains("Retry requests")
    );
    screen.press("Xj\r\r").see("cannot create");
}

#[test]
fn a_long_history_is_walked_from_end_to_end() {
    let project = Project::unwatched(&[]);
    let engine = project.engine();
    for number in 1..=150 {
        project.write("count.txt", format!("value {number};\n"));
        record::checkpoint(&engine, Some(format!("step {number};"))).unwrap();
    }
    let mut screen = open(&project, SMALL);
    for (view, title) in [("1", "┏ Changes"), ("4", "┏ Timeline")] {
        screen.press(view).see(title).see(" 1 of 151");
        for page in 1..=20 {
            screen.press("\x06").see(&format!(" {} of 151", 1 + page * 7));
        }
        screen.see("+ value 10;").press("G").see("151 of 151").press("k").see("+ value 1;");
        screen.press("g").see(" 1 of 151").see("+ value 150;");
        screen.press(&"j".repeat(120)).see("121 of 151");
    }
}

#[test]
fn an_api_key_is_never_shown_and_stays_outside_the_project() {
    let project = Project::with(&[]);
    let nobody = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = project.command("");
    command
        .env_remove("WHYDID_AI")
        .env("ANTHROPIC_BASE_URL", format!("http://{}", nobody.local_addr().unwrap()));
    let mut screen = Terminal::start(&command, SMALL);
    screen.see("1 of 1").press("5").see("Monthly limit").press("jjjj\r").see("openai");
    screen.press("jjj\r").see("○ missing").press("jj\r").see("Paste the key");
    screen.press("\x1b[200~made-up-key\n\x1b[201~").see("> •••••••••••").press(ENTER).see("● set");
    assert!(!String::from_utf8_lossy(&screen.bytes).contains("made-up"));
    let holds_key = |folder: &std::path::Path| {
        project.program("grep").args(["-rq", "made-up-key"]).arg(folder).status().unwrap().success()
    };
    assert!(holds_key(&project.home) && !holds_key(&project.root));
}

#[test]
fn the_list_narrows_to_what_came_since_the_last_commit() {
    needs!("git");
    let project = Project::unwatched(&[("a.txt", "one\n")]);
    project.git("init");
    project.turn("aider", "s", "Committed work", || project.write("a.txt", "two\n"));
    project.git("add a.txt");
    project.git("commit -m work");
    project.turn("aider", "s", "Fresh work", || project.write("b.txt", "three\n"));
    let mut screen = open(&project, SMALL);
    screen
        .see("Committed work")
        .press("C")
        .see("since the last commit")
        .see_no("Committed work")
        .see("Fresh work");
    screen.press(ESC).see("Committed work");
}

#[test]
fn a_file_opens_in_the_editor_and_a_restore_goes_to_before_a_change() {
    let project = Project::unwatched(&[("a.txt", "one\n")]);
    project.turn("aider", "s", "Count on", || project.write("a.txt", "two\n"));
    let editor = "sh -c 'echo typed > \"$0\"'";
    let mut screen = Terminal::start(project.command("").env("VISUAL", editor), SMALL);
    screen.see("● protected").see("+ two").press("e").see("2 of 3");
    assert_eq!(project.read("a.txt"), "typed\n");
    screen.press("R").see("Restore the project?").press(ENTER).see("Restored");
    assert_eq!(project.read("a.txt"), "one\n");
}
