//! Whatever a user may type for a change or a state.
#![no_main]

use std::sync::LazyLock;

use whydid::engine::query;
use whydid_fuzz::Sample;

static SAMPLE: LazyLock<Sample> = LazyLock::new(Sample::build);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let snapshot = SAMPLE.engine.snapshot().unwrap();
    if let Ok(point) = query::resolve_point(&snapshot, text) {
        query::get_state(&snapshot, point.state())
            .expect("it resolved to a state that is not there");
        query::resolve_change(&snapshot, text).expect("every state has a change");
    }
});
