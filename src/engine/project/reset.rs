//! Takes a history out of its project, without opening it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::location::Location;
use super::settings::{self, Settings};
use crate::config::{self, Config};
use crate::model::{STORE_DIR, Time};
use crate::platform;
use crate::store::{self, Standing, Store, ignore_not_found};

/// Returns where this project's earlier histories are kept, each in a directory of its own.
pub fn set_aside_dir(location: &Location) -> PathBuf {
    let key = location.store_dirs.spare.parent().and_then(Path::file_name).unwrap_or_default();
    let mut name = location.root.file_name().unwrap_or_default().to_owned();
    name.extend(["-".as_ref(), key]);
    location.state_dir.join("set-aside").join(name)
}

/// Moves a store out of the project for good, and returns where to.
pub(super) fn set_aside(location: &Location, dir: &Path) -> Result<PathBuf> {
    set_aside_as(location, dir, STORE_DIR.as_ref())
}

/// Moves a file or directory out of the project for good, under `name`, and returns where to.
pub fn set_aside_as(location: &Location, path: &Path, name: &OsStr) -> Result<PathBuf> {
    let time = Time::now().timestamp().strftime("%Y-%m-%d-%H%M%S.%6f").to_string();
    let target = set_aside_dir(location).join(time).join(name);
    platform::create_private_dir(target.parent().unwrap_or(&target))
        .and_then(|()| platform::move_path(path, &target))
        .with_context(|| format!("cannot move {} to {}", path.display(), target.display()))?;
    Ok(target)
}

/// Returns the config, if it is one that a new history can start with.
fn usable_config(location: &Location) -> Option<Config> {
    store::refuse_foreign(location.dir()).ok()?;
    Some(Settings::load(location).ok()?.config)
}

/// Returns the config for the history that is to replace this one. Of a config that cannot be
/// used, such as the Node.js whydid's, one thing is kept: that it withheld anything from a model.
pub fn config_after_reset(location: &Location) -> Option<Config> {
    if let Some(config) = usable_config(location) {
        return Some(config);
    }
    let bytes = platform::read_private_file(&settings::config_file(location)).ok()?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let old = Value::Object(config::parse_object(&text).ok()?);
    if !withholds_from_models(&old["ai"]) {
        return None;
    }
    config::with_ai_off().ok()
}

/// Returns whether the `ai` value of an unusable config turns anything off.
fn withholds_from_models(ai: &Value) -> bool {
    let Value::Object(settings) = ai else { return *ai == false };
    let no_provider = [json!("off"), json!("none"), Value::Null];
    settings.get("provider").is_some_and(|provider| no_provider.contains(provider))
        || settings.values().any(|value| *value == false)
}

/// Writes the config of a history that is yet to begin.
pub fn write_initial_config(location: &Location, config: Config) -> Result<()> {
    platform::create_private_dir(location.dir())?;
    settings::save_config(location, config)
}

/// Sets the history aside, along with any copy of it, and returns where they went. No watcher may
/// be running.
pub fn move_history_out(location: &Location) -> Result<Vec<PathBuf>> {
    let dirs = &location.store_dirs;
    Store::while_removing(dirs, || {
        let mut places = Vec::new();
        match dirs.standing() {
            Standing::Alone => {}
            Standing::Linked => {
                store::mend_from_spare(dirs)?;
                store::drop_spare(dirs)?;
            }
            Standing::Lost | Standing::Copied => {
                places.push(set_aside(location, &dirs.spare)?);
                store::drop_spare(dirs)?;
            }
        }
        if dirs.own.symlink_metadata().is_ok() {
            places.push(set_aside(location, &dirs.own)?);
        }
        Ok(places)
    })
}

/// Deletes the history and its backup. No watcher may be running.
pub fn delete_history(location: &Location) -> Result<()> {
    let dirs = &location.store_dirs;
    Store::while_removing(dirs, || {
        if dirs.standing() != Standing::Alone {
            store::drop_spare(dirs)?;
        }
        ignore_not_found(fs::remove_dir_all(&dirs.own))?;
        ensure!(!location.has_history(), "something has made it again");
        Ok(())
    })
    .with_context(|| format!("cannot delete {}", location.dir().display()))
}
