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
use support::{Sandbox, Table, WHYDID, run};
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
}

const TOOLS: [Tool; 3] = [
    Tool { name: "whydid", command: &[WHYDID], open: "", next: "j", focus: "\r", end: "G" },
    Tool { name: "tig", command: &["tig"], open: "\r", next: "\x1bOB", focus: "", end: "\x1bOF" },
    Tool {
        name: "lazygit",
        command: &["lazygit", "log"],
        open: "",
        next: "j",
        focus: "0",
        end: ">",
    },
];

fn main() -> Result<()> {
    let most = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100_000);
    let tools: Vec<_> = TOOLS.iter().filter(|tool| which::which(tool.command[0]).is_ok()).collect();
    let names = || tools.iter().map(|tool| tool.name);
    let (mut times, mut idle) = (Table::new(names()), Table::new(names()).without_ratios());
    for changes in [100, most] {
        eprintln!("Making {changes} changes");
        let (ours, theirs) = (Sandbox::with_history(changes)?, Sandbox::with_commits(changes)?);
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
        if changes == most {
            add_big_diff(&ours, &theirs)?;
            for tool in (0..ROUNDS).flat_map(|_| &tools) {
                read_big_diff(tool, sandbox(tool), &mut times);
            }
        }
    }
    times.print();
    idle.print();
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

fn note(times: &mut Table, what: &str, tool: &Tool, since: Instant) {
    times.time(what, tool.name, since.elapsed());
}

fn browse(tool: &Tool, sandbox: &Sandbox, changes: usize, times: &mut Table) -> Terminal {
    let started = Instant::now();
    let mut screen = start(tool, sandbox);
    screen.see(&format!("Task {changes}:"));
    note(times, &format!("First frame, {changes} changes"), tool, started);
    screen.press(tool.open).see(&format!("'step_{changes}'"));
    note(times, &format!("First frame with a diff, {changes} changes"), tool, started);
    for change in (changes - KEYS..changes).rev() {
        settle(&mut screen);
        let pressed = Instant::now();
        screen.press(tool.next).see(&format!("'step_{change}'"));
        note(times, &format!("Key to the next diff, {changes} changes"), tool, pressed);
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
    settle(&mut screen);
    let pressed = Instant::now();
    screen.press(tool.next).see("old_1 =");
    note(times, "Key to a 20,000-line diff", tool, pressed);
    screen.press(tool.focus);
    settle(&mut screen);
    let pressed = Instant::now();
    screen.press(tool.end).see(&format!("new_{} =", BIG_FILE_LINES - 1));
    note(times, "Key to the end of that diff", tool, pressed);
}
