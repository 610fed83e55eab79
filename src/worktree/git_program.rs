//! Running git itself, for the little that its files do not tell.

use std::process::{Command, Stdio};

/// What git prints when `prepare` has given it its arguments. `None` if it is not installed or fails.
/// It writes nothing, fetches nothing and starts no daemon.
pub(super) fn run_git(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Option<Vec<u8>> {
    // Found through PATH alone, and never in the project's folder.
    let mut git = Command::new(which::which_global("git").ok()?);
    // Inside a git hook these may name another repository or index. The user's config still counts.
    for (name, _) in std::env::vars_os() {
        let bytes = name.as_encoded_bytes();
        if bytes.starts_with(b"GIT_") && !bytes.starts_with(b"GIT_CONFIG_") {
            git.env_remove(name);
        }
    }
    git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", ""), ("GIT_OPTIONAL_LOCKS", "0")]);
    git.args(["-c", "core.fsmonitor=false"]).stdin(Stdio::null());
    let output = prepare(&mut git).output().ok()?;
    output.status.success().then_some(output.stdout)
}
