//! What the fuzz targets share.

use std::fs;
use std::path::Path;

use anyhow::Result;
use whydid::agents::hook::Format;
use whydid::engine::{Engine, History, RestoreRequest, UndoRequest};
use whydid::model::{StateId, Time, UserDirs};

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
        let engine = Engine::init(&root, UserDirs::under(folder.path()), false, &())?.engine;
        let say = |event: &str| {
            let payload = format!(r#"{{"event":"{event}","agent":"a","session":"s","text":"x"}}"#);
            engine.report(&[Format::Generic.read(payload.as_bytes(), &root, Time::now())?.event])
        };
        say("prompt")?;
        write("src/a.py", "def a():\n    return 3\n\n\ndef b():\n    return 2\n")?;
        say("reply")?;
        let turn = engine.history()?.resolve_change("1")?;
        write("src/a.py", "def a():\n    return 3\n\n\ndef b():\n    return 4\n")?;
        write("notes", "new\n")?;
        engine.checkpoint(Some("by hand".into()))?;
        engine.set_milestone(turn.last_state(), "good")?;
        let undo = UndoRequest { changes: vec![turn.id], ..UndoRequest::default() };
        engine.undo(&undo, &engine.history()?.plan_undo(&undo)?)?;
        let restore = RestoreRequest { to: StateId::FIRST, ..RestoreRequest::default() };
        engine.restore(&restore, &engine.history()?.plan_restore(&restore)?)?;
        Ok(Self { engine, _folder: folder })
    }

    pub fn root(&self) -> &Path {
        self.engine.root()
    }
}

/// Asks what the commands ask. Any answer or error will do, but not a panic or a hang.
pub fn query(history: &History) {
    for change in history.changes().into_iter().flatten().take(20).flatten() {
        let _ = history.files(&change);
        let _ = history.tree_at(change.last_state());
        let undo = UndoRequest { changes: vec![change.id], ..UndoRequest::default() };
        let _ = history.plan_undo(&undo);
        let to = change.last_state();
        let _ = history.plan_restore(&RestoreRequest { to, ..RestoreRequest::default() });
        let _ = history.row(change);
    }
    history.timeline().into_iter().flatten().take(20).for_each(drop);
    let _ = (history.sessions().map(drop), history.unprotected(), history.resolve("k"));
    let _ = history.plan_recovery();
}
