//! Predicts the report of an operation, for its preview.

use anyhow::Result;

use super::applied::{Applied, SkippedDatabase};
use super::plan::Plan;
use super::{staged, stranded};
use crate::engine::project::Engine;
use crate::platform::OpenFiles;
use crate::store::Snapshot;
use crate::worktree::database::{self, WriteBlocker};

/// Returns what applying a plan would report, as far as that is known without writing anything.
pub fn dry_run(engine: &Engine, snapshot: &Snapshot, plan: &Plan) -> Result<Applied> {
    let root = engine.root();
    let open_files = OpenFiles::default();
    let mut skipped_databases = Vec::new();
    for step in plan.steps() {
        let read_wanted = || plan.bytes_of(snapshot, step.to).unwrap_or_default();
        if database::would_be_skipped(root, step, read_wanted, &open_files) {
            skipped_databases.push(SkippedDatabase::new(
                root,
                &plan.intent.operation,
                &step.path,
                WriteBlocker::InUse,
            ));
        }
    }
    let stranded = stranded::find_stranded(root, plan.steps(), &open_files);
    let index = staged::preview_index(engine, snapshot, plan)?;
    Ok(Applied { skipped_databases, stranded, index, ..Applied::default() })
}
