//! Parses Codex's hook payloads, which have the shape of Claude Code's and tools of their own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::agents::claude::payload::{Payload, Sender};
use crate::agents::hook::call::Call;
use crate::model::{Time, WriteScope};

pub const SENDER: Sender = Sender { name: "codex", write_scope, reads_notes: true };

/// The tools that write nothing in the project.
const READ_ONLY_TOOLS: &[&str] = &["request_user_input", "update_plan", "view_image", "web_search"];
/// The starts of the lines in a patch that name a file.
const PATCH_HEADERS: &[&str] =
    &["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Parses one of Codex's hook payloads.
pub fn parse(json: &[u8], current_dir: &Path, now: Time) -> Result<Call> {
    let payload: Payload = serde_json::from_slice(json)?;
    Ok(payload.into_call(&SENDER, current_dir, now))
}

/// Returns what a tool can write. The paths in its input are relative to `cwd`.
fn write_scope(tool: &str, input: &Value, cwd: &Path) -> WriteScope<PathBuf> {
    // A subagent's own tools are reported separately.
    let manages_subagents = tool.starts_with("collaboration") || tool.ends_with("_agent");
    if manages_subagents || READ_ONLY_TOOLS.contains(&tool) {
        return WriteScope::Files(Vec::new());
    }
    if tool != "apply_patch" {
        return WriteScope::Anything;
    }
    let patch = input["command"].as_str().unwrap_or_default();
    let paths: Vec<_> = patch
        .lines()
        .filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)))
        .map(|path| cwd.join(path.trim()))
        .collect();
    if paths.is_empty() { WriteScope::Anything } else { WriteScope::Files(paths) }
}
