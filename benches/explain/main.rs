//! `why`, `blame` and `search` beside git: how fast they are, and whether the blames agree.
//!
//!     cargo bench --bench explain -- speed --changes 100000
//!     cargo bench --bench explain -- agreement path/to/repository --commits 1000

mod agreement;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use support::{Sandbox, Table, file_name, run, timed};

#[derive(Parser)]
struct Options {
    #[command(subcommand)]
    part: Part,
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(clap::Subcommand)]
enum Part {
    /// The same made-up history in whydid and in git
    Speed {
        #[arg(long, default_value_t = 10_000)]
        changes: usize,
        #[arg(long, default_value_t = 5)]
        rounds: usize,
    },
    /// Replays a repository's first-parent commits, then blames every file both ways
    Agreement {
        repository: PathBuf,
        /// How many of the latest commits to replay
        #[arg(long, default_value_t = 1000)]
        commits: usize,
    },
}

fn main() -> Result<()> {
    match Options::parse().part {
        Part::Speed { changes, rounds } => speed(changes, rounds),
        Part::Agreement { repository, commits } => agreement::measure(&repository, commits),
    }
}

fn speed(changes: usize, rounds: usize) -> Result<()> {
    let ours = Sandbox::with_history(changes)?;
    let theirs = Sandbox::with_commits(changes)?;
    let file = file_name(42);
    let rare = changes / 2 + 1;
    let words = format!("task {rare}");
    let code = format!("step_{rare}'");
    let pairs: [(&str, &[&str], &[&str]); 4] = [
        ("why FILE", &["why", &file], &["log", "--", &file]),
        ("blame FILE", &["blame", &file], &["blame", "-w", &file]),
        ("search TEXT", &["search", &words], &["log", "-i", "-F", "--grep", &words]),
        ("search --code TEXT", &["search", "--code", &code], &["log", "-S", &code]),
    ];
    let mut table = Table::new(["whydid", "git"]);
    for (name, whydid, git) in pairs {
        for _ in 0..rounds {
            let (found, time) = timed(|| ours.whydid(whydid))?;
            table.time(name, "whydid", time);
            let (also_found, time) = timed(|| run(theirs.program("git").args(git)))?;
            table.time(name, "git", time);
            anyhow::ensure!(!found.is_empty() && !also_found.is_empty(), "{name} found nothing");
        }
    }
    table.print();
    Ok(())
}
