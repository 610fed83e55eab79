//! Starting a history.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use super::recorder::Recorder;
use super::{Engine, Location, Observer, Scope};
use crate::model::{
    Cause, Change, ChangeId, Head, ProjectPath, State, StateId, Time, TurnId, UserDirs,
};
use crate::store::{self, Store, tables};

/// The line of work that a history starts on.
const FIRST_LINE: &str = "main";

pub struct Setup {
    pub engine: Engine,
    /// False if the project had a history already.
    pub is_new: bool,
}

impl Engine {
    /// Gives `root` a history, unless it has one. An interrupted first snapshot is taken up again.
    pub fn init(
        root: &Path,
        user: UserDirs,
        force: bool,
        observer: &dyn Observer,
    ) -> Result<Setup> {
        let location = Location::at(root, &user)?;
        if force && !location.has_history() {
            super::check_user_folders(&user)?;
        } else {
            location.check_owner(&user)?;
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
        let engine = Self::open_at(location, user, Store::create)?;
        if !engine.location.config_file().exists() {
            engine.save_config(engine.config())?;
        }
        let is_new = engine.take_first_snapshot(observer)?;
        Ok(Setup { engine, is_new })
    }

    fn take_first_snapshot(&self, observer: &dyn Observer) -> Result<bool> {
        let writer = self.store.write()?;
        if writer.cell(tables::HEAD)?.is_some() {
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
        let mut recorder = Recorder::new(self, writer, head);
        let (files, bytes) = recorder.survey()?;
        observer.surveyed(files, bytes);
        recorder.skip_git_moves()?;
        recorder.scan(&Scope::Everything, observer, false)?;
        let files = recorder.put_manifest()?;
        recorder.head.files = files;
        let state =
            State { id: StateId::FIRST, parent: None, time, ..recorder.next_state(Vec::new()) };
        recorder.put(tables::STATES, &state.id, &state)?;
        let change = recorder.new_change(Cause::Init { files });
        recorder.put_change(None, &Change { states: vec![state.id], time, ..change })?;
        recorder.commit()?;
        recorder.start_budget()?;
        Ok(true)
    }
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

impl Recorder<'_> {
    /// How many files and bytes a first snapshot would read.
    fn survey(&self) -> Result<(u64, u64)> {
        let (max_file_bytes, (files, bytes)) =
            (self.settings.config.max_file_bytes(), Default::default());
        let survey = Survey { max_file_bytes, files, bytes };
        self.look(&Scope::Everything, &survey, false)?;
        Ok((survey.files.into_inner(), survey.bytes.into_inner()))
    }
}
