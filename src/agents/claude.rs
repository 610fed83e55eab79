//! Claude Code: its hook file, and what its hooks and its transcripts have in common.

use std::path::{Path, PathBuf};

use super::setup::{Agent, Layout};
use crate::model::{Reach, digest};

pub const NAME: &str = "claude";

pub const AGENT: Agent = Agent {
    name: NAME,
    title: "Claude Code",
    file: ".claude/settings.local.json",
    layout: Layout::Grouped,
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "SubagentStart",
        "Stop",
        "StopFailure",
        "SessionEnd",
    ],
    approval: "trust this folder when Claude Code asks",
};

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

/// What a tool can write, given the path in its input.
pub fn reach(tool: &str, path: Option<&str>, cwd: &Path) -> Reach<PathBuf> {
    match (tool, path) {
        ("Write" | "Edit" | "MultiEdit" | "NotebookEdit", Some(path)) => {
            Reach::Files(vec![cwd.join(path)])
        }
        _ if HARMLESS_TOOLS.contains(&tool) => Reach::Files(Vec::new()),
        _ => Reach::Anything,
    }
}

/// Identifies an account within one of its organisations, each of which is billed apart.
pub fn account_digest(account: &str, organization: &str) -> u64 {
    digest(&[account.as_bytes(), organization.as_bytes()])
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
