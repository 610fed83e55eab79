//! The project's and the user's settings.

mod access;
mod ai_settings;
mod kept_off;
mod keys;
mod trust;
mod user_env;

pub use access::{
    Setting, SettingsFile, project_settings, set_project_setting, set_user_setting, user_settings,
};
pub use ai_settings::{AiSettings, OffBecause, ai_settings, client};
pub use kept_off::{keep_off_after, keep_watcher_off};
pub use keys::{
    KeyPlace, api_key, key_place, key_variable, read_secret, remove_key, remove_secret, set_key,
    store_secret,
};
pub use trust::note_new_history;
pub use user_env::{UserEnv, lock_beside, read_json, try_lock_beside, write_json};
