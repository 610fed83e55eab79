//! Starts a history.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::scan::{self, LostRules};
use super::transaction::Transaction;
use super::{budget, changes, git_moves};
use crate::engine::project::{self, Engine, Location};
use crate::model::{
    Cause, Change, ChangeId, Error, ErrorKind, Head, Hint, State, StateId, Time, TurnId, UserDirs,
};
use crate::store::{self, Store, tables};
use crate::worktree::{ChangedFile, ScanObserver, Scope};

/// The branch that a history starts on.
const FIRST_BRANCH: &str = "main";

/// Says whether a new history may be started where that is most likely a mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InitMode {
    /// Refuses the home directory and any above it, and under `sudo` another user's directory.
    Checked,
    /// Starts a history in those too.
    Forced,
}

/// Holds the project that [`init_project`] has opened.
pub struct Initialized {
    pub engine: Engine,
    /// Whether this call took the first snapshot.
    pub is_new: bool,
}

/// Gives `root` a history, unless it has one. An interrupted first snapshot is taken up again.
pub fn init_project(
    root: &Path,
    user: UserDirs,
    mode: InitMode,
    observer: &dyn ScanObserver,
) -> Result<Initialized> {
    let location = Location::at(root, &user)?;
    if location.has_history() {
        location.check_owner(&user)?;
    } else if mode == InitMode::Forced {
        project::check_user_dirs(&user)?;
    } else {
        location.check_owner(&user)?;
        refuse_oversized_root(&location, &user)?;
    }
    // This comes before the config is read, which would fail with less to say.
    store::refuse_foreign(location.dir())?;
    let engine = Engine::open_at(location, user, Store::create)?;
    if !project::config_file(engine.location()).exists() {
        engine.save_config(engine.config())?;
    }
    let is_new = take_first_snapshot(&engine, observer)?;
    Ok(Initialized { engine, is_new })
}

/// Fails for the root of a file system, and for a directory that is or holds the user's home.
fn refuse_oversized_root(location: &Location, user: &UserDirs) -> Result<()> {
    let holds_home =
        Location::at(&user.home, user).is_ok_and(|home| home.root.starts_with(&location.root));
    if holds_home || location.root.parent().is_none() {
        let message = format!(
            "{} is far more than a project, and all of it would be recorded",
            location.root.display()
        );
        let hint = Hint::advice("run `whydid init` in a project's folder, or add --force");
        return Err(Error::new(ErrorKind::Refused, message).hint(hint).into());
    }
    Ok(())
}

/// Takes the first snapshot unless the history has one, and returns whether it did.
fn take_first_snapshot(engine: &Engine, observer: &dyn ScanObserver) -> Result<bool> {
    let writer = engine.store.write()?;
    if writer.snapshot().cell(tables::HEAD)?.is_some() {
        return Ok(false);
    }
    let time = engine.now();
    let mut tx = Transaction::new(engine, writer, first_head(time)?);
    report_totals(&tx, observer)?;
    git_moves::skip_git_moves(&mut tx)?;
    scan::scan_disk(&mut tx, &Scope::Everything, observer, LostRules::Keep)?;
    let files = tx.put_manifest()?;
    tx.head.files = files;
    let state = State { id: StateId::FIRST, parent: None, time, ..tx.next_state(Vec::new()) };
    tx.writer.put(tables::STATES, &state.id, &state)?;
    let change = changes::new_change(&mut tx, Cause::Init { files });
    changes::put_change(&mut tx, None, &Change { states: vec![state.id], time, ..change })?;
    tx.commit()?;

    budget::set_first_snapshot_size(&mut tx.writer, engine.store.disk_usage())?;
    tx.commit()?;
    Ok(true)
}

/// Returns the head of a history that starts at `time`.
fn first_head(time: Time) -> Result<Head> {
    let first_change = ChangeId::first(getrandom::u64()?);
    Ok(Head {
        state: StateId::FIRST,
        time,
        branch: FIRST_BRANCH.into(),
        started: time,
        files: 0,
        first_change,
        next_change: first_change,
        next_turn: TurnId(1),
        boundary: time,
        burst: None,
        checkpointed: StateId::FIRST,
        edits_since_manifest: 0,
        layout: 0,
    })
}

/// Tells the observer how many files and bytes the first snapshot will read.
fn report_totals(tx: &Transaction, observer: &dyn ScanObserver) -> Result<()> {
    let counter = FileCounter {
        max_file_bytes: tx.settings.config.max_file_bytes(),
        files: AtomicU64::new(0),
        bytes: AtomicU64::new(0),
    };
    scan::compare_disk(tx, &Scope::Everything, &counter, LostRules::Keep)?;
    observer.on_totals_known(counter.files.into_inner(), counter.bytes.into_inner());
    Ok(())
}

/// Counts the files that a scan would read, and has it read none.
struct FileCounter {
    max_file_bytes: u64,
    files: AtomicU64,
    bytes: AtomicU64,
}

impl ScanObserver for FileCounter {
    fn should_defer(&self, file: &ChangedFile) -> bool {
        if file.size <= self.max_file_bytes {
            self.files.fetch_add(1, Relaxed);
            self.bytes.fetch_add(file.size, Relaxed);
        }
        true
    }
}
