//! Which command to run when none is given.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::detect::detect;
use crate::engine::project::Engine;
use crate::model::{ContentHash, ProjectPath, TestCommand};
use crate::platform;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggested {
    pub command: TestCommand,
    /// It comes from the project's config, which anyone may have written. It must not run until the
    /// user has seen it and agreed: see `approve_test_command`.
    pub needs_approval: bool,
}

/// The config's command, which runs in the root, or else that of the package around `folder`.
pub fn test_command(engine: &Engine, folder: &ProjectPath) -> Option<Suggested> {
    let Some(text) = engine.config().test_command.filter(|text| !text.trim().is_empty()) else {
        return Some(Suggested { command: detect(engine.root(), folder)?, needs_approval: false });
    };
    let needs_approval = !approval_path(engine, &text).exists();
    Some(Suggested { command: TestCommand { text, folder: ProjectPath::root() }, needs_approval })
}

/// Notes that the user wrote or accepted this very command for this project.
pub fn approve_test_command(engine: &Engine, text: &str) -> Result<()> {
    let file = approval_path(engine, text);
    let write = || {
        file.parent().map(platform::create_private_folder).transpose()?;
        platform::replace_private_file(
            &file,
            format!("{}\n{text}\n", engine.root().display()).as_bytes(),
        )
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}

/// It lies outside the project, where a clone cannot bring one.
fn approval_path(engine: &Engine, text: &str) -> PathBuf {
    let name =
        ContentHash::of(&[engine.root().as_os_str().as_encoded_bytes(), text.as_bytes()].join(&0));
    engine.user().state.join("approved-tests").join(name.to_string())
}
