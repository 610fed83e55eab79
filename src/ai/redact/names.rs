//! Finding the words that name a secret, such as `DB_PASSWORD`, `apiKey` or "access token".

use std::ops::Range;

use bstr::ByteSlice;

use super::rules::{NameRule, RULES, STEMS};

/// A longer run of letters is data, in which any stem may turn up by chance.
const LONGEST_NAME: usize = 80;

pub struct Name {
    pub range: Range<usize>,
    pub rule: &'static NameRule,
}

pub fn names_in(text: &[u8]) -> impl Iterator<Item = Name> {
    let mut done = 0;
    STEMS.find_iter(text).filter_map(move |stem| {
        if stem.start() < done {
            return None;
        }
        let mut start = stem.start() - word_at_end(&text[done..stem.start()]).len();
        start += text[start..].iter().take_while(|&&byte| byte == b'-').count();
        done = stem.end() + text[stem.end()..].iter().take_while(|byte| is_in_name(byte)).count();
        let range = start..done;
        if range.len() > LONGEST_NAME {
            return None;
        }
        let qualifier = match text[start.saturating_sub(LONGEST_NAME)..start].split_last() {
            Some((b'.' | b':' | b' ', before)) => word_at_end(before),
            _ => b"",
        };
        let mut name = spelled_out(qualifier);
        name.push(b'.');
        name.extend(spelled_out(&text[range.clone()]));
        Some(Name { range, rule: rule_for(&name)? })
    })
}

/// Returns the rule for a name that stands alone, such as a column's, if it is a secret's.
pub fn rule_of(name: &[u8]) -> Option<&'static NameRule> {
    if name.len() > LONGEST_NAME || !STEMS.is_match(name) {
        return None;
    }
    rule_for(&spelled_out(name))
}

fn rule_for(spelled_out: &[u8]) -> Option<&'static NameRule> {
    let rule = RULES.names.iter().find(|rule| rule.pattern.is_match(spelled_out))?;
    rule.value.is_some().then_some(rule)
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn word_at_end(text: &[u8]) -> &[u8] {
    &text[text.len() - text.iter().rev().take_while(|byte| is_in_name(byte)).count()..]
}

/// Returns a name in lower case with `_` between its words: `X-APIKey` as `x_api_key`.
pub fn spelled_out(name: &[u8]) -> Vec<u8> {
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
