//! Edits a config's text as a syntax tree, which keeps its comments, layout and unknown keys.

use anyhow::Result;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::file::ConfigFile;
use super::parse::{BYTE_ORDER_MARK, SYNTAX, parse};
use super::setting::{Scope, Setting};
use super::table::{Config, SETTINGS};

/// The text of a config that sets nothing.
const EMPTY: &str = "{}\n";

/// Returns the file that `config` was read from, with each setting that has been changed since.
///
/// No default is written, so that a later version's default reaches the project.
pub fn file_with_changes(config: &Config) -> Result<ConfigFile> {
    let old = Config::from_values(&config.file.values).to_values();
    let new = config.to_values();
    let mut file = parse(text_or_empty(&config.file).as_bytes(), Scope::Project)?;
    for setting in SETTINGS.iter() {
        let value = new.get(&setting.key);
        if value != old.get(&setting.key) {
            file = with_value(&file, Scope::Project, setting, value)?;
        }
    }
    Ok(file)
}

/// Returns `file` with one setting set, or with `None` unset. It fails if the value is not valid.
pub(super) fn with_value(
    file: &ConfigFile,
    scope: Scope,
    setting: &Setting,
    value: Option<&Value>,
) -> Result<ConfigFile> {
    let text = text_or_empty(file);
    let json = text.trim_start_matches(BYTE_ORDER_MARK);
    let marks = &text[..text.len() - json.len()];
    let root = CstRootNode::parse(json, &SYNTAX)?;
    let top = root.object_value_or_set();
    match (value, setting.rules.section) {
        (Some(value), None) => set(&top, setting.name, value),
        (Some(value), Some(section)) => set(&top.object_value_or_set(section), setting.name, value),
        (None, None) => remove(&top, setting.name),
        (None, Some(section)) => {
            if let Some(object) = top.object_value(section) {
                remove(&object, setting.name);
            }
        }
    }
    parse(format!("{marks}{root}").as_bytes(), scope)
}

fn text_or_empty(file: &ConfigFile) -> &str {
    let is_blank = file.text.trim_start_matches(BYTE_ORDER_MARK).trim().is_empty();
    if is_blank { EMPTY } else { &file.text }
}

fn set(object: &CstObject, name: &str, value: &Value) {
    let Some(property) = object.get(name) else {
        object.append(name, to_syntax(value));
        return;
    };
    match (property.array_value(), value) {
        (Some(list), Value::Array(items)) => set_items(&list, items),
        _ => property.set_value(to_syntax(value)),
    }
}

/// Makes a list hold `items`. Elements that stay are left in place, with their comments.
fn set_items(list: &CstArray, items: &[Value]) {
    let mut items = items.iter().peekable();
    for element in list.elements() {
        let text = element.as_string_lit().and_then(|string| string.decoded_value().ok());
        let stays = items.next_if(|item| item.as_str() == text.as_deref()).is_some();
        if !stays {
            element.remove();
        }
    }
    for item in items {
        list.append(to_syntax(item));
    }
}

fn remove(object: &CstObject, name: &str) {
    if let Some(property) = object.get(name) {
        property.remove();
    }
}

fn to_syntax(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(boolean) => CstInputValue::Bool(*boolean),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_syntax).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, field)| (name.clone(), to_syntax(field))).collect(),
        ),
    }
}
