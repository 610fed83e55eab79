//! Finds the change that broke a test, in a scratch copy. `docs/bisect.md` describes the method.

mod blame;
mod culprit;
mod lab;
mod line;
mod narrow;
mod pieces;
mod report;
mod scratch;
mod search;
mod shrink;
mod undone;

use anyhow::{Result, ensure};

pub use self::culprit::Excerpt;
use self::lab::Lab;
use self::line::{Ancestor, Line};
pub use self::report::*;
use self::scratch::{Scratch, Surroundings};
use super::{Engine, History, Order};
use crate::model::{StateId, Tree};
use crate::platform::Sandbox;
use crate::store::tables;
use crate::worktree::check_writable;

impl Engine {
    /// Blocks until it is done or cancelled. It holds no lock while a test runs, and what is edited
    /// meanwhile plays no part.
    pub fn bisect(&self, request: &Request, progress: &mut dyn FnMut(Progress)) -> Result<Report> {
        self.catch_up()?;
        let (line, present, around) = {
            let history = self.history()?;
            let (line, present) = (history.line_to_present(request.good)?, history.present_tree()?);
            let around = self.surroundings(&history, &present, request)?;
            (line, present, around)
        };
        let changes = line.changes_between(0, line.points.len() - 1).len();
        progress(Progress::Preparing(Setup { changes, ..around.setup.clone() }));

        let protection = around.setup.protection;
        let started = std::time::Instant::now();
        let scratch = Scratch::create(self, request, &present, around)?;
        let mut lab = Lab::new(self, request, &line, &present, scratch, progress)?;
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

    fn surroundings(
        &self,
        history: &History,
        present: &Tree,
        request: &Request,
    ) -> Result<Surroundings> {
        let rows: Vec<_> =
            history.rows(tables::FOLDERS, .., Order::Ascending)?.collect::<Result<_>>()?;
        let mut around = Surroundings::of(self.root(), &rows);
        for path in &request.with {
            ensure!(
                check_writable(path).is_ok()
                    && path.on_disk(self.root()).symlink_metadata().is_ok(),
                "{path} is not a file or folder in the project\nhint: --with takes one that exists today"
            );
            if !present.keys().any(|file| file.is_within(path)) {
                around.insist_on(self.root(), path);
            }
        }
        around.pair_side_files(self.root(), present);
        around.setup.protection = if !request.use_sandbox {
            Protection::Declined
        } else if Sandbox::is_available() {
            Protection::Sandbox
        } else {
            Protection::Unavailable
        };
        Ok(around)
    }
}

impl History {
    fn line_to_present(&self, good: Option<StateId>) -> Result<Line> {
        let (mut ancestors, oldest) = (Vec::new(), good.unwrap_or_default());
        let mut next = Some(self.head()?.state);
        while let Some(id) = next.filter(|id| *id >= oldest) {
            let mut state = self.state(id)?;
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
            first.changes.push(self.change_at(first.state)?.id);
        }
        Ok(Line::new(&ancestors))
    }
}
