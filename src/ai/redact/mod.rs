//! Masks secrets in whatever leaves the store: AI requests, exports, write-ups and `context`.
//!
//! `rules.toml` says what a secret is. `named`, `unnamed` and `blocks` apply it to a text, and `known`
//! carries what they found over to other texts.

mod blocks;
mod files;
mod known;
mod literals;
mod named;
mod names;
mod rules;
mod unnamed;
mod values;

use std::ops::Range;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use bstr::ByteSlice;

pub use files::{TextKind, is_env_file, is_secret_file};
pub use known::{KnownSecrets, secrets_in_env_file};

use crate::model::{MASK, TextDigest, joined_ranges};

/// How many lines on either side of a diff's lines are read for a name that bears on them.
const CONTEXT_LINES: usize = 15;

/// The parts of a text that are to be shown.
pub struct Excerpt<'t> {
    text: &'t [u8],
    kind: TextKind,
    /// Ranges of bytes, in order and apart, each with the lines around what is shown.
    parts: Vec<Range<usize>>,
}

impl<'t> Excerpt<'t> {
    pub fn whole(text: &'t [u8], kind: TextKind) -> Self {
        Self { text, kind, parts: std::iter::once(0..text.len()).collect() }
    }

    /// Takes these lines of a file. They are counted from 0, and given in order.
    pub fn of_lines(
        text: &'t [u8],
        kind: TextKind,
        lines: impl Iterator<Item = Range<usize>>,
    ) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text).map(|end| end + 1));
        let start_of = |line: usize| starts.get(line).copied().unwrap_or(text.len());
        let parts = lines.filter(|lines| !lines.is_empty()).map(|lines| {
            start_of(lines.start.saturating_sub(CONTEXT_LINES))..start_of(lines.end + CONTEXT_LINES)
        });
        Self { text, kind, parts: joined_ranges(parts.collect()) }
    }
}

/// Which secrets to look for.
#[derive(Clone, Copy, PartialEq)]
enum Search {
    /// Those that a name, a command or their issuer's mark declares.
    Declared,
    /// Also the words that only look like one.
    All,
}

impl Excerpt<'_> {
    /// Returns where the rules find secrets, in no order.
    fn secrets(&self, search: Search) -> Vec<Range<usize>> {
        let mut all = Vec::new();
        if !self.parts.is_empty() {
            blocks::find(self.text, self.kind, &mut all);
        }
        // Among labels and checksums, too much looks like a secret.
        let search = if self.kind == TextKind::Labels { Search::Declared } else { search };
        for part in &self.parts {
            let text = &self.text[part.clone()];
            let mut found = Vec::new();
            named::find(text, self.kind, search, &mut found);
            unnamed::find(text, self.kind, search, &mut found);
            all.extend(found.into_iter().map(|range| shifted(range, part.start)));
        }
        all
    }
}

fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

pub struct Redactor {
    known: KnownSecrets,
    finder: AhoCorasick,
    forgotten: Vec<TextDigest>,
}

impl Redactor {
    pub fn new(known: &KnownSecrets) -> Result<Self> {
        let finder = AhoCorasick::new(known.values())?;
        Ok(Self { known: known.clone(), finder, forgotten: Vec::new() })
    }

    /// Also masks the texts that the user had forgotten, which recorded files may still hold.
    pub fn with_forgotten(self, forgotten: Vec<TextDigest>) -> Self {
        Self { forgotten, ..self }
    }

    /// Masks these values too from now on.
    pub fn learn(&mut self, more: KnownSecrets) -> Result<()> {
        let count = self.known.0.len();
        self.known.0.extend(more.0);
        if self.known.0.len() > count {
            self.finder = AhoCorasick::new(self.known.values())?;
        }
        Ok(())
    }

    /// Masks the secrets in a prompt, a reply or other prose. The text keeps its number of lines.
    pub fn redact(&self, text: impl AsRef<[u8]>) -> String {
        self.redact_excerpt(&Excerpt::whole(text.as_ref(), TextKind::Prose))
    }

    /// Masks the secrets in a path or an id, which may well look random.
    pub fn redact_name(&self, name: impl AsRef<[u8]>) -> String {
        self.redact_excerpt(&Excerpt::whole(name.as_ref(), TextKind::Labels))
    }

    /// Returns the whole text, line for line. Only the excerpt's own lines are fit to be shown.
    pub fn redact_excerpt(&self, excerpt: &Excerpt) -> String {
        let mut secrets = excerpt.secrets(Search::All);
        for part in &excerpt.parts {
            let known = self.finder.find_overlapping_iter(&excerpt.text[part.clone()]);
            secrets.extend(known.map(|found| shifted(found.range(), part.start)));
        }
        if !excerpt.parts.is_empty() {
            for digest in &self.forgotten {
                secrets.extend(digest.find_in(excerpt.text));
            }
        }
        mask(excerpt.text, secrets).to_str_lossy().into_owned()
    }
}

/// Replaces each line of each secret with the mask.
fn mask(text: &[u8], secrets: Vec<Range<usize>>) -> Vec<u8> {
    let mut masked = Vec::with_capacity(text.len());
    let mut at = 0;
    for secret in joined_ranges(secrets) {
        masked.extend(&text[at..secret.start]);
        at = secret.end;
        let lines = text[secret].split_str("\n");
        let masks = lines.map(|line| if line.trim().is_empty() { "" } else { MASK });
        masked.extend(bstr::join("\n", masks));
    }
    masked.extend(&text[at..]);
    masked
}

#[cfg(test)]
mod tests;
