use std::io::Write;

use anyhow::Result;
use serde_json::json;

use crate::cli::output::note;
use crate::cli::render::style::{DIM, ID, STRONG};
use crate::cli::render::{change, json};
use crate::cli::{Context, numbers};
use crate::engine::{query, record};
use crate::model::wording::{one_line, printable};

/// Label a state so that it is easy to find again, or list the labels
///
/// A label works wherever a number or an id does, and its state is never pruned.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid milestone 1 'v1 launch'\n  whydid milestone\n  whydid milestone --remove 'v1 launch'"
)]
pub struct Args {
    /// A change's number or id, or a state
    #[arg(requires = "label")]
    point: Option<String>,
    /// What to call it
    label: Vec<String>,
    /// Remove this label; the state stays
    #[arg(long, value_name = "LABEL", conflicts_with = "point")]
    remove: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let mut out = context.output();
        if let Some(label) = &self.remove {
            record::remove_milestone(&engine, label)?;
            match context.json {
                true => out.json(&json!({ "removed": label }))?,
                false => writeln!(out, "Removed the milestone {}", printable(label))?,
            }
            return out.finish();
        }
        let label = self.label.join(" ");
        if let Some(point) = &self.point {
            record::set_milestone(
                &engine,
                numbers::resolve_state(context, &engine, point, false, false)?,
                &label,
            )?;
        }
        let snapshot = engine.snapshot()?;
        let mut milestones = query::list_milestones(&snapshot)?;
        milestones.retain(|milestone| self.point.is_none() || milestone.label == label);
        if milestones.is_empty() && !context.json {
            note("No milestones yet. `whydid milestone 1 LABEL` labels the latest change.");
        }
        for milestone in milestones {
            let (id, time) = (milestone.change, query::get_state(&snapshot, milestone.state)?.time);
            let title = query::change_title(&snapshot, &query::get_change(&snapshot, id)?)?;
            if context.json {
                let (id, state) = (id.to_string(), milestone.state.to_string());
                out.json(&json!({ "label": milestone.label, "id": id, "state": state, "time": json::time(time), "title": title }))?;
                continue;
            }
            write!(out, "{STRONG}★ {}{STRONG:#}  {ID}{id}{ID:#}  ", printable(&milestone.label))?;
            writeln!(out, "{DIM}{}{DIM:#}  {}", change::age(time), one_line(&title, 60))?;
        }
        out.finish()
    }
}
