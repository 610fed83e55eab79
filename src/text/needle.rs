//! The text that a search looks for.

use anyhow::{Result, bail};
use bstr::ByteSlice;
use regex::bytes::Regex;

use super::likeness::CommonEnds;
use crate::model::{Error, ErrorKind, digest};

/// The length of the longest text that can be searched for.
const MAX_BYTES: usize = 10_000;

/// A literal text to search for, in any case.
#[derive(Clone, Debug)]
pub struct Needle {
    text: String,
    pattern: Regex,
}

impl Needle {
    /// Prepares a search for `text`, which must be neither empty nor very long.
    pub fn new(text: &str) -> Result<Self> {
        if text.is_empty() {
            bail!(Error::new(ErrorKind::InvalidInput, "there is no text to search for"));
        }
        if text.len() > MAX_BYTES {
            let message = format!("a search may be at most {MAX_BYTES} bytes long");
            bail!(Error::new(ErrorKind::InvalidInput, message));
        }
        let pattern = Regex::new(&format!("(?i){}", regex::escape(text)))?;
        Ok(Self { text: text.to_owned(), pattern })
    }

    /// Returns the text as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns whether `text` contains the needle.
    pub fn is_in(&self, text: impl AsRef<[u8]>) -> bool {
        self.pattern.is_match(text.as_ref())
    }

    /// Returns the byte offset of the first match in `text`.
    pub fn position_in(&self, text: &str) -> Option<usize> {
        self.pattern.find(text.as_bytes()).map(|found| found.start())
    }

    /// Returns the lines of `text` that contain the needle, without their line ends. A match that
    /// spans several lines gives them as one item.
    pub fn lines_in<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
        let mut search_from = 0;
        std::iter::from_fn(move || {
            let found = self.pattern.find_at(text, search_from)?;
            let last_byte = found.end() - 1;
            let newline_before = text[..found.start()].rfind_byte(b'\n');
            let newline_after = text[last_byte..].find_byte(b'\n');
            let start = newline_before.map_or(0, |newline| newline + 1);
            let end = newline_after.map_or(text.len(), |distance| last_byte + distance + 1);
            search_from = end;
            Some(text[start..end].trim_end_with(|character| matches!(character, '\n' | '\r')))
        })
    }

    /// Returns a digest of the lines that contain the needle, or 0 if there are none. It differs
    /// between two versions of a file if such a line was added, removed or changed.
    pub fn matching_lines_digest(&self, bytes: &[u8]) -> u64 {
        let lines: Vec<_> = self.lines_in(bytes).collect();
        if lines.is_empty() { 0 } else { digest(&lines) }
    }

    /// Returns whether the lines that contain the needle may differ between two versions. It
    /// searches only the part in which the versions differ.
    pub fn may_differ_in(&self, old: &[u8], new: &[u8]) -> bool {
        if self.text.contains('\n') {
            return true;
        }
        let common = CommonEnds::of(old, new);
        self.is_in(common.strip_from(old)) || self.is_in(common.strip_from(new))
    }
}
