//! Finds the git repository that each of a plan's files is in.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::engine::query::{self, CurrentFiles};
use crate::model::{ProjectPath, Step, Time};
use crate::store::Snapshot;
use crate::worktree::{Repository, has_git_program};

/// The coarsest tick of a filesystem's clock, by which the time of git's index may lag.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// Holds the steps whose files are in one repository.
pub(super) struct RepositorySteps<'a> {
    pub repository: Repository,
    /// The directory at the top of the repository, or the project's root if that lies inside it.
    pub top: ProjectPath,
    pub steps: Vec<&'a Step>,
}

/// Groups steps by the nearest repository above each. It returns no group if git is not installed.
pub(super) fn group_by_repository<'a>(
    root: &Path,
    snapshot: &Snapshot,
    steps: &'a [Step],
) -> Result<Vec<RepositorySteps<'a>>> {
    let mut current = query::current_files(snapshot);
    let mut by_top: BTreeMap<ProjectPath, Vec<&Step>> = BTreeMap::new();
    for step in steps {
        by_top.entry(repository_top(&mut current, &step.path)?).or_default().push(step);
    }
    let mut groups = Vec::new();
    for (top, steps) in by_top {
        if let Some(repository) = Repository::discover(&top.on_disk(root))
            && has_git_program()
        {
            groups.push(RepositorySteps { repository, top, steps });
        }
    }
    Ok(groups)
}

/// Returns whether git may have written a repository's index at or after `time`.
pub(super) fn index_written_since(repository: &Repository, time: Time) -> bool {
    repository.index_change_time().is_some_and(|written| written + CLOCK_TICK >= time)
}

/// Returns the nearest directory above a path that has a `.git`, or else the project's root.
fn repository_top(current: &mut CurrentFiles, path: &ProjectPath) -> Result<ProjectPath> {
    for ancestor in path.ancestors() {
        if current.dir(&ancestor)?.is_some_and(|dir| dir.has_git) {
            return Ok(ancestor);
        }
    }
    Ok(ProjectPath::root())
}
