//! Taking a history out of its project, without opening it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::settings::Settings;
use super::{Location, Standing};
use crate::model::{AiConfig, Config, Provider, STORE_FOLDER, Time};
use crate::platform;
use crate::store::{self, Store, unless_missing};

impl Location {
    /// Where this project's earlier histories are kept, each in a folder of its own.
    pub fn set_aside_folder(&self) -> PathBuf {
        let key = self.folders.spare.parent().and_then(Path::file_name).unwrap_or_default();
        let mut name = self.root.file_name().unwrap_or_default().to_owned();
        name.extend(["-".as_ref(), key]);
        self.state.join("set-aside").join(name)
    }

    /// Moves a store out of the project for good, and returns where to.
    pub(super) fn set_aside(&self, dir: &Path) -> Result<PathBuf> {
        self.set_aside_as(dir, STORE_FOLDER.as_ref())
    }

    /// Moves a file or folder out of the project for good, under `name`, and returns where to.
    pub(super) fn set_aside_as(&self, dir: &Path, name: &OsStr) -> Result<PathBuf> {
        let time = Time::now().timestamp().strftime("%Y-%m-%d-%H%M%S.%6f").to_string();
        let target = self.set_aside_folder().join(time).join(name);
        let carry_out = || {
            platform::create_private_folder(target.parent().unwrap_or(&target))?;
            platform::move_folder(dir, &target)
        };
        carry_out()
            .with_context(|| format!("cannot move {} to {}", dir.display(), target.display()))?;
        Ok(target)
    }

    /// The config, if it is one that a new history can start with.
    fn sound_config(&self) -> Option<Config> {
        store::refuse_foreign(self.dir()).ok()?;
        Some(Settings::load(self).ok()?.config)
    }

    /// Returns the config for the history that is to replace this one. Of a config that cannot be
    /// used, such as the Node.js whydid's, one thing is kept: that it withheld anything from a model.
    pub fn config_after_reset(&self) -> Option<Config> {
        if let Some(config) = self.sound_config() {
            return Some(config);
        }
        let text = platform::read_private_file(&self.config_file()).ok()?;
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
    pub fn start_with(&self, config: Config) -> Result<()> {
        platform::create_private_folder(self.dir())?;
        self.save_config(config)
    }

    /// Sets the history aside, along with any copy of it. No watcher may be running.
    pub fn move_history_out(&self) -> Result<Vec<PathBuf>> {
        let folders = &self.folders;
        Store::while_removing(folders, || {
            let mut places = Vec::new();
            match folders.standing() {
                Standing::Alone => {}
                Standing::Linked => {
                    folders.mend_from_spare()?;
                    folders.drop_spare()?;
                }
                Standing::Lost | Standing::Copied => {
                    places.push(self.set_aside(&folders.spare)?);
                    folders.drop_spare()?;
                }
            }
            if folders.own.symlink_metadata().is_ok() {
                places.push(self.set_aside(&folders.own)?);
            }
            Ok(places)
        })
    }

    /// Deletes the history and its spare. No watcher may be running.
    pub fn delete_history(&self) -> Result<()> {
        let folders = &self.folders;
        Store::while_removing(folders, || {
            if folders.standing() != Standing::Alone {
                folders.drop_spare()?;
            }
            unless_missing(fs::remove_dir_all(&folders.own))?;
            ensure!(!self.has_history(), "something has made it again");
            Ok(())
        })
        .with_context(|| format!("cannot delete {}", self.dir().display()))
    }
}
