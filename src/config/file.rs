//! What one `config.json` holds.

use super::setting::Values;

/// Holds a config file that has been parsed and checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigFile {
    /// The file's whole text, which is empty if there is no file.
    pub text: String,
    /// The settings that the file sets, each with a valid value.
    pub values: Values,
    /// The keys that are no setting, or no setting of this file.
    pub unknown_keys: Vec<UnknownKey>,
}

impl ConfigFile {
    /// Returns whether the file has a key that keeps AI off until it is corrected.
    pub fn holds_ai_off(&self) -> bool {
        self.unknown_keys.iter().any(|unknown| unknown.holds_ai_off)
    }
}

/// Describes a key that a config file cannot have, and what whydid does about it.
#[derive(Clone, Debug, PartialEq)]
pub struct UnknownKey {
    /// The key with its section, as in `ai.send_dif`.
    pub key: String,
    /// The setting that was most likely meant, if any comes close.
    pub nearest: Option<&'static str>,
    /// The patterns in its value, each with the setting that it counts for: `include` or `exclude`.
    pub patterns: Vec<(&'static str, String)>,
    /// Whether the key may be meant to limit or redirect what a model gets, so that AI is off.
    pub holds_ai_off: bool,
}
