//! The user's text editor.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::model::ProjectPath;

/// `VISUAL`, else `EDITOR`, with any arguments that it holds. The caller adds the file.
pub fn editor_command() -> Result<Command> {
    let mut settings = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
    let usual = || if cfg!(windows) { "notepad" } else { "vi" }.to_owned();
    let setting = settings.find(|setting| !setting.trim().is_empty()).unwrap_or_else(usual);
    // On Windows a backslash parts folders and escapes nothing.
    let setting = if cfg!(windows) { setting.replace('\\', "/") } else { setting };
    let words =
        shell_words::split(&setting).context("cannot read VISUAL or EDITOR as a command")?;
    let (program, arguments) = words.split_first().context("VISUAL or EDITOR names no program")?;
    let mut command = Command::new(which::which(program).unwrap_or_else(|_| program.into()));
    command.args(arguments);
    Ok(command)
}

/// Lets the user edit `text` in a private temporary file that is named like `path`.
pub fn edit_copy(path: &ProjectPath, text: &[u8]) -> Result<Vec<u8>> {
    let folder = tempfile::Builder::new().prefix("whydid-").tempdir()?;
    super::make_folder_private(folder.path())?;
    let copy =
        folder.path().join(path.on_disk(Path::new("")).file_name().unwrap_or("file".as_ref()));
    fs::write(&copy, text)?;
    let mut editor = editor_command()?;
    let name = editor.get_program().display().to_string();
    let status = editor.arg(&copy).status().with_context(|| {
        format!(
            "cannot start the editor {name}\nhint: set VISUAL or EDITOR to one that is installed"
        )
    })?;
    ensure!(status.success(), "the editor gave up ({status})");
    fs::read(&copy).context("cannot read the edited copy")
}
