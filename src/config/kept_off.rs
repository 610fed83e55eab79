//! Keeps off what the user has turned off, until they turn it on.
//!
//! A config can be emptied or deleted, and the next watcher can be started from another environment.
//! Neither is a choice to send anything, so each switch that is seen off is noted apart from them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::file::ConfigFile;
use super::project::{Project, ProjectDirs};
use super::setting::Values;
use super::state_file::{read_json, write_json};
use super::table::{PROVIDER, SEND_DIFF, SEND_PROMPT};
use super::user_config::{read_user_config_at, user_config_path};
use super::user_env::{AI_VARIABLE, UserEnv};
use crate::model::{Provider, UserDirs, means_off};

const FILE_NAME: &str = "ai-off.json";

/// Notes which switches were off when a project's settings, or the user's own, last set them.
/// A true field means that its switch is off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct KeptOff {
    provider: bool,
    send_prompt: bool,
    send_diff: bool,
    /// Whether a watcher was started with `WHYDID_AI=off`.
    watcher: bool,
    /// The user's own config files that have turned something off. A process with another
    /// `XDG_CONFIG_HOME`, such as an editor's, would not find them.
    user_configs: BTreeSet<PathBuf>,
}

impl KeptOff {
    /// Returns the switches that `values` turns off.
    fn of(values: &Values) -> Self {
        let mut switches = Self::default();
        switches.follow(values);
        switches
    }

    /// Reads the note from each of its copies. What is off in any of them is off.
    fn read(copies: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for path in copies {
            // A cloned project can bring a link to a device that never ends.
            ensure!(!path.is_symlink(), "{} is a symlink; delete it", path.display());
            all.add(read_json(path)?);
        }
        Ok(all)
    }

    /// Edits the note, and writes its copies only if that changed it.
    fn update(copies: &[PathBuf], edit: impl FnOnce(&mut Self)) -> Result<()> {
        let old = Self::read(copies)?;
        let mut new = old.clone();
        edit(&mut new);
        if new != old {
            for path in copies {
                write_json(path, &new)?;
            }
        }
        Ok(())
    }

    /// Turns off all that is off in `other`.
    fn add(&mut self, other: Self) {
        self.provider |= other.provider;
        self.send_prompt |= other.send_prompt;
        self.send_diff |= other.send_diff;
        self.watcher |= other.watcher;
        self.user_configs.extend(other.user_configs);
    }

    /// Takes over each switch that `values` sets, whether to on or to off.
    fn follow(&mut self, values: &Values) {
        if let Some(provider) = values.get(PROVIDER) {
            self.provider = provider == Provider::Off.name();
        }
        if let Some(sends) = values.get(SEND_PROMPT) {
            self.send_prompt = sends.as_bool() == Some(false);
        }
        if let Some(sends) = values.get(SEND_DIFF) {
            self.send_diff = sends.as_bool() == Some(false);
        }
    }

    /// Turns off in `values` each switch that is kept off and that `values` does not set.
    fn fill(&self, values: &mut Values) {
        if self.provider {
            values.entry(PROVIDER).or_insert(Provider::Off.name().into());
        }
        if self.send_prompt {
            values.entry(SEND_PROMPT).or_insert(false.into());
        }
        if self.send_diff {
            values.entry(SEND_DIFF).or_insert(false.into());
        }
    }

    /// Releases the switch `key`, which the user has just set or unset, and then keeps off all that
    /// their file, with these `values`, turns off. Any other key changes nothing.
    fn release(&mut self, key: &str, values: &Values) {
        match key {
            PROVIDER => {
                self.provider = false;
                self.watcher = false;
            }
            SEND_PROMPT => self.send_prompt = false,
            SEND_DIFF => self.send_diff = false,
            _ => return,
        }
        self.add(Self::of(values));
    }
}

/// Says what keeps AI off in a project, whichever provider its config names.
pub(super) struct Holds {
    /// Whether a watcher's `WHYDID_AI=off` still holds.
    pub by_watcher: bool,
    /// Whether a user's config that this process would not read has a key that holds AI off.
    pub by_unknown_key: bool,
}

/// Returns the one copy of the note about the user's own settings.
fn user_copies(user: &UserDirs) -> [PathBuf; 1] {
    [user.state.join(FILE_NAME)]
}

/// Returns the two copies of a project's note. The one in the project goes with it when it moves,
/// and the one in the user's directory outlasts `git clean` and `reset`.
fn project_copies(project: &ProjectDirs, user: &UserDirs) -> [PathBuf; 2] {
    [project.state_file(user, "ai-off"), project.own.join(FILE_NAME)]
}

/// Notes what the user's own `values` turn off, and adds to them what the user turned off earlier.
pub(super) fn apply_to_user(user: &UserDirs, values: &mut Values) -> Result<()> {
    let copies = user_copies(user);
    // In a sandbox nothing can be written, and what the config says holds all the same.
    let _ = KeptOff::update(&copies, |kept| kept.follow(values));
    KeptOff::read(&copies)?.fill(values);
    Ok(())
}

/// Notes what a project's trusted `values` turn off, and adds to them all that is kept off for it.
pub(super) fn apply_to_project(
    project: &impl Project,
    user: &UserDirs,
    user_config: &ConfigFile,
    values: &mut Values,
) -> Result<Holds> {
    let copies = project_copies(&project.dirs(), user);
    let own_config = user_config_path(user);
    let user_turns_off =
        KeptOff::of(&user_config.values) != KeptOff::default() || user_config.holds_ai_off();
    // In a sandbox nothing can be written, and what the config says holds all the same.
    let _ = KeptOff::update(&copies, |kept| {
        kept.follow(values);
        if user_turns_off {
            kept.user_configs.insert(own_config.clone());
        }
    });

    let mut kept = KeptOff::read(&copies)?;
    // A worktree follows its main checkout in whatever it does not set itself.
    if let Some(main_checkout) = project.main_checkout() {
        let mut inherited = KeptOff::read(&project_copies(&main_checkout, user))?;
        if values.contains_key(PROVIDER) {
            inherited.watcher = false;
        }
        kept.add(inherited);
    }
    kept.fill(values);

    let mut holds = Holds { by_watcher: kept.watcher, by_unknown_key: false };
    for path in &kept.user_configs {
        if *path != own_config && path.is_file() {
            let other_config = read_user_config_at(path)?;
            KeptOff::of(&other_config.values).fill(values);
            holds.by_unknown_key |= other_config.holds_ai_off();
        }
    }
    Ok(holds)
}

/// Notes that the user has just set or unset `key` in their own config, which now has `values`.
pub(super) fn note_user_choice(user: &UserDirs, key: &str, values: &Values) -> Result<()> {
    KeptOff::update(&user_copies(user), |kept| kept.release(key, values))
}

/// Notes that the user has just set or unset `key` in a project's config, which now has `values`.
pub(super) fn note_project_choice(
    project: &ProjectDirs,
    user: &UserDirs,
    key: &str,
    values: &Values,
) -> Result<()> {
    KeptOff::update(&project_copies(project, user), |kept| kept.release(key, values))
}

/// Makes this process's `WHYDID_AI=off`, if it has that, hold for every later watcher too.
pub fn keep_own_ai_off(project: &impl Project, env: &UserEnv) -> Result<()> {
    if !env.is_off(AI_VARIABLE) {
        return Ok(());
    }
    KeptOff::update(&project_copies(&project.dirs(), &env.dirs), |kept| kept.watcher = true)
}

/// Does the same for a watcher that is about to be replaced, given its `NAME=VALUE` pairs.
pub fn keep_watchers_ai_off(
    project: &impl Project,
    user: &UserDirs,
    environment: &[OsString],
) -> Result<()> {
    let mut pairs = environment.iter().filter_map(|pair| pair.to_str()?.split_once('='));
    if !pairs.any(|(name, value)| name == AI_VARIABLE && means_off(value)) {
        return Ok(());
    }
    KeptOff::update(&project_copies(&project.dirs(), user), |kept| kept.watcher = true)
}
