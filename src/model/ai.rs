//! The providers of AI summaries, and what they make of a change.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Holds what a model made of one change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub summary: String,
    pub reason: String,
    pub decisions: Vec<String>,
    pub risk: Risk,
    /// The provider that wrote it.
    pub by: String,
}

/// Says how likely a change is to break something, by a model's judgement.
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
    /// Every risk, the highest first.
    pub const ALL: [Self; 4] = [Self::High, Self::Medium, Self::Low, Self::Unrated];

    /// Returns the risk of a change that has this summary, or none.
    pub fn of(summary: Option<&Summary>) -> Self {
        summary.map_or(Self::Unrated, |summary| summary.risk)
    }

    /// Returns the word that is used on the command line and in JSON.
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

/// Names who is asked for summaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// Claude Code is asked about its own changes, Codex about its own, and nobody about the rest.
    Auto,
    Claude,
    Codex,
    Anthropic,
    Openai,
    #[serde(alias = "none")]
    Off,
}

impl Provider {
    /// Every provider, in the order in which they are offered.
    pub const ALL: [Self; 6] =
        [Self::Auto, Self::Claude, Self::Codex, Self::Anthropic, Self::Openai, Self::Off];

    /// Returns the word that is used on the command line and in JSON.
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
