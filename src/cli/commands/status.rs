//! `whydid status`.

use std::io::Write;

use anyhow::Result;

use super::agents;
use crate::app::project::status::{self, StatusView};
use crate::cli::Context;
use crate::cli::render::status::{describe_watcher, write_unprotected};
use crate::cli::render::style::DIM;
use crate::cli::render::{change, generated};
use crate::model::Time;
use crate::model::wording::{counted, printable, size};

/// Show whether the project is protected, and the latest change
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid status")]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open_with_watcher()?;
        context.catch_up(&app);
        let view = status::status(&app)?;
        let mut out = context.output();
        if context.json {
            out.json(&view)?;
            return out.finish();
        }
        let protection = &view.protection;
        writeln!(out, "{}\n", describe_watcher(&protection.watcher))?;
        for (label, value) in fields(&view, app.now()) {
            writeln!(out, "{DIM}{label:9}{DIM:#}{}", printable(&value))?;
        }
        if let Some(latest) = status::latest_change(&app, protection)? {
            writeln!(out)?;
            change::write_row(&mut out, "1", &latest, app.now())?;
        }
        write_unprotected(&mut out, &protection.unprotected)?;
        generated::write_problems(&mut out, &view.ai.problems)?;
        agents::write_silent_agents(&mut out, &protection.agents)?;
        out.finish()
    }
}

/// Returns the rows of the table, each with its label.
fn fields(view: &StatusView, now: Time) -> Vec<(&'static str, String)> {
    let status = &view.protection;
    let project = match status.git.as_ref().and_then(|head| head.branch.as_ref()) {
        Some(branch) => format!("{}, on git branch {branch}", status.root),
        None => status.root.clone(),
    };
    let files = counted(status.files as usize, "file");
    let changes = counted(status.changes, "change");
    let mut fields = vec![
        ("Project", project),
        ("History", format!("{changes} to {files}, in {}", size(status.store_bytes))),
        ("Disk", status.disk.text.clone()),
        ("Spare", status.spare.text.clone()),
        ("State", format!("{} on line {}", status.state, status.branch)),
    ];
    for worktree in &status.worktrees {
        let state = if worktree.watching {
            "watching"
        } else if worktree.has_history {
            "not watching"
        } else {
            "no history"
        };
        fields.push(("Worktree", format!("{}: {state}", worktree.path)));
    }
    if let Some(test) = &status.test {
        let result = &test.result;
        let age = change::ago(result.time, now);
        let since = if test.state == status.state { "" } else { "; files have changed since" };
        fields.push(("Tests", format!("{} {age} ({}){since}", result.outcome, result.command)));
    }
    if let Some(usage) = &view.ai.usage_line {
        fields.push(("AI", usage.clone()));
    }
    fields
}
