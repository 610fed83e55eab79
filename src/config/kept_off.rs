//! Keeping off what the user has turned off, until they turn it on.
//!
//! A config can be emptied or deleted, and the next watcher can be started from another environment.
//! Neither is a choice to send anything, so each switch that is seen off is noted apart from them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::ai_settings::{self, UserConfig};
use super::user_env::{UserEnv, read_json, write_json};
use crate::ai::Explainer;
use crate::engine::project::{self, Location};
use crate::model::{AiConfig, ContentHash, Provider};

const FILE: &str = "ai-off.json";

/// The switches that were off when a project's settings, or the user's own, last set them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeptOff {
    provider: bool,
    send_prompt: bool,
    send_diff: bool,
    /// A watcher was started with `WHYDID_AI=off`.
    pub watcher: bool,
    /// The user's own config files that have turned something off. A process with another
    /// `XDG_CONFIG_HOME`, such as an editor's, would not find them.
    user_configs: BTreeSet<PathBuf>,
}

impl KeptOff {
    /// Reads the note from each of its copies. What is off in any of them is off.
    fn read(copies: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for path in copies {
            // A cloned project can bring a link to a device that never ends.
            ensure!(!path.is_symlink(), "{} is a symlink; delete it", path.display());
            let copy: Self = read_json(path)?;
            all.provider |= copy.provider;
            all.send_prompt |= copy.send_prompt;
            all.send_diff |= copy.send_diff;
            all.watcher |= copy.watcher;
            all.user_configs.extend(copy.user_configs);
        }
        Ok(all)
    }

    /// Edits the note, and writes it only if that changed it.
    fn update(copies: &[PathBuf], edit: impl FnOnce(&mut Self)) -> Result<()> {
        let old = Self::read(copies)?;
        let mut new = old.clone();
        edit(&mut new);
        if new != old {
            copies.iter().try_for_each(|path| write_json(path, &new))?;
        }
        Ok(())
    }

    /// Takes over each switch that `config` sets, either way.
    fn follow(&mut self, config: &AiConfig) {
        self.provider = config.provider.map_or(self.provider, |chosen| chosen == Provider::Off);
        self.send_prompt = config.send_prompt.map_or(self.send_prompt, |sends| !sends);
        self.send_diff = config.send_diff.map_or(self.send_diff, |sends| !sends);
    }

    /// Turns off each switch that is kept off and that `config` does not set.
    fn fill(&self, config: &mut AiConfig) {
        config.provider = config.provider.or(self.provider.then_some(Provider::Off));
        config.send_prompt = config.send_prompt.or(self.send_prompt.then_some(false));
        config.send_diff = config.send_diff.or(self.send_diff.then_some(false));
    }

    /// Lets go of a setting that the user has just set or unset, and takes over the rest.
    fn choose(&mut self, key: &str, config: &AiConfig) {
        match key {
            "ai.provider" => {
                self.provider = false;
                self.watcher = false;
            }
            "ai.send_prompt" => self.send_prompt = false,
            "ai.send_diff" => self.send_diff = false,
            _ => return,
        }
        let seen = Self::of(config);
        self.provider |= seen.provider;
        self.send_prompt |= seen.send_prompt;
        self.send_diff |= seen.send_diff;
    }

    fn of(config: &AiConfig) -> Self {
        let mut switches = Self::default();
        switches.follow(config);
        switches
    }
}

fn kept_off_file(env: &UserEnv) -> [PathBuf; 1] {
    [env.dirs.state.join(FILE)]
}

/// Returns the user's own `ai` settings, with what they turned off and no longer mention.
pub fn with_kept_off(env: &UserEnv, mut config: AiConfig) -> Result<AiConfig> {
    // In a sandbox nothing can be written, and what the config says now holds all the same.
    let _ = KeptOff::update(&kept_off_file(env), |kept| kept.follow(&config));
    KeptOff::read(&kept_off_file(env))?.fill(&mut config);
    Ok(config)
}

pub fn note_user_choice(env: &UserEnv, key: &str, config: &AiConfig) -> Result<()> {
    KeptOff::update(&kept_off_file(env), |kept| kept.choose(key, config))
}

/// A project's note has two copies. The one in the project goes with it when it moves, and the
/// one in the user's folder outlasts `git clean` and `reset`.
fn user_kept_off_files(env: &UserEnv, project: &Location) -> [PathBuf; 2] {
    let name = ContentHash::of(project.root.as_os_str().as_encoded_bytes());
    [env.dirs.state.join("ai-off").join(format!("{name}.json")), project.dir().join(FILE)]
}

fn kept_off_files(explainer: &Explainer) -> [PathBuf; 2] {
    user_kept_off_files(&explainer.outside, explainer.engine.location())
}

/// Adds to the project's `ai` settings all that is kept off for it. Returns whether a watcher's
/// `WHYDID_AI=off` still holds.
pub fn add_kept_off(explainer: &Explainer, config: &mut AiConfig) -> Result<bool> {
    let own_config = ai_settings::user_config_file(&explainer.outside);
    let user_has_switched_off =
        KeptOff::of(&ai_settings::user_config(&explainer.outside)?.ai) != KeptOff::default();
    // In a sandbox nothing can be written, and what the config says now holds all the same.
    let _ = KeptOff::update(&kept_off_files(explainer), |kept| {
        kept.follow(config);
        if user_has_switched_off {
            kept.user_configs.insert(own_config.clone());
        }
    });
    let mut notes = vec![KeptOff::read(&kept_off_files(explainer))?];
    let mut is_off_for_watcher = notes[0].watcher;
    // A worktree follows its main checkout in whatever it does not set itself.
    if let Some(parent) = project::parent_project(explainer.engine.location()) {
        let inherited = KeptOff::read(&user_kept_off_files(&explainer.outside, &parent))?;
        is_off_for_watcher |= inherited.watcher && config.provider.is_none();
        notes.push(inherited);
    }
    for note in &notes {
        note.fill(config);
        for path in note.user_configs.iter().filter(|path| **path != own_config) {
            KeptOff::of(&other_user_config(path)?).fill(config);
        }
    }
    Ok(is_off_for_watcher)
}

pub fn note_choice(explainer: &Explainer, key: &str) -> Result<()> {
    let config = explainer.engine.config().ai;
    KeptOff::update(&kept_off_files(explainer), |kept| kept.choose(key, &config))
}

/// Makes this process's `WHYDID_AI=off`, if it has that, hold for every later watcher too.
pub fn keep_watcher_off(explainer: &Explainer) -> Result<()> {
    if !explainer.outside.is_off("WHYDID_AI") {
        return Ok(());
    }
    KeptOff::update(&kept_off_files(explainer), |kept| kept.watcher = true)
}

/// Does the same for the environment of a watcher that is about to be replaced.
pub fn keep_off_after(explainer: &Explainer, environment: &[std::ffi::OsString]) -> Result<()> {
    let mut values =
        environment.iter().filter_map(|pair| pair.to_str()?.strip_prefix("WHYDID_AI="));
    if !values.any(crate::model::means_off) {
        return Ok(());
    }
    KeptOff::update(&kept_off_files(explainer), |kept| kept.watcher = true)
}

fn other_user_config(path: &Path) -> Result<AiConfig> {
    if !path.is_file() {
        return Ok(AiConfig::default());
    }
    Ok(read_json::<UserConfig>(path)?.ai)
}
