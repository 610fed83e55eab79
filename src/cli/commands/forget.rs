//! `whydid forget`: removes a file's contents, or a text, from all history.

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::app::App;
use crate::app::forget::{self, ForgottenPath, ForgottenText, PathPreview, QuoteCounts};
use crate::cli::ask;
use crate::cli::busy::busy;
use crate::cli::caller::caller;
use crate::cli::context::Context;
use crate::cli::output::{note, warn};
use crate::cli::render::style::GOOD;
use crate::model::LONGEST_TEXT;
use crate::model::wording::{counted, printable};
use crate::model::{Error, ErrorKind, Hint};

/// The most files that a warning names.
const MAX_NAMED_FILES: usize = 10;

/// Remove a file's contents or a text from all history, such as a secret
///
/// A file's versions go under every name that they had, and it is excluded from now on. The file
/// itself is not touched. A text is masked in every prompt, reply, message and summary, and in all
/// later ones. This cannot be undone.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("what").required(true),
    after_long_help = "Examples:\n  whydid forget .env\n  whydid forget --text -"
)]
pub struct Args {
    /// A file or a folder, which need not exist any more
    #[arg(group = "what")]
    path: Option<PathBuf>,
    /// Mask this text instead; `-` reads it from stdin, which keeps it out of your shell's history
    #[arg(long, group = "what")]
    text: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let app = context.open()?;
        match (&self.path, self.text.as_deref()) {
            (Some(path), _) => self.forget_path(context, &app, path),
            (None, Some("-") | None) => self.forget_text(context, &app, &read_stdin()?),
            (None, Some(text)) => self.forget_text(context, &app, text),
        }
    }

    fn forget_path(&self, context: &Context, app: &App, path: &Path) -> Result<()> {
        let path = context.path(app, path)?;
        let caller = caller();
        let preview = forget::preview_path(app, &caller, path)?;
        if preview.needs_consent() && !self.yes {
            confirm_path(&preview)?;
        }
        let forgotten = busy("Forgetting", || forget::forget_path(app, &caller, preview))?;
        warn_of_set_aside(forgotten.set_aside_dir.as_deref());
        let mut out = context.output();
        if context.json {
            out.json(&forgotten)?;
        } else {
            write_forgotten_path(&mut out, &forgotten)?;
        }
        out.finish()
    }

    fn forget_text(&self, context: &Context, app: &App, text: &str) -> Result<()> {
        let caller = caller();
        let preview = forget::preview_text(app, &caller, text)?;
        if preview.needs_consent() && !self.yes {
            let places = describe_quotes(preview.quotes);
            note(format_args!("This masks the text in {places}, for good."));
            ask::confirm("Go ahead?")?;
        }
        let forgotten = busy("Forgetting", || forget::forget_text(app, &caller, preview))?;
        let mut out = context.output();
        if context.json {
            out.json(&forgotten)?;
        } else {
            write_forgotten_text(&mut out, forgotten.quotes)?;
        }
        out.finish()?;
        warn_of_remains(&forgotten);
        warn_of_set_aside(forgotten.set_aside_dir.as_deref());
        Ok(())
    }
}

/// Says what would be removed, and fails unless the user agrees.
fn confirm_path(preview: &PathPreview) -> Result<()> {
    let versions = counted(preview.versions, "version");
    note(format_args!("This removes {versions} of {} from the history, for good.", preview.path));
    for name in &preview.other_names {
        note(format_args!("  also as {name}"));
    }
    if preview.secret_count() > 0 {
        let secrets = counted(preview.secret_count(), "secret");
        note(format_args!("It also masks its {secrets} in prompts, replies and summaries."));
    }
    ask::confirm("Go ahead?")
}

fn write_forgotten_path(out: &mut impl Write, forgotten: &ForgottenPath) -> Result<()> {
    let path = &forgotten.path;
    if forgotten.versions == 0 {
        writeln!(out, "Nothing to forget: the history holds no version of {path}.")?;
        return Ok(());
    }
    let versions = counted(forgotten.versions, "version");
    writeln!(out, "{GOOD}Forgot {versions} of {path}{GOOD:#}")?;
    for name in &forgotten.other_names {
        writeln!(out, "  also as {name}")?;
    }
    if forgotten.secrets > 0 {
        let secrets = counted(forgotten.secrets, "secret");
        writeln!(out, "Masked its {secrets} in prompts, replies and summaries.")?;
    }
    writeln!(out, "It is now under \"exclude\" in the config, and is not recorded again.")?;
    Ok(())
}

fn write_forgotten_text(out: &mut impl Write, quotes: QuoteCounts) -> Result<()> {
    if quotes.is_empty() {
        writeln!(out, "No stored prompt, reply, message or summary holds exactly that text.")?;
    } else {
        writeln!(out, "{GOOD}Masked the text in {}{GOOD:#}", describe_quotes(quotes))?;
    }
    writeln!(out, "It is masked in any later one too. Your agent keeps its own transcripts.")?;
    Ok(())
}

/// Reads the text to forget from stdin.
fn read_stdin() -> Result<String> {
    if io::stdin().is_terminal() {
        let end_of_input = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
        note(format_args!("Paste the text, then press Enter and {end_of_input}."));
    }
    let mut bytes = Vec::new();
    io::stdin().take(LONGEST_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LONGEST_TEXT {
        let kib = LONGEST_TEXT >> 10;
        let message = format!("stdin holds over {kib} KiB, which is longer than any stored prompt");
        let hint = Hint::advice("give only the secret");
        bail!(Error::new(ErrorKind::InvalidInput, message).hint(hint));
    }
    // This also reads UTF-16 with a byte order mark, which is how PowerShell saves a text.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "stdin is not UTF-8 text");
    Ok(text.into_owned())
}

/// Returns the counts that are not zero as text: "2 turns, 1 summary".
fn describe_quotes(quotes: QuoteCounts) -> String {
    let counts =
        [(quotes.turns, "turn"), (quotes.messages, "message"), (quotes.summaries, "summary")];
    let mut parts = Vec::new();
    for (count, noun) in counts {
        if count > 0 {
            parts.push(counted(count, noun));
        }
    }
    parts.join(", ")
}

/// Warns of each place where a forgotten text still stands.
fn warn_of_remains(forgotten: &ForgottenText) {
    let files = &forgotten.still_in_files;
    if !files.is_empty() {
        warn(format_args!(
            "recorded versions of {} still hold it. Exports and requests mask it there, and \
             `whydid forget PATH` removes them:",
            counted(files.len(), "file")
        ));
        for path in files.iter().take(MAX_NAMED_FILES) {
            note(format_args!("  {path}"));
        }
        if files.len() > MAX_NAMED_FILES {
            note("  and more, which --json lists");
        }
    }
    for place in &forgotten.still_in {
        warn(format_args!("it stays in {}, as a name or a setting", printable(place)));
    }
}

fn warn_of_set_aside(dir: Option<&Path>) {
    if let Some(dir) = dir {
        warn(format_args!(
            "histories that were set aside earlier may hold it too; delete {} to be rid of them",
            dir.display()
        ));
    }
}
