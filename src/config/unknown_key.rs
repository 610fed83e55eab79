//! Decides what to do about a key that is no setting.
//!
//! Such a key is passed over, with a warning. But to pass over a misspelt `exclude` or AI setting
//! would record or send what the user meant to keep out, so those two fail safe.

use serde_json::Value;

use super::file::UnknownKey;
use super::setting::{AI_SECTION, Setting};
use super::table::{EXCLUDE, SETTINGS};

/// How the names start that people and other tools have for `exclude`.
const EXCLUDE_STEMS: &[&str] = &["exclu", "ignore"];

/// Examines the key `name`, which stands in `section` or else at the top of a file.
pub fn examine(section: Option<&str>, name: &str, value: &Value) -> UnknownKey {
    let key = match section {
        Some(section) => format!("{section}.{name}"),
        None => name.to_owned(),
    };
    let mut unknown = UnknownKey {
        key,
        nearest: nearest_setting(name).map(|setting| setting.key.as_str()),
        excludes: Vec::new(),
        holds_ai_off: section == Some(AI_SECTION),
    };
    add_safeguards(&mut unknown, name, value);
    unknown
}

/// Notes what must be kept out on account of one key, or of any key in the object that it holds.
fn add_safeguards(unknown: &mut UnknownKey, name: &str, value: &Value) {
    let nearest = nearest_setting(name);
    if nearest.is_some_and(|setting| setting.key == EXCLUDE) {
        collect_strings(value, &mut unknown.excludes);
    }
    let spelling = simplify(name);
    unknown.holds_ai_off |= nearest.is_some_and(Setting::is_about_ai)
        || spelling.starts_with(AI_SECTION)
        || spelling.contains("url")
        || typos_between(&spelling, AI_SECTION).is_some();
    if let Value::Object(inner) = value {
        for (inner_name, inner_value) in inner {
            add_safeguards(unknown, inner_name, inner_value);
        }
    }
}

/// Returns the setting whose name or key is most like `name`, if one comes close. `exclude` wins a
/// tie, as it must over `include`.
fn nearest_setting(name: &str) -> Option<&'static Setting> {
    let spelling = simplify(name);
    let typos_from = |setting: &Setting| {
        if setting.key == EXCLUDE && EXCLUDE_STEMS.iter().any(|stem| spelling.starts_with(stem)) {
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

/// Adds each string in `value`, at any depth.
fn collect_strings(value: &Value, strings: &mut Vec<String>) {
    match value {
        Value::String(text) => strings.push(text.clone()),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, strings);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                collect_strings(field, strings);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
