//! Tells what this user put in a project's config from what came with a clone.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::project::{Project, ProjectDirs};
use super::setting::{Trust, Values};
use super::state_file::{read_json, write_json};
use super::table::find_setting;
use crate::model::{Time, UserDirs};
use crate::platform::{self, FileId};

/// The file in `.whydid/` that holds the [`InitialSettings`].
const INITIAL_SETTINGS_FILE: &str = "config-at-init.json";
/// An empty file in `.whydid/` that proves where the history was started. No clone or archive can
/// choose the number and the time of birth that the OS gave it.
const SEAL_FILE: &str = "made-here";

/// Holds the settings that were there already when the history was started.
#[derive(Serialize, Deserialize)]
struct InitialSettings {
    /// The identity that the [`SEAL_FILE`] had then.
    seal: String,
    settings: Values,
}

/// Holds a project's values, sorted by whether they count.
pub(super) struct Sorted {
    pub trusted: Values,
    pub ignored: Vec<(String, Value)>,
}

/// Records the config of a history that has just been started: whatever it holds now is someone
/// else's choice.
pub fn record_initial_settings(project: &impl Project) -> Result<()> {
    let dirs = project.dirs();
    platform::private_file().write(true).create(true).open(dirs.own.join(SEAL_FILE))?;
    let settings = project.config().file.values.clone();
    let initial = InitialSettings { seal: read_seal(&dirs)?, settings };
    write_json(&dirs.own.join(INITIAL_SETTINGS_FILE), &initial)
}

/// Sorts a project's values by what the table says of each one's trust.
pub(super) fn sort(project: &impl Project, user: &UserDirs, values: &Values) -> Sorted {
    let mut sorted = Sorted { trusted: Values::new(), ignored: Vec::new() };
    for (key, value) in values {
        let Some(setting) = find_setting(key) else { continue };
        let is_trusted = match setting.rules.trust {
            Trust::Anyone | Trust::AskBeforeRunning => true,
            Trust::UsersChoice { harmless } => {
                harmless.is_some_and(|harmless| value == harmless)
                    || is_users_choice(project, user, key, value)
            }
        };
        if is_trusted {
            sorted.trusted.insert(key.clone(), value.clone());
        } else {
            sorted.ignored.push((key.clone(), value.clone()));
        }
    }
    sorted
}

/// Records that the user set `key` to `value` with a command.
pub(super) fn approve(
    project: &ProjectDirs,
    user: &UserDirs,
    key: &str,
    value: Value,
) -> Result<()> {
    let mut approvals = read_approvals(project, user);
    approvals.insert(key.to_owned(), value);
    write_json(&approvals_file(project, user), &approvals)
}

/// Returns whether the user chose this value: by a command, or by editing, since they ran `init`, a
/// config that git does not track.
fn is_users_choice(project: &impl Project, user: &UserDirs, key: &str, value: &Value) -> bool {
    let dirs = project.dirs();
    if read_approvals(&dirs, user).get(key) == Some(value) {
        return true;
    }
    is_edited_since_init(&dirs, key, value) && !project.is_config_tracked()
}

/// Returns whether the history was started here, with another value for `key` or with none.
fn is_edited_since_init(project: &ProjectDirs, key: &str, value: &Value) -> bool {
    let path = project.own.join(INITIAL_SETTINGS_FILE);
    let Ok(Some(initial)) = read_json::<Option<InitialSettings>>(&path) else { return false };
    let was_started_here = read_seal(project).is_ok_and(|seal| seal == initial.seal);
    was_started_here && initial.settings.get(key) != Some(value)
}

/// Returns the number and the time of birth of the [`SEAL_FILE`].
fn read_seal(project: &ProjectDirs) -> Result<String> {
    let file = project.own.join(SEAL_FILE);
    let born = file.metadata()?.created().map(Time::from).unwrap_or_default();
    Ok(json!([FileId::of(&file)?.file, born]).to_string())
}

/// Returns the values that the user set with a command. A file that cannot be read approves nothing.
fn read_approvals(project: &ProjectDirs, user: &UserDirs) -> Values {
    read_json(&approvals_file(project, user)).unwrap_or_default()
}

fn approvals_file(project: &ProjectDirs, user: &UserDirs) -> PathBuf {
    project.state_file(user, "approved-settings")
}
