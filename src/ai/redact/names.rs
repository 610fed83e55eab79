//! Finds the words that name a secret, such as `DB_PASSWORD`, `apiKey` or "access token".

use std::ops::Range;

use bstr::ByteSlice;

use super::rules::{NameRule, RULES, STEMS};

/// A longer run of letters is data, in which any stem may turn up by chance.
const MAX_NAME_BYTES: usize = 80;

/// Holds where a secret's name stands in a text, and the rule that it matched.
pub struct Name {
    pub range: Range<usize>,
    pub rule: &'static NameRule,
}

/// Returns the secrets' names in a text, in order. Each is matched along with the word before it.
pub fn names_in(text: &[u8]) -> impl Iterator<Item = Name> {
    let mut read_to = 0;
    STEMS.find_iter(text).filter_map(move |stem| {
        if stem.start() < read_to {
            return None;
        }
        let mut start = stem.start() - word_at_end(&text[read_to..stem.start()]).len();
        start += text[start..].iter().take_while(|&&byte| byte == b'-').count();
        read_to =
            stem.end() + text[stem.end()..].iter().take_while(|byte| is_in_name(byte)).count();
        let range = start..read_to;
        if range.len() > MAX_NAME_BYTES {
            return None;
        }
        let qualifier = match text[start.saturating_sub(MAX_NAME_BYTES)..start].split_last() {
            Some((b'.' | b':' | b' ', before)) => word_at_end(before),
            _ => b"",
        };
        let mut name = to_snake_case(qualifier);
        name.push(b'.');
        name.extend(to_snake_case(&text[range.clone()]));
        Some(Name { range, rule: rule_for(&name)? })
    })
}

/// Returns the rule for a name that stands alone, such as a column's, if it is a secret's.
pub fn rule_of(name: &[u8]) -> Option<&'static NameRule> {
    if name.len() > MAX_NAME_BYTES || !STEMS.is_match(name) {
        return None;
    }
    rule_for(&to_snake_case(name))
}

/// Returns the first rule that matches a name in snake case, unless that rule says it is no secret's.
fn rule_for(name: &[u8]) -> Option<&'static NameRule> {
    let rule = RULES.names.iter().find(|rule| rule.pattern.is_match(name))?;
    rule.value.is_some().then_some(rule)
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// Returns the characters of a name with which `text` ends.
fn word_at_end(text: &[u8]) -> &[u8] {
    &text[text.len() - text.iter().rev().take_while(|byte| is_in_name(byte)).count()..]
}

/// Returns a name in lower case with `_` between its words: `X-APIKey` as `x_api_key`.
pub fn to_snake_case(name: &[u8]) -> Vec<u8> {
    let mut words = Vec::with_capacity(name.len() + 4);
    for (index, &byte) in name.iter().enumerate() {
        let starts_word = index > 0
            && byte.is_ascii_uppercase()
            && (!name[index - 1].is_ascii_uppercase()
                || name.get(index + 1).is_some_and(u8::is_ascii_lowercase));
        let is_gap = byte.is_ascii() && !byte.is_ascii_alphanumeric();
        if (starts_word || is_gap) && words.last() != Some(&b'_') {
            words.push(b'_');
        }
        if !is_gap {
            words.push(byte.to_ascii_lowercase());
        }
    }
    words.trim_end_with(|last| last == '_').to_vec()
}
