//! Secrets with no name beside them: those that a pattern knows, and those that look like nothing else.

use std::ops::Range;

use bstr::ByteSlice;

use super::Search;
use super::files::TextKind;
use super::literals::line_before;
use super::named::words_in;
use super::rules::{CUES, RULES};
use super::values::{Look, has_three_classes, is_placeholder, is_random};

/// How long a run of random characters must be to count with no other evidence.
const SHORTEST_IN_PROSE: usize = 16;

const SHORTEST_IN_FILES: usize = 20;

/// A longer one is a picture or a program.
const LONGEST_RANDOM: usize = 256;

const SHORTEST_PASSWORD: usize = 8;

pub(super) fn find(text: &[u8], kind: TextKind, search: Search, found: &mut Vec<Range<usize>>) {
    find_patterns(text, kind, found);
    if search == Search::All {
        let words = words_in(text, 0..text.len());
        found.extend(words.filter(|word| is_secret_alone(text, word.clone(), kind)));
    }
}

fn find_patterns(text: &[u8], kind: TextKind, found: &mut Vec<Range<usize>>) {
    let (cues, owners) = &*CUES;
    let mut is_cued = vec![false; RULES.patterns.len()];
    for cue in cues.find_overlapping_iter(text) {
        is_cued[owners[cue.pattern().as_usize()]] = true;
    }
    for (rule, is_cued) in RULES.patterns.iter().zip(is_cued) {
        if !is_cued || rule.only.is_some_and(|only| only != kind) {
            continue;
        }
        for groups in rule.pattern.get().captures_iter(text) {
            let Some(secret) = groups.iter().skip(1).flatten().next() else { continue };
            let is_secret = match rule.needs {
                Some(needs) => needs.fits(secret.as_bytes()),
                None => !is_placeholder(secret.as_bytes()),
            };
            if is_secret {
                found.push(secret.range());
            }
        }
    }
}

/// Whether a word is a machine's key, or in prose a strong password. Hexadecimal does not count,
/// since that is nearly always a commit or a checksum.
fn is_secret_alone(text: &[u8], word: Range<usize>, kind: TextKind) -> bool {
    let bytes = &text[word.clone()];
    if !(SHORTEST_PASSWORD..=LONGEST_RANDOM).contains(&bytes.len()) || !has_three_classes(bytes) {
        return false;
    }
    let is_prose = kind == TextKind::Prose;
    let shortest = if is_prose { SHORTEST_IN_PROSE } else { SHORTEST_IN_FILES };
    let longest_run = bytes.split(|byte| b"_.-".contains(byte)).map(<[u8]>::len).max();
    let is_key = bytes.len() >= shortest && longest_run >= Some(12) && is_random(bytes);
    let is_password = is_prose
        && bytes[1..].find_byteset("!@#$%^&*").is_some()
        && bytes.find_byteset("/:.").is_none();
    (is_key || is_password)
        && text.get(word.end) != Some(&b'(')
        && Look::Odd.fits(bytes)
        && !RULES.values.before_checksum.is_match(line_before(text, word.start))
}
