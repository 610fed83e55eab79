//! Taking a history out of its project, without opening it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::location::Location;
use super::settings::{self, Settings};
use crate::model::{AiConfig, Config, Provider, STORE_FOLDER, Time};
use crate::platform;
use crate::store::{self, Standing, Store, unless_missing};

/// Where this project's earlier histories are kept, each in a folder of its own.
pub fn set_aside_folder(location: &Location) -> PathBuf {
    let key = location.folders.spare.parent().and_then(Path::file_name).unwrap_or_default();
    let mut name = location.root.file_name().unwrap_or_default().to_owned();
    name.extend(["-".as_ref(), key]);
    location.state.join("set-aside").join(name)
}

/// Moves a store out of the project for good, and returns where to.
pub fn set_aside(location: &Location, dir: &Path) -> Result<PathBuf> {
    set_aside_as(location, dir, STORE_FOLDER.as_ref())
}

/// Moves a file or folder out of the project for good, under `name`, and returns where to.
pub fn set_aside_as(location: &Location, dir: &Path, name: &OsStr) -> Result<PathBuf> {
    let time = Time::now().timestamp().strftime("%Y-%m-%d-%H%M%S.%6f").to_string();
    let target = set_aside_folder(location).join(time).join(name);
    let carry_out = || {
        platform::create_private_folder(target.parent().unwrap_or(&target))?;
        platform::move_folder(dir, &target)
    };
    carry_out()
        .with_context(|| format!("cannot move {} to {}", dir.display(), target.display()))?;
    Ok(target)
}

/// The config, if it is one that a new history can start with.
fn sound_config(location: &Location) -> Option<Config> {
    store::refuse_foreign(location.dir()).ok()?;
    Some(Settings::load(location).ok()?.config)
}

/// Returns the config for the history that is to replace this one. Of a config that cannot be
/// used, such as the Node.js whydid's, one thing is kept: that it withheld anything from a model.
pub fn config_after_reset(location: &Location) -> Option<Config> {
    if let Some(config) = sound_config(location) {
        return Some(config);
    }
    let text = platform::read_private_file(&settings::config_file(location)).ok()?;
    let old: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&text).0).ok()?;
    let is_off = match &old["ai"] {
        Value::Object(ai) => {
            let no_provider = [json!("off"), json!("none"), Value::Null];
            ai.get("provider").is_some_and(|provider| no_provider.contains(provider))
                || ai.values().any(|value| *value == false)
        }
        other => *other == false,
    };
    let ai = AiConfig { provider: Some(Provider::Off), ..AiConfig::default() };
    is_off.then(|| Config { ai, ..Config::default() })
}

/// Gives a history that is yet to begin its config.
pub fn start_with(location: &Location, config: Config) -> Result<()> {
    platform::create_private_folder(location.dir())?;
    settings::save_config(location, config)
}

/// Sets the history aside, along with any copy of it. No watcher may be running.
pub fn move_history_out(location: &Location) -> Result<Vec<PathBuf>> {
    let folders = &location.folders;
    Store::while_removing(folders, || {
        let mut places = Vec::new();
        match folders.standing() {
            Standing::Alone => {}
            Standing::Linked => {
                store::mend_from_spare(folders)?;
                store::drop_spare(folders)?;
            }
            Standing::Lost | Standing::Copied => {
                places.push(set_aside(location, &folders.spare)?);
                store::drop_spare(folders)?;
            }
        }
        if folders.own.symlink_metadata().is_ok() {
            places.push(set_aside(location, &folders.own)?);
        }
        Ok(places)
    })
}

/// Deletes the history and its spare. No watcher may be running.
pub fn delete_history(location: &Location) -> Result<()> {
    let folders = &location.folders;
    Store::while_removing(folders, || {
        if folders.standing() != Standing::Alone {
            store::drop_spare(folders)?;
        }
        unless_missing(fs::remove_dir_all(&folders.own))?;
        ensure!(!location.has_history(), "something has made it again");
        Ok(())
    })
    .with_context(|| format!("cannot delete {}", location.dir().display()))
}
