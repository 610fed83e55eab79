//! Claude Code: what its hooks and its transcripts have in common.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::model::Reach;

pub const NAME: &str = "claude";

/// Tools that write nothing in the project. A subagent's own tools are reported separately.
const HARMLESS_TOOLS: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "LS",
    "LSP",
    "NotebookRead",
    "Read",
    "SendMessage",
    "Skill",
    "StructuredOutput",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
];

/// Any tool may use these names for values of any type.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    pub file_path: Value,
    pub notebook_path: Value,
}

pub fn reach(tool: &str, input: &ToolInput, cwd: &Path) -> Reach<PathBuf> {
    let path = input.file_path.as_str().or(input.notebook_path.as_str());
    match (tool, path) {
        ("Write" | "Edit" | "MultiEdit" | "NotebookEdit", Some(path)) => {
            Reach::Files(vec![cwd.join(path)])
        }
        _ if HARMLESS_TOOLS.contains(&tool) => Reach::Files(Vec::new()),
        _ => Reach::Anything,
    }
}

/// A prompt as the user would recognise it, without the client's markup.
pub fn plain_prompt(text: &str) -> String {
    let text = text.trim();
    if text.starts_with("<task-notification>") {
        let summary = tagged(text, "summary").unwrap_or("finished");
        return format!("[background task] {summary}");
    }
    if text.starts_with("<command-")
        && let Some(name) = tagged(text, "command-name")
    {
        let arguments = tagged(text, "command-args").unwrap_or_default();
        return format!("{name} {arguments}").trim_end().to_owned();
    }
    if text.starts_with("<bash-input>")
        && let Some(command) = tagged(text, "bash-input")
    {
        return format!("!{command}");
    }
    without_paste_tags(text)
}

fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let rest = text.split_once(&format!("<{tag}>"))?.1;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

fn without_paste_tags(text: &str) -> String {
    let mut plain = text.to_owned();
    for opening in ["<pasted_content", "</pasted_content"] {
        let mut pieces = plain.split(opening);
        let first = pieces.next().unwrap_or_default().to_owned();
        plain = pieces.fold(first, |kept, piece| {
            kept + piece.split_once('>').map_or(piece, |(_, after)| after)
        });
    }
    plain.trim().to_owned()
}
