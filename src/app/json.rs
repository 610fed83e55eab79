//! How views spell ids, times and paths in JSON. Name these in `#[serde(serialize_with = "...")]`.
//!
//! Scripts rely on the JSON of every view: a field may be added, but none may change or go.

use std::fmt::Display;

use base64::Engine as _;
use serde::Serializer;
use serde::ser::SerializeMap;

use crate::model::{ProjectPath, Time};

/// Writes a value, such as an id, as the text that it displays as.
pub fn text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// Writes a value as [`text`] does, or null.
pub fn optional_text<S: Serializer>(
    value: &Option<impl Display>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => text(value, serializer),
        None => serializer.serialize_none(),
    }
}

/// Writes a list of values as [`text`] does.
pub fn texts<S: Serializer>(values: &[impl Display], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(values.iter().map(ToString::to_string))
}

/// Writes a time as RFC 3339 in UTC, to the millisecond.
pub fn time<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{:.3}", time.timestamp()))
}

/// Writes a time as [`time`] does, or null.
pub fn optional_time<S: Serializer>(
    value: &Option<Time>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => time(value, serializer),
        None => serializer.serialize_none(),
    }
}

/// Writes a path as text, with U+FFFD for bytes that are not UTF-8.
pub fn path<S: Serializer>(path: &ProjectPath, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(path.as_bytes()))
}

/// Writes a list of paths as [`path`] does.
pub fn paths<S: Serializer>(paths: &[ProjectPath], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| String::from_utf8_lossy(path.as_bytes())))
}

/// Writes the field `path`, and for a name that is not UTF-8 also its exact bytes in `path_base64`.
/// Use it with `#[serde(flatten)]`.
pub fn path_fields<S: Serializer>(path: &ProjectPath, serializer: S) -> Result<S::Ok, S::Error> {
    let bytes = path.as_bytes();
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("path", &String::from_utf8_lossy(bytes))?;
    if str::from_utf8(bytes).is_err() {
        fields.serialize_entry("path_base64", &base64::prelude::BASE64_STANDARD.encode(bytes))?;
    }
    fields.end()
}

/// Stands where a change would, in the output of a command that had nothing to do.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct NoChange {
    id: (),
    files: [(); 0],
}
