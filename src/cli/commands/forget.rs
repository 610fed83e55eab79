use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::cli::busy::busy;
use crate::cli::output::{note, warn};
use crate::cli::render::json;
use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};
use crate::text::counted;

/// Remove a file's contents from all history, such as a secret
///
/// Its versions go under every name that they had, and it is excluded from now on. The file itself
/// is not touched. Prompts and replies that quote it stay. This cannot be undone.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid forget .env")]
pub struct Args {
    /// A file or a folder, which need not exist any more
    path: PathBuf,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let path = context.path(&engine, &self.path)?;
        context.catch_up(&engine);
        let plan = engine.history()?.plan_forget(&path)?;
        if !plan.contents.is_empty() && !self.yes {
            let versions = counted(plan.contents.len(), "version");
            note(format_args!("This removes {versions} of {path} from the history, for good."));
            for name in &plan.other_names {
                note(format_args!("  also as {name}"));
            }
            ask::confirm("Go ahead?")?;
        }
        let done = busy("Forgetting", || engine.forget(&path))?;
        context.catch_up(&engine);
        let earlier = engine.location().set_aside_folder();
        if earlier.exists() {
            warn(format_args!(
                "histories that were set aside earlier may hold it too; delete {} to be rid of them",
                earlier.display()
            ));
        }
        let mut out = context.output();
        if context.json {
            let names: Vec<_> = done.other_names.iter().map(json::path).collect();
            out.json(&json::with_path(
                &path,
                json!({ "versions": done.contents.len(), "other_names": names }),
            ))?;
        } else if done.contents.is_empty() {
            writeln!(out, "Nothing to forget: the history holds no version of {path}.")?;
        } else {
            writeln!(
                out,
                "{GOOD}Forgot {} of {path}{GOOD:#}",
                counted(done.contents.len(), "version")
            )?;
            done.other_names.iter().try_for_each(|name| writeln!(out, "  also as {name}"))?;
            writeln!(out, "It is now under \"exclude\" in the config, and is not recorded again.")?;
        }
        out.finish()
    }
}
