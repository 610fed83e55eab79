//! `whydid show`: prints a file as it was.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::app::history::Side;
use crate::app::history::show::{self, ShowRequest};
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::model::wording::size;
use crate::model::{Error, ErrorKind, Hint};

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
        let app = context.open()?;
        let request = ShowRequest {
            point: self.point,
            side: if self.before { Side::Before } else { Side::After },
            path: context.path(&app, &self.file)?,
        };
        let file = show::show(&app, &caller(), request)?;
        if context.json {
            let mut out = context.output();
            out.json(&file)?;
            return out.finish();
        }
        if file.is_binary() && io::stdout().is_terminal() {
            let message = format!("{} is binary ({})", file.path, size(file.bytes.len() as u64));
            let hint = Hint::advice("send it to a file with >");
            bail!(Error::new(ErrorKind::Refused, message).hint(hint));
        }
        context.print_bytes(&file.bytes)
    }
}
