//! Names for callers that do not use `config` yet.

#[deprecated(note = "use config::Config")]
pub type Config = crate::config::Config;
