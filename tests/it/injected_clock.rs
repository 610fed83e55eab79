//! Rules about time, shown by setting the engine's clock instead of waiting.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use whydid::engine::project::Engine;
use whydid::engine::{query, record};
use whydid::model::{Cause, Change, Clock, Event, EventKind, EventSource, SILENCE_LIMIT, Time};

use crate::support::Project;

/// Holds a project whose engine reads a clock that moves only when the test says.
struct Clocked {
    project: Project,
    engine: Engine,
    now: Arc<Mutex<Time>>,
}

impl Clocked {
    fn new() -> Self {
        let project = Project::unwatched(&[]);
        // The clock is ahead of every file's own time, so it alone dates the edits.
        let now = Arc::new(Mutex::new(Time::now() + Duration::from_secs(24 * 60 * 60)));
        let shared = now.clone();
        let engine = project.engine().with_clock(Clock::new(move || *shared.lock().unwrap()));
        Self { project, engine, now }
    }

    /// Lets some time pass in which nothing is written, then writes a file and returns its change.
    fn write_after(&self, pause: Duration, path: &str) -> Change {
        let time = self.engine.now() + pause;
        *self.now.lock().unwrap() = time;
        record::watched_until(&self.engine, time).unwrap();
        self.project.write(path, "x");
        record::catch_up(&self.engine).unwrap();
        let change = query::nth_change(&self.engine.snapshot().unwrap(), 1).unwrap().unwrap();
        assert_eq!(change.time, time, "{path} is not dated by the engine's clock");
        change
    }
}

#[test]
fn a_turn_that_falls_silent_owns_edits_until_the_silence_limit() {
    let clocked = Clocked::new();
    let prompt = Event {
        agent: "aider".into(),
        session: "s".into(),
        turn: None,
        subagent: None,
        time: clocked.engine.now(),
        source: EventSource::Generic,
        kind: EventKind::Prompt { text: "Add retries".into(), record: None },
    };
    record::report_events(&clocked.engine, &[prompt]).unwrap();

    let at_the_limit = clocked.write_after(SILENCE_LIMIT, "by the agent");
    assert!(matches!(at_the_limit.cause, Cause::Turn(_)), "{at_the_limit:?}");
    assert_eq!(clocked.write_after(Time::TICK, "by hand").cause, Cause::Hand);
}

#[test]
fn a_burst_of_hand_edits_ends_after_the_quiet_period() {
    let clocked = Clocked::new();
    let quiet = clocked.engine.config().quiet_period();

    let first = clocked.write_after(Duration::ZERO, "first");
    assert_eq!(clocked.write_after(quiet - Time::TICK, "second").id, first.id);
    assert_ne!(clocked.write_after(quiet, "third").id, first.id);
}
