//! What git does to the files is git's change; what an agent discards with git is the agent's.

use whydid::engine::query;

use crate::scripted_agent::{Agent, outline};
use crate::support::{Project, wait_until};
use crate::watching::wait_until_recorded;

/// On `main`, with a branch `other` that changes `a`, deletes `b` and adds `c`.
fn repository() -> Project {
    let project = Project::bare();
    project.git("init -q");
    let commit = |files: &[(&str, &str)]| {
        for (path, text) in files.iter() {
            project.write(path, text);
        }
        project.git("add -A");
        project.git("commit -qm work");
    };
    commit(&[("a", "one\n"), ("b", "b\n"), ("keep", "keep\n")]);
    project.git("switch -qc other");
    project.remove("b");
    commit(&[("a", "two\n"), ("c", "c\n")]);
    project.git("switch -q main");
    project.ok("init");
    project.ok("daemon stop");
    project
}

const SWITCH: &str = "git checkout: moving from main to other";

#[test]
fn a_pull_between_turns_is_its_own_change() {
    needs!("git");
    let project = repository();
    project.turn("aider", "s", "Edit", || project.write("keep", "edited\n"));
    project.git("pull -q --ff-only . other");
    project.turn("aider", "s", "Only talk", || ());
    assert_eq!(outline(&project), ["Edit | keep?", "git pull: Fast-forward | a b c"]);
    let pull = &project.json("list")[0];
    assert!(pull["kind"] == "git" && pull["prompt"].is_null());
    assert_eq!(project.json("sessions")[0]["turns"][1]["changes"], serde_json::json!([]));
}

#[test]
fn the_watcher_labels_a_switch_by_itself_and_keeps_hand_edits_apart() {
    needs!("git");
    let project = repository();
    project.ok("daemon start");
    project.write("keep", "mine\n");
    project.git("switch -q other");
    let engine = project.engine();
    wait_until("the switch is labelled", || {
        query::all_changes(&engine.snapshot().unwrap())
            .unwrap()
            .any(|change| change.unwrap().cause.kind() == "git")
    });
    let mut changes = outline(&project);
    changes.sort();
    assert_eq!(changes, [format!("{SWITCH} | a b c"), "hand | keep".into()]);
}

#[test]
fn a_checkout_saved_in_pieces_before_head_moves_is_still_gits() {
    needs!("git");
    let project = repository();
    project.ok("daemon start");
    for step in [None, Some(""), Some("two\n")] {
        step.map_or_else(|| project.remove("a"), |text| project.write("a", text));
        wait_until_recorded(&project);
    }
    project.git("switch -qf other");
    assert_eq!(outline(&project), [format!("{SWITCH} | a b c")]);
}

#[test]
fn a_switch_that_an_agent_runs_names_its_turn() {
    needs!("git");
    let project = repository();
    let mut claude = Agent::new(&project, "claude", "s");
    claude.prompt("Look at the branch");
    claude.shell(|| drop(project.git("switch -q other")));
    claude.stop();
    assert_eq!(outline(&project), [format!("{SWITCH} | a b c")]);
    assert_eq!(project.json("list")[0]["prompt"], "Look at the branch");
}

#[test]
fn committing_and_moving_head_without_the_files_relabels_nothing() {
    needs!("git");
    let project = repository();
    let mut claude = Agent::new(&project, "claude", "s");
    claude.prompt("Edit and commit");
    claude.shell(|| {
        project.write("a", "three\n");
        project.git("commit -qam three");
    });
    claude.stop();
    project.git("reset -q --soft HEAD~");
    project.git("reset -q --soft HEAD@{1}");
    assert_eq!(outline(&project), ["Edit and commit | a?"]);
}

#[test]
fn work_that_an_agent_discards_comes_back_with_an_undo_of_its_turn() {
    needs!("git");
    for command in ["reset -q --hard", "reset -q --hard other"] {
        let project = repository();
        project.write("a", "one\nan hour's work\n");
        project.write("untracked", "more work\n");
        let mut claude = Agent::new(&project, "claude", "s");
        claude.prompt("Tidy up");
        claude.shell(|| drop((project.git(command), project.git("clean -qfd"))));
        claude.stop();
        let list = project.json("list");
        let turn =
            list.iter().find(|change| change["kind"] == "edit" && change["prompt"] == "Tidy up");
        project.ok(&format!("undo {} --yes", turn.unwrap()["id"]));
        assert_eq!(
            [project.read("a"), project.read("untracked")],
            ["one\nan hour's work\n", "more work\n"]
        );
    }
}

#[test]
fn a_rebase_is_one_change() {
    needs!("git");
    let project = repository();
    for (path, text) in [("d", "d\n"), ("d", "more d\n")] {
        project.write(path, text);
        project.git("add -A");
        project.git("commit -qm work");
    }
    project.checkpoint();
    project.git("rebase -q other");
    assert_eq!(outline(&project), ["hand | d", "git rebase | a b c"]);
}

#[test]
fn line_ending_conversion_does_not_hide_a_switch() {
    needs!("git");
    let project = repository();
    project.git("config core.autocrlf true");
    project.git("switch -q other");
    assert_eq!(project.read("a"), "two\r\n");
    assert_eq!(outline(&project), [format!("{SWITCH} | a b c")]);
}

#[test]
fn moves_are_still_found_after_git_prunes_its_log() {
    needs!("git");
    let project = repository();
    project.git("reflog expire --expire=all --all");
    project.ok("list");
    project.git("switch -q other");
    assert_eq!(outline(&project), [format!("{SWITCH} | a b c")]);
}

#[cfg(unix)]
#[test]
fn a_git_that_hangs_does_not_stop_the_record() {
    use crate::explaining::stand_ins;
    needs!("git");
    let project = repository();
    for branch in ["other", "main", "other"] {
        project.git(&format!("switch -q {branch}"));
    }
    stand_ins::install(&project, "git", r#"echo asked >> "$HOME/calls"; exec sleep 600"#);
    stand_ins::run(&project, "checkpoint", &[("WHYDID_AI", "off")]).ok();
    assert_eq!(project.read("../home/calls"), "asked\n");
    assert_eq!(outline(&project), ["hand | a b c"]);
}
