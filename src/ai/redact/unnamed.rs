//! Finds the secrets with no name beside them: those that a pattern knows, and those that look like
//! nothing else.

use std::ops::Range;

use bstr::ByteSlice;

use super::literals::{line_before, words_in};
use super::rules::{CUES, RULES, Shape};
use super::search::Search;
use super::text_kind::TextKind;
use super::values::{has_three_classes, is_placeholder, is_random, is_secret_of_shape};

/// How long a run of random characters must be to count with no other evidence.
const MIN_KEY_BYTES_IN_PROSE: usize = 16;

const MIN_KEY_BYTES_IN_FILES: usize = 20;

/// A longer run is a picture or a program.
const MAX_RANDOM_BYTES: usize = 256;

const MIN_PASSWORD_BYTES: usize = 8;

/// Adds what the patterns match, and under [`Search::All`] the words that look like a key.
pub(super) fn find(text: &[u8], kind: TextKind, search: Search, found: &mut Vec<Range<usize>>) {
    find_patterns(text, kind, found);
    if search == Search::All {
        let words = words_in(text, 0..text.len());
        found.extend(words.filter(|word| is_secret_alone(text, word.clone(), kind)));
    }
}

fn find_patterns(text: &[u8], kind: TextKind, found: &mut Vec<Range<usize>>) {
    for rule in CUES.patterns_for(text) {
        if rule.only.is_some_and(|only| only != kind) {
            continue;
        }
        for groups in rule.pattern.get().captures_iter(text) {
            let Some(secret) = groups.iter().skip(1).flatten().next() else { continue };
            let is_secret = match rule.needs {
                Some(shape) => is_secret_of_shape(secret.as_bytes(), shape),
                None => !is_placeholder(secret.as_bytes()),
            };
            if is_secret {
                found.push(secret.range());
            }
        }
    }
}

/// Returns whether a word is a machine's key, or in prose a strong password. Hexadecimal does not
/// count, since that is nearly always a commit or a checksum.
fn is_secret_alone(text: &[u8], word: Range<usize>, kind: TextKind) -> bool {
    let bytes = &text[word.clone()];
    if !(MIN_PASSWORD_BYTES..=MAX_RANDOM_BYTES).contains(&bytes.len()) || !has_three_classes(bytes)
    {
        return false;
    }
    let is_prose = kind == TextKind::Prose;
    let shortest = if is_prose { MIN_KEY_BYTES_IN_PROSE } else { MIN_KEY_BYTES_IN_FILES };
    let longest_run = bytes.split(|byte| b"_.-".contains(byte)).map(<[u8]>::len).max();
    let is_key = bytes.len() >= shortest && longest_run >= Some(12) && is_random(bytes);
    let is_password = is_prose
        && bytes[1..].find_byteset("!@#$%^&*").is_some()
        && bytes.find_byteset("/:.").is_none();
    (is_key || is_password)
        && text.get(word.end) != Some(&b'(')
        && is_secret_of_shape(bytes, Shape::Odd)
        && !RULES.values.before_checksum.is_match(line_before(text, word.start))
}
