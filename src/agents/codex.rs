//! Codex. Its hooks have the shape of Claude Code's, with tools of its own.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::setup::{Agent, Layout};
use crate::model::Reach;

pub const NAME: &str = "codex";

pub const AGENT: Agent = Agent {
    name: NAME,
    title: "Codex",
    file: ".codex/hooks.json",
    layout: Layout::Grouped,
    events: &[
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "SubagentStart",
        "Stop",
        "Interrupt",
        "SessionEnd",
    ],
    approval: "trust this project in Codex, then approve the hooks with /hooks",
};

const HARMLESS_TOOLS: &[&str] = &["request_user_input", "update_plan", "view_image", "web_search"];
const PATCH_HEADERS: &[&str] =
    &["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub fn reach(tool: &str, input: &Value, cwd: &Path) -> Reach<PathBuf> {
    // A subagent's own tools are reported separately.
    if HARMLESS_TOOLS.contains(&tool)
        || tool.starts_with("collaboration")
        || tool.ends_with("_agent")
    {
        return Reach::Files(Vec::new());
    }
    let patch = input["command"].as_str().filter(|_| tool == "apply_patch").unwrap_or_default();
    let paths: Vec<_> = patch
        .lines()
        .filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)))
        .map(|path| cwd.join(path.trim()))
        .collect();
    if paths.is_empty() { Reach::Anything } else { Reach::Files(paths) }
}
