//! whydid beside shadow git and Jujutsu: whole processes, turn about, each result checked.
//!
//!     cargo bench --bench peers -- TREE

#[path = "../support/mod.rs"]
mod support;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use fastrand::Rng;

use support::{Table, editable_files, insert_line, peak_memory, run, timed};
use tools::{Recorded, Tool};

#[derive(Parser)]
struct Options {
    /// Any folder of source files. It is copied, and left as it is
    tree: PathBuf,
    /// How often to repeat each operation
    #[arg(long, default_value_t = 11)]
    rounds: usize,
    /// How often to repeat the first snapshot
    #[arg(long, default_value_t = 3)]
    snapshots: usize,
    /// Also measure the disk that this many changes take
    #[arg(long, default_value_t = 0)]
    changes: usize,
    #[arg(long, hide = true)]
    bench: bool,
}

type Tools = [Box<dyn Tool>];

fn main() -> Result<()> {
    let options = Options::parse();
    let mut tools = tools::installed(&options.tree)?;
    let mut table = Table::new(tools.iter().map(|tool| tool.name()));
    for _ in 0..options.snapshots {
        first_snapshot(&tools, &mut table)?;
    }
    for tool in &tools {
        println!("{} recorded {} files", tool.name(), tool.recorded_files()?);
    }
    let files = editable_files(&tools[0].sandbox().root)?;
    let mut rng = Rng::with_seed(1);
    for condition in ["no watcher", "watcher live"] {
        for _ in 0..options.rounds {
            let files = rng.choose_multiple(files.iter().cloned(), 3);
            for tool in &tools {
                round(&**tool, &files, condition, &mut table).context(tool.name())?;
            }
        }
        tools.iter_mut().try_for_each(|tool| tool.start_watching())?;
    }
    if options.changes > 0 {
        for tool in &mut tools {
            disk_per_change(&mut **tool, &files, options.changes, &mut table)?;
        }
    }
    table.print();
    Ok(())
}

fn first_snapshot(tools: &Tools, table: &mut Table) -> Result<()> {
    for tool in tools {
        let _ = fs::remove_dir_all(tool.store());
        let commands = tool.first_snapshot()?;
        // A large copy may have left the cache while the other tools ran.
        for file in ignore::WalkBuilder::new(&tool.sandbox().root).standard_filters(false).build() {
            let _ = fs::read(file?.path());
        }
        support::sync()?;
        let (peaks, time) =
            timed(|| commands.into_iter().map(peak_memory).collect::<Result<Vec<_>>>())?;
        table.time("First snapshot", tool.name(), time);
        if let Some(peak) = peaks.into_iter().flatten().max() {
            table.bytes("Peak memory in it", tool.name(), peak);
        }
        table.bytes("Disk after it", tool.name(), disk_use(&tool.store())?);
    }
    support::sync()
}

/// Three changes to three files; then the middle one is shown and undone, and the first restored.
fn round(tool: &dyn Tool, files: &[PathBuf], condition: &str, table: &mut Table) -> Result<()> {
    let root = &tool.sandbox().root;
    let read = || {
        files
            .iter()
            .map(|file| Ok(fs::read_to_string(root.join(file))?))
            .collect::<Result<Vec<_>>>()
    };
    let mut note = |operation: &str, time: Duration| table.time(operation, tool.name(), time);
    let marker = |place: usize| {
        format!("{condition}: line {place} of {} bytes\n", read().map_or(0, |texts| texts[0].len()))
    };
    let mut changes = Vec::new();
    let mut before = String::new();
    for place in [5, 25, 45] {
        let line = marker(place);
        files.iter().try_for_each(|file| insert_line(&root.join(file), place, &line))?;
        let (output, time) = timed(|| tool.record(files))?;
        note(&format!("Record, {condition}"), time);
        let after = tool.name_of(output)?;
        changes.push((
            Recorded { before: std::mem::replace(&mut before, after.clone()), after },
            line,
            read()?,
        ));
    }
    let [(first, _, after_first), (middle, line, _), (_, _, after_last)] = &changes[..] else {
        unreachable!()
    };

    let (diff, time) = timed(|| tool.diff(middle))?;
    ensure!(diff.matches(&format!("+{line}")).count() == files.len(), "the diff is wrong:\n{diff}");
    note("Show one change's diff", time);

    note(&format!("Undo a middle change, {condition}"), timed(|| tool.undo(middle))?.1);
    let expected: Vec<_> = after_last.iter().map(|text| text.replacen(line, "", 1)).collect();
    ensure!(read()? == expected, "the undo is wrong");

    note(&format!("Restore, {condition}"), timed(|| tool.restore(first))?.1);
    ensure!(read()? == *after_first, "the restore is wrong");
    tool.record(files).map(drop)
}

fn disk_per_change(
    tool: &mut dyn Tool,
    files: &[PathBuf],
    changes: usize,
    table: &mut Table,
) -> Result<()> {
    let mut states = vec![tool.name_of(tool.record(&[])?)?];
    tool.collect_garbage(&states)?;
    let start = disk_use(&tool.store())?;
    let mut rng = Rng::with_seed(2);
    tool.start_watching()?;
    for change in 0..changes {
        let files = rng.choose_multiple(files.iter().cloned(), 3);
        for file in &files {
            insert_line(
                &tool.sandbox().root.join(file),
                rng.usize(..50),
                &format!("# change {change}\n"),
            )?;
        }
        states.push(tool.name_of(tool.record(&files)?)?);
    }
    let each = |tool: &dyn Tool| {
        anyhow::Ok(disk_use(&tool.store())?.saturating_sub(start) / changes as u64)
    };
    table.bytes("Disk per change", tool.name(), each(tool)?);
    tool.collect_garbage(&states)?;
    table.bytes("Disk per change, after gc", tool.name(), each(tool)?);
    Ok(())
}

fn disk_use(folder: &Path) -> Result<u64> {
    let report = run(Command::new("du").arg("-sk").arg(folder))?;
    Ok(report.split_whitespace().next().unwrap_or_default().parse::<u64>()? * 1024)
}
