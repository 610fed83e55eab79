//! `undo`, the dashboard, `bisect --fix` and `resume` warn, refuse and plan again alike.

use serde_json::json;

use crate::support::{Project, Ran, WHYDID, files_on_disk};
use crate::tui::ENTER;
use crate::tui::terminal::Terminal;

const LIBRARY: &str = "a = 1\nb = 2\nc = 3\nd = 4\ne = 5\n";

const HELPER: &str = "\ndef double(n):\n    return n * 2\n";

const TYPED: &str = "# typed during the preview\n";

const LATER_USE: &str = "use.py:1 uses `double`, which this undo removes";

const AGENT_AT_WORK: &str = "aider is still working on a prompt, and may be editing these files";

/// This is wide enough that no warning wraps.
const SCREEN: (u16, u16) = (200, 100);

/// The ways to take the helper out of `lib.py`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Undo,
    BisectFix,
    Resume,
    Dashboard,
}

const COMMANDS: [Route; 3] = [Route::Undo, Route::BisectFix, Route::Resume];

const ROUTES: [Route; 4] = [Route::Undo, Route::BisectFix, Route::Resume, Route::Dashboard];

/// A project in which one change has added a helper that breaks the tests, a later change uses that
/// helper, and an undo of the first was killed before it reached the helper.
struct Situation {
    project: Project,
    helper_change: String,
    use_change: String,
}

impl Situation {
    fn new() -> Self {
        let project = Project::unwatched(&[
            ("a.txt", "old\n"),
            ("lib.py", LIBRARY),
            ("use.py", "y = 2\n"),
            ("z.txt", "old\n"),
        ]);
        let latest = || project.json("list")[0]["id"].as_str().unwrap().to_owned();
        project.turn("aider", "s", "Add a helper", || {
            project.write("a.txt", "new\n");
            project.write("lib.py", format!("{LIBRARY}{HELPER}"));
            project.write("z.txt", "new\n");
        });
        let helper_change = latest();
        project
            .turn("aider", "s", "Use it", || project.write("use.py", "from lib import double\n"));
        let use_change = latest();

        let mut undo = project.program("strace");
        undo.args(["-f", "-qq", "-o"]).arg(project.scratch.join("trace"));
        undo.args(["-P", "lib.py", "-e", "inject=renameat2:signal=KILL"]);
        Ran::from(undo.args([WHYDID, "undo", &helper_change, "--yes"]), b"");
        assert!(project.run("list").ok().stderr.contains("cut short"));

        let situation = Self { project, helper_change, use_change };
        assert!(situation.has_helper());
        situation
    }

    fn has_helper(&self) -> bool {
        self.project.read("lib.py").contains(HELPER)
    }

    fn start_agent(&self) {
        let prompt = json!({"event": "prompt", "agent": "aider", "session": "s", "text": "Go on"});
        self.project.hook("generic", &prompt);
    }

    fn args(&self, route: Route) -> String {
        match route {
            Route::Undo => format!("undo {}", self.helper_change),
            Route::BisectFix => "bisect --fix '! grep double lib.py'".to_owned(),
            Route::Resume => "resume --finish".to_owned(),
            Route::Dashboard => unreachable!("the dashboard takes keys"),
        }
    }

    /// Goes as far as the question, on a terminal.
    fn preview(&self, route: Route) -> Terminal {
        if route == Route::Dashboard {
            let mut screen = Terminal::start(&self.project.command(""), SCREEN);
            screen.see("1 of 4").see("undo cut short");
            screen.press("jju").see(&format!("Undo {}?", self.helper_change));
            return screen;
        }
        let mut terminal = Terminal::start(&self.project.command(&self.args(route)), SCREEN);
        terminal.see("[y]es");
        terminal
    }
}

fn agree(route: Route, terminal: &mut Terminal) {
    terminal.press(if route == Route::Dashboard { ENTER } else { "y\r" });
}

fn see_second_question(route: Route, terminal: &mut Terminal) {
    terminal.see("The project changed");
    if route == Route::Dashboard {
        terminal.see("this can be taken back");
        return;
    }
    terminal.until("a second question", |terminal| terminal.text().matches("[y]es").count() == 2);
}

fn see_success(route: Route, terminal: &mut Terminal) {
    if route == Route::Dashboard {
        terminal.see("Undid ");
    } else {
        assert!(terminal.end().success(), "{route:?}: {}", terminal.text());
    }
}

#[test]
fn every_route_gives_the_same_warnings_and_no_command_writes_past_a_caution() {
    needs!("strace");
    let situation = Situation::new();
    let project = &situation.project;
    situation.start_agent();
    let before = files_on_disk(&project.root);
    let origin = format!("that use came with {}", situation.use_change);

    let refusal = format!(
        "warning: {LATER_USE}\n  {origin}  Use it\n\
         warning: {AGENT_AT_WORK}\n\
         stopped: nothing was written\n\
         hint: add --force to go ahead all the same\n"
    );
    for route in COMMANDS {
        project.run(&format!("{} --yes", situation.args(route))).fails(3, &refusal);
        assert_eq!(files_on_disk(&project.root), before, "{route:?}");
    }
    for route in [Route::Undo, Route::Resume] {
        let dry_run = project.run(&format!("{} --dry-run --json", situation.args(route))).ok();
        assert!(dry_run.stderr.contains(AGENT_AT_WORK), "{dry_run:?}");
        assert_eq!(dry_run.json()[0]["dependents"][0]["name"], "double");
    }
    for route in ROUTES {
        situation.preview(route).see(LATER_USE).see(&origin).see(AGENT_AT_WORK);
        assert_eq!(files_on_disk(&project.root), before, "{route:?}");
    }
}

#[test]
fn force_takes_every_command_past_a_caution_and_it_still_warns() {
    needs!("strace");
    for route in COMMANDS {
        let situation = Situation::new();
        situation.start_agent();
        let ran = situation.project.run(&format!("{} --yes --force", situation.args(route))).ok();
        assert!(ran.stderr.contains(LATER_USE) && ran.stderr.contains(AGENT_AT_WORK), "{ran:?}");
        assert_eq!(situation.project.read("lib.py"), LIBRARY, "{route:?}");
    }
}

#[test]
fn every_route_plans_again_when_a_file_changes_during_the_question() {
    needs!("strace");
    for route in ROUTES {
        let situation = Situation::new();
        let project = &situation.project;
        let mut terminal = situation.preview(route);
        project.write("lib.py", format!("{TYPED}{LIBRARY}{HELPER}"));
        let before = files_on_disk(&project.root);

        agree(route, &mut terminal);
        see_second_question(route, &mut terminal);
        assert_eq!(files_on_disk(&project.root), before, "{route:?}");

        agree(route, &mut terminal);
        see_success(route, &mut terminal);
        // A resume merges nothing: it leaves alone a file that has been edited since.
        let rest = if route == Route::Resume { HELPER } else { "" };
        assert_eq!(project.read("lib.py"), format!("{TYPED}{LIBRARY}{rest}"), "{route:?}");
    }
}

#[test]
fn every_route_asks_again_when_an_agent_starts_during_the_question() {
    needs!("strace");
    for route in ROUTES {
        let situation = Situation::new();
        let mut terminal = situation.preview(route);
        assert!(!terminal.text().contains(AGENT_AT_WORK));
        situation.start_agent();

        agree(route, &mut terminal);
        see_second_question(route, &mut terminal);
        terminal.see(AGENT_AT_WORK);
        assert!(situation.has_helper(), "{route:?}");

        agree(route, &mut terminal);
        see_success(route, &mut terminal);
        assert!(!situation.has_helper(), "{route:?}");
    }
}

#[test]
fn a_resume_does_not_finish_what_was_taken_back_during_its_question() {
    needs!("strace");
    let situation = Situation::new();
    let project = &situation.project;
    let mut terminal = situation.preview(Route::Resume);
    project.ok("resume --take-back --yes");
    project.write("lib.py", format!("{TYPED}{LIBRARY}{HELPER}"));
    let before = files_on_disk(&project.root);

    agree(Route::Resume, &mut terminal);
    assert_eq!(terminal.see("settled meanwhile").end().exit_code(), 1);
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn a_report_counts_the_changes_of_a_cascade() {
    let project = Project::unwatched(&[("a", "one\n")]);
    project.write("a", "two\n");
    let first = project.checkpoint();
    project.write("a", "three\n");
    project.checkpoint();
    let report = project.ok(&format!("undo {first} --yes --on-overlap cascade"));
    assert!(report.contains("Undid 2 changes"), "{report}");
    assert_eq!(project.read("a"), "one\n");
}

#[test]
fn patch_undoes_just_the_hunks_that_are_picked() {
    let lines = crate::support::numbered_lines(30);
    let project = Project::unwatched(&[("a", &lines), ("b", &lines), ("c", &lines)]);
    let edited = lines.replace("line 2\n", "two\n").replace("line 29\n", "late\n");
    for name in ["a", "b", "c"] {
        project.write(name, &edited);
    }
    let mut terminal = Terminal::start(&project.command("undo --patch"), SCREEN);
    terminal.see("Undo this hunk?").press("no\ryes\rskip\rall\r").see("Undo it?").press("y\r");
    assert!(terminal.end().success());
    let first_kept = lines.replace("line 2\n", "two\n");
    assert_eq!(["a", "b", "c"].map(|name| project.read(name)), [first_kept, edited, lines]);
}
