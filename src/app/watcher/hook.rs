//! Takes one event from an agent's hook, within a deadline.

use std::env;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};

use crate::agents;
use crate::agents::hook::{Answer, Call, Format, PAYLOAD_LIMIT};
use crate::app::user::user_dirs;
use crate::daemon::hook::{DEADLINE, deliver};
use crate::model::{ErrorReport, Time};

/// Holds what a hook has to say when it ends.
#[derive(Clone, Debug)]
pub struct HookView {
    /// What the agent expects on stdout, with any notice for it.
    pub answer: String,
    /// Why the event was not recorded. The agent must not be blocked for it.
    pub failure: Option<ErrorReport>,
}

/// What the worker thread tells the one that keeps the deadline.
enum Progress {
    /// The payload has been parsed, and calls for this answer.
    Parsed(Answer),
    /// The event has been recorded, with any notice for the agent.
    Done(Result<Option<String>>),
}

/// Returns the names that a hook can be called with, as a list for a help text.
pub fn format_names() -> String {
    Format::name_list("")
}

/// Reads a payload in the named format and records its event. The work goes to a thread that is
/// abandoned at the deadline, wherever it is stuck, so the process should end after this.
pub fn handle(format: &str, input: impl Read + Send + 'static) -> HookView {
    let deadline = Instant::now() + DEADLINE;
    let now = Time::now();
    let format = format.parse::<Format>();
    let mut answer = format.as_ref().map_or(Answer::Nothing, |format| format.neutral_answer());
    let (sender, progress) = mpsc::channel();
    // If no thread can be started, the channel closes and the neutral answer stands.
    let _ = thread::Builder::new().spawn(move || {
        let outcome = record_event(format, input, now, &sender);
        sender.send(Progress::Done(outcome))
    });
    let outcome = loop {
        match progress.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Progress::Parsed(expected)) => answer = expected,
            Ok(Progress::Done(outcome)) => break outcome,
            Err(_) => break Ok(None),
        }
    };
    match outcome {
        Ok(notice) => HookView { answer: answer.render(notice.as_deref()), failure: None },
        Err(error) => {
            HookView { answer: answer.render(None), failure: Some(ErrorReport::of(&error)) }
        }
    }
}

fn record_event(
    format: Result<Format>,
    mut input: impl Read,
    now: Time,
    progress: &Sender<Progress>,
) -> Result<Option<String>> {
    let mut payload = Vec::new();
    let mut limited = input.by_ref().take(PAYLOAD_LIMIT as u64 + 1);
    limited.read_to_end(&mut payload).context("cannot read stdin")?;
    if payload.len() > PAYLOAD_LIMIT {
        // The agent must not meet a closed pipe.
        io::copy(&mut input, &mut io::sink())?;
    }
    let current_dir = env::current_dir().unwrap_or_default();
    let call = format?.parse_payload(&payload, &current_dir, now)?;
    let _ = progress.send(Progress::Parsed(call.answer.clone()));
    deliver(&call, fallback_dir(&call, current_dir).as_deref(), &user_dirs())
}

/// Returns where to look for the project if none of the directories in the payload is in one.
fn fallback_dir(call: &Call, current_dir: PathBuf) -> Option<PathBuf> {
    // An agent's directory may follow its `cd` out of the project, while its start is in a variable.
    let start_variable =
        agents::by_name(&call.event.agent).and_then(|adapter| adapter.variables.start_dir);
    if let Some(start) = start_variable.and_then(env::var_os) {
        return Some(start.into());
    }
    // An agent in a container or on another host may know the directory by another name.
    let is_elsewhere = !call.dirs.iter().any(|dir| dir.exists());
    is_elsewhere.then_some(current_dir)
}
