//! `whydid verify`.

use std::io::Write;

use anyhow::Result;

use crate::app::project::verify::{self, VerifyView};
use crate::cli::Context;
use crate::cli::busy::busy;
use crate::cli::caller::caller;
use crate::cli::render::style::{DIM, ERROR, GOOD, ID};
use crate::model::wording::{counted, one_line, printable};

const LISTED_PROBLEMS: usize = 50;

/// Check that the whole history can be read back
///
/// Checks every stored version against its hash and every link between records, and names the
/// changes that any damage affects. Exits 1 if there is damage.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  whydid verify\n  whydid verify --repair")]
pub struct Args {
    /// Rebuild the index from the packs, and heal versions that the project's files still hold
    #[arg(long)]
    repair: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = verify::open(&context.dir, &context.user, &caller())?;
        let mut view = busy("Checking", || verify::verify(&app))?;
        if self.repair {
            view = busy("Repairing", || verify::repair(&app, &view))?;
        }
        let mut out = context.output();
        if context.json {
            out.json(&view)?;
        } else {
            write_report(&mut out, &view)?;
        }
        out.finish()?;
        view.check()
    }
}

fn write_report(out: &mut impl Write, view: &VerifyView) -> Result<()> {
    if view.repaired > 0 {
        writeln!(out, "{GOOD}Repaired{GOOD:#} {}.", counted(view.repaired, "problem"))?;
    }
    for damage in view.damaged.iter().take(LISTED_PROBLEMS) {
        let paths: Vec<_> = damage.paths.iter().map(ToString::to_string).collect();
        let paths = one_line(&paths.join(", "), 200);
        writeln!(out, "{ERROR}Damaged:{ERROR:#} a version of {paths}")?;
        writeln!(out, "  {DIM}{}{DIM:#}", printable(&damage.cause))?;
        for (id, title) in &damage.changes {
            writeln!(out, "  affects {ID}{id}{ID:#}  {}", one_line(title, 80))?;
        }
    }
    for problem in view.broken_links.iter().take(LISTED_PROBLEMS) {
        writeln!(out, "{ERROR}Broken:{ERROR:#} {}", printable(problem))?;
    }
    if view.damaged.len().max(view.broken_links.len()) > LISTED_PROBLEMS {
        writeln!(out, "There is more, which `whydid verify --json` lists.")?;
    }
    if view.ok {
        let states = counted(view.states, "state");
        let contents = counted(view.contents, "file version");
        writeln!(out, "{GOOD}The history is sound:{GOOD:#} {states} and {contents} read back.")?;
    }
    Ok(())
}
