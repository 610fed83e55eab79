//! Values that are secret wherever they appear, whatever stands around them.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::files::TextKind;
use super::names::rule_of;
use super::values::Look;
use super::{Excerpt, Search};

/// A value that was found in one place is masked in all others only if it is this long, and odd.
const SHORTEST_LEARNED: usize = 8;

const LONGEST_LEARNED: usize = 256;

#[derive(Clone, Default)]
pub struct KnownSecrets(pub(super) BTreeSet<Vec<u8>>);

impl KnownSecrets {
    pub fn add(&mut self, value: &[u8]) {
        if value.len() >= 4 {
            self.0.insert(value.to_owned());
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }

    /// Learns the values in a `.env` file, but not such as `production` or `3000`: masking those
    /// everywhere would hide nothing and spoil much.
    pub fn add_env_file(&mut self, text: &[u8]) {
        for line in text.lines() {
            let Some((name, value)) = line.split_once_str("=") else { continue };
            let value = value.trim();
            let value = match value.split_first() {
                Some((&quote @ (b'"' | b'\''), rest)) => rest.rsplitn_str(2, &[quote]).last(),
                _ => value.split_str(" #").next().map(<[u8]>::trim_ascii),
            };
            let value = value.unwrap_or_default();
            let is_word = value.len() < 16 && value.iter().all(u8::is_ascii_lowercase);
            let is_local = ["localhost", "127.0.0.1"]
                .iter()
                .any(|host| value.strip_prefix(b"http://").unwrap_or(value).starts_with_str(host));
            let is_plain = value.len() < 8 || is_word || is_local;
            let is_named = rule_of(name.trim()).is_some() && Look::Any.fits(value);
            if is_named || !is_plain {
                self.add(value);
            }
        }
        // The password in a URL may be quoted by itself.
        self.add_found_in(&Excerpt::whole(text, TextKind::Config));
    }

    /// Learns the secrets that the rules are sure of, if no ordinary text could be taken for them.
    pub fn add_found_in(&mut self, excerpt: &Excerpt) {
        for range in excerpt.secrets(Search::Declared) {
            let value = &excerpt.text[range];
            if is_learnable(value) {
                self.add(value);
            }
        }
    }
}

/// Returns the values in a `.env` file that are secrets by the rules, and could be no ordinary word.
pub fn secrets_in_env_file(text: &[u8]) -> Vec<String> {
    const LONGER_THAN_A_WORD: usize = 14;
    let found = Excerpt::whole(text, TextKind::Config).secrets(Search::All);
    let values = found.into_iter().map(|range| &text[range]);
    let is_distinct = |value: &&[u8]| value.len() >= LONGER_THAN_A_WORD || is_learnable(value);
    values.filter(is_distinct).map(|value| value.to_str_lossy().into_owned()).collect()
}

fn is_learnable(value: &[u8]) -> bool {
    (SHORTEST_LEARNED..=LONGEST_LEARNED).contains(&value.len()) && Look::Odd.fits(value)
}
