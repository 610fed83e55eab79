use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What a model made of one change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub summary: String,
    pub reason: String,
    pub decisions: Vec<String>,
    pub risk: Risk,
    /// The provider that wrote it.
    pub by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// The change has no summary.
    Unrated,
    Low,
    Medium,
    High,
}

impl Risk {
    pub const ALL: [Self; 4] = [Self::High, Self::Medium, Self::Low, Self::Unrated];

    pub fn of(summary: Option<&Summary>) -> Self {
        summary.map_or(Self::Unrated, |summary| summary.risk)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Unrated => "unrated",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Risk {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = Self::ALL.into_iter().find(|risk| risk.name().eq_ignore_ascii_case(text));
        named.ok_or("a risk is high, medium, low or unrated")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// Claude Code for its own changes, Codex for its own, and nobody for the rest.
    Auto,
    Claude,
    Codex,
    Anthropic,
    Openai,
    #[serde(alias = "none")]
    Off,
}

impl Provider {
    pub const ALL: [Self; 6] =
        [Self::Auto, Self::Claude, Self::Codex, Self::Anthropic, Self::Openai, Self::Off];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Anthropic => "anthropic",
            Self::Openai => "openai",
            Self::Off => "off",
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Returns whether a variable's value turns something off.
pub fn means_off(value: &str) -> bool {
    ["off", "0", "false", "no"].iter().any(|off| off.eq_ignore_ascii_case(value.trim()))
}

/// The `ai` section of a project's config or of the user's own. What is unset falls through, from
/// the project to the user to the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AiConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_prompt: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_diff: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_limit: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff_budget_kib: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<std::num::NonZeroU16>,
}
