//! The ways in which an agent can be made to call whydid.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::command::Program;
use super::files;
use super::hook_file::{HookFile, JsonHooks};

/// Describes how whydid's hooks are installed for an agent.
#[derive(Clone, Copy)]
pub enum Setup {
    /// Entries are added to a JSON file, beside the user's own.
    JsonHooks(JsonHooks),
}

impl Setup {
    /// Returns the file that connecting writes, below the project's root.
    pub fn file(&self) -> &'static str {
        match self {
            Self::JsonHooks(hooks) => hooks.file,
        }
    }

    /// Returns whether the project at `root` has hooks that run `whydid hook AGENT`.
    pub(in crate::agents) fn is_installed(&self, agent: &str, root: &Path) -> Result<bool> {
        match self {
            Self::JsonHooks(hooks) => {
                let (_, file) = load_json(hooks, root)?;
                Ok(file.has_hooks(agent))
            }
        }
    }

    /// Adds those hooks, or brings them up to date. Returns whether the file had to change.
    pub(in crate::agents) fn install(
        &self,
        agent: &str,
        root: &Path,
        program: &Program,
    ) -> Result<bool> {
        match self {
            Self::JsonHooks(hooks) => {
                edit_json(hooks, root, |file| file.add_hooks(agent, hooks, program))
            }
        }
    }

    /// Removes those hooks. Returns whether the file had to change.
    pub(in crate::agents) fn uninstall(&self, agent: &str, root: &Path) -> Result<bool> {
        match self {
            Self::JsonHooks(hooks) => edit_json(hooks, root, |file| {
                file.remove_hooks(agent);
                Ok(())
            }),
        }
    }
}

/// Returns a hook file's real path and its content. A missing file is empty.
fn load_json(hooks: &JsonHooks, root: &Path) -> Result<(PathBuf, HookFile)> {
    let path = files::resolve_inside(root, hooks.file).with_context(|| needs_fixing(hooks))?;
    let text = files::read_or_empty(&path).with_context(|| needs_fixing(hooks))?;
    let file = HookFile::parse(&text).with_context(|| needs_fixing(hooks))?;
    Ok((path, file))
}

/// Edits a hook file, and deletes it if nothing is left in it. Returns whether it changed.
fn edit_json(
    hooks: &JsonHooks,
    root: &Path,
    edit: impl FnOnce(&HookFile) -> Result<()>,
) -> Result<bool> {
    let (path, file) = load_json(hooks, root)?;
    let before = file.to_string();
    edit(&file).with_context(|| needs_fixing(hooks))?;
    let after = file.to_string();
    if after == before {
        return Ok(false);
    }
    let written =
        if file.is_empty() { files::remove(&path) } else { files::replace(&path, &after) };
    written.with_context(|| format!("cannot write {}", hooks.file))?;
    Ok(true)
}

fn needs_fixing(hooks: &JsonHooks) -> String {
    format!("{} needs fixing by hand, and is left as it is", hooks.file)
}
