//! A transcript that is read while it grows gives every event that it gives when read whole.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use whydid::agents::log::Log;
use whydid::model::{Event, TranscriptCursor, UserDirs};

static FILE: LazyLock<tempfile::NamedTempFile> =
    LazyLock::new(|| tempfile::NamedTempFile::new().unwrap());

/// Returns the events of a transcript that is read each time it has grown to one of `lengths`.
fn events(log: &dyn Log, bytes: &[u8], lengths: &[usize]) -> Vec<Event> {
    let user = UserDirs::under(Path::new("home"));
    let mut cursor = TranscriptCursor::default();
    let mut events = Vec::new();
    for &length in lengths {
        std::fs::write(FILE.path(), &bytes[..length]).unwrap();
        events.extend(log.read(FILE.path(), &mut cursor, &user, &|_| true).unwrap().events);
    }
    events
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for log in whydid::agents::logs() {
        let whole = events(log, bytes, &[bytes.len()]);
        // It may give more first: a fork's copied history is known as such only once it has ended.
        assert!(events(log, bytes, &[bytes.len() / 2, bytes.len()]).ends_with(&whole));
    }
});
