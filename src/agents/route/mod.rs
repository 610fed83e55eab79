//! A session's route: the service that its requests went to, and the account that paid for them.
//!
//! Hooks and transcripts give evidence of it ([`observe`]), and [`resolve`] finds the way to start
//! a client on that same route, or says why there is none. The history holds only fingerprints of
//! settings, so a process can use a variable of its own only if the session had the very same.

pub mod claude;
pub mod codex;
mod environment;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use self::environment::{Environment, Variables};
use super::hook::Call;
use crate::model::{RouteEvidence, RouteReport, Source, Turn};

/// How to start a client so that its requests take one route. It may hold keys.
#[derive(Clone, PartialEq, Eq)]
pub struct ClientRoute {
    /// The client's own folder, which holds its settings and its login.
    pub folder: PathBuf,
    /// The client's whole environment.
    pub variables: Variables,
    /// The request must be paid for by a subscription, and by nothing else.
    pub needs_plan: bool,
}

/// The agent that made a change, with what is known of its route.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Author {
    pub agent: String,
    pub evidence: RouteEvidence,
    /// Whether hooks ran in this turn. A session can be resumed without them, in another environment.
    is_hooked: bool,
}

impl Author {
    pub fn new(turn: &Turn, evidence: RouteEvidence) -> Self {
        let mut bounds = [turn.started].into_iter().chain(turn.ended);
        let is_hooked = bounds.any(|moment| moment.source == Source::Hook)
            && !evidence.service_settings.is_empty();
        Self { agent: turn.agent.clone(), evidence, is_hooked }
    }
}

/// Gathers what a hook's process can see of its session's route. Only the start and the end of a
/// turn are looked at, which keeps the hooks around each tool quick.
pub fn observe(call: &Call, environment: &Environment) -> Option<RouteReport> {
    let event = &call.event;
    if event.source != Source::Hook || !event.kind.bounds_turn() {
        return None;
    }
    let seen = match (event.agent.as_str(), &call.transcript) {
        (super::claude::NAME, Some(transcript)) => claude::observe(transcript, environment),
        (super::codex::NAME, Some(log)) => codex::observe(log, environment),
        _ => Ok(RouteEvidence::default()),
    };
    let mut evidence = seen.unwrap_or_else(|obstacle| RouteEvidence {
        obstacles: BTreeSet::from([format!("{obstacle:#}")]),
        ..RouteEvidence::default()
    });
    evidence.is_ai_off = environment.is_ai_off();
    Some(RouteReport { agent: event.agent.clone(), session: event.session.clone(), evidence })
}

/// Finds the way to start the author's client on its session's route, or fails with the reason.
pub fn resolve(author: &Author, environment: &Environment) -> Result<ClientRoute> {
    let evidence = &author.evidence;
    if let Some(obstacle) = evidence.obstacles.first() {
        bail!("{obstacle}");
    }
    let folder = evidence.folders.first().map(Path::new);
    let folder = folder.context("nothing shows which service and account the session used")?;
    ensure!(
        evidence.folders.iter().all(|other| is_same_folder(Path::new(other), folder)),
        CHANGED_ROUTE
    );
    match author.agent.as_str() {
        super::claude::NAME => claude::resolve(author, folder, environment),
        _ => codex::resolve(evidence, folder, environment),
    }
}

const CHANGED_ROUTE: &str = "the session used more than one service, account or environment";
const CHANGED_ACCOUNT: &str = "the client is no longer signed in to the session's account";

/// Returns the one value that was seen, if any, and fails if there were several.
fn single<T>(seen: &BTreeSet<T>) -> Result<Option<&T>> {
    ensure!(seen.len() <= 1, CHANGED_ROUTE);
    Ok(seen.iter().next())
}

fn is_same_folder(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().ok() == Some(one))
}

/// Reads one of a client's files. A missing one is empty.
fn read_text(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        metadata => metadata.with_context(cannot_read)?,
    };
    // Reading a pipe would hang.
    ensure!(metadata.is_file(), cannot_read());
    let text = std::fs::read_to_string(path).with_context(cannot_read)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads one of a client's JSON files. The parser's message is left out, since it may quote a key.
fn read_json<T: serde::de::DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(&text).ok().with_context(|| format!("{} is not valid", path.display()))
}
