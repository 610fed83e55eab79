use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::{agents, daemon};
use crate::ai::{self, AiStatus, Explainer};
use crate::cli::Context;
use crate::cli::render::style::{DIM, WARNING};
use crate::cli::render::{change, json, told};
use crate::engine::project::{self, Engine, Worktree};
use crate::engine::query::{self, Status, Usage};
use crate::model::Unprotected;
use crate::model::wording::{counted, printable, size};

const LISTED_FILES: usize = 50;

/// Show whether the project is protected, and the latest change
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid status")]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open_with_watcher()?;
        context.catch_up(&engine);
        let status = query::project_status(&engine)?;
        let mut out = context.output();
        if context.json {
            out.json(&to_json(&engine, &status))?;
            return out.finish();
        }
        writeln!(out, "{}\n", daemon::describe(status.watcher.as_ref()))?;
        let git = status.git.as_ref().and_then(|head| head.branch.as_ref());
        let git = git.map_or(String::new(), |branch| format!(", on git branch {branch}"));
        field(&mut out, "Project", &format!("{}{git}", engine.root().display()))?;
        let (files, changes) =
            (counted(status.head.files as usize, "file"), counted(status.changes, "change"));
        field(
            &mut out,
            "History",
            &format!("{changes} to {files}, in {}", size(status.store_bytes)),
        )?;
        field(&mut out, "Disk", &status.usage.to_string())?;
        field(&mut out, "Spare", &status.cover.to_string())?;
        field(&mut out, "State", &format!("{} on line {}", status.head.state, status.head.line))?;
        for worktree in &status.worktrees {
            let state = match project::watcher_info(&worktree.location) {
                Some(_) => "watching",
                None if worktree.has_history() => "not watching",
                None => "no history",
            };
            field(&mut out, "Worktree", &format!("{}: {state}", worktree.location.root.display()))?;
        }
        if let Some((state, test)) = &status.test {
            let since = if *state == status.head.state { "" } else { "; files have changed since" };
            let (word, age, command) = (test.word(), change::age(test.time), &test.command.text);
            field(&mut out, "Tests", &format!("{word} {age} ({command}){since}"))?;
        }
        let ai = ai::ai_status(&Explainer::new(&engine));
        if let Ok(ai) = &ai {
            field(&mut out, "AI", &told::ai_usage(ai))?;
        }
        if let Some(latest) = &status.latest {
            writeln!(out)?;
            change::row(&mut out, &engine.snapshot()?, "1", latest)?;
        }
        write_unprotected(&mut out, &status.unprotected)?;
        told::problems(&mut out, &AiStatus::problems_in(ai))?;
        agents::write_silent(&mut out, &status.agents)?;
        out.finish()
    }
}

fn field(out: &mut impl Write, label: &str, value: &str) -> Result<()> {
    Ok(writeln!(out, "{DIM}{label:9}{DIM:#}{}", printable(value))?)
}

pub fn write_unprotected(out: &mut impl Write, files: &[Unprotected]) -> Result<()> {
    if !files.is_empty() {
        writeln!(out, "\n{WARNING}Not protected:{WARNING:#}")?;
    }
    for file in files.iter().take(LISTED_FILES) {
        writeln!(out, "  {}  {DIM}{}{DIM:#}", file.path, file.gap.reason())?;
    }
    if files.len() > LISTED_FILES {
        writeln!(
            out,
            "  and {} more, which `whydid status --json` lists",
            files.len() - LISTED_FILES
        )?;
    }
    Ok(())
}

pub fn to_json(engine: &Engine, status: &Status) -> Value {
    let unprotected =
        |file: &Unprotected| json::with_path(&file.path, json!({ "reason": file.gap.reason() }));
    let mut line = daemon::to_json(status.watcher.as_ref());
    line["root"] = json!(engine.root().to_string_lossy());
    line["state"] = json!(status.head.state.to_string());
    line["branch"] = json!(status.head.line);
    line["files"] = json!(status.head.files);
    line["changes"] = json!(status.changes);
    line["latest"] = json!(json::id(status.latest.as_ref().map(|row| row.change.id)));
    line["unfinished"] =
        json!(status.unfinished.as_ref().map(|unfinished| unfinished.rest.operation.kind()));
    line["unprotected"] = status.unprotected.iter().map(unprotected).collect();
    line["test"] = json!(status.test.as_ref().map(|(state, result)| {
        let mut test = json::test(result);
        test["state"] = json!(state.to_string());
        test
    }));
    line["ai"] = told::ai_to_json(ai::ai_status(&Explainer::new(engine)));
    line["store_bytes"] = json!(status.store_bytes);
    let Usage { contents, first_snapshot, budget, largest, is_tight, .. } = &status.usage;
    let largest =
        largest.iter().map(|(path, bytes)| json::with_path(path, json!({ "bytes": bytes })));
    line["disk"] = json!({
        "contents_bytes": contents,
        "first_snapshot_bytes": first_snapshot,
        "budget_bytes": budget,
        "short_of_room": is_tight,
        "largest": largest.collect::<Vec<_>>(),
    });
    line["spare"] = json!({ "cover": status.cover.name(), "text": status.cover.to_string() });
    line["agents"] = status.agents.iter().map(agents::to_json).collect();
    let worktree = |worktree: &Worktree| {
        let (path, watching) = (
            worktree.location.root.to_string_lossy(),
            project::watcher_info(&worktree.location).is_some(),
        );
        json!({ "path": path, "has_history": worktree.has_history(), "watching": watching })
    };
    line["worktrees"] = status.worktrees.iter().map(worktree).collect();
    line
}
