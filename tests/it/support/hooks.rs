//! Playing an agent's part through `whydid hook` or straight to the engine.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Instant;

use serde_json::{Value, json};
use whydid::daemon::hook::DEADLINE;
use whydid::engine::project::Engine;
use whydid::engine::record;
use whydid::model::{Event, EventKind, EventSource, Time};

use super::{Project, Ran, wait_until};

impl Project {
    /// As [`Self::with`], and no hook will start a watcher.
    pub fn unwatched(files: &[(&str, &str)]) -> Self {
        let project = Self::with(files);
        project.ok("daemon stop");
        project
    }

    /// Sends one payload, which must be recorded without complaint, and returns the hook's stdout.
    #[track_caller]
    pub fn hook(&self, format: &str, payload: &Value) -> String {
        let mut hook = self.command(&format!("hook {format}"));
        let spooled_before = self.spooled();
        let started = Instant::now();
        let ran = Ran::from(&mut hook, payload.to_string().as_bytes()).ok();
        assert_eq!(ran.stderr, "");
        // Only a hook that has met its deadline may leave its event for the next command. The
        // wait is for the events of hooks that run beside this one.
        if started.elapsed() < DEADLINE {
            wait_until("the hook's event is recorded", || {
                self.spooled().is_subset(&spooled_before)
            });
        }
        ran.stdout
    }

    /// Returns the names of the requests that wait to be recorded.
    fn spooled(&self) -> BTreeSet<OsString> {
        let Ok(entries) = self.path(".whydid/spool").read_dir() else { return BTreeSet::new() };
        entries.flatten().map(|entry| entry.file_name()).collect()
    }

    /// One whole turn of a generic agent, which `work`s between its prompt and its reply.
    #[track_caller]
    pub fn turn(&self, agent: &str, session: &str, prompt: &str, work: impl FnOnce()) {
        let send = |event, text: &str| {
            self.hook(
                "generic",
                &json!({"event": event, "agent": agent, "session": session, "text": text}),
            )
        };
        send("prompt", prompt);
        work();
        send("reply", &format!("Done: {prompt}"));
    }
}

/// Has the engine take in one event of the present moment, with no hook process.
#[track_caller]
pub fn report_event(
    engine: &Engine,
    source: EventSource,
    agent: &str,
    session: &str,
    kind: EventKind,
) {
    let event = Event {
        agent: agent.into(),
        session: session.into(),
        turn: None,
        subagent: None,
        time: Time::now(),
        source,
        kind,
    };
    record::report_events(engine, &[event]).unwrap();
}
