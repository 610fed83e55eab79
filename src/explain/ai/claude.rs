//! One answer from Claude Code, with no tools, hooks or saved session.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;

use super::client::Run;
use super::request::Request;
use super::{Answer, Tokens};

pub(super) fn ask(
    mut run: Run,
    request: &Request,
    model: &str,
    timeout: Duration,
) -> Result<Answer> {
    run.command
        // Without this, an `@path` in a prompt or a diff would send that file.
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .args(["-p", "--safe-mode", "--tools", "", "--strict-mcp-config"])
        .args(["--no-session-persistence", "--output-format", "json", "--model", model])
        .args(["--system-prompt", request.instructions()])
        .args(["--json-schema", &request.schema().to_string()]);
    let output = run.finish(request.input(), timeout)?;
    let printed: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
    // With `verbose` in the user's settings it prints every message, and the result last.
    let result = printed.as_array().and_then(|all| all.last()).unwrap_or(&printed);
    let tokens = Tokens::read(&result["usage"]);
    match (&result["structured_output"], result["result"].as_str()) {
        (_, Some(complaint)) if result["is_error"] == true => bail!("claude failed: {complaint}"),
        (value @ Value::Object(_), _) => Ok(Answer { value: value.clone(), tokens }),
        (_, Some(text)) => Answer::from_text(text, tokens),
        _ => bail!("claude failed: {}", output.last_words()),
    }
}

/// Whether the project's own settings send Claude Code to another service than it uses elsewhere.
pub(super) fn is_rerouted(root: &Path) -> bool {
    let signs = ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_"];
    let files = ["settings.json", "settings.local.json"];
    files.iter().any(|name| super::mentions(&root.join(".claude").join(name), &signs))
}
