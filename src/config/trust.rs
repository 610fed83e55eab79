//! Telling what this user put in a project's config from what came with a clone.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::access::flatten;
use super::user_env::{read_json, write_json};
use crate::ai::Explainer;
use crate::engine::project;
use crate::model::{ContentHash, Time};
use crate::platform::{self, Identity};
use crate::worktree::Repository;

const ARRIVAL: &str = "config-at-init.json";

/// An empty file. No clone or archive can choose the number and the time of birth that the OS gave it.
const SEAL: &str = "made-here";

/// The settings that were there already when the history was started.
#[derive(Serialize, Deserialize)]
struct Arrival {
    seal: String,
    settings: Map<String, Value>,
}

/// For a history that has just been started: whatever its config holds now is someone else's.
pub fn note_new_history(explainer: &Explainer) -> Result<()> {
    let dir = explainer.engine.location().dir();
    platform::private_file().write(true).create(true).open(dir.join(SEAL))?;
    let settings = flatten(&serde_json::to_value(explainer.engine.config())?);
    write_json(&dir.join(ARRIVAL), &Arrival { seal: seal_of(explainer)?, settings })
}

pub fn approve(explainer: &Explainer, key: &str, value: Value) -> Result<()> {
    let mut approved = self::approved(explainer);
    approved.insert(key.to_owned(), value);
    write_json(&approvals_file(explainer), &approved)
}

/// Whether the user chose this value: by a command, or by editing, since they ran `init`, a
/// config that git does not track.
pub fn is_users_choice(explainer: &Explainer, key: &str, value: &Value) -> bool {
    let location = explainer.engine.location();
    let is_edited_here = || {
        let arrival: Arrival = read_json(&location.dir().join(ARRIVAL)).ok().flatten()?;
        Some(arrival.seal == seal_of(explainer).ok()? && arrival.settings.get(key) != Some(value))
    };
    let is_tracked = |git: Repository| git.tracks(&project::config_file(location));
    approved(explainer).get(key) == Some(value)
        || is_edited_here() == Some(true)
            && !Repository::around(explainer.engine.root()).is_some_and(is_tracked)
}

fn seal_of(explainer: &Explainer) -> Result<String> {
    let file = explainer.engine.location().dir().join(SEAL);
    let born = file.metadata()?.created().map(Time::from).unwrap_or_default();
    Ok(json!([Identity::of(&file)?.file, born]).to_string())
}

/// A record that cannot be read vouches for nothing.
fn approved(explainer: &Explainer) -> Map<String, Value> {
    read_json(&approvals_file(explainer)).unwrap_or_default()
}

/// It lies outside the project, where a clone cannot bring one.
fn approvals_file(explainer: &Explainer) -> PathBuf {
    let name = ContentHash::of(explainer.engine.root().as_os_str().as_encoded_bytes());
    explainer.outside.dirs.state.join("approved-settings").join(format!("{name}.json"))
}
