//! Whatever a user may type for a change or a state.
#![no_main]

use std::sync::LazyLock;

use whydid_fuzz::Sample;

static SAMPLE: LazyLock<Sample> = LazyLock::new(Sample::build);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let history = SAMPLE.engine.history().unwrap();
    if let Ok(point) = history.resolve(text) {
        history.state(point.state()).expect("it resolved to a state that is not there");
        history.resolve_change(text).expect("every state has a change");
    }
});
