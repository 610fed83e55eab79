//! Collects the values that are secret wherever they appear, whatever stands around them.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::excerpt::Excerpt;
use super::names::rule_of;
use super::rules::Shape;
use super::search::Search;
use super::text_kind::TextKind;
use super::values::is_secret_of_shape;

/// A value that was found in one place is masked in all others only if it is this long, and odd.
const MIN_LEARNED_BYTES: usize = 8;

const MAX_LEARNED_BYTES: usize = 256;

/// A shorter value is never masked everywhere, whatever is known of it.
const MIN_KNOWN_BYTES: usize = 4;

/// Holds values that are to be masked in every text.
#[derive(Clone, Default)]
pub struct KnownSecrets(BTreeSet<Vec<u8>>);

impl KnownSecrets {
    /// Adds a value, unless it is too short to mask everywhere.
    pub fn add(&mut self, value: &[u8]) {
        if value.len() >= MIN_KNOWN_BYTES {
            self.0.insert(value.to_owned());
        }
    }

    pub(super) fn add_all(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Returns the values of both sets.
    pub fn merged(mut self, other: Self) -> Self {
        self.add_all(other);
        self
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }

    /// Learns the values in a `.env` file, but not such as `production` or `3000`: masking those
    /// everywhere would hide nothing and spoil much.
    pub fn add_env_file(&mut self, text: &[u8]) {
        for line in text.lines() {
            let Some((name, value)) = line.split_once_str("=") else { continue };
            let value = env_value(value.trim());
            let is_named = rule_of(name.trim()).is_some() && is_secret_of_shape(value, Shape::Any);
            if is_named || !is_plain_setting(value) {
                self.add(value);
            }
        }
        // The password in a URL may be quoted by itself.
        self.add_found_in(&Excerpt::whole(text, TextKind::Config));
    }

    /// Learns the secrets that the rules are sure of, if no ordinary text could be taken for them.
    pub fn add_found_in(&mut self, excerpt: &Excerpt) {
        for range in excerpt.find_secrets(Search::Declared) {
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
    let mut secrets = Vec::new();
    for range in Excerpt::whole(text, TextKind::Config).find_secrets(Search::All) {
        let value = &text[range];
        if value.len() >= LONGER_THAN_A_WORD || is_learnable(value) {
            secrets.push(value.to_str_lossy().into_owned());
        }
    }
    secrets
}

/// Returns what follows the `=` in a `.env` file without its quotes, or else without its comment.
fn env_value(text: &[u8]) -> &[u8] {
    let value = match text.split_first() {
        Some((&quote @ (b'"' | b'\''), rest)) => rest.rsplitn_str(2, &[quote]).last(),
        _ => text.split_str(" #").next().map(<[u8]>::trim_ascii),
    };
    value.unwrap_or_default()
}

/// Returns whether a value is short, a word in lower case, or an address on this machine.
fn is_plain_setting(value: &[u8]) -> bool {
    let is_word = value.len() < 16 && value.iter().all(u8::is_ascii_lowercase);
    let address = value.strip_prefix(b"http://").unwrap_or(value);
    let is_local = address.starts_with(b"localhost") || address.starts_with(b"127.0.0.1");
    value.len() < 8 || is_word || is_local
}

/// Returns whether a value is distinct enough to be masked in texts that do not declare it.
fn is_learnable(value: &[u8]) -> bool {
    (MIN_LEARNED_BYTES..=MAX_LEARNED_BYTES).contains(&value.len())
        && is_secret_of_shape(value, Shape::Odd)
}
