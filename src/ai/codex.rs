//! One answer from Codex, with no tools, hooks or saved session.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::client::Run;
use super::provider::{Answer, Tokens};
use super::request::Request;
use crate::agents::route::ClientRoute;
use crate::agents::route::codex::{Config, FOLDER_VARIABLE, ROUTING};
use crate::platform;

const SMALL_MODEL: &str = "gpt-6-luna";

const FEATURES_OFF: &[&str] =
    &["hooks", "shell_tool", "view_image", "goals", "apps", "plugins", "image_generation"];

const SETTINGS: &[&str] = &[
    "web_search=disabled",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "skills.include_instructions=false",
    "project_doc_max_bytes=0",
    "include_permissions_instructions=false",
    "include_environment_context=false",
];

/// The user's opt-outs.
const CARRIED: &[&str] = &["analytics", "feedback"];

const PERSONAL_INSTRUCTIONS: &[&str] = &["AGENTS.md", "AGENTS.override.md"];

pub fn ask(
    program: &Path,
    route: &ClientRoute,
    request: &Request,
    model: Option<&str>,
    timeout: Duration,
) -> Result<Answer> {
    let config = Config::read(&route.folder)?;
    let mut run = Run::new(program, route)?;
    hide_personal_instructions(&mut run, &route.folder, &config)?;
    // Another provider is unlikely to have OpenAI's small model.
    let fallback = match config.0.get("model").and_then(toml::Value::as_str) {
        Some(own) if !config.has_usual_provider() => own,
        _ => SMALL_MODEL,
    };
    let model = model.unwrap_or(fallback);
    let catalog = run.file("catalog.json", &catalog(model, request).to_string())?;
    let schema = run.file("schema.json", &request.schema().to_string())?;

    let command = &mut run.command;
    command.args([
        "exec",
        "--json",
        "--skip-git-repo-check",
        "--ephemeral",
        "--ignore-user-config",
    ]);
    command.args(["--sandbox", "read-only", "--model", model, "--output-schema"]).arg(schema);
    let features = FEATURES_OFF.iter().map(|name| format!("features.{name}=false"));
    for setting in features.chain(SETTINGS.iter().map(|setting| setting.to_string())) {
        command.args(["-c", &setting]);
    }
    set(command, "model_catalog_json", catalog.to_string_lossy().as_ref().into());
    // Only ignoring the user's config stops their MCP servers, but the request must still go where
    // their Codex sends its own.
    for (name, value) in ROUTING.iter().chain(CARRIED).filter_map(|n| config.0.get_key_value(*n)) {
        set(command, name, value.clone());
    }
    if let Some(table) = config.provider() {
        let name = config.provider_name();
        let table = with_secrets_in_environment(table.clone(), command);
        set(
            command,
            "model_providers",
            toml::Table::from_iter([(name.into(), table.into())]).into(),
        );
    }
    command.arg("-");

    let output = run.finish(request.input(), timeout)?;
    let events: Vec<Value> = output.stdout.lines().flat_map(serde_json::from_str).collect();
    let last = |kind: &str| events.iter().rfind(|e| e["type"] == kind || e["item"]["type"] == kind);
    let text = last("agent_message").and_then(|event| event["item"]["text"].as_str());
    let (Some(text), Some(end)) = (text, last("turn.completed")) else {
        let complaint = last("turn.failed").and_then(|event| event["error"]["message"].as_str());
        bail!("codex failed: {}", complaint.map_or(output.last_words(), str::to_owned));
    };
    Answer::from_text(text, Tokens::read(&end["usage"]))
}

/// Codex adds the `AGENTS.md` in its folder to every request, and no setting stops that. So it gets
/// a folder with only a link to its login, through which it can still store a renewed token.
fn hide_personal_instructions(run: &mut Run, folder: &Path, config: &Config) -> Result<()> {
    let has_instructions = PERSONAL_INSTRUCTIONS.iter().any(|name| folder.join(name).exists());
    // A login in the OS keychain is filed under the folder's path, and cannot be had from another.
    if !has_instructions || !config.keeps_login_in_file() {
        return Ok(());
    }
    let bare = run.folder("codex")?;
    for name in ["auth.json", ".env", "installation_id"] {
        let original = std::path::absolute(folder.join(name))?;
        if original.exists() {
            platform::link_file(&original, &bare.join(name))
                .with_context(|| format!("cannot link to {}", original.display()))?;
        }
    }
    run.command.env(FOLDER_VARIABLE, bare);
    Ok(())
}

fn set(command: &mut Command, name: &str, value: toml::Value) {
    command.args(["-c", &format!("{name}={value}")]);
}

/// The model's entry in Codex's catalog decides which tools it is offered. This one has none.
fn catalog(model: &str, request: &Request) -> Value {
    json!({"models": [{
        "slug": model,
        "display_name": model,
        "base_instructions": request.instructions(),
        "shell_type": "disabled",
        "experimental_supported_tools": [],
        "supported_reasoning_levels": [],
        "support_verbosity": false,
        "supported_in_api": true,
        "visibility": "list",
        "priority": 1,
        "truncation_policy": {"mode": "tokens", "limit": 10000},
    }]})
}

/// Other users of the machine can read a command line, but not its environment.
fn with_secrets_in_environment(mut provider: toml::Table, command: &mut Command) -> toml::Table {
    let mut count = 0;
    let mut export = |secret: &toml::Value| {
        count += 1;
        let name = format!("WHYDID_CODEX_SECRET_{count}");
        command.env(&name, secret.as_str().unwrap_or_default());
        toml::Value::from(name)
    };
    if let Some(token) = provider.remove("experimental_bearer_token") {
        provider.entry("env_key").or_insert_with(|| export(&token));
    }
    if let Some(toml::Value::Table(headers)) = provider.remove("http_headers") {
        let named = provider.entry("env_http_headers").or_insert(toml::Table::new().into());
        if let Some(named) = named.as_table_mut() {
            for (header, value) in headers {
                named.entry(header).or_insert_with(|| export(&value));
            }
        }
    }
    provider
}
