//! How often `whydid blame` names the commit that `git blame -w` does.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::support::{Sandbox, WHYDID, feed, millis, run, timed};

pub fn measure(repository: &Path, most: usize) -> Result<()> {
    let sandbox = Sandbox::empty()?;
    let repository = dunce::canonicalize(repository)?;
    // The project gets only the files, so that each commit is an agent's turn and not a git move.
    let git_dir = sandbox.home.join("history.git");
    run(sandbox
        .program("git")
        .args(["clone", "--quiet", "--bare", "--shared"])
        .arg(repository)
        .arg(&git_dir))?;
    std::fs::create_dir_all(git_dir.join("info"))?;
    std::fs::write(git_dir.join("info/attributes"), "* -text -eol -ident -filter\n")?;
    let git = |arguments: &[&str]| {
        run(sandbox
            .program("git")
            .env("GIT_DIR", &git_dir)
            .env("GIT_WORK_TREE", &sandbox.root)
            .args(arguments))
    };
    let commits =
        git(&["rev-list", "--first-parent", "--reverse", &format!("-{}", most + 1), "HEAD"])?;
    let commits: Vec<_> = commits.lines().collect();
    let (start, rest) = commits.split_first().context("the repository has no commit")?;
    git(&["read-tree", "-u", "--reset", start])?;
    sandbox.whydid(&["init"])?;
    sandbox.whydid(&["daemon", "stop"])?;
    // Without git's index, an ignore rule would hide some of the files that it tracks.
    sandbox.whydid(&["config", "include", "*"])?;
    sandbox.whydid(&["checkpoint"])?;
    for commit in rest {
        let send = |event| {
            let payload =
                json!({"event": event, "agent": "replay", "session": "s", "text": commit});
            feed(sandbox.program(WHYDID).args(["hook", "generic"]), payload.to_string().as_bytes())
        };
        send("prompt")?;
        git(&["read-tree", "-u", "--reset", commit])?;
        send("reply")?;
    }

    let mut all = Share::default();
    let mut recent = Share::default();
    let mut files = Vec::new();
    let mut times = [Duration::ZERO; 2];
    // A file counts if git takes it for text, and it is not empty.
    for file in git(&["grep", "-Ilz", ""])?.split_terminator('\0') {
        let range = format!("{start}..HEAD");
        let (theirs, git_time) = timed(|| {
            git(&["blame", "-w", "--first-parent", "-l", "-s", "--root", &range, "--", file])
        })?;
        let (ours, our_time) = timed(|| sandbox.whydid(&["blame", "--json", "--", file]))?;
        times = [times[0] + our_time, times[1] + git_time];
        ensure!(ours.lines().count() == theirs.lines().count(), "the lines of {file} differ");
        let missed = all.missed;
        for (ours, theirs) in ours.lines().zip(theirs.lines()) {
            let ours: Value = serde_json::from_str(ours)?;
            let theirs = theirs.trim_start_matches('^').split(' ').next().unwrap_or_default();
            let agrees = ours["prompt"].as_str().unwrap_or(start).starts_with(theirs);
            all.count(agrees);
            if !start.starts_with(theirs) {
                recent.count(agrees);
            }
        }
        files.push((all.missed - missed, file.to_owned()));
    }
    println!("{} commits replayed, {} files blamed", rest.len(), files.len());
    println!("All lines: {all}\nLines written in those commits: {recent}");
    println!("Time for all files: whydid {}, git {}", millis(times[0]), millis(times[1]));
    files.sort_by_key(|(missed, _)| std::cmp::Reverse(*missed));
    for (missed, file) in files.iter().take(5) {
        println!("  {missed} differ in {file}");
    }
    Ok(())
}

#[derive(Default)]
struct Share {
    lines: usize,
    missed: usize,
}

impl Share {
    fn count(&mut self, agrees: bool) {
        self.lines += 1;
        self.missed += usize::from(!agrees);
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let agreed = self.lines - self.missed;
        write!(
            f,
            "{agreed} of {} agree ({:.2}%)",
            self.lines,
            100.0 * agreed as f64 / self.lines as f64
        )
    }
}
