//! The dashboard beside tig and lazygit, each on a pseudo-terminal, on the same history.
//!
//! `cargo bench --bench tui [-- CHANGES]`. A peer that is not on `PATH` is left out.

mod support;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/tui/terminal.rs"]
mod terminal;

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use support::{Sandbox, TURNS_PER_SESSION, Table, WHYDID, run};
use terminal::Terminal;

const SIZE: terminal::Size = (160, 48);
const ROUNDS: usize = 7;
const KEYS: usize = 8;
const BIG_FILE_LINES: usize = 10_000;

struct Tool {
    name: &'static str,
    command: &'static [&'static str],
    /// Opens the diff beside the list, where that takes a key.
    open: &'static str,
    /// Moves to the next older change and shows its diff.
    next: &'static str,
    /// Gives the diff the keys, where it does not have them.
    focus: &'static str,
    end: &'static str,
    page_up: &'static str,
}

const TOOLS: [Tool; 3] = [
    Tool {
        name: "whydid",
        command: &[WHYDID],
        open: "",
        next: "j",
        focus: "\r",
        end: "G",
        page_up: "\x1b[5~",
    },
    Tool {
        name: "tig",
        command: &["tig"],
        open: "\r",
        next: "\x1bOB",
        focus: "",
        end: "\x1bOF",
        page_up: "\x1b[5~",
    },
    Tool {
        name: "lazygit",
        command: &["lazygit", "log"],
        open: "",
        next: "j",
        focus: "0",
        end: ">",
        page_up: ",",
    },
];

fn main() -> Result<()> {
    let most = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100_000);
    let tools: Vec<_> = TOOLS.iter().filter(|tool| which::which(tool.command[0]).is_ok()).collect();
    let names = || tools.iter().map(|tool| tool.name);
    let mut times = Table::new(names());
    let mut idle = Table::new(names()).without_ratios();
    let mut views = Table::new([100, most].map(column)).without_ratios();
    for changes in [100, most] {
        eprintln!("Making {changes} changes");
        let ours = Sandbox::with_history(changes)?;
        let theirs = Sandbox::with_commits(changes)?;
        let config =
            "disableStartupPopups: true\nupdate: {method: never}\ngit: {autoFetch: false}\n";
        fs::create_dir_all(theirs.home.join(".config/lazygit"))?;
        fs::write(theirs.home.join(".config/lazygit/config.yml"), config)?;
        ours.whydid(&["daemon", "start"])?;
        let sandbox = |tool: &Tool| if tool.name == "whydid" { &ours } else { &theirs };
        for (round, tool) in
            (0..ROUNDS).flat_map(|round| tools.iter().map(move |tool| (round, tool)))
        {
            let mut screen = browse(tool, sandbox(tool), changes, &mut times);
            if round == 0 && changes == most {
                while screen.read(Duration::from_secs(2)).is_ok() {}
                let before = screen.bytes.len();
                let until = Instant::now() + Duration::from_secs(12);
                while screen.read(until.saturating_duration_since(Instant::now())).is_ok() {}
                idle.bytes(
                    "Sent in 12 idle seconds",
                    tool.name,
                    (screen.bytes.len() - before) as u64,
                );
            }
        }
        (0..ROUNDS).for_each(|_| tour(&ours, changes, &mut views));
        if changes == most {
            add_big_diff(&ours, &theirs)?;
            for tool in (0..ROUNDS).flat_map(|_| &tools) {
                read_big_diff(tool, sandbox(tool), &mut times);
            }
            (0..ROUNDS).for_each(|_| echo(&ours, &mut views));
        }
    }
    times.print();
    idle.print();
    views.print();
    Ok(())
}

fn start(tool: &Tool, sandbox: &Sandbox) -> Terminal {
    Terminal::start(
        sandbox.program(tool.command[0]).args(&tool.command[1..]).env("LANG", "C.UTF-8"),
        SIZE,
    )
}

/// Lets a program finish what it does in the background, so that no key is timed against that.
fn settle(screen: &mut Terminal) {
    while screen.read(Duration::from_millis(150)).is_ok() {}
}

/// How long the screen took to show `text`. It ends when the bytes came, since making a picture of
/// them is the terminal's work, and takes longer here than drawing some frames does.
fn until(screen: &mut Terminal, text: &str, since: Instant) -> Duration {
    screen.see(text).arrived - since
}

fn key_to(screen: &mut Terminal, key: &str, text: &str) -> Duration {
    settle(screen);
    assert!(!screen.text().contains(text), "{text:?} is there before {key:?} is pressed");
    let pressed = Instant::now();
    until(screen.press(key), text, pressed)
}

fn browse(tool: &Tool, sandbox: &Sandbox, changes: usize, times: &mut Table) -> Terminal {
    let started = Instant::now();
    let mut screen = start(tool, sandbox);
    let mut note = |what, time| times.time(&format!("{what}, {changes} changes"), tool.name, time);
    note("First frame", until(&mut screen, &format!("Task {changes}:"), started));
    let step = |change| format!("'step_{change}'");
    note("First frame with a diff", until(screen.press(tool.open), &step(changes), started));
    for change in (changes - KEYS..changes).rev() {
        note("Key to the next diff", key_to(&mut screen, tool.next, &step(change)));
    }
    settle(&mut screen);
    screen
}

/// The second newest change rewrites every line of a file.
fn add_big_diff(ours: &Sandbox, theirs: &Sandbox) -> Result<()> {
    let text = |word| {
        (0..BIG_FILE_LINES).map(|line| format!("{word}_{line} = compute({line})\n")).collect()
    };
    for (name, text) in
        [("big.py", text("old")), ("big.py", text("new")), ("small.py", "newest = 1\n".to_owned())]
    {
        fs::write(ours.root.join(name), &text)?;
        ours.whydid(&["checkpoint", "-m", &format!("Write {name}")])?;
        fs::write(theirs.root.join(name), &text)?;
        run(theirs.program("git").args(["add", name]))?;
        run(theirs.program("git").args(["commit", "--quiet", "-m", &format!("Write {name}")]))?;
    }
    Ok(())
}

fn read_big_diff(tool: &Tool, sandbox: &Sandbox, times: &mut Table) {
    let mut screen = start(tool, sandbox);
    screen.see("Write small.py").press(tool.open).see("newest = 1");
    times.time("Key to a 20,000-line diff", tool.name, key_to(&mut screen, tool.next, "old_1 ="));
    let last = format!("new_{} =", BIG_FILE_LINES - 1);
    let time = key_to(screen.press(tool.focus), tool.end, &last);
    times.time("Key to the end of that diff", tool.name, time);
    let hidden = (0..BIG_FILE_LINES).rev().map(|line| format!("new_{line} ="));
    let above = { hidden }.find(|line| !screen.text().contains(line)).unwrap_or_default();
    times.time("Key to the page before", tool.name, key_to(&mut screen, tool.page_up, &above));
}

/// What the pseudo-terminal itself takes, to a program that only sends each key back.
fn echo(sandbox: &Sandbox, times: &mut Table) {
    let script = "stty raw -echo; printf ready; exec cat";
    let mut screen = Terminal::start(sandbox.program("sh").args(["-c", script]), SIZE);
    screen.see("ready");
    times.time("Key to its echo by `cat`", &column(100), key_to(&mut screen, "!", "!"));
}

/// Every other view and dialog that reads the history, which the peers have no like of.
fn tour(sandbox: &Sandbox, changes: usize, times: &mut Table) {
    let mut screen = start(&TOOLS[0], sandbox);
    screen.see("● protected");
    let older = format!("'step_{}'", changes - 1);
    let oldest = "history starts here";
    let session = |back: usize| format!("aider:session-{}", changes / TURNS_PER_SESSION - back);
    // What is timed, the keys that lead to it, the key itself, and what it shows.
    let stops = [
        ("Undo preview", "", "u", "[x] M"),
        ("Restore preview", "\x1b", "R", "[x] M"),
        ("A file's history", "\x1b\r]", "H", "line left"),
        ("A file's blame", "\x1b", "b", "│  1 value_"),
        ("Help", "\x1b\x1b", "?", "Lists of changes"),
        ("Protection", "\x1b", "!", "is recording"),
        ("Recap", "\x1b", "D", "Most edited"),
        ("Changes: key to the oldest", "\x1b", "G", oldest),
        ("Sessions", "", "2", &session(0)),
        ("Sessions: key to the next", "", "j", &session(1)),
        ("Find what broke", "", "3", "none was found"),
        ("Timeline", "", "4", &format!("'step_{changes}'")),
        ("Timeline: key to the next", "", "j", &older),
        ("Timeline: key to the oldest", "", "G", oldest),
        ("Settings", "", "5", "Monthly limit"),
        ("Settings: key to the next", "", "j", ".codex/"),
    ];
    for (name, way, key, sign) in stops {
        for key in way.chars() {
            settle(screen.press(&key.to_string()));
        }
        times.time(name, &column(changes), key_to(&mut screen, key, sign));
    }
}

fn column(changes: usize) -> String {
    format!("{changes} changes")
}
