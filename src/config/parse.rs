//! Parses a `config.json`, and checks it against the table of settings.

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::{Map, Value};

use super::file::ConfigFile;
use super::setting::Scope;
use super::table::{RETIRED_KEYS, SETTINGS};
use super::unknown_key;

pub(super) const BYTE_ORDER_MARK: char = '\u{feff}';

/// The key by which an editor finds a file's JSON Schema. It is no setting, and gets no warning.
const SCHEMA_KEY: &str = "$schema";

/// A config is JSON with comments and trailing commas. Any other slip is refused, not guessed at.
pub(super) const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Parses the project's or the user's config. An empty file sets nothing.
///
/// It fails on bad syntax, on a key that is given twice, and on a value that its setting cannot
/// have. An unknown key is no error: it is listed in the result.
pub fn parse(bytes: &[u8], scope: Scope) -> Result<ConfigFile> {
    let text = str::from_utf8(bytes)?;
    let mut file = ConfigFile { text: text.to_owned(), ..ConfigFile::default() };
    for (name, value) in parse_object(text)? {
        let is_section = SETTINGS.iter().any(|setting| setting.rules.section == Some(&name));
        if is_section {
            let Value::Object(fields) = value else { bail!("\"{name}\" takes an object") };
            for (inner_name, inner_value) in &fields {
                add_key(&mut file, scope, Some(&name), inner_name, inner_value)?;
            }
        } else if !RETIRED_KEYS.contains(&name.as_str()) && name != SCHEMA_KEY {
            add_key(&mut file, scope, None, &name, &value)?;
        }
    }
    add_misspelt_patterns(&mut file, scope);
    Ok(file)
}

/// Adds one key to the file's values or to its unknown keys. A null leaves a setting unset.
fn add_key(
    file: &mut ConfigFile,
    scope: Scope,
    section: Option<&str>,
    name: &str,
    value: &Value,
) -> Result<()> {
    let setting = SETTINGS.iter().find(|setting| {
        setting.name == name && setting.rules.section == section && setting.is_in(scope)
    });
    match setting {
        None => file.unknown_keys.push(unknown_key::examine(section, name, value)),
        Some(_) if value.is_null() => {}
        Some(setting) => {
            file.values.insert(setting.key.clone(), setting.check(value)?);
        }
    }
    Ok(())
}

/// Adds to `include` and `exclude` the patterns under keys that look like them. They go first, so that
/// a `!` among them cannot overrule the real setting.
fn add_misspelt_patterns(file: &mut ConfigFile, scope: Scope) {
    for unknown in file.unknown_keys.iter_mut().rev() {
        // The user's file has neither setting, however it is spelt.
        if scope == Scope::User {
            unknown.patterns.clear();
        }
        for (key, pattern) in unknown.patterns.iter().rev() {
            let list = file.values.entry((*key).to_owned()).or_insert(Value::Array(Vec::new()));
            if let Value::Array(patterns) = list
                && !patterns.iter().any(|known| known == pattern)
            {
                patterns.insert(0, pattern.as_str().into());
            }
        }
    }
}

/// Parses a text that holds one object, or nothing but whitespace and comments.
pub fn parse_object(text: &str) -> Result<Map<String, Value>> {
    let json = text.trim_start_matches(BYTE_ORDER_MARK);
    let parsed = jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &SYNTAX)?;
    match parsed.value.map(to_json).transpose()? {
        None => Ok(Map::new()),
        Some(Value::Object(fields)) => Ok(fields),
        Some(_) => bail!("it is not a JSON object"),
    }
}

/// Converts a syntax tree to a value. It refuses a repeated key, since either of the two could be
/// the one that keeps something out.
fn to_json(node: ast::Value) -> Result<Value> {
    Ok(match node {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(boolean) => Value::Bool(boolean.value),
        ast::Value::StringLit(string) => Value::String(string.value.into_owned()),
        ast::Value::NumberLit(number) => {
            Value::Number(number.value.parse().ok().context("a number is out of range")?)
        }
        ast::Value::Array(array) => {
            Value::Array(array.elements.into_iter().map(to_json).collect::<Result<_>>()?)
        }
        ast::Value::Object(object) => {
            let mut fields = Map::new();
            for property in object.properties {
                let name = property.name.into_string();
                ensure!(!fields.contains_key(&name), "{name:?} is given twice");
                fields.insert(name, to_json(property.value)?);
            }
            Value::Object(fields)
        }
    })
}
