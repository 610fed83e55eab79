//! The adapter for Claude Code.
//!
//! Other agents have copied its hook payload and its tools' names, so their adapters use
//! [`payload`] and [`tools`] too.

mod hook;
mod identity;
pub(super) mod payload;
mod prompt;
mod route;
mod settings;
pub(super) mod tools;
pub(super) mod transcript;

use std::time::Duration;

use super::adapter::{Adapter, InstructionFile, VariableNames};
use super::hook::answer::Answer;
use super::hook::call::Hooks;
use super::route::client::Routing;
use super::setup::hook_file::{JsonHooks, Layout, Timeout};
use super::setup::method::Setup;

pub const ADAPTER: Adapter = Adapter {
    name: identity::NAME,
    title: "Claude Code",
    settings_dirs: &[".claude"],
    instruction_file: InstructionFile { path: "CLAUDE.md", header: "" },
    variables: VariableNames {
        config_dir: Some(settings::DIR_VARIABLE),
        // A payload's `cwd` follows the agent's `cd`, even out of the project.
        start_dir: Some("CLAUDE_PROJECT_DIR"),
        session: &[
            "CLAUDECODE",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_SSE_PORT",
            "CLAUDE_PROJECT_DIR",
        ],
    },
    hooks: Hooks { parse: hook::parse, neutral_answer: || Answer::Nothing },
    setup: Setup::JsonHooks(JsonHooks {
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
        timeout: Some(Timeout { limit: Duration::from_secs(3), unit: Duration::from_secs(1) }),
    }),
    approval: "trust this folder when Claude Code asks",
    log: Some(&transcript::Transcripts),
    routing: Some(Routing {
        observe: route::observe,
        resolve: route::resolve,
        inherited: route::inherited,
        is_rerouted_by: |_project| false,
    }),
};
