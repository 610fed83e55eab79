//! Recording, labelling, querying and undoing. It returns plans and reports, and never prints or asks.
//!
//! Queries and plans are methods of a [`History`] snapshot. Whatever writes goes through a
//! `Recorder`, which holds the lock.

mod applied;
mod apply;
mod attribute;
pub mod bisect;
mod blame;
mod budget;
mod changes;
mod databases;
mod displaced;
mod files;
mod folder_facts;
mod forgotten;
mod git_moves;
mod init;
mod label;
mod lineage;
mod location;
mod names;
mod notes;
mod numbering;
mod ownership;
mod plan;
mod presence;
mod present;
mod record;
mod recorder;
mod recover;
mod repositories;
mod reset;
mod resolve;
mod restore;
mod routes;
mod scanning;
mod search;
mod sections;
mod sessions;
mod settings;
mod spool;
mod staged;
mod standing;
mod states;
mod status;
mod summaries;
pub mod testing;
mod timeline;
mod tool_runs;
mod transcripts;
mod turns;
mod uncommitted;
mod undo;
mod unfinished;
mod upkeep;
mod worktrees;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;

pub use applied::{Applied, Left};
pub use apply::PlanChanged;
pub use blame::{FileEvent, FileHistory};
pub use budget::Usage;
pub use changes::Row;
pub use files::{FileChange, FileStatus, Run};
pub use init::Setup;
pub use location::{Location, NoHistory};
pub use names::Milestone;
pub use ownership::check_user_folders;
pub use plan::{Obstacle, Plan};
pub use presence::{WatcherInfo, WatcherRole};
pub use present::Present;
pub use record::{Look, Recorded, Which};
pub use recover::{Cover, PutBack};
pub use resolve::Point;
pub use restore::RestoreRequest;
pub use search::{CodeMatch, Filter, Needle};
pub use sections::{
    CURSOR_RULE, FOLDER_NOTES, INSTRUCTION_FILES, PROJECT_NOTES, is_context_file, is_notes_file,
};
pub use sessions::{AgentStatus, SessionWork};
pub use spool::{Request, Spool};
pub use staged::{IndexReport, LeftStaged};
pub use status::Status;
pub use timeline::TimelineRow;
pub use uncommitted::Uncommitted;
pub use undo::*;
pub use upkeep::{
    Collected, Damage, Forgetting, LONGEST_FORGOTTEN_TEXT, Quotes, Remains, SecretText, Verdict,
};
pub use worktrees::Worktree;

use crate::model::UserDirs;
use crate::store::{Folders, Store};
pub use crate::store::{Held, History, Order, SPARE_LIFE, Standing};
pub use crate::worktree::{IgnoreCheck, Observer, Scope};

/// One project. Threads may share it.
pub struct Engine {
    location: Location,
    user: UserDirs,
    store: Store,
    /// The last settings that were valid.
    settings: Mutex<Arc<settings::Settings>>,
    caught_up: Mutex<Option<Instant>>,
}

impl Engine {
    /// Opens the project that holds `folder`.
    pub fn open(folder: &Path, user: UserDirs) -> Result<Self> {
        Self::open_at(Location::find(folder, &user)?, user, Store::open)
    }

    fn open_at(
        location: Location,
        user: UserDirs,
        open: fn(&Folders) -> Result<Store>,
    ) -> Result<Self> {
        location.prefer_newer_copy();
        let settings = Mutex::new(Arc::new(settings::Settings::load(&location)?));
        Ok(Self {
            store: open(&location.folders)?,
            location,
            user,
            settings,
            caught_up: Mutex::new(None),
        })
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn root(&self) -> &Path {
        &self.location.root
    }

    pub fn user(&self) -> &UserDirs {
        &self.user
    }

    /// The history as recorded so far; see [`Self::catch_up`]. Hold it only briefly.
    pub fn history(&self) -> Result<History> {
        self.store.read()
    }
}
