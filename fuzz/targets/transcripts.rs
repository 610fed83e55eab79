//! A transcript that is read while it grows gives every event that it gives when read whole.
#![no_main]

use std::sync::LazyLock;

use whydid::agents::transcript::read;
use whydid::model::TranscriptCursor;

static FILE: LazyLock<tempfile::NamedTempFile> =
    LazyLock::new(|| tempfile::NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let events = |lengths: &[usize]| {
        let (mut cursor, mut events) = (TranscriptCursor::default(), Vec::new());
        for &length in lengths {
            std::fs::write(FILE.path(), &bytes[..length]).unwrap();
            events.extend(read(FILE.path(), &mut cursor, &|_| true).unwrap().events);
        }
        events
    };
    // It may give more first: a fork's copied history is known as such only once it has ended.
    assert!(events(&[bytes.len() / 2, bytes.len()]).ends_with(&events(&[bytes.len()])));
});
