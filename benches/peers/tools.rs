//! The three tools, each doing the same jobs in its own fastest way.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::support::{Sandbox, WHYDID, feed, run};

/// A recorded change, by the names of the states on either side of it.
#[derive(Clone, Default)]
pub struct Recorded {
    pub before: String,
    pub after: String,
}

pub trait Tool {
    fn name(&self) -> &'static str;
    fn sandbox(&self) -> &Sandbox;
    /// Where it keeps its history.
    fn store(&self) -> PathBuf;
    /// The commands that take the first snapshot.
    fn first_snapshot(&self) -> Result<Vec<Command>>;
    fn recorded_files(&self) -> Result<usize>;
    /// From now on it may rely on being told what changed.
    fn start_watching(&mut self) -> Result<()>;
    fn record(&self, edited: &[PathBuf]) -> Result<String>;
    /// The name of what `record` just made, given its output. Not timed.
    fn name_of(&self, output: String) -> Result<String> {
        Ok(output)
    }
    fn undo(&self, change: &Recorded) -> Result<()>;
    fn restore(&self, change: &Recorded) -> Result<()>;
    fn diff(&self, change: &Recorded) -> Result<String>;
    /// Packs its history as tightly as it can. `keep` names every state recorded.
    fn collect_garbage(&self, keep: &[String]) -> Result<()>;
}

pub struct Whydid(pub Sandbox);

impl Tool for Whydid {
    fn name(&self) -> &'static str {
        "whydid"
    }

    fn sandbox(&self) -> &Sandbox {
        &self.0
    }

    fn store(&self) -> PathBuf {
        self.0.root.join(".whydid")
    }

    fn first_snapshot(&self) -> Result<Vec<Command>> {
        let mut init = self.0.program(WHYDID);
        init.arg("init");
        Ok(vec![init])
    }

    fn recorded_files(&self) -> Result<usize> {
        let status: Value = serde_json::from_str(&self.0.whydid(&["status", "--json"])?)?;
        Ok(status["files"].as_u64().context("no file count")? as usize)
    }

    fn start_watching(&mut self) -> Result<()> {
        self.0.whydid(&["daemon", "start"]).map(drop)
    }

    fn record(&self, _edited: &[PathBuf]) -> Result<String> {
        self.0.whydid(&["checkpoint", "--json"])
    }

    fn name_of(&self, output: String) -> Result<String> {
        Ok(serde_json::from_str::<Value>(&output)?["id"].as_str().unwrap_or_default().to_owned())
    }

    fn undo(&self, change: &Recorded) -> Result<()> {
        self.0.whydid(&["undo", &change.after, "--yes"]).map(drop)
    }

    fn restore(&self, change: &Recorded) -> Result<()> {
        self.0.whydid(&["restore", &change.after, "--yes"]).map(drop)
    }

    fn diff(&self, change: &Recorded) -> Result<String> {
        self.0.whydid(&["diff", &change.after])
    }

    fn collect_garbage(&self, _keep: &[String]) -> Result<()> {
        self.0.whydid(&["daemon", "stop"])?;
        self.0.whydid(&["gc"]).map(drop)
    }
}

/// git with a repository of its own beside the project, bare trees, and no filters or settings.
pub struct ShadowGit {
    pub sandbox: Sandbox,
    pub is_told: bool,
}

impl ShadowGit {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = self.sandbox.program("git");
        git.env("GIT_DIR", self.store()).env("GIT_WORK_TREE", &self.sandbox.root).args(arguments);
        git
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        run(&mut self.command(arguments))
    }
}

impl Tool for ShadowGit {
    fn name(&self) -> &'static str {
        "shadow git"
    }

    fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    fn store(&self) -> PathBuf {
        self.sandbox.home.join("shadow")
    }

    fn first_snapshot(&self) -> Result<Vec<Command>> {
        self.git(&["init", "--template="])?;
        self.git(&["config", "gc.auto", "0"])?;
        self.git(&["config", "feature.manyFiles", "true"])?;
        fs::create_dir_all(self.store().join("info"))?;
        fs::write(self.store().join("info/attributes"), "* -text -filter\n")?;
        Ok(vec![self.command(&["add", "-A"]), self.command(&["write-tree"])])
    }

    fn recorded_files(&self) -> Result<usize> {
        Ok(self.git(&["ls-files"])?.lines().count())
    }

    fn start_watching(&mut self) -> Result<()> {
        self.is_told = true;
        Ok(())
    }

    fn record(&self, edited: &[PathBuf]) -> Result<String> {
        if !self.is_told {
            self.git(&["add", "-A"])?;
        } else if !edited.is_empty() {
            let paths: String = edited.iter().map(|path| format!("{}\0", path.display())).collect();
            feed(
                &mut self.command(&["update-index", "--add", "--remove", "-z", "--stdin"]),
                paths.as_bytes(),
            )?;
        }
        self.git(&["write-tree"])
    }

    fn undo(&self, change: &Recorded) -> Result<()> {
        let now = self.record(&[])?;
        let base = format!("--merge-base={}", change.after);
        let merged = self.git(&["merge-tree", "--write-tree", &base, &now, &change.before])?;
        self.git(&["read-tree", "-m", "-u", &now, &merged]).map(drop)
    }

    fn restore(&self, change: &Recorded) -> Result<()> {
        self.git(&["read-tree", "-m", "-u", &self.record(&[])?, &change.after]).map(drop)
    }

    fn diff(&self, change: &Recorded) -> Result<String> {
        self.git(&["diff-tree", "-p", &change.before, &change.after])
    }

    fn collect_garbage(&self, keep: &[String]) -> Result<()> {
        let mut tip = None;
        for tree in keep {
            let parent = tip.iter().flat_map(|tip: &String| ["-p", tip]);
            tip = Some(run(self.command(&["commit-tree", "-m", "checkpoint", tree]).args(parent))?);
        }
        tip.map(|tip| self.git(&["update-ref", "HEAD", &tip])).transpose()?;
        self.git(&["gc", "--quiet", "--prune=now"]).map(drop)
    }
}

pub struct Jujutsu(pub Sandbox);

impl Jujutsu {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut jj = self.0.program("jj");
        jj.env("JJ_USER", "bench").env("JJ_EMAIL", "bench@example.com");
        jj.args(["--config", "snapshot.max-new-file-size=64MiB"]).args(arguments);
        jj
    }

    fn jj(&self, arguments: &[&str]) -> Result<String> {
        run(&mut self.command(arguments))
    }
}

impl Tool for Jujutsu {
    fn name(&self) -> &'static str {
        "jj"
    }

    fn sandbox(&self) -> &Sandbox {
        &self.0
    }

    fn store(&self) -> PathBuf {
        self.0.root.join(".jj")
    }

    fn first_snapshot(&self) -> Result<Vec<Command>> {
        Ok(vec![self.command(&["git", "init", "--no-colocate"]), self.command(&["new"])])
    }

    fn recorded_files(&self) -> Result<usize> {
        Ok(self.jj(&["file", "list"])?.lines().count())
    }

    /// It snapshots on every command regardless.
    fn start_watching(&mut self) -> Result<()> {
        Ok(())
    }

    fn record(&self, _edited: &[PathBuf]) -> Result<String> {
        self.jj(&["new"])
    }

    fn name_of(&self, _output: String) -> Result<String> {
        self.jj(&["log", "--ignore-working-copy", "--no-graph", "-r", "@-", "-T", "commit_id"])
    }

    fn undo(&self, change: &Recorded) -> Result<()> {
        self.jj(&["revert", "-r", &change.after, "--insert-before", "@"]).map(drop)
    }

    fn restore(&self, change: &Recorded) -> Result<()> {
        self.jj(&["restore", "--from", &change.after]).map(drop)
    }

    fn diff(&self, change: &Recorded) -> Result<String> {
        self.jj(&["diff", "--ignore-working-copy", "--git", "-r", &change.after])
    }

    fn collect_garbage(&self, _keep: &[String]) -> Result<()> {
        self.jj(&["util", "gc", "--expire", "now"]).map(drop)
    }
}

/// whydid and each peer that is installed, in a copy of `tree` of its own.
pub fn installed(tree: &Path) -> Result<Vec<Box<dyn Tool>>> {
    let mut tools: Vec<Box<dyn Tool>> = vec![Box::new(Whydid(Sandbox::copy_of(tree)?))];
    for peer in ["git", "jj"] {
        let Ok(version) = run(Command::new(peer).arg("--version")) else {
            println!("{peer}: missing");
            continue;
        };
        println!("{version}");
        let sandbox = Sandbox::copy_of(tree)?;
        tools.push(if peer == "git" {
            Box::new(ShadowGit { sandbox, is_told: false })
        } else {
            Box::new(Jujutsu(sandbox))
        });
    }
    Ok(tools)
}
