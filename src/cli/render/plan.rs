//! Previews of plans, and reports of what was written.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::change::named;
use super::diff::Versions;
use super::json;
use super::style::{DIM, GOOD, ID, WARNING};
use crate::cli::output::warn;
use crate::engine::project::Engine;
use crate::engine::query::FileStatus;
use crate::engine::rewind::{self, Applied, Plan};
use crate::model::Step;
use crate::model::wording::{counted, printable};

/// Before a question, a longer diff would push out of sight what it is about.
const PREVIEW_LINES: usize = 60;

const LISTED_FILES: usize = 20;

/// The diff that the plan would make, in full or cut short, and then every file that it would write.
pub fn preview(out: &mut impl Write, engine: &Engine, plan: &Plan, in_full: bool) -> Result<()> {
    let snapshot = &engine.snapshot()?;
    let mut room = if in_full { usize::MAX } else { PREVIEW_LINES };
    for step in plan.steps() {
        let mut diff = Vec::new();
        Versions::read(&step.path, (step.from, step.to), |entry| plan.bytes_of(snapshot, entry))?
            .write(&mut diff)?;
        let lines = crate::text::lines(&diff);
        out.write_all(&lines[..lines.len().min(room)].concat())?;
        if lines.len() > room {
            writeln!(out, "{DIM}… --dry-run shows the whole diff{DIM:#}")?;
            break;
        }
        room -= lines.len();
    }
    let deleted = plan.steps().iter().filter(|step| step.to.is_none()).count();
    match (plan.steps().len() - deleted, deleted) {
        (0, 0) => {}
        (written, 0) => writeln!(out, "\nThis writes {}:", counted(written, "file"))?,
        (0, _) => writeln!(out, "\nThis deletes {}:", counted(deleted, "file"))?,
        (written, _) => {
            writeln!(out, "\nThis writes {} and deletes {deleted}:", counted(written, "file"))?
        }
    }
    files(out, &Vec::from_iter(plan.steps()), usize::MAX)?;
    let expected = rewind::rehearse(engine, snapshot, plan)?;
    if let Some(names) = expected.index.updated_names() {
        writeln!(out, "It does the same to what is staged in git, for {names}.")?;
    }
    for warning in expected.warnings() {
        writeln!(out, "{WARNING}note:{WARNING:#} {}", printable(&warning))?;
    }
    Ok(())
}

fn files(out: &mut impl Write, steps: &[&Step], most: usize) -> Result<()> {
    for step in steps.iter().take(most) {
        let deleted = if step.to.is_none() { " (deleted)" } else { "" };
        writeln!(out, "  {}{deleted}", named(FileStatus::of(step.from, step.to), &step.path))?;
    }
    if steps.len() > most {
        writeln!(out, "  {DIM}and {} more{DIM:#}", steps.len() - most)?;
    }
    Ok(())
}

fn steps_taken<'p>(plan: &'p Plan, applied: &Applied) -> Vec<&'p Step> {
    plan.steps().iter().filter(|step| !applied.has_left(&step.path)).collect()
}

pub fn warn_of_obstacles(plan: &Plan) {
    for (path, obstacle) in &plan.obstacles {
        warn(format_args!("{path} is left alone: {obstacle}"));
    }
}

/// Says that it is `done`, and how to take it back.
pub fn report(out: &mut impl Write, done: &str, plan: &Plan, applied: &Applied) -> Result<()> {
    writeln!(out, "{GOOD}{done}{GOOD:#}")?;
    files(out, &steps_taken(plan, applied), LISTED_FILES)?;
    if let Some(names) = applied.index.updated_names() {
        writeln!(out, "Did the same to what is staged in git, for {names}.")?;
    }
    if let Some(id) = applied.change {
        writeln!(out, "To take this back: whydid undo {ID}{id}{ID:#}")?;
    }
    Ok(())
}

pub fn warn_of_outcome(applied: &Applied) {
    // A dry run has said it all in its preview.
    for warning in applied.change.map(|_| applied.warnings()).unwrap_or_default() {
        warn(printable(&warning));
    }
}

/// The one line that an operation gives scripts, whether or not anything was written.
pub fn to_json(plan: &Plan, applied: &Applied) -> Value {
    let steps = steps_taken(plan, applied).into_iter();
    let obstacles = plan.obstacles.iter().map(|(path, why)| (path, why.to_string()));
    let hindrances = applied.left.iter().map(|left| (&left.path, left.hindrance.to_string()));
    let left = obstacles
        .chain(hindrances)
        .map(|(path, reason)| json::with_path(path, json!({ "reason": reason })));
    json!({
        "id": json::id(applied.change),
        "files": steps.clone().map(|step| json::path(&step.path)).collect::<Vec<_>>(),
        "steps": steps
            .map(|step| json::with_path(&step.path, json!({ "status": FileStatus::of(step.from, step.to).name() })))
            .collect::<Vec<_>>(),
        "left_alone": left.collect::<Vec<_>>(),
        "index": {
            "updated": applied.index.updated.iter().map(json::path).collect::<Vec<_>>(),
            "left": applied.index.left.iter()
                .map(|left| json!({ "reason": left.reason, "command": left.command }))
                .collect::<Vec<_>>(),
        },
        "overlaps": [],
        "dependents": [],
    })
}
