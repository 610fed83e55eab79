//! Gets one answer from Codex, with no tools, hooks or saved session.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::answer::{Answer, Tokens};
use super::subprocess::{Output, Subprocess};
use crate::agents::codex::{Config, DIR_VARIABLE, ROUTING_KEYS};
use crate::agents::route::ClientRoute;
use crate::ai::request::Request;
use crate::platform;

const SMALL_MODEL: &str = "gpt-6-luna";

const DISABLED_FEATURES: &[&str] =
    &["hooks", "shell_tool", "view_image", "goals", "apps", "plugins", "image_generation"];

/// The settings that stop Codex from offering other tools, or adding to the request.
const FIXED_SETTINGS: &[&str] = &[
    "web_search=disabled",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "skills.include_instructions=false",
    "project_doc_max_bytes=0",
    "include_permissions_instructions=false",
    "include_environment_context=false",
];

/// The keys of the user's config that hold their opt-outs.
const OPT_OUT_KEYS: &[&str] = &["analytics", "feedback"];

/// The files in Codex's own directory that it adds to every request.
const PERSONAL_INSTRUCTIONS: &[&str] = &["AGENTS.md", "AGENTS.override.md"];

/// The files in Codex's own directory that it needs in order to sign in.
const LOGIN_FILES: &[&str] = &["auth.json", ".env", "installation_id"];

/// Runs Codex on `route`, and returns its answer.
pub(super) fn ask(
    program: &Path,
    route: &ClientRoute,
    request: &Request,
    model: Option<&str>,
    timeout: Duration,
) -> Result<Answer> {
    let config = Config::read(&route.dir)?;
    let mut process = Subprocess::new(program, route)?;
    hide_personal_instructions(&mut process, &route.dir, &config)?;
    let model = model.unwrap_or(default_model(&config));
    let catalog = process.write_file("catalog.json", &model_catalog(model, request).to_string())?;
    let schema = process.write_file("schema.json", &request.schema().to_string())?;

    let command = &mut process.command;
    command.args(["exec", "--json", "--skip-git-repo-check", "--ephemeral"]);
    // Only ignoring the user's config stops their MCP servers.
    command.arg("--ignore-user-config");
    command.args(["--sandbox", "read-only", "--model", model, "--output-schema"]).arg(schema);
    for feature in DISABLED_FEATURES {
        command.args(["-c", &format!("features.{feature}=false")]);
    }
    for setting in FIXED_SETTINGS {
        command.args(["-c", setting]);
    }
    add_setting(command, "model_catalog_json", &catalog.to_string_lossy().as_ref().into());
    carry_over_user_settings(command, &config);
    command.arg("-");
    read_answer(&process.run(request.input(), timeout)?)
}

/// Returns OpenAI's small model, or the user's own with another provider, which is unlikely to have
/// that one.
fn default_model(config: &Config) -> &str {
    match config.text("model") {
        Some(model) if !config.has_default_provider() => model,
        _ => SMALL_MODEL,
    }
}

/// Passes on the user's opt-outs, and the settings that make the request go where their Codex sends
/// its own.
fn carry_over_user_settings(command: &mut Command, config: &Config) {
    for key in ROUTING_KEYS.iter().chain(OPT_OUT_KEYS) {
        if let Some(value) = config.get(key) {
            add_setting(command, key, value);
        }
    }
    if let Some(provider) = config.provider() {
        let provider = move_secrets_to_environment(provider.clone(), command);
        let providers = toml::Table::from_iter([(config.provider_name().into(), provider.into())]);
        add_setting(command, "model_providers", &providers.into());
    }
}

fn add_setting(command: &mut Command, key: &str, value: &toml::Value) {
    command.args(["-c", &format!("{key}={value}")]);
}

/// Reads the answer from the events that Codex printed, one to a line.
fn read_answer(output: &Output) -> Result<Answer> {
    let events: Vec<Value> = output.stdout.lines().flat_map(serde_json::from_str).collect();
    let last_of = |kind: &str| {
        events.iter().rfind(|event| event["type"] == kind || event["item"]["type"] == kind)
    };
    if let Some(text) = last_of("agent_message").and_then(|event| event["item"]["text"].as_str())
        && let Some(completed) = last_of("turn.completed")
    {
        return Answer::from_text(text, Tokens::from_usage(&completed["usage"]));
    }
    match last_of("turn.failed").and_then(|event| event["error"]["message"].as_str()) {
        Some(message) => bail!("codex failed: {message}"),
        None => bail!("codex failed: {}", output.failure_reason()),
    }
}

/// Keeps the user's own `AGENTS.md` out of the request, which no setting of Codex's does.
///
/// Codex gets another directory, with only links to its login, through which it can still store a
/// renewed token.
fn hide_personal_instructions(process: &mut Subprocess, dir: &Path, config: &Config) -> Result<()> {
    let has_instructions = PERSONAL_INSTRUCTIONS.iter().any(|name| dir.join(name).exists());
    // A login in the OS keychain is filed under the directory's path, and cannot be had from another.
    if !has_instructions || !config.keeps_login_in_file() {
        return Ok(());
    }
    let bare_dir = process.create_dir("codex")?;
    for name in LOGIN_FILES {
        let original = std::path::absolute(dir.join(name))?;
        if original.exists() {
            platform::link_file(&original, &bare_dir.join(name))
                .with_context(|| format!("cannot link to {}", original.display()))?;
        }
    }
    process.command.env(DIR_VARIABLE, bare_dir);
    Ok(())
}

/// Returns a catalog whose one model is offered no tools. Codex goes by this, not by a setting.
fn model_catalog(model: &str, request: &Request) -> Value {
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

/// Moves a provider's token and headers into the command's environment, and returns the table that
/// refers to them there. Other users of the machine can read a command line, but not an environment.
fn move_secrets_to_environment(mut provider: toml::Table, command: &mut Command) -> toml::Table {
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
        let variables = provider.entry("env_http_headers").or_insert(toml::Table::new().into());
        if let Some(variables) = variables.as_table_mut() {
            for (header, value) in headers {
                variables.entry(header).or_insert_with(|| export(&value));
            }
        }
    }
    provider
}
