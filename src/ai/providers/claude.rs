//! Gets one answer from Claude Code, with no tools, hooks or saved session.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::answer::{Answer, Tokens};
use super::subprocess::{Output, Subprocess};
use crate::agents::route::ClientRoute;
use crate::ai::request::Request;

const SMALL_MODEL: &str = "haiku";

/// Runs Claude Code on `route`, and returns its answer.
pub(super) fn ask(
    program: &Path,
    route: &ClientRoute,
    request: &Request,
    model: Option<&str>,
    timeout: Duration,
) -> Result<Answer> {
    if route.needs_plan {
        ensure_uses_subscription(program, route, timeout)?;
    }
    let model = model.unwrap_or(SMALL_MODEL);
    let mut process = Subprocess::new(program, route)?;
    process
        .command
        // Without this, an `@path` in a prompt or a diff would send that file.
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .args(["-p", "--safe-mode", "--tools", "", "--strict-mcp-config"])
        .args(["--no-session-persistence", "--output-format", "json", "--model", model])
        .args(["--system-prompt", request.instructions()])
        .args(["--json-schema", &request.schema().to_string()]);
    read_answer(&process.run(request.input(), timeout)?)
}

fn read_answer(output: &Output) -> Result<Answer> {
    let printed: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
    // With `verbose` in the user's settings it prints every message, and the result last.
    let result = printed.as_array().and_then(|messages| messages.last()).unwrap_or(&printed);
    let tokens = Tokens::from_usage(&result["usage"]);
    match (&result["structured_output"], result["result"].as_str()) {
        (_, Some(message)) if result["is_error"] == true => bail!("claude failed: {message}"),
        (value @ Value::Object(_), _) => Ok(Answer { value: value.clone(), tokens }),
        (_, Some(text)) => Answer::from_text(text, tokens),
        _ => bail!("claude failed: {}", output.failure_reason()),
    }
}

/// Has Claude Code confirm that it would use the subscription. It knows of keys that whydid does
/// not, such as those in an administrator's settings.
fn ensure_uses_subscription(program: &Path, route: &ClientRoute, timeout: Duration) -> Result<()> {
    let mut process = Subprocess::new(program, route)?;
    process.command.args(["auth", "status"]);
    let output = process.run("", timeout)?;
    let Ok(status) = serde_json::from_str::<Value>(&output.stdout) else {
        bail!("claude failed: {}", output.failure_reason());
    };
    ensure!(
        status["authMethod"] == "claude.ai" && status["apiProvider"] == "firstParty",
        "claude would not use the plan that made the change, so nothing was sent \
         (see `claude auth status`)"
    );
    Ok(())
}
