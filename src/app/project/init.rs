//! Starts recording a project.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::status::{StatusView, status};
use crate::app::agents::{self, Connections};
use crate::app::caller::Caller;
use crate::app::explain::EditedFiles;
use crate::app::handle::App;
use crate::daemon::process::{self, Autostart};
use crate::engine::project;
use crate::engine::query;
use crate::engine::record::{self, Initialized};
use crate::model::{ErrorReport, ScanEntry, UserDirs};
use crate::{app, config, reports};

pub use crate::engine::record::InitMode;
pub use crate::worktree::ScanObserver;

/// Says how to set a project up.
#[derive(Clone, Copy, Debug)]
pub struct InitRequest {
    /// Whether to refuse a directory that is unlikely to be a project.
    pub mode: InitMode,
    /// What to do about the watcher.
    pub watcher: WatcherStart,
    /// What to add to the agents' files in the project.
    pub agents: AgentSetup,
}

/// Says whether `init` starts the watcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatcherStart {
    /// Starts it, unless the user has stopped it.
    UnlessStopped,
    /// Starts it only if the user has started it before.
    IfWanted,
    /// Leaves it as it is.
    Never,
}

/// Says what `init` adds to the agents' files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentSetup {
    /// Writes nothing outside `.whydid/`.
    Nothing,
    /// Adds each agent's hooks.
    Hooks,
    /// Adds the hooks, and the instructions to run `whydid context`.
    HooksAndInstructions,
}

/// Reports on a project that has been set up.
#[derive(Serialize)]
pub struct InitView {
    /// The project's status afterwards.
    #[serde(flatten)]
    pub status: StatusView,
    /// Whether this took the first snapshot, as opposed to finding a history.
    pub created: bool,
    /// The agents that were connected and those that could not be, if any were asked for.
    #[serde(skip)]
    pub connections: Option<Connections>,
    /// The files that got the instructions, if those were asked for.
    #[serde(skip)]
    pub instructions: Option<EditedFiles>,
    /// Whether the project has a `.env` that is ignored, and so cannot be brought back.
    #[serde(skip)]
    pub has_ignored_env_file: bool,
    /// Whether the edits to the agents' files could be recorded.
    #[serde(skip)]
    recorded: Result<()>,
}

impl InitView {
    /// Fails if any part of the agents' set-up did. Call it after showing the parts that worked.
    pub fn check(self) -> Result<()> {
        self.recorded?;
        self.connections.map_or(Ok(()), |connections| connections.check())
    }
}

/// Gives `dir` a history unless it has one, and sets up the watcher and the agents as asked.
/// `observer` hears how the first snapshot is going, and is dropped when that ends.
pub fn init(
    dir: &Path,
    user: &UserDirs,
    request: InitRequest,
    observer: impl ScanObserver,
    caller: &Caller,
) -> Result<InitView> {
    let Initialized { engine, is_new } =
        record::init_project(dir, user.clone(), request.mode, &observer)?;
    drop(observer);
    let app = App::new(engine);
    let engine = app.engine.as_ref();
    if is_new && let Err(error) = config::record_initial_settings(engine) {
        caller.warn(ErrorReport::of(&error));
    }
    for warning in app::config::warnings(&app) {
        caller.warn(warning);
    }
    let location = engine.location();
    if project::loss_warning(location).is_some() {
        app::rewind::put_back(&app, caller)?;
        caller.note(
            "Its .whydid folder had gone, and is back. `whydid reset` starts afresh instead.",
        );
    }
    match request.watcher {
        WatcherStart::UnlessStopped if process::autostart(location) != Autostart::Off => {
            process::start(location)?;
        }
        WatcherStart::UnlessStopped | WatcherStart::IfWanted => process::revive_and_wait(location)?,
        WatcherStart::Never => {}
    }

    let mut connections = None;
    let mut instructions = None;
    let mut recorded = Ok(());
    if request.agents != AgentSetup::Nothing {
        recorded = record::as_one_change(engine, || {
            connections = Some(agents::connect_every_agent(engine));
            if request.agents == AgentSetup::HooksAndInstructions {
                instructions = Some(reports::install_instructions(&app.explainer()).into());
            }
            Ok(())
        });
    }
    let env_file = query::current_files(&engine.snapshot()?).seen(&".env".into())?;
    Ok(InitView {
        status: status(&app)?,
        created: is_new,
        connections,
        instructions,
        recorded,
        has_ignored_env_file: env_file == Some(ScanEntry::Ignored { is_dir: false }),
    })
}
