//! What every provider gives back.

use anyhow::{Context, Result};
use serde_json::Value;

/// Holds a model's answer, which should fit the request's schema, and what it cost.
pub struct Answer {
    pub value: Value,
    pub tokens: Tokens,
}

impl Answer {
    /// Reads the JSON object in a model's text. Models behind a gateway may ignore the schema, and
    /// wrap the object in a code fence.
    pub(super) fn from_text(text: &str, tokens: Tokens) -> Result<Self> {
        let value = outermost_object(text).context("the model's text is not the JSON asked for")?;
        Ok(Self { value, tokens })
    }
}

fn outermost_object(text: &str) -> Option<Value> {
    let json = text.get(text.find('{')?..=text.rfind('}')?)?;
    serde_json::from_str(json).ok()
}

/// Counts the tokens of one request and its answer.
#[derive(Clone, Copy, Default)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    /// Reads a provider's `usage` object. A count that is missing is zero.
    pub(super) fn from_usage(usage: &Value) -> Self {
        Self {
            input: usage["input_tokens"].as_u64().unwrap_or(0),
            output: usage["output_tokens"].as_u64().unwrap_or(0),
        }
    }
}
