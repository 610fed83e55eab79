//! Finds the change that broke a test, in a scratch copy. `docs/bisect.md` describes the method.

mod blame;
mod culprit;
mod lab;
mod line;
mod narrow;
mod pieces;
mod report;
mod search;
mod shrink;
mod undone;

use anyhow::{Result, ensure};

pub use culprit::Excerpt;
pub use report::*;

use self::lab::Lab;
use self::line::{Ancestor, Line};
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::{StateId, Tree};
use crate::platform::Sandbox;
use crate::sandbox::{Scratch, Surroundings};
use crate::store::{Order, Snapshot, tables};
use crate::worktree::check_writable;

/// Blocks until it is done or cancelled. It holds no lock while a test runs, and what is edited
/// meanwhile plays no part.
pub fn bisect(
    engine: &Engine,
    request: &Request,
    progress: &mut dyn FnMut(Progress),
) -> Result<Report> {
    record::catch_up(engine)?;
    let (line, present, around) = {
        let snapshot = engine.snapshot()?;
        let (line, present) =
            (line_to_present(&snapshot, request.good)?, query::current_tree(&snapshot)?);
        let around = find_surroundings(engine, &snapshot, &present, request)?;
        (line, present, around)
    };
    let changes = line.changes_between(0, line.points.len() - 1).len();
    progress(Progress::Preparing(Setup { changes, ..around.setup.clone() }));

    let protection = around.setup.protection;
    let started = std::time::Instant::now();
    let scratch = Scratch::create(engine, request, &present, around)?;
    let mut lab = Lab::new(engine, request, &line, &present, scratch, progress)?;
    let setup_time = started.elapsed();
    let found = blame::find(&mut lab);
    // Even an interrupted bisect has learnt something.
    let saved = lab.save_results();
    let (outcome, runs) = found?;
    saved?;
    Ok(Report {
        outcome,
        runs,
        extra_runs: lab.runs - runs,
        setup_time,
        saw_project: lab.saw_project,
        protection,
        denied: lab.denials(),
    })
}

fn find_surroundings(
    engine: &Engine,
    snapshot: &Snapshot,
    present: &Tree,
    request: &Request,
) -> Result<Surroundings> {
    let rows: Vec<_> =
        snapshot.rows(tables::FOLDERS, .., Order::Ascending)?.collect::<Result<_>>()?;
    let mut around = Surroundings::of(engine.root(), &rows);
    for path in &request.with {
        ensure!(
            check_writable(path).is_ok() && path.on_disk(engine.root()).symlink_metadata().is_ok(),
            "{path} is not a file or folder in the project\nhint: --with takes one that exists today"
        );
        if !present.keys().any(|file| file.is_within(path)) {
            around.insist_on(engine.root(), path);
        }
    }
    around.pair_side_files(engine.root(), present);
    around.setup.protection = if !request.use_sandbox {
        Protection::Declined
    } else if Sandbox::is_available() {
        Protection::Sandbox
    } else {
        Protection::Unavailable
    };
    Ok(around)
}

fn line_to_present(snapshot: &Snapshot, good: Option<StateId>) -> Result<Line> {
    let (mut ancestors, oldest) = (Vec::new(), good.unwrap_or_default());
    let mut next = Some(query::get_head(snapshot)?.state);
    while let Some(id) = next.filter(|id| *id >= oldest) {
        let mut state = query::get_state(snapshot, id)?;
        next = state.parent.filter(|parent| *parent < id);
        state.edits.sort_by_key(|edit| edit.time);
        let mut changes = Vec::new();
        for change in state.edits.iter().rev().filter_map(|edit| edit.change()) {
            if !changes.contains(&change) {
                changes.insert(0, change);
            }
        }
        ancestors.push(Ancestor {
            state: id,
            branch: state.git.and_then(|git| git.branch),
            changes,
        });
    }
    ancestors.reverse();
    ensure!(
        good.is_none() || good == ancestors.first().map(|first| first.state),
        "the present did not grow from that change: a restore or fork left its line\n\
             hint: `whydid timeline` shows the lines; or leave out --good"
    );
    if let Some(first) = ancestors.first_mut().filter(|first| first.changes.is_empty()) {
        first.changes.push(query::change_at(snapshot, first.state)?.id);
    }
    Ok(Line::new(&ancestors))
}
