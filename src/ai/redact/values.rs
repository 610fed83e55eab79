//! Judges a value by its shape.

use bstr::ByteSlice;

use super::rules::{RULES, Shape};

const MIN_LITERAL_BYTES: usize = 4;

const MIN_ODD_BYTES: usize = 6;

const MIN_RANDOM_BYTES: usize = 12;

/// Returns whether a value has the shape, and is neither a placeholder nor known to be harmless.
pub fn is_secret_of_shape(value: &[u8], shape: Shape) -> bool {
    let has_shape = match shape {
        Shape::Any => value.len() >= MIN_LITERAL_BYTES && !is_label(value),
        Shape::Odd => is_odd(value),
        Shape::Random => is_random(value) && !RULES.values.ordinary.is_match(value),
    };
    has_shape && !is_placeholder(value) && !RULES.values.harmless.is_match(value)
}

/// Returns whether a value stands for a secret without being one.
pub fn is_placeholder(value: &[u8]) -> bool {
    RULES.values.placeholder.is_match(value)
}

/// Returns whether a value is a message or a label, as opposed to a passphrase.
fn is_label(value: &[u8]) -> bool {
    value.find_byteset(" :").is_some() && RULES.values.label.is_match(value)
}

/// Returns whether letters are mixed with digits or symbols as in a password, and not as in `sha256`.
fn is_odd(value: &[u8]) -> bool {
    value.len() >= MIN_ODD_BYTES
        && value.iter().any(u8::is_ascii_alphabetic)
        && value.iter().all(u8::is_ascii_graphic)
        && (is_mixed(value) || is_gibberish(value))
        && !RULES.values.ordinary.is_match(value)
        && (is_gibberish(value) || is_mixed(&RULES.values.technical.get().replace_all(value, b"")))
}

/// Returns whether a value has a digit anywhere, or a symbol that is neither first nor last.
fn is_mixed(value: &[u8]) -> bool {
    let inner = value.get(1..value.len().saturating_sub(1)).unwrap_or_default();
    value.iter().any(u8::is_ascii_digit) || inner.find_byteset("!@#$%^&*").is_some()
}

/// Returns whether a value is a long run of capitals and small letters that spell next to nothing.
fn is_gibberish(value: &[u8]) -> bool {
    let case_changes = value
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    value.len() >= MIN_RANDOM_BYTES
        && value.iter().all(u8::is_ascii_alphabetic)
        && case_changes.count() * 6 >= value.len()
        && letters_in_words(value) * 4 < value.len()
}

/// Returns whether a value has letters and digits, and less than a third of it can be read as words.
pub fn is_random(value: &[u8]) -> bool {
    value.len() >= MIN_RANDOM_BYTES
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_.~-".contains(byte))
        && (value.iter().any(u8::is_ascii_digit) || is_gibberish(value))
        && value.iter().any(u8::is_ascii_alphabetic)
        && letters_in_words(value) * 3 < value.len()
}

/// Counts the letters of a value that are in runs that can be read as words.
fn letters_in_words(value: &[u8]) -> usize {
    value.chunk_by(is_same_word).filter(|run| is_pronounceable(run)).map(<[u8]>::len).sum()
}

/// Returns whether two neighbouring bytes can be in one word of a name in camel case.
fn is_same_word(earlier: &u8, later: &u8) -> bool {
    (earlier.is_ascii_alphabetic() && later.is_ascii_lowercase())
        || (earlier.is_ascii_uppercase() && later.is_ascii_uppercase())
}

/// Returns whether a run of letters has the length, the case and the vowels of a word.
fn is_pronounceable(run: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouyAEIOUY".contains(letter);
    let has_one_case =
        run[1..].iter().all(u8::is_ascii_lowercase) || run.iter().all(u8::is_ascii_uppercase);
    run.len() >= 4
        && has_one_case
        && !run.iter().all(u8::is_ascii_hexdigit)
        && run.iter().filter(|letter| is_vowel(letter)).count() * 5 >= run.len()
        && run.split(is_vowel).all(|consonants| consonants.len() < 4)
}

/// Returns whether a value has capitals, small letters and digits.
pub fn has_three_classes(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_uppercase)
        && value.iter().any(u8::is_ascii_lowercase)
        && value.iter().any(u8::is_ascii_digit)
}
