//! Every command that a user can call, as a whole process, turn about between projects.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::support::{Sandbox, Table, WHYDID, editable_files, feed, insert_line, timed};

/// `ID` stands for a recent change and `FILE` for one of its files.
const READERS: &[&str] = &[
    "list",
    "list --json",
    "list --since-commit",
    "diff ID",
    "diff ID --stat",
    "diff ID..1",
    "show ID FILE",
    "status",
    "timeline -n 20",
    "sessions",
    "why FILE",
    "blame FILE",
    "search rare-words",
    "search --code rare_words",
    "summary",
    "recap",
    "prompt FILE --mode revert",
    "undo ID --dry-run",
    "milestone",
    "agents",
    "config",
    "daemon status",
];
/// These read the whole history by their nature, so they are run once.
const WHOLE: &[&str] = &["list --all", "export --format json", "verify", "gc"];

struct Project {
    name: String,
    sandbox: Sandbox,
    files: Vec<PathBuf>,
}

pub fn run(lengths: &[usize], trees: &[PathBuf], rounds: usize) -> Result<()> {
    let histories = lengths
        .iter()
        .map(|&changes| Ok((format!("{changes} changes"), Sandbox::with_history(changes)?)));
    let copies = trees.iter().map(|tree| {
        Ok((tree.file_name().unwrap_or_default().display().to_string(), Sandbox::copy_of(tree)?))
    });
    let start = |made: Result<(String, Sandbox)>| {
        let (name, sandbox) = made?;
        sandbox.whydid(&["init"])?;
        sandbox.whydid(&["daemon", "start"])?;
        Ok(Project { name, files: editable_files(&sandbox.root)?, sandbox })
    };
    let projects: Vec<_> = histories.chain(copies).map(start).collect::<Result<_>>()?;
    crate::support::sync()?;
    let mut table = Table::new(projects.iter().map(|project| &project.name)).without_ratios();
    for round in 0..rounds {
        for project in &projects {
            project.round(round, &mut table).context(project.name.clone())?;
        }
    }
    for project in &projects {
        if let Some(bytes) = project.watcher_memory()? {
            table.bytes("The watcher's memory", &project.name, bytes);
        }
        WHOLE.iter().try_for_each(|command| project.time(command, &[], &mut table).map(drop))?;
    }
    table.print();
    Ok(())
}

impl Project {
    fn time(&self, command: &str, names: &[(&str, &str)], table: &mut Table) -> Result<String> {
        let fill = |word: &str| {
            names.iter().fold(word.to_owned(), |word, (name, value)| word.replace(name, value))
        };
        let words: Vec<_> = command.split(' ').map(fill).collect();
        let (output, time) =
            timed(|| crate::support::run(self.sandbox.program(WHYDID).args(words)))?;
        table.time(&format!("`{command}`"), &self.name, time);
        Ok(output)
    }

    fn hook(&self, event: &str, text: &str, table: &mut Table) -> Result<()> {
        let payload = json!({ "event": event, "agent": "aider", "session": "timed", "text": text })
            .to_string();
        let (_, time) = timed(|| {
            feed(self.sandbox.program(WHYDID).args(["hook", "generic"]), payload.as_bytes())
        })?;
        table.time(&format!("`hook`: {event}"), &self.name, time);
        Ok(())
    }

    fn round(&self, round: usize, table: &mut Table) -> Result<()> {
        let files = fastrand::Rng::with_seed(round as u64).choose_multiple(&self.files, 3);
        let edit = |place, line: &str| {
            files
                .iter()
                .try_for_each(|file| insert_line(&self.sandbox.root.join(file), place, line))
        };
        self.hook("prompt", "Add rare-words", table)?;
        edit(10, &format!("# rare_words {round}\n"))?;
        self.hook("reply", "Added them.", table)?;
        let change: Value =
            serde_json::from_str(&self.sandbox.whydid(&["list", "-n", "1", "--json"])?)?;
        ensure!(change["prompt"] == "Add rare-words", "the hooks did not make a change: {change}");
        edit(40, &format!("# by hand {round}\n"))?;
        self.time("checkpoint", &[], table)?;

        let file = files[0].display().to_string();
        let name = format!("name{round}");
        let names =
            [("ID", change["id"].as_str().unwrap_or_default()), ("FILE", &file), ("NAME", &name)];
        let writers = [
            "undo ID --yes",
            "restore ID --yes",
            "milestone ID m-NAME",
            "fork ID NAME --yes",
            "test true",
        ];
        READERS
            .iter()
            .chain(&writers)
            .try_for_each(|command| self.time(command, &names, table).map(drop))
    }

    /// Known only on Linux.
    fn watcher_memory(&self) -> Result<Option<u64>> {
        let watcher: Value =
            serde_json::from_str(&self.sandbox.whydid(&["daemon", "status", "--json"])?)?;
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", watcher["pid"])).unwrap_or_default();
        let kibibytes = status.lines().find_map(|line| {
            line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<u64>().ok()
        });
        Ok(kibibytes.map(|kibibytes| kibibytes * 1024))
    }
}
