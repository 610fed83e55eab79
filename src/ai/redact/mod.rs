//! Masks secrets in whatever leaves the store: AI requests, exports, write-ups and `context`.
//!
//! `rules.toml` says what a secret is. `named`, `unnamed` and `blocks` apply it to an `excerpt` of a
//! text, and `known` carries what they found over to other texts. `redactor` masks all of that.

mod blocks;
mod excerpt;
mod files;
mod known;
mod literals;
mod named;
mod names;
mod redactor;
mod rules;
mod search;
#[cfg(test)]
mod tests;
mod text_kind;
mod unnamed;
mod values;

pub use excerpt::Excerpt;
pub use files::{is_env_file, is_secret_file};
pub use known::{KnownSecrets, secrets_in_env_file};
pub use redactor::Redactor;
pub use text_kind::TextKind;
