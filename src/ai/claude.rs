//! One answer from Claude Code, with no tools, hooks or saved session.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::client::Run;
use super::provider::{Answer, Tokens};
use super::request::Request;
use crate::agents::route::ClientRoute;

pub fn ask(
    program: &Path,
    route: &ClientRoute,
    request: &Request,
    model: &str,
    timeout: Duration,
) -> Result<Answer> {
    if route.needs_plan {
        check_plan(Run::new(program, route)?, timeout)?;
    }
    let mut run = Run::new(program, route)?;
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

/// Has the client confirm that it would use the subscription. It knows of keys that whydid does
/// not, such as those in an administrator's settings.
fn check_plan(mut run: Run, timeout: Duration) -> Result<()> {
    run.command.args(["auth", "status"]);
    let output = run.finish("", timeout)?;
    let Ok(status) = serde_json::from_str::<Value>(&output.stdout) else {
        bail!("claude failed: {}", output.last_words());
    };
    ensure!(
        status["authMethod"] == "claude.ai" && status["apiProvider"] == "firstParty",
        "claude would not use the plan that made the change, so nothing was sent \
         (see `claude auth status`)"
    );
    Ok(())
}
