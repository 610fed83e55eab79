//! One row of the table of settings: its rules, and the checking of its values.

use std::num::NonZeroU16;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::model::{Error, ErrorKind, Provider};

/// The object in a config file that holds the AI settings.
pub(super) const AI_SECTION: &str = "ai";

/// Holds settings' values by their dotted keys, in alphabetical order.
pub type Values = Map<String, Value>;

/// Names one of the two config files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// `.whydid/config.json`.
    Project,
    /// The user's own `config.json`, which holds for all projects.
    User,
}

/// Says how far a value in a project's config is believed, since that file can come with a clone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The value counts, whoever wrote it.
    Anyone,
    /// The value counts only if this user chose it, or if it is the `harmless` one.
    UsersChoice { harmless: Option<&'static str> },
    /// The value is a command, and the user is asked before it first runs, unless they set it.
    AskBeforeRunning,
}

/// Says which value counts when both files have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precedence {
    ProjectWins,
    /// The setting is false if it is false in either file.
    EitherTurnsOff,
}

/// Says where the dashboard's settings view shows a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub heading: &'static str,
    pub label: &'static str,
}

/// Holds what the table says of a setting, besides its name, type, default and help.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The files that can hold the setting. It goes in the first unless the user says otherwise.
    pub scopes: &'static [Scope],
    /// The object that the setting is nested in, which is also the first part of its key.
    pub section: Option<&'static str>,
    pub trust: Trust,
    pub precedence: Precedence,
    /// Whether the value must be a server's URL.
    pub is_url: bool,
    pub dashboard: Option<Placement>,
    min: u64,
    max: u64,
}

impl Rules {
    /// Returns the rules of a top-level setting that anyone may set, to any value of its type.
    pub(super) const fn new(scopes: &'static [Scope]) -> Self {
        Self {
            scopes,
            section: None,
            trust: Trust::Anyone,
            precedence: Precedence::ProjectWins,
            is_url: false,
            dashboard: None,
            min: 0,
            max: u64::MAX,
        }
    }

    pub(super) const fn in_section(self, section: &'static str) -> Self {
        Self { section: Some(section), ..self }
    }

    pub(super) const fn trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    pub(super) const fn precedence(self, precedence: Precedence) -> Self {
        Self { precedence, ..self }
    }

    pub(super) const fn url(self) -> Self {
        Self { is_url: true, ..self }
    }

    pub(super) const fn on_dashboard(self, heading: &'static str, label: &'static str) -> Self {
        Self { dashboard: Some(Placement { heading, label }), ..self }
    }

    pub(super) const fn at_least(self, min: u64) -> Self {
        Self { min, ..self }
    }

    pub(super) const fn at_most(self, max: u64) -> Self {
        Self { max, ..self }
    }

    /// Returns the dotted key of the setting that has these rules and this name.
    pub(super) fn key(&self, name: &str) -> String {
        match self.section {
            Some(section) => format!("{section}.{name}"),
            None => name.to_owned(),
        }
    }
}

/// Describes one setting.
#[derive(Debug)]
pub struct Setting {
    /// The name with its section, as in `ai.provider`.
    pub key: String,
    /// The name within its section, as in `provider`.
    pub name: &'static str,
    /// A sentence or two for users.
    pub help: &'static str,
    pub rules: Rules,
    /// The values that the setting can have, if they are a fixed few.
    pub choices: Vec<&'static str>,
    /// Returns what the setting takes, worded to follow "it takes".
    expected: fn() -> String,
    /// Returns a value as the setting's type would write it, or `None` if it is not of that type.
    normalize: fn(&Value) -> Option<Value>,
}

impl Setting {
    pub(super) fn new<T: SettingType>(
        name: &'static str,
        help: &'static str,
        rules: Rules,
    ) -> Self {
        Self {
            key: rules.key(name),
            name,
            help: help.trim(),
            rules,
            choices: T::choices(),
            expected: T::expected,
            normalize: |value| T::deserialize(value).ok().map(|typed| json!(typed)),
        }
    }

    /// Returns whether one of the two files can hold the setting.
    pub fn is_in(&self, scope: Scope) -> bool {
        self.rules.scopes.contains(&scope)
    }

    /// Returns whether the setting bears on the requests to a model.
    pub fn is_about_ai(&self) -> bool {
        self.rules.section == Some(AI_SECTION) || self.rules.is_url
    }

    /// Checks a value from a file, and returns it in its usual spelling.
    pub(super) fn check(&self, value: &Value) -> Result<Value> {
        let Some(value) = (self.normalize)(value) else {
            return Err(invalid(format!("\"{}\" takes {}", self.key, (self.expected)())));
        };
        let Rules { min, max, .. } = self.rules;
        match value.as_u64() {
            Some(number) if number < min => {
                Err(invalid(format!("\"{}\" must be at least {min}", self.key)))
            }
            Some(number) if number > max => {
                Err(invalid(format!("\"{}\" can be at most {max}", self.key)))
            }
            _ => Ok(value),
        }
    }

    /// Parses a value that the user typed. It is the first of these that fits the setting's type:
    /// a JSON value or a word for on or off, the text itself, or a list with commas.
    pub(super) fn parse_typed(&self, text: &str) -> Result<Value> {
        let key = &self.key;
        if text.contains('\0') {
            return Err(invalid(format!("cannot set {key}: the value holds a NUL")));
        }
        let literal = match text.trim() {
            "on" | "yes" => Some(json!(true)),
            "off" | "no" => Some(json!(false)),
            _ => serde_json::from_str::<Value>(text).ok(),
        };
        let items: Vec<_> =
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
        let mut readings = vec![json!(text), json!(items)];
        if let Some(literal) = literal.filter(|value| !value.is_null() && !value.is_object()) {
            readings.insert(0, literal);
        }
        readings.iter().find_map(self.normalize).ok_or_else(|| {
            invalid(format!("cannot set {key} to \"{text}\": it takes {}", (self.expected)()))
        })
    }
}

fn invalid(message: String) -> anyhow::Error {
    Error::new(ErrorKind::InvalidInput, message).into()
}

/// Marks a type that a setting can have.
pub(super) trait SettingType: Serialize + DeserializeOwned {
    /// Returns the type in a user's words, to follow "it takes".
    fn expected() -> String;

    /// Returns the type's values, if they are a fixed few.
    fn choices() -> Vec<&'static str> {
        Vec::new()
    }
}

/// Makes each type a [`SettingType`] with the given words.
macro_rules! setting_types {
    ($($type:ty => $expected:literal,)+) => {$(
        impl SettingType for $type {
            fn expected() -> String {
                $expected.to_owned()
            }
        }
    )+};
}

setting_types! {
    bool => "true or false",
    u64 => "a whole number",
    u32 => "a whole number",
    u16 => "a whole number up to 65535",
    NonZeroU16 => "a whole number from 1 to 65535",
    String => "a string",
    Option<String> => "a string",
    Vec<String> => "a list of strings",
}

impl SettingType for Provider {
    fn expected() -> String {
        let [others @ .., last] = Self::ALL.map(Self::name);
        format!("{} or {last}", others.join(", "))
    }

    fn choices() -> Vec<&'static str> {
        Self::ALL.map(Self::name).into()
    }
}
