use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use base64::Engine as _;
use serde_json::json;

use crate::cli::render::json;
use crate::cli::{Context, numbers};
use crate::engine::query;
use crate::model::Slot;
use crate::{store, text};

/// Print a file as it was
///
/// Through a pipe or into a file, it gives the exact bytes.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  whydid show 3 src/app.py\n  whydid show 3 --before src/app.py"
)]
pub struct Args {
    /// A change's number or id, a state, a milestone or a line of work
    point: String,
    /// The file, which need not exist any more
    file: PathBuf,
    /// As it was just before the change, not just after it
    #[arg(long)]
    before: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        let state = numbers::resolve_state(context, &engine, &self.point, self.before, false)?;
        let (path, snapshot) = (context.path(&engine, &self.file)?, engine.snapshot()?);
        let bytes = match query::slot_at(&snapshot, &path, state)? {
            Slot::Present(entry) => store::read_blob(&snapshot, entry.hash)?,
            Slot::Unobserved => {
                bail!("{path} was not recorded at {state}: it was ignored, too large or unreadable")
            }
            Slot::Absent => bail!(
                "there was no file {path} at {state}\nhint: if that change deleted it, add --before"
            ),
        };
        drop(snapshot);
        if context.json {
            let text = str::from_utf8(&bytes).ok();
            let base64 = text.is_none().then(|| base64::prelude::BASE64_STANDARD.encode(&bytes));
            let mut out = context.output();
            out.json(&json::with_path(
                &path,
                json!({ "state": state.to_string(), "text": text, "base64": base64 }),
            ))?;
            return out.finish();
        }
        ensure!(
            !text::is_binary(&bytes) || !io::stdout().is_terminal(),
            "{path} is binary ({})\nhint: send it to a file with >",
            crate::model::wording::size(bytes.len() as u64)
        );
        context.print_bytes(&bytes)
    }
}
