//! What a search looks for.

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use regex::bytes::Regex;

const LONGEST_SEARCH: usize = 10_000;

/// Literal text, found whatever its case.
#[derive(Clone, Debug)]
pub struct Needle {
    text: String,
    pattern: Regex,
}

impl Needle {
    pub fn new(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "there is no text to search for");
        ensure!(
            text.len() <= LONGEST_SEARCH,
            "a search may be at most {LONGEST_SEARCH} bytes long"
        );
        Ok(Self {
            text: text.to_owned(),
            pattern: Regex::new(&format!("(?i){}", regex::escape(text)))?,
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_in(&self, text: impl AsRef<[u8]>) -> bool {
        self.pattern.is_match(text.as_ref())
    }

    pub fn position_in(&self, text: &str) -> Option<usize> {
        self.pattern.find(text.as_bytes()).map(|found| found.start())
    }

    /// The lines of `text` that hold it.
    pub fn lines_in<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let found = self.pattern.find_at(text, at)?;
            let start = text[..found.start()].rfind_byte(b'\n').map_or(0, |end| end + 1);
            let last = found.end() - 1;
            at = text[last..].find_byte(b'\n').map_or(text.len(), |end| last + end + 1);
            Some(text[start..at].trim_end_with(|c| c == '\n' || c == '\r'))
        })
    }

    /// Differs between two versions if a line that holds it was added, removed or changed.
    pub fn trace_in(&self, bytes: &[u8]) -> u64 {
        let lines: Vec<_> = self.lines_in(bytes).collect();
        if lines.is_empty() { 0 } else { crate::model::digest(&lines) }
    }

    /// False if two versions are sure to have the same trace. It reads only where they differ.
    pub fn may_differ_in(&self, old: &[u8], new: &[u8]) -> bool {
        let (head, tail) = super::differing_part(old, new);
        self.text.contains('\n')
            || [old, new].iter().any(|text| self.is_in(&text[head..text.len() - tail]))
    }
}
