//! Reports whether a project is protected right now.

use anyhow::Result;
use serde::Serialize;

use crate::app::agents::AgentView;
use crate::app::explain::{self, AiStatusView};
use crate::app::handle::App;
use crate::app::history::{ChangeView, InitFiles, TestView};
use crate::app::json;
use crate::app::watcher::WatcherView;
use crate::engine::maintenance;
use crate::engine::project::{self, Worktree};
use crate::engine::query::{ChangeRow, DiskUsage};
use crate::model::{ChangeId, GitHead, ProjectPath, StateId, Unprotected};

/// Holds all that `whydid status` says.
#[derive(Clone, Debug, Serialize)]
pub struct StatusView {
    /// The parts that the dashboard's header shows too.
    #[serde(flatten)]
    pub protection: ProtectionView,
    /// The state of AI summaries.
    pub ai: AiStatusView,
}

/// Holds what is recorded of a project, and what is not.
#[derive(Clone, Debug, Serialize)]
pub struct ProtectionView {
    /// The state of the watcher.
    #[serde(flatten)]
    pub watcher: WatcherView,
    /// The project's directory.
    pub root: String,
    /// The newest state.
    #[serde(serialize_with = "json::text")]
    pub state: StateId,
    /// The branch (to users, the line of work) that the newest state is on.
    pub branch: String,
    /// The number of files in the newest state.
    pub files: u64,
    /// The number of changes in the history.
    pub changes: usize,
    /// The newest change.
    #[serde(serialize_with = "json::optional_text")]
    pub latest: Option<ChangeId>,
    /// The kind of the latest operation that was cut short.
    pub unfinished: Option<&'static str>,
    /// The paths that are neither recorded nor ignored.
    pub unprotected: Vec<UnprotectedView>,
    /// The latest result on the newest state that was tested.
    pub test: Option<StateTestView>,
    /// The size of the history on disk.
    pub store_bytes: u64,
    /// How that size compares with the budget.
    pub disk: DiskView,
    /// Whether the history would survive the loss of `.whydid/`.
    pub spare: SpareView,
    /// The agents that whydid knows or has heard from.
    pub agents: Vec<AgentView>,
    /// The project's linked git worktrees.
    pub worktrees: Vec<WorktreeView>,
    /// The row of the newest change, which [`latest_change`] adds the files to.
    #[serde(skip)]
    latest_row: Option<ChangeRow>,
    /// Where git's HEAD stands, if the project is in a repository.
    #[serde(skip)]
    pub git: Option<GitHead>,
    /// What to tell the user while the history is not in the project's own directory.
    #[serde(skip)]
    pub loss_warning: Option<&'static str>,
}

/// Names a path that is neither recorded nor ignored.
#[derive(Clone, Debug, Serialize)]
pub struct UnprotectedView {
    /// The file or directory.
    #[serde(flatten, serialize_with = "json::path_fields")]
    pub path: ProjectPath,
    /// Why it is not recorded.
    pub reason: &'static str,
}

/// Holds a test result with the state that was tested.
#[derive(Clone, Debug, Serialize)]
pub struct StateTestView {
    /// The state that was tested.
    #[serde(serialize_with = "json::text")]
    pub state: StateId,
    /// How the test ended.
    #[serde(flatten)]
    pub result: TestView,
}

/// Holds the history's use of the disk.
#[derive(Clone, Debug, Serialize)]
pub struct DiskView {
    /// The size of all stored file versions.
    pub contents_bytes: u64,
    /// The size of the first snapshot, which the budget comes on top of.
    pub first_snapshot_bytes: u64,
    /// The size that later versions may take.
    pub budget_bytes: u64,
    /// Whether the history is over its budget or the disk is nearly full.
    pub short_of_room: bool,
    /// The files whose versions take the most room.
    pub largest: Vec<FileSizeView>,
    /// The same figures in one line.
    #[serde(skip)]
    pub text: String,
}

/// Holds the room that one file's versions take.
#[derive(Clone, Debug, Serialize)]
pub struct FileSizeView {
    /// The file.
    #[serde(flatten, serialize_with = "json::path_fields")]
    pub path: ProjectPath,
    /// The size of its versions in the history.
    pub bytes: u64,
}

/// Says whether the history has a spare outside the project.
#[derive(Clone, Debug, Serialize)]
pub struct SpareView {
    /// The case, as a word for scripts.
    pub cover: &'static str,
    /// The case, as a sentence.
    pub text: String,
}

/// Describes a linked git worktree of the project.
#[derive(Clone, Debug, Serialize)]
pub struct WorktreeView {
    /// The project's directory in the worktree.
    pub path: String,
    /// Whether the worktree has a history of its own yet.
    pub has_history: bool,
    /// Whether a watcher is running for it.
    pub watching: bool,
}

/// Returns the project's status as recorded so far.
pub fn status(app: &App) -> Result<StatusView> {
    Ok(StatusView { protection: protection(app)?, ai: explain::ai_status(app) })
}

/// Returns the status without the state of AI summaries, which takes longer to find.
pub fn protection(app: &App) -> Result<ProtectionView> {
    let status = maintenance::project_status(&app.engine)?;
    Ok(ProtectionView {
        watcher: WatcherView::of(status.watcher),
        root: app.root().to_string_lossy().into_owned(),
        state: status.head.state,
        branch: status.head.branch,
        files: status.head.files,
        changes: status.changes,
        latest: status.latest.as_ref().map(|row| row.change.id),
        latest_row: status.latest,
        unfinished: status.unfinished.map(|unfinished| unfinished.rest.operation.kind()),
        unprotected: status.unprotected.into_iter().map(unprotected_view).collect(),
        test: status.test.map(|(state, test)| StateTestView { state, result: (&test).into() }),
        store_bytes: status.store_bytes,
        disk: disk_view(status.usage),
        spare: SpareView { cover: status.backup.name(), text: status.backup.to_string() },
        agents: status.agents.iter().map(AgentView::of).collect(),
        worktrees: status.worktrees.iter().map(worktree_view).collect(),
        git: status.git,
        loss_warning: project::loss_warning(app.engine.location()),
    })
}

/// Returns the change that a status names as the latest, with its files.
pub fn latest_change(app: &App, status: &ProtectionView) -> Result<Option<ChangeView>> {
    let Some(row) = status.latest_row.clone() else { return Ok(None) };
    Ok(Some(ChangeView::from_row(&app.engine.snapshot()?, 1, row, InitFiles::Omit)?))
}

fn unprotected_view(file: Unprotected) -> UnprotectedView {
    UnprotectedView { path: file.path, reason: file.reason.describe() }
}

fn disk_view(usage: DiskUsage) -> DiskView {
    let text = usage.to_string();
    let largest = usage.largest.into_iter().map(|(path, bytes)| FileSizeView { path, bytes });
    DiskView {
        contents_bytes: usage.contents,
        first_snapshot_bytes: usage.first_snapshot,
        budget_bytes: usage.budget,
        short_of_room: usage.is_tight,
        largest: largest.collect(),
        text,
    }
}

fn worktree_view(worktree: &Worktree) -> WorktreeView {
    WorktreeView {
        path: worktree.location.root.to_string_lossy().into_owned(),
        has_history: worktree.has_history(),
        watching: project::watcher_info(&worktree.location).is_some(),
    }
}
