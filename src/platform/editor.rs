//! The user's text editor.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::private_files::make_dir_private;
use crate::model::{Error, ErrorKind, Hint, ProjectPath};

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Returns the command in `VISUAL`, or else in `EDITOR`, with its args. The caller adds the file.
pub fn editor_command() -> Result<Command> {
    let mut command_line = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.trim().is_empty())
        .unwrap_or_else(|| DEFAULT_EDITOR.to_owned());
    if cfg!(windows) {
        // There a backslash separates directories and escapes nothing.
        command_line = command_line.replace('\\', "/");
    }
    let argv =
        shell_words::split(&command_line).context("cannot read VISUAL or EDITOR as a command")?;
    let (program, args) = argv.split_first().context("VISUAL or EDITOR names no program")?;
    let mut command = Command::new(which::which(program).unwrap_or_else(|_| program.into()));
    command.args(args);
    Ok(command)
}

/// Lets the user edit `text` in a private temporary file that is named like `path`, and returns the
/// result.
pub fn edit_copy(path: &ProjectPath, text: &[u8]) -> Result<Vec<u8>> {
    let dir = tempfile::Builder::new().prefix("whydid-").tempdir()?;
    make_dir_private(dir.path())?;
    let relative_path = path.on_disk(Path::new(""));
    let copy = dir.path().join(relative_path.file_name().unwrap_or("file".as_ref()));
    fs::write(&copy, text)?;

    let mut editor = editor_command()?;
    let name = editor.get_program().display().to_string();
    let status = editor.arg(&copy).status().map_err(|cause| {
        Error::new(ErrorKind::Failed, format!("cannot start the editor {name}"))
            .hint(Hint::advice("set VISUAL or EDITOR to one that is installed"))
            .caused_by(cause)
    })?;
    ensure!(status.success(), "the editor gave up ({status})");
    fs::read(&copy).context("cannot read the edited copy")
}
