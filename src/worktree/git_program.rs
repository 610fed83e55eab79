//! Running git itself, for the little that its files do not tell.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

/// Well under the time that other processes wait for the history's lock.
const PATIENCE: Duration = Duration::from_secs(15);

/// git gave no answer in time, and has been killed.
pub struct GitHung;

pub fn has_git_program() -> bool {
    which::which_global("git").is_ok()
}

/// As [`try_git`], for a caller that has no use for the reason of a failure.
pub(super) fn run_git(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Option<Vec<u8>> {
    try_git(prepare).ok()
}

/// Returns what git prints when `prepare` has given it its arguments.
pub(super) fn try_git(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<u8>> {
    let output = prepare(&mut git_command()?).output().context("cannot run git")?;
    let complaint = output.stderr.lines().next().unwrap_or_default().to_str_lossy();
    ensure!(output.status.success(), "git says: {}", complaint.trim_start_matches("fatal: "));
    Ok(output.stdout)
}

/// As [`run_git`], for a command that only reads, and that may run while the history is locked.
pub(super) fn run_git_briefly(
    prepare: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Option<Vec<u8>>, GitHung> {
    let Ok(mut git) = git_command() else { return Ok(None) };
    let Ok(mut child) = prepare(&mut git).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    else {
        return Ok(None);
    };
    let Some(mut stdout) = child.stdout.take() else { return Ok(None) };
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        sender.send(stdout.read_to_end(&mut output).map(|_| output))
    });
    let Ok(output) = receiver.recv_timeout(PATIENCE) else {
        let _ = child.kill();
        // A process that waits for a dead mount does not end even now.
        thread::spawn(move || child.wait());
        return Err(GitHung);
    };
    let has_succeeded = child.wait().is_ok_and(|status| status.success());
    Ok(output.ok().filter(|_| has_succeeded))
}

/// Returns a git that takes no lock that it can do without, fetches nothing and starts no daemon.
fn git_command() -> Result<Command> {
    // Found through PATH alone, and never in the project's folder.
    let mut git = Command::new(which::which_global("git").context("git is not installed")?);
    // Inside a git hook these may name another repository or index. The user's config still counts.
    for (name, _) in std::env::vars_os() {
        let bytes = name.as_encoded_bytes();
        if bytes.starts_with(b"GIT_") && !bytes.starts_with(b"GIT_CONFIG_") {
            git.env_remove(name);
        }
    }
    git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", ""), ("GIT_OPTIONAL_LOCKS", "0")]);
    git.args(["-c", "core.fsmonitor=false"]).stdin(Stdio::null());
    Ok(git)
}
