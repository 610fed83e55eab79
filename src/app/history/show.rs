//! Reads a file as it was at some state.

use anyhow::{Result, bail};
use base64::Engine as _;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::resolve::{IfMoved, Side, resolve_state};
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::app::json;
use crate::engine::query;
use crate::model::{Error, ErrorKind, Hint, ProjectPath, Slot, StateId};
use crate::text;

/// Says which version of which file to read.
#[derive(Clone, Debug)]
pub struct ShowRequest {
    /// A change's number or id, a state, a milestone or a branch.
    pub point: String,
    pub side: Side,
    pub path: ProjectPath,
}

/// Holds one version of a file.
#[derive(Clone, Debug, Serialize)]
pub struct FileVersion {
    #[serde(flatten, serialize_with = "json::path_fields")]
    pub path: ProjectPath,
    #[serde(serialize_with = "json::text")]
    pub state: StateId,
    /// The exact content. The JSON has it in `text` if it is UTF-8, and else in `base64`.
    #[serde(flatten, serialize_with = "content_fields")]
    pub bytes: Vec<u8>,
}

impl FileVersion {
    /// Returns whether the content is not text.
    pub fn is_binary(&self) -> bool {
        text::is_binary(&self.bytes)
    }
}

/// Returns the file as it was. It fails if the file did not exist then, or was not recorded.
pub fn show(app: &App, caller: &Caller, request: ShowRequest) -> Result<FileVersion> {
    let ShowRequest { point, side, path } = request;
    let state = resolve_state(&app.engine, caller, &point, side, IfMoved::UseShownRow)?;
    let snapshot = app.engine.snapshot()?;
    let entry = match query::slot_at(&snapshot, &path, state)? {
        Slot::Present(entry) => entry,
        Slot::Unobserved => bail!(Error::new(
            ErrorKind::NotFound,
            format!("{path} was not recorded at {state}: it was ignored, too large or unreadable"),
        )),
        Slot::Absent => bail!(
            Error::new(ErrorKind::NotFound, format!("there was no file {path} at {state}"))
                .hint(Hint::advice("if that change deleted it, add --before"))
        ),
    };
    Ok(FileVersion { path, state, bytes: query::entry_bytes(&snapshot, Some(entry))? })
}

fn content_fields<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    let text = str::from_utf8(bytes).ok();
    let base64 = text.is_none().then(|| base64::prelude::BASE64_STANDARD.encode(bytes));
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("text", &text)?;
    fields.serialize_entry("base64", &base64)?;
    fields.end()
}
