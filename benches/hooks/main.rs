//! What whydid costs an agent: a hook call beside git's told-which-paths record, and the bytes read
//! to follow a large transcript.
//!
//!     cargo bench --bench hooks -- TREE

#[path = "../support/mod.rs"]
mod support;
#[path = "../peers/tools.rs"]
#[expect(dead_code, reason = "only shadow git's record is compared")]
mod tools;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use fastrand::Rng;
use serde_json::{Value, json};
use whydid::model::Time;
use whydid::model::wording::size;

use support::{Sandbox, Table, WHYDID, editable_files, feed, insert_line, millis, run, timed};
use tools::{ShadowGit, Tool};

const TRANSCRIPT_BYTES: usize = 200 << 20;

#[derive(Parser)]
struct Options {
    /// Any folder of source files. It is copied, and left as it is
    tree: PathBuf,
    /// How many turns to play
    #[arg(long, default_value_t = 51)]
    rounds: usize,
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    hook_calls(&options)?;
    long_transcript()
}

fn hook_calls(options: &Options) -> Result<()> {
    let ours = Sandbox::copy_of(&options.tree)?;
    for command in [&["init"][..], &["agents", "connect", "claude"], &["daemon", "start"]] {
        ours.whydid(command)?;
    }
    let settings: Value =
        serde_json::from_slice(&fs::read(ours.root.join(".claude/settings.local.json"))?)?;
    let installed =
        settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().context("no hook")?;
    let installed = shell_words::split(installed)?;
    let git = ShadowGit { sandbox: Sandbox::copy_of(&options.tree)?, is_told: true };
    git.first_snapshot()?.iter_mut().try_for_each(|command| run(command).map(drop))?;
    run(&mut ours.program("sync"))?;

    let files = editable_files(&ours.root)?;
    let mut rng = Rng::with_seed(1);
    let mut table = Table::new(["whydid", git.name()]);
    let direct = [WHYDID, "hook", "claude"].map(String::from).to_vec();
    for round in 0..options.rounds {
        for (way, words) in [("whydid hook", &direct), ("installed command", &installed)] {
            let files = rng.choose_multiple(files.iter().cloned(), 3);
            let prompt = format!("{way} {round}");
            let edit = |root: &Path| {
                files
                    .iter()
                    .try_for_each(|file| insert_line(&root.join(file), 5, &format!("# {prompt}\n")))
            };
            let hook = |event: &str| {
                let payload = json!({"hook_event_name": event, "session_id": "s", "prompt_id": prompt, "prompt": prompt,
                    "tool_name": "Bash", "tool_use_id": prompt, "last_assistant_message": "Done."});
                let payload = payload.to_string();
                timed(|| feed(ours.program(&words[0]).args(&words[1..]), payload.as_bytes()))
                    .map(|(_, time)| time)
            };
            let mut idle = vec![hook("UserPromptSubmit")?, hook("PreToolUse")?];
            edit(&ours.root)?;
            let busy = vec![hook("PostToolUse")?];
            idle.push(hook("Stop")?);
            edit(&git.sandbox.root)?;
            let theirs = timed(|| git.record(&files))?.1;
            for (state, times) in [("three files edited", busy), ("nothing edited", idle)] {
                let row = format!("{way}, {state}");
                for time in times {
                    table.time(&row, "whydid", time);
                }
                table.time(&row, git.name(), theirs);
            }
            let change: Value =
                serde_json::from_str(&ours.whydid(&["list", "-n", "1", "--json"])?)?;
            let is_right =
                change["prompt"] == prompt && change["files"].as_array().map(Vec::len) == Some(3);
            ensure!(is_right, "the turn was recorded wrongly: {change}");
        }
    }
    table.print();
    Ok(())
}

fn long_transcript() -> Result<()> {
    let sandbox = Sandbox::empty()?;
    sandbox.whydid(&["init"])?;
    let name =
        sandbox.root.to_string_lossy().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let folder = sandbox.home.join(".claude/projects").join(name);
    fs::create_dir_all(&folder)?;
    let mut transcript = BufWriter::new(File::create(folder.join("s.jsonl"))?);
    let output = "a line of a tool's output\n".repeat(2000);
    let mut add_turn = |turn: usize| {
        let call = json!([{"type": "tool_use", "id": turn.to_string(), "name": "Bash", "input": {"command": "make"}}]);
        let result =
            json!([{"type": "tool_result", "tool_use_id": turn.to_string(), "content": output}]);
        let mut length = 0;
        for (kind, content) in
            [("user", json!(format!("turn {turn}"))), ("assistant", call), ("user", result)]
        {
            let record = json!({"type": kind, "sessionId": "s", "promptId": turn.to_string(), "cwd": sandbox.root,
                "timestamp": Time::now().timestamp().to_string(), "message": {"content": content}});
            let line = format!("{record}\n");
            transcript.write_all(line.as_bytes())?;
            length += line.len();
        }
        transcript.flush().map(|()| length)
    };
    let turns = TRANSCRIPT_BYTES / add_turn(0)?;
    (1..=turns).try_for_each(|turn| add_turn(turn).map(drop))?;
    let (started, time) = timed(|| sandbox.whydid(&["daemon", "start", "--json"]))?;
    println!("\nFirst read of a {} transcript: {}", size(TRANSCRIPT_BYTES as u64), millis(time));

    let pid = serde_json::from_str::<Value>(&started)?["pid"].clone();
    let bytes_read = || {
        let counters = fs::read_to_string(format!("/proc/{pid}/io")).ok()?;
        counters.lines().find_map(|line| line.strip_prefix("rchar: ")?.parse::<u64>().ok())
    };
    // The start leaves a rescan or two to come.
    sandbox.whydid(&["status"])?;
    let before = bytes_read();
    let added = add_turn(turns + 1)?;
    let (_, time) = timed(|| sandbox.whydid(&["checkpoint"]))?;
    let read = bytes_read()
        .zip(before)
        .map_or("an unknown amount".into(), |(after, before)| size(after - before));
    ensure!(
        sandbox.whydid(&["sessions"])?.contains(&format!("turn {}", turns + 1)),
        "the new turn is missing"
    );
    println!(
        "After {} more, the watcher read {read} in all, within {}",
        size(added as u64),
        millis(time)
    );
    Ok(())
}
