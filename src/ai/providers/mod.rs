//! Carries a request to a model: through an installed agent, or over a provider's HTTP API.

mod answer;
mod api;
mod claude;
mod codex;
mod connection;
mod subprocess;

pub(super) use answer::Tokens;
pub(super) use api::RetryLater;
pub(super) use connection::{Connection, check_ready};
