//! What the commands do differently on a terminal.

use whydid::engine::project;

use crate::support::{Project, WHYDID, numbered_lines};
use crate::tui::terminal::Terminal;

/// Runs a shell script, in which `$W` is whydid, on one terminal.
fn session(project: &Project, script: &str) -> Terminal {
    let mut shell = project.program("sh");
    shell.args(["-c", script]).env("W", WHYDID).env("PAGER", "");
    Terminal::start(&shell, (100, 100))
}

#[test]
fn init_starts_the_daemon_and_says_so_unless_told_not_to() {
    for (flag, is_watching) in [("", true), ("--no-daemon", false)] {
        let project = Project::bare();
        let mut terminal = session(&project, &format!("$W init {flag}"));
        assert!(terminal.end().success());
        assert_eq!(terminal.text().contains("Watching"), is_watching, "{}", terminal.text());
        // Its terminal has closed by now.
        drop(terminal);
        assert_eq!(project::watcher_info(project.engine().location()).is_some(), is_watching);
    }
}

#[test]
fn undo_previews_in_colour_and_writes_only_after_a_yes() {
    let project = Project::with(&[("a", "old\n")]);
    project.write("a", "new\n");
    for (answer, code, text) in [("\r", 3, "new\n"), ("y\r", 0, "old\n")] {
        let mut terminal = session(&project, "$W undo");
        terminal.see("+old").see("[y]es").press(answer);
        assert_eq!((terminal.end().exit_code(), project.read("a").as_str()), (code, text));
        assert!(String::from_utf8_lossy(&terminal.bytes).contains("\x1b[32m"));
    }
}

#[test]
fn an_open_pager_does_not_keep_the_store_open() {
    let project = Project::with(&[("a", "")]);
    project.write("a", numbered_lines(50_000));
    // It reads one line, and the rest only when told to.
    let pager = "sh -c 'head -n 1; read go </dev/tty; tail -n 1'";
    let mut terminal = Terminal::start(project.command("diff").env("PAGER", pager), (100, 20));
    terminal.see("Change 1");
    // Only a file that no other process has open can be opened in redb's exclusive mode.
    let database = project.path(".whydid/history.redb");
    crate::support::wait_until("the store is closed", || redb::Database::open(&database).is_ok());
    terminal.press("\r").see("+line 50000");
    assert!(terminal.end().success());
}

#[test]
fn a_number_means_the_row_that_this_terminal_last_showed() {
    let project = Project::with(&[("a", &numbered_lines(3)), ("b", "1")]);
    project.edit("a", "line 2", "two");
    let seen = project.checkpoint();
    let mut terminal =
        session(&project, "$W list; read go; $W undo 1 --yes; echo exit $?; $W undo 1");
    terminal.see("first snapshot");
    project.write("b", "2");
    let newer = project.checkpoint();

    terminal.press("\r").see("exit 3").see(&format!("was {seen}")).see(&newer);
    terminal.see("the row you saw").see("[y]es").press("y\r");
    assert!(terminal.end().success());
    assert_eq!((project.read("a"), project.read("b").as_str()), (numbered_lines(3), "2"));
}

#[test]
fn the_end_of_input_does_not_accept_a_default_of_yes() {
    let project = Project::bare();
    let mut terminal = session(&project, "$W");
    assert_eq!(terminal.see("Set it up?").press("\x04").end().exit_code(), 3);
    assert!(!project.path(".whydid").exists());
}

#[test]
fn long_work_shows_that_it_goes_on_and_leaves_no_trace_of_that() {
    let project = Project::with(&[("a", "1")]);
    let store = whydid::store::Store::open(&project.engine().location().store_dirs).unwrap();
    let lock = store.write().unwrap();
    let mut terminal = session(&project, "$W gc");
    terminal.see("Collecting… ");
    drop(lock);
    assert!(terminal.end().success());
    assert!(terminal.text().starts_with("The history takes"), "{}", terminal.text());
}
