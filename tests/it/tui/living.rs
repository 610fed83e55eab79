//! Starting, watching, leaving, and what the terminal is sent meanwhile.

use std::time::Duration;

use whydid::engine::project;

use super::terminal::{Size, Terminal};
use super::{ENTER, ESC, LARGE, SMALL, demo, open};
use crate::support::{Project, numbered_lines, wait_until};
use crate::watching::signal;

fn is_watched(project: &Project) -> bool {
    project::watcher_info(project.engine().location()).is_some()
}

fn is_restored(terminal: &Terminal) -> bool {
    let screen = terminal.screen();
    let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
    !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste() || has_mouse)
}

#[test]
fn a_folder_without_history_is_set_up_only_if_the_user_agrees() {
    let project = Project::bare();
    project.write("a.txt", "one\n");
    let mut declined = Terminal::start(&project.command(""), SMALL);
    assert_eq!(declined.see("Set it up?").press("n\r").end().exit_code(), 3);
    assert!(!project.path(".whydid").exists());

    let mut screen = Terminal::start(&project.command(""), SMALL);
    screen.see("Set it up?").press(ENTER).see("The history starts here, with 1 file");
    assert!(!declined.text().contains("summarise"));
    project.write("a.txt", "two\n");
    screen.see("1 of 2").see("+ two");
}

#[test]
fn without_a_terminal_it_says_what_to_use_instead() {
    Project::with(&[]).run("").fails(1, "needs a terminal");
}

#[test]
fn edits_appear_as_they_are_made_and_the_selection_stays() {
    let project = demo::project();
    let mut screen = open(&project, SMALL);
    screen.press("j").see("2 of 9").see("{day.low} to");
    project.write("fresh.txt", "new\n");
    screen.see("fresh.txt").see("3 of 10").see("{day.low} to");
}

#[test]
fn quitting_as_the_watcher_says_so_or_leaves_the_daemon_running() {
    let project = Project::with(&[("a.txt", "one\n")]);
    let mut screen = open(&project, SMALL);
    assert!(screen.press("q").see("Keep recording").press("q").end().success());
    assert!(is_restored(&screen) && screen.text().contains("recording has stopped"));
    assert!(!is_watched(&project));

    let mut screen = open(&project, SMALL);
    assert!(screen.press("q").see("Keep recording").press(ENTER).end().success());
    assert!(is_watched(&project));
    assert!(open(&project, SMALL).press("q").end().success());
}

#[test]
fn a_signal_restores_the_terminal_and_logs_that_recording_stopped() {
    for name in ["TERM", "HUP", "INT"] {
        let project = Project::with(&[("a.txt", "one\n")]);
        let mut screen = open(&project, SMALL);
        signal(&project, name, screen.id());
        screen.end();
        assert!(is_restored(&screen), "{name}");
        assert!(project.read(".whydid/logs/daemon.log").contains("recording has stopped"));
    }
}

#[test]
fn a_suspended_dashboard_is_not_the_watcher_and_catches_up_afterwards() {
    needs!("ps");
    let project = Project::with(&[("a.txt", "one\n")]);
    let mut screen = open(&project, SMALL);
    screen.press("\x1a").see("not recording while it is suspended");
    assert!(is_restored(&screen) && !is_watched(&project));
    let state =
        || project.program("ps").args(["-o", "state=", "-p", &screen.id().to_string()]).output();
    wait_until("it has stopped", || state().unwrap().stdout.starts_with(b"T"));

    project.write("meanwhile.txt", "text\n");
    signal(&project, "CONT", screen.id());
    screen.see("meanwhile.txt").see("● protected");
}

#[test]
fn a_gap_in_protection_is_named() {
    let project = Project::with(&[("a.txt", "one\n")]);
    let mut screen = open(&project, SMALL);
    std::fs::File::create(project.path("huge.bin")).unwrap().set_len(1 << 30).unwrap();
    screen.see("1 file unprotected").press("!").see("huge.bin  too large").press(ESC);
    project.ok("daemon stop");
    screen.see("not recording");
}

#[test]
fn nothing_is_sent_while_idle() {
    let project = demo::project();
    let mut screen = open(&project, LARGE);
    // The quiet that is looked for is longer than any of the dashboard's own timers.
    let falls_silent = (0..100).any(|_| screen.read(Duration::from_secs(3)).is_err());
    assert!(falls_silent);
}

fn resize(screen: &mut Terminal, size: Size) {
    let before = screen.bytes.len();
    screen.resize(size);
    screen.until("a repaint", |it| it.bytes[before..].windows(4).any(|code| code == b"\x1b[2J"));
}

#[test]
fn hostile_text_stays_text_at_every_size() {
    let project = Project::unwatched(&[]);
    let nasty = "日本語\t👩‍👩‍👧 \x1b]0;owned\x07\x1b[31m\u{9b}2J\u{202e}";
    project.turn("a\x1b[5m", "s", &format!("{nasty} {}", "long ".repeat(3000)), || {
        project.write("e\x1b]0;owned\x07.rs", format!("{nasty}\r\n{}\n", "x".repeat(1 << 20)));
        project.write("z.bin", b"\0\x1b]0;owned\x07");
    });
    let mut screen = open(&project, SMALL);
    screen.see("␛]0;owned␇").see("▎ long").press("\rG").see("binary");
    for size in [(1, 1), (29, 7), (30, 8), (31, 9), (45, 10), (119, 12), (120, 9), (300, 90)] {
        resize(&mut screen, size);
        screen.press(&format!("wsg]}}jl+?j{ESC}+u]{ESC}\t"));
        while screen.read(Duration::from_millis(100)).is_ok() {}
    }
    resize(&mut screen, SMALL);
    screen.press("\x03").see("Keep recording").press("\x03");
    assert!(screen.end().success());
    let sent = String::from_utf8_lossy(&screen.bytes);
    assert!(!sent.contains("\x1b]0;") && !sent.contains(['\x07', '\u{9b}', '\u{202e}', '\t']));
}

#[test]
fn colours_suit_the_terminal() {
    let project = demo::project();
    let sent = |variables: &[(&str, &str)]| {
        let mut screen =
            Terminal::start(project.command("").envs(variables.iter().copied()), LARGE);
        screen.see("+ import os");
        String::from_utf8_lossy(&screen.bytes).into_owned()
    };
    assert!(sent(&[("COLORTERM", "truecolor")]).contains("\x1b[48;2;"));
    let indexed = sent(&[]);
    assert!(indexed.contains("\x1b[48;5;22m") && !indexed.contains("8;2;"));
    let colours = regex::Regex::new(r"\x1b\[([349]|10)\d[;\dm]*m").unwrap();
    let sixteen = sent(&[("TERM", "xterm")]);
    assert!(sixteen.contains("\x1b[32m") && !sixteen.contains("8;5;"));
    assert!(colours.is_match(&sixteen) && !colours.is_match(&sent(&[("NO_COLOR", "1")])));
}

#[test]
fn a_terminal_that_reports_a_light_background_gets_the_light_theme() {
    let project = demo::project();
    let mut screen = open(&project, LARGE);
    let has_sent =
        |code: &'static str| move |it: &Terminal| String::from_utf8_lossy(&it.bytes).contains(code);
    screen.until("the question", has_sent("\x1b]11;?"));
    screen
        .press("\x1b]11;rgb:ffff/ffff/f0f0\x1b\\")
        .until("pale green", has_sent("\x1b[48;5;194m"));
    assert!(screen.text().contains("1 of 9"));
}

#[test]
fn the_mouse_selects_and_copying_goes_through_the_terminal() {
    let project = demo::project();
    let id = project.json("list")[2]["id"].as_str().unwrap().to_owned();
    let mut screen = open(&project, SMALL);
    screen.press("\x1b[<0;20;6M").see("3 of 9").press("y").see("Copied");
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, id);
    assert!(String::from_utf8_lossy(&screen.bytes).contains(&format!("\x1b]52;c;{encoded}\x07")));
}

#[test]
fn a_lost_folder_and_a_lack_of_room_are_shown() {
    let project = Project::with(&[("a.txt", "one\n")]);
    let mut screen = open(&project, LARGE);
    project.remove(".whydid");
    screen.see(".whydid was deleted");
    project.ok("recover");
    screen.see_no(".whydid was deleted");

    project.write(".whydid/config.json", r#"{"budget_mib": 0}"#);
    project.write("numbers.txt", numbered_lines(20_000));
    screen.see("short of disk space");
}

/// Each cell's text and style. A cell that was erased looks like one that holds a space.
fn looks(terminal: &Terminal) -> Vec<(String, vt100::Color, vt100::Color, bool)> {
    let (rows, columns) = terminal.screen().size();
    let places = (0..rows.get()).flat_map(|y| (0..columns.get()).map(move |x| (y, x)));
    let cells = places.filter_map(|(y, x)| terminal.screen().cell(y, x));
    cells.map(|it| (it.contents().trim().into(), it.fgcolor(), it.bgcolor(), it.bold())).collect()
}

#[test]
fn scrolling_leaves_the_screen_as_a_repaint_would() {
    let project = Project::unwatched(&[]);
    let text = numbered_lines(300).replace("line 1", "日本語 🙂 1");
    project.turn("aider", "s", "Count", || project.write("a.txt", &text));
    for size in [SMALL, LARGE] {
        let mut screen = open(&project, size);
        screen.see("+ line 2").see("+300").press(ENTER).see("▶");
        for (keys, sign) in [("G", "+ line 300"), ("g", "Count"), ("\x06\x06\x06jjj", "+ line ")] {
            screen.press(keys).see(sign);
            while screen.read(Duration::from_millis(200)).is_ok() {}
            let patched = looks(&screen);
            let sent = screen.bytes.len();
            screen.press("\x0c").until("the same screen", |it| {
                let is_cleared = it.bytes[sent..].windows(4).any(|code| code == b"\x1b[2J");
                is_cleared && looks(it) == patched
            });
        }
    }
}
