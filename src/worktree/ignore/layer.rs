//! Parsing and matching one ignore file, as git does.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};

use super::unicode::normalized_forms;
use crate::platform::PathKind;

/// Holds the rules of one ignore file. Most scans meet no new name, so they are parsed on first use.
pub struct Layer {
    /// The directory that the patterns are relative to.
    dir: PathBuf,
    text: Vec<u8>,
    case: Case,
    patterns: OnceLock<Vec<Pattern>>,
}

impl Layer {
    /// Takes the `text` of an ignore file as rules for `dir`.
    pub fn new(dir: &Path, text: &[u8], case: Case) -> Self {
        Self { dir: dir.to_owned(), text: text.to_owned(), case, patterns: OnceLock::new() }
    }

    /// Returns whether the last pattern that matches `path` ignores it, or `None` if none matches.
    pub fn ignores(&self, path: &Path, kind: PathKind) -> Option<bool> {
        let path = path.strip_prefix(&self.dir).ok()?.as_os_str().as_encoded_bytes();
        #[cfg(windows)]
        let path = path.replace("\\", "/");
        let path = path.as_bstr();
        let name_start = path.rfind_byte(b'/').map(|slash| slash + 1);
        let is_dir = Some(kind == PathKind::Dir);
        let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;

        let patterns = self.patterns.get_or_init(|| parse(&self.text));
        let last_match = patterns.iter().rev().find(|pattern| {
            pattern.matches_repo_relative_path(path, name_start, is_dir, self.case, mode)
        })?;
        Some(!last_match.is_negative())
    }
}

/// Parses an ignore file as git does, and also in the encodings and line ends that git cannot read.
fn parse(bytes: &[u8]) -> Vec<Pattern> {
    /// gitoxide's own extension, which would give a leading `$` a meaning that it lacks in git.
    const SUPPORT_PRECIOUS: bool = false;

    // PowerShell writes UTF-16, with a byte-order mark.
    let mut text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => {
            let (decoded, ..) = encoding.decode(bytes);
            decoded.as_bytes().to_vec()
        }
        None => bytes.to_vec(),
    };
    // CR ends lines only in a file with no LF. Elsewhere it is part of a name, as in macOS's `Icon\r`.
    if !text.contains(&b'\n') {
        text = text.replace("\r", "\n");
    }
    let mut patterns = Vec::new();
    for (pattern, ..) in gix_ignore::parse(&text, SUPPORT_PRECIOUS) {
        if let Ok(written) = pattern.text.to_str() {
            for form in normalized_forms(written) {
                let first_wildcard_pos = form.find(['*', '?', '[', '\\']);
                patterns.push(Pattern { text: form.into(), first_wildcard_pos, ..pattern });
            }
        }
        patterns.push(pattern);
    }
    patterns
}
