//! The adapter for Codex.

mod args;
mod config;
pub(super) mod hook;
mod installation;
mod route;

use std::time::Duration;

pub use self::config::{Config, DIR_VARIABLE, ROUTING_KEYS};
use super::adapter::{Adapter, InstructionFile, VariableNames};
use super::hook::answer::Answer;
use super::hook::call::Hooks;
use super::route::client::Routing;
use super::setup::hook_file::{JsonHooks, Layout, Timeout};
use super::setup::method::Setup;

pub(super) const ADAPTER: Adapter = Adapter {
    name: hook::SENDER.name,
    title: "Codex",
    settings_dirs: &[".codex"],
    instruction_file: InstructionFile { path: "AGENTS.md", header: "" },
    variables: VariableNames {
        config_dir: Some(DIR_VARIABLE),
        start_dir: None,
        session: &["CODEX_THREAD_ID"],
    },
    hooks: Hooks { parse: hook::parse, neutral_answer: || Answer::Nothing },
    setup: Setup::JsonHooks(JsonHooks {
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
        // Codex allows some events no longer than this.
        timeout: Some(Timeout { limit: Duration::from_secs(3), unit: Duration::from_secs(1) }),
    }),
    approval: "trust this project in Codex, then approve the hooks with /hooks",
    log: None,
    routing: Some(Routing {
        observe: route::observe,
        resolve: route::resolve,
        inherited: route::inherited,
        is_rerouted_by: route::is_rerouted_by,
    }),
};
