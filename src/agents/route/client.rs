//! The way to start a client on a route, and the part of an adapter that finds it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::environment::Environment;
use super::variables::Variables;
use crate::model::{EventSource, RouteEvidence, Turn};

/// Holds an agent's functions for telling its sessions' routes and for taking one again.
pub struct Routing {
    /// Gathers what a hook's process can see of its session's route. An error says why the route
    /// cannot be told, and is kept as evidence.
    pub(in crate::agents) observe:
        fn(transcript: &Path, environment: &Environment) -> Result<RouteEvidence>,
    /// Finds the way to start the client on the route of a session that had its settings in `dir`.
    pub(in crate::agents) resolve:
        fn(author: &Author, dir: &Path, environment: &Environment) -> Result<ClientRoute>,
    /// Returns the route that the client takes from this process's own environment.
    pub(in crate::agents) inherited: fn(environment: &Environment) -> Result<ClientRoute>,
    /// Returns whether a project's own files choose a service in a way that no evidence shows.
    pub(in crate::agents) is_rerouted_by: fn(project: &Path) -> bool,
}

/// Says how to start a client so that its requests take one route. It may hold keys.
#[derive(Clone, PartialEq, Eq)]
pub struct ClientRoute {
    /// The client's own directory, which holds its settings and its login.
    pub dir: PathBuf,
    /// The client's whole environment.
    pub variables: Variables,
    /// Whether the request must be paid for by a subscription, and by nothing else.
    pub needs_plan: bool,
}

/// Names the agent that made a change, with what is known of its route.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Author {
    pub agent: String,
    pub evidence: RouteEvidence,
    /// Whether hooks ran in this turn. A session can be resumed without them, in another environment.
    pub(in crate::agents) had_hooks: bool,
}

impl Author {
    /// Returns the author of a turn, given the evidence of the turn's session.
    pub fn new(turn: &Turn, evidence: RouteEvidence) -> Self {
        let started_by_hook = turn.started.source == EventSource::Hook;
        let ended_by_hook = turn.ended.is_some_and(|end| end.source == EventSource::Hook);
        let had_hooks = (started_by_hook || ended_by_hook) && !evidence.service_settings.is_empty();
        Self { agent: turn.agent.clone(), evidence, had_hooks }
    }
}
