//! Hook payloads in each agent's format. What is understood must also be recorded.
#![no_main]

use std::sync::Mutex;

use whydid::agents::hook::Format;
use whydid::engine::record;
use whydid::model::Time;
use whydid_fuzz::Sample;

/// Begun again now and then, or its turns would grow without end.
static SAMPLE: Mutex<Option<(Sample, usize)>> = Mutex::new(None);

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let mut slot = SAMPLE.lock().unwrap();
    slot.take_if(|(_, reports)| *reports > 300);
    let (sample, reports) = slot.get_or_insert_with(|| (Sample::build(), 0));
    let formats = Format::names().map(|name| name.parse::<Format>().unwrap());
    let calls = formats.map(|format| format.parse_payload(payload, sample.root(), Time::now()));
    let events: Vec<_> = calls.flatten().map(|call| call.event).collect();
    if !events.is_empty() {
        *reports += 1;
        record::report_events(&sample.engine, &events).unwrap();
    }
});
