//! Starting a history.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use super::transaction::Transaction;
use super::{budget, git_moves, label, scan};
use crate::engine::project::{self, Engine, Location};
use crate::model::{
    Cause, Change, ChangeId, Head, ProjectPath, State, StateId, Time, TurnId, UserDirs,
};
use crate::store::{self, Store, tables};
use crate::worktree::{Observer, Scope};

/// The line of work that a history starts on.
const FIRST_LINE: &str = "main";

pub struct Setup {
    pub engine: Engine,
    /// False if the project had a history already.
    pub is_new: bool,
}

/// Gives `root` a history, unless it has one. An interrupted first snapshot is taken up again.
pub fn init(root: &Path, user: UserDirs, force: bool, observer: &dyn Observer) -> Result<Setup> {
    let location = Location::at(root, &user)?;
    if force && !location.has_history() {
        crate::engine::project::check_user_folders(&user)?;
    } else {
        project::check_owner(&location, &user)?;
    }
    let holds_home =
        Location::at(&user.home, &user).is_ok_and(|home| home.root.starts_with(&location.root));
    ensure!(
        force || location.has_history() || !(holds_home || location.root.parent().is_none()),
        "{} is far more than a project, and all of it would be recorded\n\
             hint: run `whydid init` in a project's folder, or add --force",
        location.root.display()
    );
    // Before its config is read, which would fail with less to say.
    store::refuse_foreign(location.dir())?;
    let engine = Engine::open_at(location, user, Store::create)?;
    if !project::config_file(engine.location()).exists() {
        engine.save_config(engine.config())?;
    }
    let is_new = take_first_snapshot(&engine, observer)?;
    Ok(Setup { engine, is_new })
}

fn take_first_snapshot(engine: &Engine, observer: &dyn Observer) -> Result<bool> {
    let writer = engine.store.write()?;
    if writer.snapshot().cell(tables::HEAD)?.is_some() {
        return Ok(false);
    }
    let (time, id) = (Time::now(), ChangeId::first(getrandom::u64()?));
    let head = Head {
        state: StateId::FIRST,
        time,
        line: FIRST_LINE.into(),
        started: time,
        files: 0,
        first_change: id,
        next_change: id,
        next_turn: TurnId(1),
        boundary: time,
        burst: None,
        checkpointed: StateId::FIRST,
        edits_since_manifest: 0,
        layout: 0,
    };
    let mut tx = Transaction::new(engine, writer, head);
    let (files, bytes) = survey(&tx)?;
    observer.surveyed(files, bytes);
    git_moves::skip_git_moves(&mut tx)?;
    scan::scan_disk(&mut tx, &Scope::Everything, observer, false)?;
    let files = tx.put_manifest()?;
    tx.head.files = files;
    let state = State { id: StateId::FIRST, parent: None, time, ..tx.next_state(Vec::new()) };
    tx.writer.put(tables::STATES, &state.id, &state)?;
    let change = label::new_change(&mut tx, Cause::Init { files });
    label::put_change(&mut tx, None, &Change { states: vec![state.id], time, ..change })?;
    tx.commit()?;
    budget::start_budget(&mut tx)?;
    Ok(true)
}

/// Counts the files that a scan would read, and has it read none.
struct Survey {
    max_file_bytes: u64,
    files: AtomicU64,
    bytes: AtomicU64,
}

impl Observer for Survey {
    fn puts_off(&self, _folder: &ProjectPath, _name: &[u8], size: u64, _is_new: bool) -> bool {
        if size <= self.max_file_bytes {
            self.files.fetch_add(1, Relaxed);
            self.bytes.fetch_add(size, Relaxed);
        }
        true
    }
}

/// How many files and bytes a first snapshot would read.
fn survey(tx: &Transaction) -> Result<(u64, u64)> {
    let (max_file_bytes, (files, bytes)) =
        (tx.settings.config.max_file_bytes(), Default::default());
    let survey = Survey { max_file_bytes, files, bytes };
    scan::compare_disk(tx, &Scope::Everything, &survey, false)?;
    Ok((survey.files.into_inner(), survey.bytes.into_inner()))
}
