//! The project's and the user's settings.
//!
//! Every setting is declared once, in `table.rs`. Reading, checking and editing a `config.json`,
//! `whydid config` and the dashboard's settings view all follow from that table.

mod change;
mod declare;
mod edit;
mod file;
mod in_force;
mod kept_off;
mod keys;
mod off_because;
mod parse;
mod project;
mod setting;
mod state_file;
mod table;
#[cfg(test)]
mod tests;
mod trust;
mod unknown_key;
mod user_config;
mod user_env;

pub use change::{set_for_project, set_for_user, with_ai_off};
pub use edit::file_with_changes;
pub use file::{ConfigFile, UnknownKey};
pub use in_force::{
    project_values, resolve_ai_settings, resolve_appearance, user_ai_settings, user_values,
};
pub use kept_off::{keep_own_ai_off, keep_watchers_ai_off};
pub use keys::{
    KeyPlace, api_key, key_place, key_variable, read_secret, remove_key, remove_secret, set_key,
    store_secret,
};
pub use off_because::OffBecause;
pub use parse::{parse, parse_object};
pub use project::{Project, ProjectDirs};
pub use setting::{Placement, Scope, Setting, Trust, Values};
pub use state_file::{lock_beside, read_json, try_lock_beside, write_json};
pub use table::{AiSettings, Appearance, Config, SETTINGS, find_setting};
pub use trust::record_initial_settings;
pub use user_config::{read_user_config, user_config_path};
pub use user_env::UserEnv;
