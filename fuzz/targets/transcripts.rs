//! A transcript gives the same events whether it is read whole or while it grows.
#![no_main]

use std::sync::LazyLock;

use whydid::agents::transcript::{Cursor, read};

static FILE: LazyLock<tempfile::NamedTempFile> =
    LazyLock::new(|| tempfile::NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let events = |lengths: &[usize]| {
        let (mut cursor, mut events) = (Cursor::default(), Vec::new());
        for &length in lengths {
            std::fs::write(FILE.path(), &bytes[..length]).unwrap();
            events.extend(read(FILE.path(), &mut cursor, &|_| true).unwrap());
        }
        events
    };
    assert_eq!(events(&[bytes.len()]), events(&[bytes.len() / 2, bytes.len()]));
});
