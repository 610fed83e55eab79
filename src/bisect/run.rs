//! Runs one bisect from start to end.

use std::time::Instant;

use anyhow::{Result, bail};

use super::blame;
use super::candidates::Candidates;
use super::progress::{BisectProgress, Setup};
use super::report::Report;
use super::request::BisectRequest;
use super::runner::Runner;
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{Error, ErrorKind, Hint, Tree};
use crate::sandbox::{IgnoredFiles, Protection, ScratchCopy, ScratchRequest};
use crate::store::Snapshot;
use crate::worktree::check_writable;

/// Finds the change that broke a test, and blocks until that is done or cancelled.
///
/// It holds no lock while a test runs, and what is edited meanwhile plays no part.
pub fn bisect(
    engine: &Engine,
    request: &BisectRequest,
    on_progress: &mut dyn FnMut(BisectProgress),
) -> Result<Report> {
    record::catch_up(engine)?;
    let snapshot = engine.snapshot()?;
    let candidates = Candidates::up_to_present(&snapshot, request.good)?;
    let present = query::current_tree(&snapshot)?;
    let ignored = find_ignored_files(engine, &snapshot, &present, request)?;
    drop(snapshot);

    let protection =
        if request.use_sandbox { Protection::best_available() } else { Protection::Declined };
    on_progress(BisectProgress::Preparing(Setup {
        changes: candidates.changes_between(0, candidates.present()).len(),
        copied: ignored.copied.clone(),
        installed: ignored.installed.clone(),
        left_out: ignored.left_out.clone(),
        protection,
    }));

    let started = Instant::now();
    let copy_request = ScratchRequest {
        test: &request.test,
        temp_dir: &request.temp_dir,
        protection,
        present: &present,
        ignored,
    };
    let copy = ScratchCopy::create(engine, copy_request)?;
    let mut runner = Runner::new(engine, request, &candidates, &present, copy, on_progress)?;
    let setup_time = started.elapsed();

    let found = blame::find(&mut runner);
    // Even an interrupted bisect has results that are worth keeping.
    let saved = runner.save_results();
    let (outcome, runs) = found?;
    saved?;
    Ok(Report {
        outcome,
        runs,
        extra_runs: runner.runs() - runs,
        setup_time,
        saw_project: runner.saw_project(),
        protection,
        denied: runner.denials(),
    })
}

/// Sorts out which of the project's unrecorded files the tests get, with those that the user named.
fn find_ignored_files(
    engine: &Engine,
    snapshot: &Snapshot,
    present: &Tree,
    request: &BisectRequest,
) -> Result<IgnoredFiles> {
    let root = engine.root();
    let mut ignored = IgnoredFiles::find(root, &query::current_dirs(snapshot)?);
    for path in &request.with {
        if check_writable(path).is_err() || path.on_disk(root).symlink_metadata().is_err() {
            let message = format!("{path} is not a file or folder in the project");
            let hint = Hint::advice("--with takes one that exists today");
            bail!(Error::new(ErrorKind::NotFound, message).hint(hint));
        }
        let is_recorded = present.keys().any(|file| file.is_within(path));
        if !is_recorded {
            ignored.include(root, path);
        }
    }
    ignored.pair_side_files(root, present);
    Ok(ignored)
}
