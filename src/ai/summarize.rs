//! Has a model summarise one change.

use std::slice;

use anyhow::Result;

use super::client;
use super::explainer::Explainer;
use super::request::Request;
use super::task::Task;
use crate::engine::record;
use crate::model::{Change, Summary};

/// Returns exactly what [`summarize`] would send.
pub fn summary_request(explainer: &Explainer, change: &Change) -> Result<Request> {
    let (_, request) = client::prepare(explainer, &Task::Summarize, slice::from_ref(change), &[])?;
    Ok(request)
}

/// Asks for a change's summary now, and stores it in place of any earlier one. A failure is counted
/// against the change.
pub fn summarize(explainer: &Explainer, change: &Change) -> Result<Summary> {
    let summary = client::prepare(explainer, &Task::Summarize, slice::from_ref(change), &[])
        .and_then(|(client, request)| client.ask_for_summary(&request));
    record::put_summary(explainer.engine, change.id, summary.as_ref().ok())?;
    summary
}
