//! Replaces a text's secrets with the mask.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use bstr::ByteSlice;

use super::excerpt::{Excerpt, shifted};
use super::known::KnownSecrets;
use super::search::Search;
use super::text_kind::TextKind;
use crate::model::{MASK, TextDigest, joined_ranges};

/// Masks what the rules find, the values that are known to be secret, and forgotten texts.
pub struct Redactor {
    known: KnownSecrets,
    /// Finds the known values.
    finder: AhoCorasick,
    forgotten: Vec<TextDigest>,
}

impl Redactor {
    /// Makes a redactor that masks the `known` values as well as what the rules find.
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
        let count = self.known.count();
        self.known.add_all(more);
        if self.known.count() > count {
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

    /// Masks the secrets in an excerpt, and returns its whole text, line for line. Only the excerpt's
    /// own lines are fit to be shown.
    pub fn redact_excerpt(&self, excerpt: &Excerpt) -> String {
        let mut secrets = excerpt.find_secrets(Search::All);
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
    let mut copied_to = 0;
    for secret in joined_ranges(secrets) {
        masked.extend(&text[copied_to..secret.start]);
        copied_to = secret.end;
        let lines = text[secret].split_str("\n");
        let masks = lines.map(|line| if line.trim().is_empty() { "" } else { MASK });
        masked.extend(bstr::join("\n", masks));
    }
    masked.extend(&text[copied_to..]);
    masked
}
