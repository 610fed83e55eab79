use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use crate::ai::{self, Explainer};
use crate::cli::busy::busy;
use crate::cli::output::{note, warn};
use crate::cli::render::json;
use crate::cli::render::style::GOOD;
use crate::cli::{Context, ask};
use crate::engine::maintenance::{self, LONGEST_FORGOTTEN_TEXT, Quotes, Remains, SecretText};
use crate::engine::project::{self, Engine};
use crate::model::wording::{counted, printable};

const NAMED_FILES: usize = 10;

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
        let engine = context.open()?;
        match (&self.path, self.text.as_deref()) {
            (Some(path), _) => self.forget_path(context, &engine, path),
            (None, Some("-") | None) => self.forget_text(context, &engine, &read_text()?),
            (None, Some(text)) => self.forget_text(context, &engine, text),
        }
    }

    fn forget_path(&self, context: &Context, engine: &Engine, path: &Path) -> Result<()> {
        let path = context.path(engine, path)?;
        context.catch_up(engine);
        let explainer = Explainer::new(engine);
        let plan = maintenance::plan_forget(&engine.snapshot()?, &path)?;
        let secrets = ai::secrets_held(&explainer, &plan)?;
        if !plan.contents.is_empty() && !self.yes {
            let versions = counted(plan.contents.len(), "version");
            note(format_args!("This removes {versions} of {path} from the history, for good."));
            for name in &plan.other_names {
                note(format_args!("  also as {name}"));
            }
            if !secrets.is_empty() {
                let secrets = counted(secrets.len(), "secret");
                note(format_args!(
                    "It also masks its {secrets} in prompts, replies and summaries."
                ));
            }
            ask::confirm("Go ahead?")?;
        }
        let done = busy("Forgetting", || {
            // First, since the secrets cannot be read once the versions are gone.
            ai::forget_texts_everywhere(&explainer, &secrets)?;
            maintenance::forget(engine, &path)
        })?;
        context.catch_up(engine);
        warn_of_set_aside(engine);
        let mut out = context.output();
        if context.json {
            let names: Vec<_> = done.other_names.iter().map(json::path).collect();
            let fields = json!({
                "versions": done.contents.len(),
                "other_names": names,
                "secrets": secrets.len(),
            });
            out.json(&json::with_path(&path, fields))?;
        } else if done.contents.is_empty() {
            writeln!(out, "Nothing to forget: the history holds no version of {path}.")?;
        } else {
            let versions = counted(done.contents.len(), "version");
            writeln!(out, "{GOOD}Forgot {versions} of {path}{GOOD:#}")?;
            done.other_names.iter().try_for_each(|name| writeln!(out, "  also as {name}"))?;
            if !secrets.is_empty() {
                let secrets = counted(secrets.len(), "secret");
                writeln!(out, "Masked its {secrets} in prompts, replies and summaries.")?;
            }
            writeln!(out, "It is now under \"exclude\" in the config, and is not recorded again.")?;
        }
        out.finish()
    }

    fn forget_text(&self, context: &Context, engine: &Engine, text: &str) -> Result<()> {
        let texts = [SecretText::new(text)?];
        context.catch_up(engine);
        let quotes = maintenance::quotes_of(engine, &texts)?;
        let is_quoted = quotes != Quotes::default();
        if is_quoted && !self.yes {
            note(format_args!("This masks the text in {}, for good.", listed(quotes)));
            ask::confirm("Go ahead?")?;
        }
        let remains = busy("Forgetting", || {
            ai::forget_texts_everywhere(&Explainer::new(engine), &texts)?;
            maintenance::remains_of(engine, &texts[0])
        })?;
        context.catch_up(engine);
        let mut out = context.output();
        if context.json {
            out.json(&json!({
                "turns": quotes.turns,
                "messages": quotes.messages,
                "summaries": quotes.summaries,
                "still_in_files": remains.files.iter().map(json::path).collect::<Vec<_>>(),
                "still_in": remains.places,
            }))?;
        } else {
            if is_quoted {
                writeln!(out, "{GOOD}Masked the text in {}{GOOD:#}", listed(quotes))?;
            } else {
                writeln!(
                    out,
                    "No stored prompt, reply, message or summary holds exactly that text."
                )?;
            }
            writeln!(
                out,
                "It is masked in any later one too. Your agent keeps its own transcripts."
            )?;
        }
        out.finish()?;
        warn_of_remains(&remains);
        warn_of_set_aside(engine);
        Ok(())
    }
}

fn read_text() -> Result<String> {
    if io::stdin().is_terminal() {
        let end_of_input = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
        note(format_args!("Paste the text, then press Enter and {end_of_input}."));
    }
    let mut bytes = Vec::new();
    io::stdin().take(LONGEST_FORGOTTEN_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= LONGEST_FORGOTTEN_TEXT,
        "stdin holds over {} KiB, which is longer than any stored prompt\nhint: give only the secret",
        LONGEST_FORGOTTEN_TEXT >> 10
    );
    // PowerShell saves a text as UTF-16.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    (!is_malformed).then(|| text.into_owned()).context("stdin is not UTF-8 text")
}

fn listed(quotes: Quotes) -> String {
    let counts =
        [(quotes.turns, "turn"), (quotes.messages, "message"), (quotes.summaries, "summary")];
    let parts = counts.into_iter().filter(|(count, _)| *count > 0);
    let parts = parts.map(|(count, noun)| counted(count, noun).replace("summarys", "summaries"));
    parts.collect::<Vec<_>>().join(", ")
}

fn warn_of_remains(remains: &Remains) {
    if !remains.files.is_empty() {
        warn(format_args!(
            "recorded versions of {} still hold it. Exports and requests mask it there, and `whydid forget PATH` removes them:",
            counted(remains.files.len(), "file")
        ));
        for path in remains.files.iter().take(NAMED_FILES) {
            note(format_args!("  {path}"));
        }
        if remains.files.len() > NAMED_FILES {
            note("  and more, which --json lists");
        }
    }
    for place in &remains.places {
        warn(format_args!("it stays in {}, as a name or a setting", printable(place)));
    }
}

fn warn_of_set_aside(engine: &Engine) {
    let earlier = project::set_aside_folder(engine.location());
    if earlier.exists() {
        warn(format_args!(
            "histories that were set aside earlier may hold it too; delete {} to be rid of them",
            earlier.display()
        ));
    }
}
