//! What the fuzz targets share.

use std::fs;
use std::path::Path;

use anyhow::Result;
use whydid::agents::hook::Format;
use whydid::engine::project::Engine;
use whydid::engine::rewind::{self, RestoreRequest, UndoRequest};
use whydid::engine::{query, record};
use whydid::model::{StateId, Time, UserDirs};
use whydid::store::Snapshot;

/// A project with a turn, hand edits, a milestone, an undo and a restore in its history.
pub struct Sample {
    pub engine: Engine,
    _folder: tempfile::TempDir,
}

impl Sample {
    pub fn build() -> Self {
        Self::try_build().expect("the sample project")
    }

    fn try_build() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let root = folder.path().join("project");
        fs::create_dir_all(root.join("src"))?;
        let write = |name: &str, text: &str| fs::write(root.join(name), text);
        write("src/a.py", "def a():\n    return 1\n\n\ndef b():\n    return 2\n")?;
        let engine = record::init_project(
            &root,
            UserDirs::under(folder.path()),
            record::InitMode::Checked,
            &(),
        )?
        .engine;
        let say = |event: &str| {
            let payload = format!(r#"{{"event":"{event}","agent":"a","session":"s","text":"x"}}"#);
            record::report_events(
                &engine,
                &["generic"
                    .parse::<Format>()?
                    .parse_payload(payload.as_bytes(), &root, Time::now())?
                    .event],
            )
        };
        say("prompt")?;
        write("src/a.py", "def a():\n    return 3\n\n\ndef b():\n    return 2\n")?;
        say("reply")?;
        let turn = query::resolve_change(&engine.snapshot()?, "1")?;
        write("src/a.py", "def a():\n    return 3\n\n\ndef b():\n    return 4\n")?;
        write("notes", "new\n")?;
        record::checkpoint(&engine, Some("by hand".into()))?;
        record::set_milestone(&engine, turn.last_state(), "good")?;
        let undo = UndoRequest { changes: vec![turn.id], ..UndoRequest::default() };
        rewind::apply_undo(&engine, &undo, &rewind::plan_undo(&engine.snapshot()?, &undo)?)?;
        let restore = RestoreRequest { to: StateId::FIRST, ..RestoreRequest::default() };
        rewind::apply_restore(
            &engine,
            &restore,
            &rewind::plan_restore(&engine.snapshot()?, &restore)?,
        )?;
        Ok(Self { engine, _folder: folder })
    }

    pub fn root(&self) -> &Path {
        self.engine.root()
    }
}

/// Asks what the commands ask. Any answer or error will do, but not a panic or a hang.
pub fn query(snapshot: &Snapshot) {
    for change in query::all_changes(snapshot).into_iter().flatten().take(20).flatten() {
        let _ = query::change_files(snapshot, &change);
        let _ = query::tree_at(snapshot, change.last_state());
        let undo = UndoRequest { changes: vec![change.id], ..UndoRequest::default() };
        let _ = rewind::plan_undo(snapshot, &undo);
        let to = change.last_state();
        let _ = rewind::plan_restore(snapshot, &RestoreRequest { to, ..RestoreRequest::default() });
        let _ = query::change_row(snapshot, change);
    }
    query::timeline(snapshot).into_iter().flatten().take(20).for_each(drop);
    let _ = query::list_sessions(snapshot);
    let _ = query::unprotected_paths(snapshot);
    let _ = query::resolve_point(snapshot, "k");
    let _ = rewind::plan_recovery(snapshot);
}
