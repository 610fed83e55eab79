use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use crate::ai::Explainer;
use crate::cli::Context;
use crate::cli::busy::busy;
use crate::cli::output::note;
use crate::model::wording::counted;
use crate::reports::{self, Format};

/// Write the whole history, with its diffs, as JSON, Markdown or one HTML page
///
/// Secrets are redacted, and files that only the `include` setting brought in are left out.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid export --format html --output ../history.html")]
pub struct Args {
    /// [default: by the extension of --output, or json]
    #[arg(long)]
    format: Option<Kind>,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let engine = context.open()?;
        context.catch_up(&engine);
        let by_name =
            || clap::ValueEnum::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let format = match self.format.or_else(by_name) {
            None if context.json => Format::JsonLines,
            None | Some(Kind::Json) => Format::Json,
            Some(Kind::Markdown) => Format::Markdown,
            Some(Kind::Html) => Format::Html,
        };
        let explainer = Explainer::new(&engine);
        let Some(path) = self.output.as_ref().filter(|path| *path != Path::new("-")) else {
            let mut out = context.output();
            reports::export(&explainer, format, &mut out)?;
            return out.finish();
        };
        let changes = write_file(&explainer, format, &context.folder.join(path), self.force)
            .with_context(|| format!("cannot write {}", path.display()))?;
        note(format_args!("Wrote {} to {}", counted(changes, "change"), path.display()));
        Ok(())
    }
}

fn write_file(
    explainer: &Explainer,
    format: Format,
    path: &Path,
    may_replace: bool,
) -> Result<usize> {
    // A pipe or a device is written to, never replaced.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return reports::export(explainer, format, &mut File::options().write(true).open(path)?);
    }
    ensure!(
        may_replace || path.symlink_metadata().is_err(),
        "it exists already\nhint: choose another name, or add --force to replace it"
    );
    busy("Exporting", || reports::export_to(explainer, format, path))
}
