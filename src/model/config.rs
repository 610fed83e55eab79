//! Names for callers that do not use `config` yet.

#[deprecated(note = "use config::Config")]
pub type Config = crate::config::Config;

#[deprecated(note = "use config::with_ai_off")]
pub type AiConfig = AiOverride;

/// Holds a provider to write into a project's config.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AiOverride {
    pub provider: Option<super::Provider>,
}
