//! Which git repository each of a plan's files is in.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use crate::engine::project::Engine;
use crate::engine::query;
use crate::model::{ProjectPath, Step};
use crate::store::Snapshot;
use crate::worktree::{Repository, has_git_program};

/// The coarsest tick of a filesystem's clock, by which the time of git's index may lag.
pub const CLOCK_TICK: Duration = Duration::from_secs(2);

/// A repository, the project's folder at its top (or the root, if that lies inside it), and its steps.
pub type InRepository<'s> = (Repository, ProjectPath, Vec<&'s Step>);

/// Sorts steps by the nearest repository above each. Returns none if git is not installed.
pub fn by_repository<'s>(
    engine: &Engine,
    snapshot: &Snapshot,
    steps: &'s [Step],
) -> Result<Vec<InRepository<'s>>> {
    let mut present = query::current_files(snapshot);
    let mut by_folder: BTreeMap<ProjectPath, Vec<&Step>> = BTreeMap::new();
    for step in steps {
        let mut top = ProjectPath::root();
        for folder in step.path.ancestors() {
            if present.folder(&folder)?.is_some_and(|row| row.has_git) {
                top = folder;
                break;
            }
        }
        by_folder.entry(top).or_default().push(step);
    }
    let mut sorted = Vec::new();
    for (top, steps) in by_folder {
        if let Some(repository) = Repository::around(&top.on_disk(engine.root()))
            && has_git_program()
        {
            sorted.push((repository, top, steps));
        }
    }
    Ok(sorted)
}
