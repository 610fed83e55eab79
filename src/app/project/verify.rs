//! Checks that the whole history can be read back, and repairs what it can.

use std::path::Path;

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::open::{open_quietly, warn_of_loss};
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::maintenance::{self, Damage};
use crate::engine::query;
use crate::model::wording::counted;
use crate::model::{ChangeId, Error, ErrorKind, Hint, ProjectPath, UserDirs};
use crate::store::Snapshot;

/// Reports on the soundness of a history.
#[derive(Clone, Debug, Serialize)]
pub struct VerifyView {
    /// Whether nothing is wrong.
    pub ok: bool,
    /// The number of states that were checked.
    pub states: usize,
    /// The number of file versions that were checked.
    pub contents: usize,
    /// The file versions that do not read back.
    pub damaged: Vec<DamageView>,
    /// The records that disagree with each other, a sentence for each.
    pub broken_links: Vec<String>,
    /// The number of problems that a repair has mended.
    pub repaired: usize,
    /// The number of problems that are left.
    #[serde(skip)]
    problems: usize,
    /// Whether a repair has been tried.
    #[serde(skip)]
    is_after_repair: bool,
}

/// Describes one file version that does not read back.
#[derive(Clone, Debug, Serialize)]
pub struct DamageView {
    /// The files that have had this version.
    #[serde(serialize_with = "json::paths")]
    pub paths: Vec<ProjectPath>,
    /// The changes that need it, each with its title.
    #[serde(serialize_with = "ids_only")]
    pub changes: Vec<(ChangeId, String)>,
    /// What is wrong with it.
    pub cause: String,
}

impl VerifyView {
    /// Fails if the history is damaged, with what the user can do next.
    pub fn check(&self) -> Result<()> {
        if self.ok {
            return Ok(());
        }
        let hint = if self.is_after_repair {
            Hint::advice(
                "no copy of these is left; the rest of the history works, and recording goes on",
            )
        } else {
            Hint::run("whydid verify --repair", "mends what can be mended")
        };
        let message = format!("the history is damaged in {}", counted(self.problems, "place"));
        Err(Error::new(ErrorKind::Damaged, message).hint(hint).into())
    }
}

/// Opens a project for checking. It reads none of the history and starts no watcher, since either may
/// be what fails.
pub fn open(dir: &Path, user: &UserDirs, caller: &Caller) -> Result<App> {
    let app = open_quietly(dir, user)?;
    warn_of_loss(app.engine.location(), caller);
    Ok(app)
}

/// Reads the whole history back. Recording goes on meanwhile.
pub fn verify(app: &App) -> Result<VerifyView> {
    let verdict = maintenance::verify(&app.engine)?;
    let problems = verdict.problems();
    let mut damaged = Vec::new();
    if !verdict.damaged.is_empty() {
        let snapshot = app.engine.snapshot()?;
        damaged.extend(verdict.damaged.into_iter().map(|damage| damage_view(&snapshot, damage)));
    }
    Ok(VerifyView {
        ok: problems == 0,
        states: verdict.states,
        contents: verdict.contents,
        damaged,
        broken_links: verdict.broken_links,
        repaired: 0,
        problems,
        is_after_repair: false,
    })
}

/// Mends what it can of the problems that `before` found, and checks the history again.
pub fn repair(app: &App, before: &VerifyView) -> Result<VerifyView> {
    maintenance::repair(&app.engine)?;
    let after = verify(app)?;
    let repaired = before.problems.saturating_sub(after.problems);
    Ok(VerifyView { repaired, is_after_repair: true, ..after })
}

fn damage_view(snapshot: &Snapshot, damage: Damage) -> DamageView {
    let mut changes = Vec::new();
    for id in damage.changes {
        // The rows that give the title may be damaged too.
        let title = query::get_change(snapshot, id)
            .and_then(|change| query::change_title(snapshot, &change));
        changes.push((id, title.unwrap_or_default()));
    }
    DamageView { paths: damage.paths.into_iter().collect(), changes, cause: damage.cause }
}

fn ids_only<S: Serializer>(
    changes: &[(ChangeId, String)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(changes.iter().map(|(id, _)| id.to_string()))
}
