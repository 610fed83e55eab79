//! `whydid milestone`: labels a state, and lists or removes the labels.

use std::io::Write;

use anyhow::Result;

use crate::app::history::milestone::{self, MilestoneView};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{Output, note};
use crate::cli::render::change;
use crate::cli::render::style::{DIM, ID, STRONG};
use crate::model::Time;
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
        let app = context.open()?;
        let mut out = context.output();
        if let Some(label) = self.remove {
            let removed = milestone::remove(&app, label)?;
            if context.json {
                out.json(&removed)?;
            } else {
                writeln!(out, "Removed the milestone {}", printable(&removed.label))?;
            }
            return out.finish();
        }
        let milestones = match &self.point {
            Some(point) => {
                vec![milestone::add(&app, &caller(), point, self.label.join(" "))?]
            }
            None => milestone::list(&app)?,
        };
        if milestones.is_empty() && !context.json {
            note("No milestones yet. `whydid milestone 1 LABEL` labels the latest change.");
        }
        for milestone in &milestones {
            if context.json {
                out.json(milestone)?;
            } else {
                write_milestone(&mut out, milestone, app.now())?;
            }
        }
        out.finish()
    }
}

fn write_milestone(out: &mut Output, milestone: &MilestoneView, now: Time) -> Result<()> {
    let label = printable(&milestone.label);
    let id = milestone.change;
    let age = change::ago(milestone.time, now);
    let title = one_line(&milestone.title, 60);
    Ok(writeln!(out, "{STRONG}★ {label}{STRONG:#}  {ID}{id}{ID:#}  {DIM}{age}{DIM:#}  {title}")?)
}
