//! A made-up project of 100 files with a history of any length, in whydid and as git commits.

use std::fmt::Write as _;
use std::fs;
use std::process::Command;

use anyhow::Result;
use fastrand::Rng;
use whydid::engine::project::{Engine, Spool};
use whydid::engine::record::{self, PathSet, RecordRequest};
use whydid::model::{Event, EventKind, EventSource, ProjectPath, Time, UserDirs};

use super::{Sandbox, feed, run};

const FILES: usize = 100;

const LINES: usize = 200;

pub const TURNS_PER_SESSION: usize = 20;

pub fn file_name(index: usize) -> String {
    format!("pkg{}/module{index}.py", index % 10)
}

/// The same edits every time: each change rewrites one line in each of three files.
struct Story {
    rng: Rng,
    files: Vec<Vec<String>>,
}

impl Story {
    fn new() -> Self {
        let file = |file| {
            (0..LINES)
                .map(|line| format!("value_{file}_{line} = compute({line}, 'start')\n"))
                .collect()
        };
        Self { rng: Rng::with_seed(7), files: (0..FILES).map(file).collect() }
    }

    /// Change 0 is the whole project.
    fn edits(&mut self, change: usize) -> Vec<(String, String)> {
        let picked =
            if change == 0 { (0..FILES).collect() } else { self.rng.choose_multiple(0..FILES, 3) };
        let mut edit = |file: usize| {
            let line = self.rng.usize(..LINES);
            self.files[file][line] =
                format!("value_{file}_{line} = compute({line}, 'step_{change}')\n");
            (file_name(file), self.files[file].concat())
        };
        picked.into_iter().map(&mut edit).collect()
    }
}

fn prompt(change: usize) -> String {
    format!("Task {change}: adjust how three of the values are computed")
}

impl Sandbox {
    /// Each change is one agent turn, recorded by the engine itself.
    pub fn with_history(changes: usize) -> Result<Self> {
        // Made in memory where possible, as syncing would take most of the time.
        let memory = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
        let sandbox = Self::empty()?;
        let mut story = Story::new();
        let mut write = |change| {
            let write = |(name, text): (String, String)| {
                let path = memory.path().join(&name);
                path.parent().map(fs::create_dir_all).transpose()?;
                fs::write(path, text).map(|()| ProjectPath::new(name))
            };
            story.edits(change).into_iter().map(write).collect::<Result<Vec<_>, _>>()
        };
        write(0)?;
        let engine = record::init_project(
            memory.path(),
            UserDirs::under(&sandbox.home),
            record::InitMode::Checked,
            &(),
        )?
        .engine;
        for change in 0..=changes {
            let scope =
                if change > 0 { write(change)?.iter().collect() } else { Default::default() };
            let event = |turn: usize, kind| Event {
                agent: "aider".into(),
                session: format!("session-{}", turn / TURNS_PER_SESSION),
                turn: Some(turn.to_string()),
                subagent: None,
                time: Time::now(),
                source: EventSource::Generic,
                kind,
            };
            let reply = (change > 0).then(|| {
                event(change, EventKind::Reply { text: Some(format!("Done with task {change}.")) })
            });
            let next = (change < changes).then(|| {
                event(change + 1, EventKind::Prompt { text: prompt(change + 1), record: None })
            });
            Spool::of(engine.location())
                .post(&reply.into_iter().chain(next).collect::<Vec<_>>())?;
            record::record_disk(
                &engine,
                &RecordRequest { scope, requests: PathSet::All, ..RecordRequest::default() },
                &(),
            )?;
        }
        drop(engine);
        run(Command::new("cp").arg("-a").arg(memory.path().join(".")).arg(&sandbox.root))?;
        sandbox.whydid(&["checkpoint"])?;
        Ok(sandbox)
    }

    /// The history of [`Self::with_history`] as a packed git repository, each prompt a commit message.
    pub fn with_commits(changes: usize) -> Result<Self> {
        const COMMITS_PER_IMPORT: usize = 10_000;
        let sandbox = Self::empty()?;
        let mut story = Story::new();
        let git = |arguments: &str, input: &str| {
            feed(sandbox.program("git").args(arguments.split(' ')), input.as_bytes())
        };
        git("init --quiet --initial-branch=main", "")?;
        for first in (0..=changes).step_by(COMMITS_PER_IMPORT) {
            let mut stream = String::new();
            for change in first..(first + COMMITS_PER_IMPORT).min(changes + 1) {
                let message = prompt(change);
                let time = 1_700_000_000 + change;
                let from =
                    if change == first && first > 0 { "from refs/heads/main^0\n" } else { "" };
                writeln!(
                    stream,
                    "commit refs/heads/main\ncommitter bench <bench@example.com> {time} +0000"
                )?;
                write!(stream, "data {}\n{message}\n{from}", message.len())?;
                for (name, text) in story.edits(change) {
                    write!(stream, "M 644 inline {name}\ndata {}\n{text}\n", text.len())?;
                }
            }
            git("-c pack.compression=1 fast-import --quiet", &stream)?;
        }
        git("reset --quiet --hard", "")?;
        git("gc --quiet", "")?;
        Ok(sandbox)
    }
}
