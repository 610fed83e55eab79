//! Reports whether AI summaries are on, what they have used, and what holds them up.

use anyhow::Result;
use serde::Serialize;

use crate::ai::{self, AiStatus};
use crate::app::handle::App;
use crate::config::OffBecause;
use crate::model::{Problem, Provider};

/// Holds the state of AI summaries. If the settings cannot be read, only `problems` is filled in.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AiStatusView {
    /// The provider that is in force.
    pub provider: Option<Provider>,
    /// Why AI is off, if no config file says that it is.
    pub off_because: Option<&'static str>,
    /// The requests made this month, over all of the user's projects.
    pub requests: Option<u32>,
    /// The tokens sent this month.
    pub input_tokens: Option<u64>,
    /// The tokens received this month.
    pub output_tokens: Option<u64>,
    /// The most requests that may be made in a month.
    pub monthly_limit: Option<u32>,
    /// What stops summaries, or soon will.
    pub problems: Vec<Problem>,
    /// A sentence that says whether summaries are on, and what they send to whom.
    #[serde(skip)]
    pub description: Option<String>,
    /// A few words on the provider and the month's requests.
    #[serde(skip)]
    pub usage_line: Option<String>,
    /// A line that says how to turn summaries off for good, unless they already are.
    #[serde(skip)]
    pub how_to_turn_off: Option<&'static str>,
}

/// Returns the state of AI summaries. Settings that cannot be read are reported as a problem.
pub fn ai_status(app: &App) -> AiStatusView {
    try_ai_status(app)
        .unwrap_or_else(|error| AiStatusView { problems: vec![error.into()], ..Default::default() })
}

/// Returns the state of AI summaries, or fails if the settings cannot be read.
pub fn try_ai_status(app: &App) -> Result<AiStatusView> {
    let status = ai::ai_status(&app.explainer())?;
    Ok(AiStatusView {
        provider: Some(status.provider),
        off_because: status.off_because.map(OffBecause::reason),
        requests: Some(status.usage.requests),
        input_tokens: Some(status.usage.input_tokens),
        output_tokens: Some(status.usage.output_tokens),
        monthly_limit: Some(status.monthly_limit),
        usage_line: Some(usage_line(&status)),
        how_to_turn_off: how_to_turn_off(&status),
        description: Some(status.description),
        problems: status.problems,
    })
}

fn usage_line(status: &AiStatus) -> String {
    match (status.provider, status.off_because) {
        (Provider::Off, None | Some(OffBecause::Variable)) => "off".into(),
        (Provider::Off, Some(cause)) => {
            format!("off, because {}; to turn it on, {}", cause.reason(), cause.remedy())
        }
        (provider, _) => format!(
            "{provider}, with {} of {} requests used this month",
            status.usage.requests, status.monthly_limit
        ),
    }
}

fn how_to_turn_off(status: &AiStatus) -> Option<&'static str> {
    match (status.provider, status.off_because) {
        (Provider::Off, Some(OffBecause::Variable)) => {
            Some("To keep them off everywhere: whydid config ai.provider off")
        }
        (Provider::Off, _) => None,
        _ => Some("To turn them off: whydid config ai.provider off"),
    }
}
