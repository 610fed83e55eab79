//! Judging a value by its shape.

use bstr::ByteSlice;
use serde::Deserialize;

use super::rules::RULES;

const SHORTEST_LITERAL: usize = 4;

const SHORTEST_ODD: usize = 6;

const SHORTEST_RANDOM: usize = 12;

/// How much a value must look like a secret, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Look {
    Any,
    Odd,
    Random,
}

impl Look {
    pub fn fits(self, value: &[u8]) -> bool {
        let has_shape = match self {
            Self::Any => value.len() >= SHORTEST_LITERAL && !is_label(value),
            Self::Odd => is_odd(value),
            Self::Random => is_random(value) && !RULES.values.ordinary.is_match(value),
        };
        has_shape && !is_placeholder(value) && !RULES.values.harmless.is_match(value)
    }
}

pub fn is_placeholder(value: &[u8]) -> bool {
    RULES.values.placeholder.is_match(value)
}

fn is_label(value: &[u8]) -> bool {
    value.find_byteset(" :").is_some() && RULES.values.label.is_match(value)
}

/// Whether letters are mixed with digits or symbols as in a password, and not as in `sha256`.
fn is_odd(value: &[u8]) -> bool {
    let is_mixed = |value: &[u8]| {
        let inner = value.get(1..value.len().saturating_sub(1)).unwrap_or_default();
        value.iter().any(u8::is_ascii_digit) || inner.find_byteset("!@#$%^&*").is_some()
    };
    value.len() >= SHORTEST_ODD
        && value.iter().any(u8::is_ascii_alphabetic)
        && value.iter().all(u8::is_ascii_graphic)
        && (is_mixed(value) || is_gibberish(value))
        && !RULES.values.ordinary.is_match(value)
        && (is_gibberish(value) || is_mixed(&RULES.values.technical.get().replace_all(value, b"")))
}

/// Whether a value is a long run of capitals and small letters that spell next to nothing.
fn is_gibberish(value: &[u8]) -> bool {
    let humps = value
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    value.len() >= SHORTEST_RANDOM
        && value.iter().all(u8::is_ascii_alphabetic)
        && humps.count() * 6 >= value.len()
        && letters_in_words(value) * 4 < value.len()
}

/// Whether a value has letters and digits, and less than a third of it can be read as words.
pub fn is_random(value: &[u8]) -> bool {
    value.len() >= SHORTEST_RANDOM
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_.~-".contains(byte))
        && (value.iter().any(u8::is_ascii_digit) || is_gibberish(value))
        && value.iter().any(u8::is_ascii_alphabetic)
        && letters_in_words(value) * 3 < value.len()
}

fn letters_in_words(value: &[u8]) -> usize {
    let is_vowel = |letter: &u8| b"aeiouyAEIOUY".contains(letter);
    let continues = |earlier: &u8, later: &u8| {
        earlier.is_ascii_alphabetic() && later.is_ascii_lowercase()
            || earlier.is_ascii_uppercase() && later.is_ascii_uppercase()
    };
    let is_word = |run: &&[u8]| {
        let has_one_case =
            run[1..].iter().all(u8::is_ascii_lowercase) || run.iter().all(u8::is_ascii_uppercase);
        run.len() >= 4
            && has_one_case
            && !run.iter().all(u8::is_ascii_hexdigit)
            && run.iter().filter(|letter| is_vowel(letter)).count() * 5 >= run.len()
            && run.split(is_vowel).all(|consonants| consonants.len() < 4)
    };
    value.chunk_by(continues).filter(is_word).map(<[u8]>::len).sum()
}

/// Whether a value has capitals, small letters and digits.
pub fn has_three_classes(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_uppercase)
        && value.iter().any(u8::is_ascii_lowercase)
        && value.iter().any(u8::is_ascii_digit)
}
