//! What Claude Code's tools can write.

use std::path::{Path, PathBuf};

use crate::model::WriteScope;

/// The tools that write nothing in the project. A subagent's own tools are reported separately.
const READ_ONLY_TOOLS: &[&str] = &[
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

/// Returns what a tool can write, given the path in its input, which is relative to `cwd`.
pub fn write_scope(tool: &str, path: Option<&str>, cwd: &Path) -> WriteScope<PathBuf> {
    match (tool, path) {
        ("Write" | "Edit" | "MultiEdit" | "NotebookEdit", Some(path)) => {
            WriteScope::Files(vec![cwd.join(path)])
        }
        _ if READ_ONLY_TOOLS.contains(&tool) => WriteScope::Files(Vec::new()),
        _ => WriteScope::Anything,
    }
}

/// Returns what a tool can have written if it failed: an edit wrote nothing, but a command may have.
pub fn scope_after_failure(scope: WriteScope<PathBuf>) -> WriteScope<PathBuf> {
    match scope {
        WriteScope::Files(_) => WriteScope::Files(Vec::new()),
        WriteScope::Anything => WriteScope::Anything,
    }
}
