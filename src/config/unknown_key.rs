//! Decides what to do about a key that is no setting.
//!
//! Such a key is passed over, with a warning. But to pass over a misspelt `exclude`, `include` or AI
//! setting would record or send what the user meant to keep out, so those fail safe.

use serde_json::Value;

use super::file::UnknownKey;
use super::setting::{AI_SECTION, Setting};
use super::table::{EXCLUDE, INCLUDE, SETTINGS};

/// Parts of the names that people and other tools have for `exclude`.
const EXCLUDE_STEMS: &[&str] = &["exclu", "ignore"];

/// Parts of the names that people may give to a limit on what a model gets.
const AI_STEMS: &[&str] = &["disable", "llm", "offline", "priva", "secret", "summar", "url"];

/// Examines the key `name`, which stands in `section` or else at the top of a file.
pub fn examine(section: Option<&str>, name: &str, value: &Value) -> UnknownKey {
    let key = match section {
        Some(section) => format!("{section}.{name}"),
        None => name.to_owned(),
    };
    let mut unknown = UnknownKey {
        key,
        nearest: nearest_setting(name).map(|setting| setting.key.as_str()),
        patterns: Vec::new(),
        holds_ai_off: section == Some(AI_SECTION),
    };
    add_safeguards(&mut unknown, name, value);
    unknown
}

/// Notes what must be kept out on account of one key, or of any key in the object that it holds.
fn add_safeguards(unknown: &mut UnknownKey, name: &str, value: &Value) {
    let nearest = nearest_setting(name);
    if let Some(setting) = nearest
        && [INCLUDE, EXCLUDE].contains(&setting.key.as_str())
    {
        for pattern in patterns_in(value) {
            unknown.patterns.push((setting.key.as_str(), pattern));
        }
        // The patterns are a guess, and what has been sent cannot be taken back.
        unknown.holds_ai_off = true;
    }
    unknown.holds_ai_off |= match nearest {
        Some(setting) => setting.is_about_ai(),
        None => is_off_switch_or_url(value),
    };
    unknown.holds_ai_off |= sounds_like_ai(&simplify(name));
    if let Value::Object(inner) = value {
        for (inner_name, inner_value) in inner {
            add_safeguards(unknown, inner_name, inner_value);
        }
    }
}

/// Returns whether a simplified name may be about AI.
fn sounds_like_ai(spelling: &str) -> bool {
    spelling.starts_with(AI_SECTION)
        || spelling.ends_with(AI_SECTION)
        || typos_between(spelling, AI_SECTION).is_some()
        || AI_STEMS.iter().any(|stem| spelling.contains(stem))
}

/// Returns whether a value turns something off or names a server, whatever its key is.
fn is_off_switch_or_url(value: &Value) -> bool {
    match value {
        Value::Bool(is_on) => !is_on,
        Value::String(text) => ["off", "none"].contains(&text.as_str()) || text.contains("://"),
        _ => false,
    }
}

/// Returns the setting whose name or key is most like `name`, if one comes close. `exclude` wins a
/// tie, as it must over `include`.
fn nearest_setting(name: &str) -> Option<&'static Setting> {
    let spelling = simplify(name);
    let typos_from = |setting: &Setting| {
        if setting.key == EXCLUDE && EXCLUDE_STEMS.iter().any(|stem| spelling.contains(stem)) {
            return Some(0);
        }
        let known = [simplify(setting.name), simplify(&setting.key)];
        known.iter().filter_map(|known| typos_between(&spelling, known)).min()
    };
    SETTINGS
        .iter()
        .filter_map(|setting| Some((typos_from(setting)?, setting)))
        .min_by_key(|(typos, setting)| (*typos, setting.key != EXCLUDE))
        .map(|(_, setting)| setting)
}

/// Returns a name in lower case and without separators, so that `sendDiff` equals `send_diff`.
fn simplify(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// Returns how many typos turn `known` into `typed`, if they are few enough for it to be meant:
/// two, or one in a short name. A typo adds, drops or changes a character, or swaps two.
fn typos_between(typed: &str, known: &str) -> Option<usize> {
    let limit = if known.len() < 5 { 1 } else { 2 };
    let typed: Vec<_> = typed.chars().collect();
    let known: Vec<_> = known.chars().collect();
    (0..=limit).find(|typos| is_within(&typed, &known, *typos))
}

/// Returns whether at most `typos` typos turn one text into the other.
fn is_within(one: &[char], other: &[char], typos: usize) -> bool {
    match (one, other) {
        ([], rest) | (rest, []) => rest.len() <= typos,
        ([first, one_rest @ ..], [other_first, other_rest @ ..]) => {
            if first == other_first {
                return is_within(one_rest, other_rest, typos);
            }
            let Some(left) = typos.checked_sub(1) else { return false };
            let is_swap =
                one_rest.first() == Some(other_first) && other_rest.first() == Some(first);
            is_within(one_rest, other_rest, left)
                || is_within(one_rest, other, left)
                || is_within(one, other_rest, left)
                || (is_swap && is_within(&one_rest[1..], &other_rest[1..], left))
        }
    }
}

/// Returns the patterns in a value, at any depth: in a list, in a text with commas as on the command
/// line, or as keys that are `true` as in VS Code's settings.
fn patterns_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => text.split(',').map(|pattern| pattern.trim().to_owned()).collect(),
        Value::Array(items) => items.iter().flat_map(patterns_in_item).collect(),
        Value::Object(fields) => {
            let mut patterns = Vec::new();
            for (name, field) in fields {
                if *field == true {
                    patterns.push(name.clone());
                }
                patterns.extend(patterns_in(field));
            }
            patterns
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

/// Returns the patterns in one item of a list, where a text is one pattern even if it has commas.
fn patterns_in_item(item: &Value) -> Vec<String> {
    match item {
        Value::String(pattern) => vec![pattern.clone()],
        _ => patterns_in(item),
    }
}
