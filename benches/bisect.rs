//! `whydid bisect` beside `git bisect run` on one history, with a test that takes next to no time.
//!
//!     cargo bench --bench bisect -- TREE

mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::Value;
use support::{Sandbox, Table, WHYDID, editable_files, insert_line, run, timed};

const FILES_PER_CHANGE: usize = 3;

#[derive(Parser)]
struct Options {
    /// Any folder of source files. It is copied, and left as it is
    tree: PathBuf,
    #[arg(long, default_value_t = 1000)]
    changes: usize,
    /// How many breaks to find, each at a random change
    #[arg(long, default_value_t = 15)]
    breaks: usize,
    #[arg(long, hide = true)]
    bench: bool,
}

/// A whydid change and the git commit with the same files.
struct Version {
    change: String,
    commit: String,
}

fn main() -> Result<()> {
    let Options { tree, changes, breaks, .. } = Options::parse();
    let ours = Sandbox::copy_of(&tree)?;
    let theirs = Sandbox::copy_of(&tree)?;
    let versions = make_history(&ours, &theirs, changes)?;

    let mut table = Table::new(["whydid", "git"]);
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..breaks {
        let bad = random.usize(1..=changes);
        // Each command differs from all before it, so whydid has no results to remember.
        let test = |variant| format!("read n < number; test $n -lt {bad} # {round} {variant}");
        let good = ["--good", &versions[0].change];
        whydid(&ours, &test(0), &good, &versions[bad], "from a known good change", &mut table)?;
        git(&theirs, &test(0), &versions, bad, "from a known good change", &mut table)?;
        whydid(&ours, &test(1), &[], &versions[bad], "with no good change given", &mut table)?;
    }
    table.print();
    Ok(())
}

fn make_history(ours: &Sandbox, theirs: &Sandbox, changes: usize) -> Result<Vec<Version>> {
    let git = |arguments: &[&str]| run(theirs.program("git").args(arguments));
    git(&["init", "-q"])?;
    git(&["config", "gc.auto", "0"])?;
    git(&["config", "feature.manyFiles", "true"])?;
    let files = editable_files(&ours.root)?;
    let mut random = fastrand::Rng::with_seed(2);
    let mut versions = Vec::new();
    for number in 0..=changes {
        for _ in 0..FILES_PER_CHANGE {
            let file = &files[random.usize(..files.len())];
            let place = random.usize(..60);
            for sandbox in [ours, theirs] {
                insert_line(&sandbox.root.join(file), place, &format!("# change {number}\n"))?;
            }
        }
        for sandbox in [ours, theirs] {
            fs::write(sandbox.root.join("number"), format!("{number}\n"))?;
        }
        ours.whydid(&[if number == 0 { "init" } else { "checkpoint" }])?;
        git(&["add", "-A"])?;
        git(&["commit", "-qm", "change"])?;
        let row: Value = serde_json::from_str(&ours.whydid(&["list", "-n", "1", "--json"])?)?;
        let change = row["id"].as_str().context("no id")?.to_owned();
        versions.push(Version { change, commit: git(&["rev-parse", "HEAD"])? });
    }
    // git is at its fastest with its objects packed.
    git(&["gc", "-q"])?;
    Ok(versions)
}

fn whydid(
    sandbox: &Sandbox,
    test: &str,
    flags: &[&str],
    bad: &Version,
    how: &str,
    table: &mut Table,
) -> Result<()> {
    let started = Instant::now();
    let mut command = sandbox.program(WHYDID);
    command
        .args(["bisect", "--json", test])
        .args(flags)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    let mut lines: Vec<(Duration, Value)> = Vec::new();
    for line in BufReader::new(child.stdout.take().context("no stdout")?).lines() {
        lines.push((started.elapsed(), serde_json::from_str(&line?)?));
    }
    child.wait()?;
    let whole = started.elapsed();
    let (_, result) = lines.pop().context("whydid printed nothing")?;
    ensure!(result["culprit"] == bad.change.as_str(), "whydid blamed the wrong change: {result}");

    // Only the steps that search count, as git has no others. The reruns are cheaper still.
    let steps = lines.iter().filter(|(_, run)| run["purpose"] == "search").count();
    let first = lines[0].0;
    let searched = lines[steps].0;
    table.time(&format!("One step, {how}"), "whydid", (searched - first) / steps as u32);
    table.time(&format!("Whole command, {how}"), "whydid", whole);
    table.time("Making the scratch copy, once", "whydid", first);
    table.time("Removing it, once", "whydid", whole - lines[lines.len() - 1].0);
    Ok(())
}

fn git(
    sandbox: &Sandbox,
    test: &str,
    versions: &[Version],
    bad: usize,
    how: &str,
    table: &mut Table,
) -> Result<()> {
    let git = |arguments: &[&str]| run(sandbox.program("git").arg("bisect").args(arguments));
    // `start` checks out the first version to test, and the last run checks out nothing.
    let (log, searched) = timed(|| {
        git(&["start", "HEAD", &versions[0].commit])?;
        git(&["run", "sh", "-c", test])
    })?;
    ensure!(log.contains(&format!("{} is the first bad", versions[bad].commit)), "git said: {log}");
    let steps = log.lines().filter(|line| line.starts_with("running")).count();
    let reset = timed(|| git(&["reset"]))?.1;
    table.time(&format!("One step, {how}"), "git", searched / steps as u32);
    table.time(&format!("Whole command, {how}"), "git", searched + reset);
    Ok(())
}
