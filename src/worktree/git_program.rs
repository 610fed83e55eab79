//! Running git itself, for the little that its files do not tell.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

pub fn has_git_program() -> bool {
    which::which_global("git").is_ok()
}

/// As [`try_git`], for a caller that has no use for the reason of a failure.
pub(super) fn run_git(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Option<Vec<u8>> {
    try_git(prepare).ok()
}

/// Returns what git prints when `prepare` has given it its arguments. It takes no lock that it can do
/// without, fetches nothing and starts no daemon.
pub(super) fn try_git(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<Vec<u8>> {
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
    let output = prepare(&mut git).output().context("cannot run git")?;
    let complaint = output.stderr.lines().next().unwrap_or_default().to_str_lossy();
    ensure!(output.status.success(), "git says: {}", complaint.trim_start_matches("fatal: "));
    Ok(output.stdout)
}
