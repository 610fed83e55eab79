//! Every view and dialog, as `snapshots/` holds them. With `WHYDID_PICTURES=FOLDER` set, each is
//! also drawn there as SVG.

use std::time::Duration;
use std::{env, fs};

use regex::Regex;
use whydid::engine::query;

use super::terminal::{Size, Terminal};
use super::{ENTER, ESC, LARGE, SMALL, demo, picture};
use crate::support::Project;

const SNAPSHOTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots");

struct Tour {
    project: Project,
    screen: Terminal,
    size: Size,
    /// What differs from run to run, and what stands for it.
    masks: Vec<(Regex, &'static str)>,
}

impl Tour {
    fn of(project: Project, size: Size) -> Self {
        let screen = Terminal::start(project.command("").env("COLORTERM", "truecolor"), size);
        Self::on(screen, project, size)
    }

    fn on(screen: Terminal, project: Project, size: Size) -> Self {
        let masks = [
            (r"\d{4}-\d\d-\d\d \d\d:\d\d", "2000-01-01 00:00"),
            (r" ( \dm) ", " now "),
            (r"\d\.\d s\b", "0.0 s"),
            (r"heard \w+ ago +", "heard a moment ago "),
            (r"[\d.]+ [KM]iB(.*files?) +", "some KiB$1 "),
            // A dialog may cover the end of an id.
            (r"╭ [k-z]{1,6}([┃┏┗])", "╭ id$1"),
            // Where the bars of the recap stand depends on the hour.
            (r"Activity +[·▁▂▃▄▅▆▇█]+", "Activity"),
        ];
        let masks = masks.map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask)).into();
        Self { project, screen, size, masks }
    }

    fn masked(&self, ids: &[String], screen: &Terminal) -> String {
        let numbered = ids.iter().rev().enumerate();
        let text = numbered
            .fold(screen.text(), |text, (index, id)| text.replace(id, &format!("id-{index:04}")));
        self.masks
            .iter()
            .fold(text, |text, (pattern, mask)| pattern.replace_all(&text, *mask).into_owned())
    }

    /// Presses `keys`, and checks the screen once it shows `sign` and has settled.
    #[track_caller]
    fn visit(&mut self, keys: &str, sign: &str, name: &str) -> &mut Self {
        self.screen.press(keys).see(sign);
        let name = format!("{name}-{}x{}", self.size.0, self.size.1);
        let history = self.project.engine().snapshot().unwrap();
        let ids: Vec<_> =
            query::change_ids(&history).unwrap().map(|id| id.unwrap().to_string()).collect();
        let stored = fs::read_to_string(format!("{SNAPSHOTS}/{name}.snap")).unwrap_or_default();
        let pictures = env::var_os("WHYDID_PICTURES");
        // A screen that is as stored needs no more waiting. Any other has to fall silent first.
        let is_updating = env::var_os("INSTA_UPDATE").is_some() || pictures.is_some();
        let silence = Duration::from_millis(if is_updating { 500 } else { 20_000 });
        while (is_updating || !stored.trim_end().ends_with(self.masked(&ids, &self.screen).trim()))
            && self.screen.read(silence).is_ok()
        {}
        if let Some(folder) = pictures {
            let svg = picture::svg(self.screen.screen(), picture::DARK);
            fs::write(std::path::Path::new(&folder).join(format!("{name}.svg")), svg).unwrap();
        }
        let text = self.masked(&ids, &self.screen);
        insta::with_settings!({ snapshot_path => SNAPSHOTS, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, text);
        });
        self
    }

    /// Closes the dialog that shows `sign`.
    #[track_caller]
    fn close(&mut self, sign: &str) -> &mut Self {
        self.screen.press(ESC).see_no(sign);
        self
    }

    #[track_caller]
    fn pop(&mut self, keys: &str, sign: &str, name: &str) -> &mut Self {
        self.visit(keys, sign, name).close(sign)
    }
}

fn at_both_sizes(project: fn() -> Project, tour: fn(&mut Tour)) {
    for size in [SMALL, LARGE] {
        let mut started = Tour::of(project(), size);
        started.screen.see("● protected").see("1 of ");
        tour(&mut started);
    }
}

#[test]
fn changes_and_diffs() {
    at_both_sizes(demo::project, |tour| {
        tour.visit("jjjj", "tries three times", "changes").pop("?", "Lists of changes", "help");
        tour.visit("\r]]} ", "1 hunk marked", "diff").visit(
            "+s",
            "for attempt",
            "diff-side-by-side",
        );
        tour.pop("/", "┏ Search", "search").pop("H", "built on by", "history").pop(
            "b",
            "as it is now",
            "blame",
        );
    });
}

#[test]
fn undo_restore_and_fork() {
    at_both_sizes(demo::project, |tour| {
        tour.pop("jju", "[x] M pyproject", "undo").pop("r", "Restore the project?", "restore");
        tour.pop("m", "A label for", "milestone").visit("Fcelsius", "> celsius", "fork-name");
        tour.pop(ENTER, "Fork celsius?", "fork").pop("Gku", "What should happen", "undo-overlap");
        tour.pop("Gu", "cannot be undone", "error");
    });
}

#[test]
fn menus_and_texts() {
    at_both_sizes(demo::project, |tour| {
        tour.visit("f", "By risk", "filter").pop("j\r", "Anyone", "filter-agent");
        tour.pop("fjj\r", "Leave it empty", "filter-file").pop("fjjj\r", "Unrated", "filter-risk");
        tour.pop("c", "Give it a message", "checkpoint");
        tour.visit("X", "secrets redacted", "export").pop(ENTER, "Export to", "export-file");
        tour.pop("D", "Most edited", "recap");
        tour.pop("!", "This dashboard is recording", "protection").pop(
            "q",
            "Keep recording",
            "quit",
        );
        tour.visit("p", "Continue from it", "agent-prompt-menu").pop(
            ENTER,
            "Prompt for your agent",
            "agent-prompt",
        );
        tour.screen.press("p").see("Continue from it");
        tour.pop("j\r", "What should the agent do next?", "agent-prompt-next");
        tour.pop("jjH", "Which file?", "which-file");
        tour.visit("W", "pull request", "write-up-menu").pop(ENTER, "y copy", "write-up");
    });
}

#[test]
fn sessions_timeline_and_settings() {
    let forked = || {
        let project = demo::project();
        project.ok("fork 7 celsius --yes");
        demo::turn(
            &project,
            "claude",
            ("Add a Kelvin scale", "Added to_kelvin()."),
            &["weather/kelvin.py"],
            || {
                project.write(
                    "weather/kelvin.py",
                    "def to_kelvin(celsius: float) -> float:\n    return celsius + 273.15\n",
                );
            },
        );
        project
    };
    at_both_sizes(forked, |tour| {
        tour.visit("2", "Give slow servers more time", "sessions").visit("4", "[main]", "timeline");
        tour.visit("5", "Monthly limit", "settings").pop(
            "Gkk\r",
            "high-contrast",
            "settings-theme",
        );
        tour.pop("kkk\r", "> 2000", "settings-value");
    });
}

#[test]
fn typing_a_key() {
    for size in [SMALL, LARGE] {
        let project = Project::with(&[("a.txt", "one\n")]);
        let nobody = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut command = project.command("");
        command.env_remove("WHYDID_AI");
        command.env("ANTHROPIC_BASE_URL", format!("http://{}", nobody.local_addr().unwrap()));
        let mut tour = Tour::on(Terminal::start(&command, size), project, size);
        tour.screen
            .see("● protected")
            .press("5")
            .see("Monthly limit")
            .press("jjjj\r")
            .see("openai");
        tour.screen.press("jjj\r").see("○ missing").press("jj\r").see("Paste the key");
        tour.visit("made-up", "> •••••••", "settings-key");
    }
}

#[test]
fn finding_what_broke() {
    at_both_sizes(demo::project, |tour| {
        tour.visit("3", "none was found", "bisect-idle");
        tour.screen.press("t").see("Test command");
        tour.visit("sh check.sh", "> sh check.sh", "test-command").visit(
            ENTER,
            "Tests failed",
            "tests",
        );
        tour.pop("o", "Known good", "known-good").visit("s", "How it failed", "bisect-result");
    });
}

#[test]
fn a_search_under_way() {
    let configured = || {
        let project = demo::project();
        // It waits at the first state that passes.
        let command = "sh check.sh && echo waiting && exec sleep 600";
        project.write(
            ".whydid/config.json",
            serde_json::json!({ "test_command": command }).to_string(),
        );
        project
    };
    at_both_sizes(configured, |tour| {
        tour.visit("3s", "Run this command?", "test-approval").visit(
            "j\r",
            "│ waiting",
            "bisect-running",
        );
        tour.screen.press("x").see("Cancelled");
    });
}

#[test]
fn empty_views() {
    at_both_sizes(
        || Project::with(&[("a.txt", "one\n")]),
        |tour| {
            tour.visit("", "history starts here", "changes-empty").visit(
                "2",
                "No sessions",
                "sessions-empty",
            );
            tour.visit("1C", "No change fits", "filter-empty");
        },
    );
}

/// The README's picture: `WHYDID_PICTURES=docs cargo test --test it readme_picture`.
#[test]
fn readme_picture() {
    let project = demo::project();
    let mut screen = Terminal::start(project.command("").env("COLORTERM", "truecolor"), (140, 36));
    screen.see("1 of ").press("jj").see("* 5 // 9").see("● protected").see("5 files");
    let is_coloured = |it: &Terminal| {
        picture::svg(it.screen(), picture::DARK).contains(r##"fill="#d6a2f5">def<"##)
    };
    screen.until("syntax colours", is_coloured);
    if let Some(folder) = env::var_os("WHYDID_PICTURES") {
        let svg = picture::svg(screen.screen(), picture::DARK);
        fs::write(std::path::Path::new(&folder).join("dashboard.svg"), svg).unwrap();
    }
}
