//! Picks the command to run when the user gives none, and remembers which ones the user trusts.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::detect::detect;
use crate::engine::project::Engine;
use crate::model::{ContentHash, ProjectPath, TestCommand};
use crate::platform;

/// A test command that was found for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SuggestedCommand {
    pub command: TestCommand,
    /// Whether it must not run until the user has seen it and agreed, because it comes from the
    /// project's config, which anyone may have written. See [`approve_test_command`].
    pub needs_approval: bool,
}

/// Returns the config's command, which runs in the root, or else that of the package around `dir`.
pub fn test_command(engine: &Engine, dir: &ProjectPath) -> Option<SuggestedCommand> {
    let configured = engine.config().test_command.filter(|text| !text.trim().is_empty());
    let Some(text) = configured else {
        let command = detect(engine.root(), dir)?;
        return Some(SuggestedCommand { command, needs_approval: false });
    };
    let needs_approval = !approval_path(engine, &text).exists();
    Some(SuggestedCommand {
        command: TestCommand { text, folder: ProjectPath::root() },
        needs_approval,
    })
}

/// Records that the user wrote or accepted this exact command for this project.
pub fn approve_test_command(engine: &Engine, text: &str) -> Result<()> {
    let path = approval_path(engine, text);
    let content = format!("{}\n{text}\n", engine.root().display());
    write_private_file(&path, &content).with_context(|| format!("cannot write {}", path.display()))
}

fn write_private_file(path: &Path, content: &str) -> io::Result<()> {
    if let Some(dir) = path.parent() {
        platform::create_private_dir(dir)?;
    }
    platform::replace_private_file(path, content.as_bytes())
}

/// Returns the file whose existence approves a command. It lies outside the project, so that a
/// cloned repository cannot bring one.
fn approval_path(engine: &Engine, text: &str) -> PathBuf {
    let root = engine.root().as_os_str().as_encoded_bytes();
    let name = ContentHash::of(&[root, text.as_bytes()].join(&0));
    engine.user().state.join("approved-tests").join(name.to_string())
}
