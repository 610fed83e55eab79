//! A real history with bytes of its rows overwritten, inserted or cut off.
#![no_main]

use std::fmt;
use std::sync::LazyLock;

use serde::de::{SeqAccess, Visitor};
use serde::ser::SerializeTuple;
use whydid::model::ProjectPath;
use whydid::store::{Order, Store, Table, tables};
use whydid_fuzz::{Sample, query};

/// A path is a key of any bytes.
const TABLES: &[Table<ProjectPath, Raw>] = &[
    tables::HEAD.cast_table(),
    tables::STATES.cast(),
    tables::MANIFESTS.cast(),
    tables::CHANGES.cast(),
    tables::TURNS.cast(),
    tables::SESSIONS.cast(),
    tables::DIR_ROWS.cast(),
    tables::BLOB_INDEX.cast(),
    tables::MILESTONES.cast(),
    tables::FORWARDS.cast(),
];

static SAMPLE: LazyLock<(Store, Sample)> = LazyLock::new(|| {
    let sample = Sample::build();
    (Store::open(&sample.engine.location().store_dirs).unwrap(), sample)
});

libfuzzer_sys::fuzz_target!(|damage: Vec<(u8, u8, u8, u8, &[u8])>| {
    let mut writer = SAMPLE.0.write().unwrap();
    for (table, row, at, length, bytes) in damage.into_iter().take(4) {
        let table = TABLES[usize::from(table) % TABLES.len()];
        let rows: Vec<_> =
            writer.snapshot().rows(table, .., Order::Ascending).unwrap().flatten().collect();
        let count = rows.len().max(1);
        let Some((key, Raw(mut value))) = rows.into_iter().nth(usize::from(row) % count) else {
            continue;
        };
        let at = usize::from(at) % (value.len() + 1);
        value.splice(at..value.len().min(at + usize::from(length)), bytes.iter().copied());
        writer.put(table, &key, &Raw(value)).unwrap();
    }
    query(writer.snapshot());
});

/// A row's bytes as they are stored.
struct Raw(Vec<u8>);

impl serde::Serialize for Raw {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

impl<'de> serde::Deserialize<'de> for Raw {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(usize::MAX, Raw(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Raw {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bytes")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut bytes: A) -> Result<Self, A::Error> {
        Ok(Self(std::iter::from_fn(|| bytes.next_element::<u8>().ok()?).collect()))
    }
}
