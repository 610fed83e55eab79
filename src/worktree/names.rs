//! Names that are never recorded or written.

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::model::{ProjectPath, STORE_FOLDER};

pub(super) const GIT: &[u8] = b".git";
pub const TEMPORARY_PREFIX: &str = ".whydid-tmp-";

/// git's and whydid's own files, which are no part of the project.
pub(super) fn is_machinery(name: &[u8]) -> bool {
    name == GIT || name == STORE_FOLDER.as_bytes() || name.starts_with(TEMPORARY_PREFIX.as_bytes())
}

/// Whether some filesystem takes `name` for `.git` or `.whydid`: by ignoring case, trailing dots and
/// spaces, or invisible characters, or as a short name.
pub(super) fn is_reserved(name: &[u8]) -> bool {
    let is_invisible = |letter: &char| matches!(letter, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let mut letters = name.chars().filter(|letter| !is_invisible(letter)).peekable();
    if !name.contains(&b'~') && letters.peek() != Some(&'.') {
        return false;
    }
    let folded: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    matches!(folded.trim_end_matches(['.', ' ']), ".git" | "git~1" | STORE_FOLDER | "whydid~1")
}

/// Stored paths are untrusted: each name must be one plain name, outside git's and whydid's folders.
pub fn check_writable(path: &ProjectPath) -> Result<()> {
    let separators: &[u8] = if cfg!(windows) { b"\0\\:" } else { b"\0" };
    let is_plain = |name: &[u8]| {
        !matches!(name, b"" | b"." | b"..")
            && name.find_byteset(separators).is_none()
            && !is_reserved(name)
    };
    ensure!(
        !path.is_root() && path.names().all(|name| is_plain(name)),
        "the history names a path that whydid must never write: {path}"
    );
    Ok(())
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
