//! The JSON that scripts rely on. Fields may be added, but none may change or go.
#![allow(deprecated)]

use base64::Engine as _;
use serde_json::{Value, json};

use crate::engine::query::{FileChange, Row};
use crate::model::{ChangeId, ProjectPath, Risk, Summary, TestResult, Time, Turn};

#[deprecated(note = "serialise a view, with app::json::time")]
pub fn time(time: Time) -> String {
    format!("{:.3}", time.timestamp())
}

#[deprecated(note = "serialise a view, with app::json::optional_text")]
pub fn id(id: Option<ChangeId>) -> Option<String> {
    id.map(|id| id.to_string())
}

#[deprecated(note = "serialise a view, with app::json::path")]
pub fn path(path: &ProjectPath) -> String {
    String::from_utf8_lossy(path.as_bytes()).into_owned()
}

/// `object` with a `path`, and for a name that is not UTF-8 also its exact bytes in `path_base64`.
#[deprecated(note = "serialise a view, with app::json::path_fields")]
pub fn with_path(name: &ProjectPath, mut object: Value) -> Value {
    object["path"] = path(name).into();
    if str::from_utf8(name.as_bytes()).is_err() {
        object["path_base64"] = base64::prelude::BASE64_STANDARD.encode(name.as_bytes()).into();
    }
    object
}

#[deprecated(note = "serialise a view, with history::FileView")]
pub fn file(file: &FileChange) -> Value {
    with_path(&file.path, json!({ "status": file.status().name(), "inferred": file.inferred }))
}

#[deprecated(note = "serialise a view, with history::TestView")]
pub fn test(result: &TestResult) -> Value {
    json!({
        "command": result.command.text,
        "passed": result.passed(),
        "status": result.status,
        "time": time(result.time),
        "seconds": result.took.as_secs_f64(),
    })
}

#[deprecated(note = "serialise a view, with history::ChangeView")]
pub fn change(number: usize, row: &Row, files: &[FileChange]) -> Value {
    let turn = row.turn.as_ref();
    let candidate = |turn: &Turn| json!({ "agent": turn.agent, "session": turn.session, "prompt": turn.prompt() });
    let mut line = json!({
        "number": number,
        "id": row.change.id.to_string(),
        "kind": row.change.cause.kind(),
        "time": time(row.change.time),
        "state": row.change.last_state().to_string(),
        "title": row.title,
        "agent": turn.map(|turn| &turn.agent),
        "session": turn.map(|turn| &turn.session),
        "prompt": turn.and_then(Turn::prompt),
        "reply": row.reply(),
        "message": row.change.message,
        "candidates": row.candidates.iter().map(candidate).collect::<Vec<_>>(),
        "running": row.is_running,
        "test": row.test.as_ref().map(test),
        "undone_by": id(row.undone_by),
        "unwatched_seconds": row.unwatched.map(|gap| gap.as_secs()),
        "files": files.iter().map(file).collect::<Vec<_>>(),
    });
    add_summary(&mut line, row.summary.as_ref());
    line
}

#[deprecated(note = "serialise a view, with history::summary_fields")]
pub fn add_summary(object: &mut Value, summary: Option<&Summary>) {
    object["risk"] = json!(Risk::of(summary));
    object["summary"] = json!(summary.map(|summary| &summary.summary));
    object["reason"] = json!(summary.map(|summary| &summary.reason));
    object["decisions"] = json!(summary.map_or(&[][..], |summary| &summary.decisions));
}
