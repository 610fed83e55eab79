//! Trees and transcripts of awkward shapes.

use std::fs;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use whydid::engine::project::Engine;
use whydid::engine::record::{self, RecordRequest};
use whydid::model::{Time, UserDirs};

use crate::support::{Sandbox, Table, timed};

const COLUMNS: [&str; 8] =
    ["init", "record", "undo", "diff", "list", "blame", "record, watched", "undo, watched"];

/// `edit` makes the change that is timed, in the given round. It always touches `FILE`.
struct Shape {
    name: &'static str,
    build: fn(&Sandbox) -> Result<()>,
    after_init: fn(&Sandbox) -> Result<()>,
    edit: fn(&Sandbox, usize) -> Result<()>,
}

const FILE: &str = "src/0";

const PLAIN: Shape = Shape {
    name: "100 files",
    build: |_| Ok(()),
    after_init: |_| Ok(()),
    edit: |sandbox, round| append(sandbox, FILE, &format!("round {round}\n")),
};

const SHAPES: [Shape; 9] = [
    PLAIN,
    Shape {
        name: "100,000 ignored files",
        build: |sandbox| files(sandbox, 100_000, |n| format!("node_modules/{}/{n}.js", n / 50)),
        ..PLAIN
    },
    Shape {
        name: "One folder of 50,000 files",
        build: |sandbox| files(sandbox, 50_000, |n| format!("src/{n}")),
        ..PLAIN
    },
    Shape {
        name: "A change to 20,000 files",
        build: |sandbox| files(sandbox, 20_000, spread),
        edit: |sandbox, round| {
            (0..20_000)
                .map(spread)
                .chain([FILE.into()])
                .try_for_each(|name| append(sandbox, &name, &format!("{name} {round}\n")))
        },
        ..PLAIN
    },
    Shape { name: "One file edited 10,000 times", after_init: edit_often, ..PLAIN },
    Shape {
        name: "A 50 MB binary",
        build: |sandbox| Ok(fs::write(sandbox.root.join(FILE), noise(50_000_000))?),
        ..PLAIN
    },
    Shape {
        name: "A 5 MB line",
        build: |sandbox| {
            Ok(fs::write(
                sandbox.root.join(FILE),
                (0..400_000).map(|n| format!("f{n}({}),", n % 977)).collect::<String>(),
            )?)
        },
        edit: |sandbox, round| append(sandbox, FILE, &format!("round({round}),")),
        ..PLAIN
    },
    Shape {
        name: "A 200 MB transcript",
        after_init: |sandbox| transcript(sandbox, "long", 4000),
        ..PLAIN
    },
    Shape {
        name: "2,000 old transcripts",
        build: |sandbox| (0..2000).try_for_each(|n| transcript(sandbox, &format!("old-{n}"), 1)),
        ..PLAIN
    },
];

pub fn run(only: &str, rounds: usize) -> Result<()> {
    let mut table = Table::new(COLUMNS).without_ratios();
    for shape in SHAPES.iter().filter(|shape| shape.name.contains(only)) {
        measure(shape, rounds, &mut table).context(shape.name)?;
    }
    table.print();
    Ok(())
}

fn measure(shape: &Shape, rounds: usize, table: &mut Table) -> Result<()> {
    let sandbox = Sandbox::empty()?;
    files(&sandbox, 100, |n| format!("src/{n}"))?;
    (shape.build)(&sandbox)?;
    crate::support::sync()?;
    let mut time = |column: &str, arguments: &[&str]| {
        timed(|| sandbox.whydid(arguments)).map(|(_, time)| table.time(shape.name, column, time))
    };
    time("init", &["init"])?;
    (shape.after_init)(&sandbox)?;
    for (index, condition) in ["", ", watched"].into_iter().enumerate() {
        for round in index * rounds..(index + 1) * rounds {
            let before = fs::read(sandbox.root.join(FILE))?;
            (shape.edit)(&sandbox, round)?;
            time(&format!("record{condition}"), &["checkpoint"])?;
            if index > 0 {
                time("diff", &["diff", "1"])?;
                time("list", &["list"])?;
                if !whydid::text::is_binary(&before) {
                    time("blame", &["blame", FILE])?;
                }
            }
            time(&format!("undo{condition}"), &["undo", "1", "--yes"])?;
            // A watcher may have split a very long edit in two.
            ensure!(index > 0 || fs::read(sandbox.root.join(FILE))? == before, "the undo is wrong");
            sandbox.whydid(&["checkpoint"])?;
        }
        sandbox.whydid(&["daemon", "start"])?;
    }
    Ok(())
}

fn spread(index: usize) -> String {
    format!("lib/{}/{index}", index / 100)
}

fn files(sandbox: &Sandbox, count: usize, name: fn(usize) -> String) -> Result<()> {
    for index in 0..count {
        let path = sandbox.root.join(name(index));
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(
            path,
            (0..20).map(|line| format!("file {index} line {line}\n")).collect::<String>(),
        )?;
    }
    Ok(())
}

fn append(sandbox: &Sandbox, name: &str, text: &str) -> Result<()> {
    Ok(fs::OpenOptions::new()
        .append(true)
        .open(sandbox.root.join(name))?
        .write_all(text.as_bytes())?)
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(3).fill(&mut bytes);
    bytes
}

fn edit_often(sandbox: &Sandbox) -> Result<()> {
    let engine = Engine::open(&sandbox.root, UserDirs::under(&sandbox.home))?;
    engine.save_config(whydid::config::Config { quiet_ms: 0, ..engine.config() })?;
    let mut lines: Vec<_> = (0..300).map(|line| format!("line {line}\n")).collect();
    for edit in 0..10_000 {
        lines[edit * 7 % 290] = format!("edit {edit}\n");
        fs::write(sandbox.root.join(FILE), lines.concat())?;
        record::record_disk(
            &engine,
            &RecordRequest { scope: [FILE.into()].iter().collect(), ..RecordRequest::default() },
            &(),
        )?;
    }
    Ok(())
}

/// A Claude Code session of `turns` prompts, each with a 50 KB tool result.
fn transcript(sandbox: &Sandbox, session: &str, turns: usize) -> Result<()> {
    let name =
        sandbox.root.to_string_lossy().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let folder = sandbox.home.join(".claude/projects").join(name);
    fs::create_dir_all(&folder)?;
    let mut file = fs::File::create(folder.join(format!("{session}.jsonl")))?;
    for turn in 0..turns {
        let tool = format!("{session}-{turn}");
        let messages = [
            ("user", json!({ "content": format!("Question {turn}") })),
            (
                "assistant",
                json!({ "content": [{ "type": "tool_use", "id": tool, "name": "Read", "input": {} }] }),
            ),
            (
                "user",
                json!({ "content": [{ "type": "tool_result", "tool_use_id": tool, "content": "text\n".repeat(8300) }] }),
            ),
            (
                "assistant",
                json!({ "id": tool, "stop_reason": "end_turn", "content": [{ "type": "text", "text": "An answer." }] }),
            ),
        ];
        for (index, (kind, message)) in messages.into_iter().enumerate() {
            let mut record = json!({
                "type": kind, "message": message, "sessionId": session, "promptId": tool, "cwd": sandbox.root,
                "uuid": format!("{tool}-{index}"), "timestamp": Time::now().timestamp().to_string(),
            });
            if index == 0 {
                record["promptSource"] = "typed".into();
            }
            file.write_all(format!("{record}\n").as_bytes())?;
        }
    }
    Ok(())
}
