//! Names that are never recorded or written.

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::model::{ProjectPath, STORE_DIR};

pub(super) const GIT_DIR: &[u8] = b".git";
/// Starts the name of every temporary file that whydid puts into the project.
pub const TEMPORARY_PREFIX: &str = ".whydid-tmp-";

/// Returns whether `name` is git's or whydid's own, and so no part of the project.
pub(super) fn is_internal(name: &[u8]) -> bool {
    name == GIT_DIR || name == STORE_DIR.as_bytes() || name.starts_with(TEMPORARY_PREFIX.as_bytes())
}

/// Returns whether some filesystem takes `name` for `.git` or `.whydid`: by ignoring case, trailing
/// dots and spaces, or invisible characters, or as a short name.
pub(super) fn is_reserved(name: &[u8]) -> bool {
    let mut visible = name.chars().filter(|&character| !is_invisible(character)).peekable();
    if !name.contains(&b'~') && visible.peek() != Some(&'.') {
        return false;
    }
    let lowercase: String = visible.map(|character| character.to_ascii_lowercase()).collect();
    matches!(lowercase.trim_end_matches(['.', ' ']), ".git" | "git~1" | STORE_DIR | "whydid~1")
}

/// Returns whether some filesystem ignores this character when it compares names.
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}'
    )
}

/// Fails unless `path` stays inside the project, and outside git's and whydid's directories. Paths
/// from the store are untrusted, so each must pass this before it is written.
pub fn check_writable(path: &ProjectPath) -> Result<()> {
    ensure!(
        !path.is_root() && path.names().all(|name| is_plain_name(name)),
        "the history names a path that whydid must never write: {path}"
    );
    Ok(())
}

/// Returns whether `name` names one entry in a directory, and is not reserved.
fn is_plain_name(name: &[u8]) -> bool {
    let forbidden_bytes: &[u8] = if cfg!(windows) { b"\0\\:" } else { b"\0" };
    !matches!(name, b"" | b"." | b"..")
        && name.find_byteset(forbidden_bytes).is_none()
        && !is_reserved(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_leave_the_project_or_enter_git_are_refused() {
        for path in [
            "",
            "../a",
            "/etc/a",
            "a//b",
            "a/./b",
            ".git/config",
            "a/.GIT./x",
            "GIT~1/x",
            ".g\u{200c}it/x",
            ".whydid/lock",
        ] {
            assert!(check_writable(&path.into()).is_err(), "{path}");
        }
        for path in ["a", ".gitignore", "a/.github/x", "..a", "git", "a~1"] {
            assert!(check_writable(&path.into()).is_ok(), "{path}");
        }
    }
}
