//! `whydid export`: the whole history as one document.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::ValueEnum;

use crate::app::App;
use crate::app::explain::{self, ExportFormat, IfExists, SaveOutcome};
use crate::cli::busy::busy;
use crate::cli::context::Context;
use crate::cli::output::note;
use crate::model::wording::counted;
use crate::model::{Error, ErrorKind, Hint};

/// Write the whole history, with its diffs, as JSON, Markdown or one HTML page
///
/// Secrets are redacted, and files that only the `include` setting brought in are left out.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid export --format html --output ../history.html")]
pub struct Args {
    /// [default: by the extension of --output, or json]
    #[arg(long)]
    format: Option<FormatArg>,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatArg {
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        context.catch_up(&app);
        let format = match self.format.or_else(|| self.format_by_extension()) {
            None if context.json => ExportFormat::JsonLines,
            None | Some(FormatArg::Json) => ExportFormat::Json,
            Some(FormatArg::Markdown) => ExportFormat::Markdown,
            Some(FormatArg::Html) => ExportFormat::Html,
        };
        let Some(path) = self.output.as_ref().filter(|path| *path != Path::new("-")) else {
            let mut out = context.output();
            explain::export(&app, format, &mut out)?;
            return out.finish();
        };
        let changes = self
            .write_file(&app, format, &context.dir.join(path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        note(format_args!("Wrote {} to {}", counted(changes, "change"), path.display()));
        Ok(())
    }

    /// Returns the format that the output file's extension names, if it names one.
    fn format_by_extension(&self) -> Option<FormatArg> {
        let extension = self.output.as_ref()?.extension()?.to_str()?;
        let ignore_case = true;
        FormatArg::from_str(extension, ignore_case).ok()
    }

    /// Exports to `path`, and returns the number of changes that were written.
    fn write_file(&self, app: &App, format: ExportFormat, path: &Path) -> Result<usize> {
        // A pipe or a device is written to, never replaced.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return explain::export(app, format, &mut File::options().write(true).open(path)?);
        }
        let if_exists = if self.force { IfExists::Replace } else { IfExists::Keep };
        match busy("Exporting", || explain::save_export(app, format, path, if_exists))? {
            SaveOutcome::Saved { changes } => Ok(changes),
            SaveOutcome::AlreadyExists => {
                let hint = Hint::advice("choose another name, or add --force to replace it");
                bail!(Error::new(ErrorKind::Refused, "it exists already").hint(hint))
            }
        }
    }
}
