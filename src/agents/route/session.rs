//! Observes and resolves the route of any agent's session, through that agent's adapter.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::client::{Author, ClientRoute, Routing};
use super::environment::Environment;
use super::evidence::CHANGED_ROUTE;
use super::files::is_same_dir;
use crate::agents::hook::call::Call;
use crate::agents::table::by_name;
use crate::model::{EventSource, RouteEvidence, RouteReport};

/// Gathers what a hook's process can see of its session's route.
///
/// It looks only at the start and the end of a turn, which keeps the hooks around each tool quick.
pub fn observe(call: &Call, environment: &Environment) -> Option<RouteReport> {
    let event = &call.event;
    if event.source != EventSource::Hook || !event.kind.bounds_turn() {
        return None;
    }
    let mut evidence = RouteEvidence::default();
    if let Some(routing) = routing_of(&event.agent)
        && let Some(transcript) = &call.transcript
    {
        match (routing.observe)(transcript, environment) {
            Ok(seen) => evidence = seen,
            Err(obstacle) => {
                evidence.obstacles.insert(format!("{obstacle:#}"));
            }
        }
    }
    evidence.is_ai_off = environment.is_ai_off();
    Some(RouteReport { agent: event.agent.clone(), session: event.session.clone(), evidence })
}

/// Finds the way to start the author's client on its session's route, or fails with the reason.
pub fn resolve(author: &Author, environment: &Environment) -> Result<ClientRoute> {
    const UNKNOWN: &str = "nothing shows which service and account the session used";
    let evidence = &author.evidence;
    if let Some(obstacle) = evidence.obstacles.first() {
        bail!("{obstacle}");
    }
    let dir = Path::new(evidence.folders.first().context(UNKNOWN)?);
    ensure!(evidence.folders.iter().all(|other| is_same_dir(Path::new(other), dir)), CHANGED_ROUTE);
    let routing = routing_of(&author.agent).context(UNKNOWN)?;
    (routing.resolve)(author, dir, environment)
}

/// Returns the route of an agent that the user chose as the provider, which is this process's own.
pub fn inherited(agent: &str, environment: &Environment) -> Result<ClientRoute> {
    let routing = routing_of(agent).with_context(|| format!("whydid cannot start {agent}"))?;
    (routing.inherited)(environment)
}

/// Returns whether a project's own files point an agent at a service that no evidence shows.
pub fn is_rerouted_by(agent: &str, project: &Path) -> bool {
    routing_of(agent).is_some_and(|routing| (routing.is_rerouted_by)(project))
}

fn routing_of(agent: &str) -> Option<&'static Routing> {
    by_name(agent)?.routing.as_ref()
}
