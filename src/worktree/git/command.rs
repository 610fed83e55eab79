//! Running the git program, for the little that git's files do not tell.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

/// How long [`run_with_timeout`] waits. It is well under the time that other processes wait for the
/// history's lock.
const TIMEOUT: Duration = Duration::from_secs(15);

/// Says that git gave no answer in time, and has been killed.
pub struct GitTimedOut;

/// Returns whether git is on the PATH.
pub fn has_git_program() -> bool {
    which::which_global("git").is_ok()
}

/// Returns a git command that runs in `dir`, for the caller to add args to.
///
/// It takes no lock that it can do without, fetches nothing and starts no daemon.
pub(super) fn git_in(dir: &Path) -> Result<Command> {
    // git is found through PATH alone, and never in the project's directory.
    let mut git = Command::new(which::which_global("git").context("git is not installed")?);
    // Inside a git hook these may name another repository or index. The user's config still counts.
    for (name, _) in std::env::vars_os() {
        let bytes = name.as_encoded_bytes();
        if bytes.starts_with(b"GIT_") && !bytes.starts_with(b"GIT_CONFIG_") {
            git.env_remove(name);
        }
    }
    git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", ""), ("GIT_OPTIONAL_LOCKS", "0")]);
    git.args(["-c", "core.fsmonitor=false"]).stdin(Stdio::null()).current_dir(dir);
    Ok(git)
}

/// Runs git and returns its stdout. If git fails, the error holds the first line of its stderr.
pub(super) fn run(mut git: Command) -> Result<Vec<u8>> {
    let output = git.output().context("cannot run git")?;
    let complaint = output.stderr.lines().next().unwrap_or_default().to_str_lossy();
    ensure!(output.status.success(), "git says: {}", complaint.trim_start_matches("fatal: "));
    Ok(output.stdout)
}

/// Runs git and returns its stdout, or `None` if it fails. It is killed after [`TIMEOUT`].
///
/// This is for a command that only reads, and that may run while the history is locked.
pub(super) fn run_with_timeout(mut git: Command) -> Result<Option<Vec<u8>>, GitTimedOut> {
    git.stdout(Stdio::piped()).stderr(Stdio::null());
    let Ok(mut child) = git.spawn() else { return Ok(None) };
    let Some(mut stdout) = child.stdout.take() else { return Ok(None) };
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        sender.send(stdout.read_to_end(&mut output).map(|_| output))
    });
    let Ok(output) = receiver.recv_timeout(TIMEOUT) else {
        let _ = child.kill();
        // A process that waits for a dead mount does not end even when killed.
        thread::spawn(move || child.wait());
        return Err(GitTimedOut);
    };
    let has_succeeded = child.wait().is_ok_and(|status| status.success());
    Ok(if has_succeeded { output.ok() } else { None })
}

/// Returns a temporary file that holds `bytes`, to be git's stdin. Unlike a pipe, it cannot fill up
/// while git waits for its own output to be read.
pub(super) fn stdin_file(bytes: &[u8]) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
