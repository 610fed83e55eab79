use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::time::Instant;

use anyhow::{Context as _, Result};

use crate::agents::hook::{Answer, Format, PAYLOAD_LIMIT};
use crate::cli::context::user_dirs;
use crate::cli::output::warn;
use crate::daemon::hook::{DEADLINE, deliver};
use crate::model::Time;

/// Take one event from an agent, as JSON on stdin
///
/// `whydid agents connect` has Claude Code, Codex and Cursor call this. Any other tool can call
/// `whydid hook generic`. It always exits 0 within two seconds, and does nothing outside a project.
#[derive(clap::Args)]
#[command(
    after_long_help = "Example:\n  echo '{\"event\": \"prompt\", \"agent\": \"aider\", \"session\": \"s1\", \"text\": \"Add retries\"}' |\n    whydid hook generic"
)]
pub struct Args {
    /// claude, codex, cursor or generic
    // Any words are taken, because a usage error exits with 2, which makes an agent block the prompt.
    #[arg(value_name = "AGENT", allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

enum Progress {
    Understood(Answer),
    Done(Result<Option<String>>),
}

impl Args {
    /// The work goes to a thread that is abandoned at the deadline, wherever it is stuck.
    pub fn run(self) -> Result<()> {
        let (deadline, time) = (Instant::now() + DEADLINE, Time::now());
        let format = self.words.first().map_or("", String::as_str).parse::<Format>();
        let mut answer = format.as_ref().map_or(Answer::Nothing, |format| format.neutral_answer());
        let (sender, progress) = mpsc::channel();
        let _ = std::thread::Builder::new().spawn(move || {
            let outcome = work(format, time, &sender);
            sender.send(Progress::Done(outcome))
        });
        let note = loop {
            match progress.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Progress::Understood(expected)) => answer = expected,
                Ok(Progress::Done(outcome)) => {
                    break outcome.unwrap_or_else(|error| {
                        warn(format_args!("whydid: {error:#}"));
                        None
                    });
                }
                Err(_) => break None,
            }
        };
        let _ = io::stdout().write_all(answer.render(note.as_deref()).as_bytes());
        Ok(())
    }
}

fn work(format: Result<Format>, time: Time, progress: &Sender<Progress>) -> Result<Option<String>> {
    let mut payload = Vec::new();
    io::stdin()
        .take(PAYLOAD_LIMIT as u64 + 1)
        .read_to_end(&mut payload)
        .context("cannot read stdin")?;
    if payload.len() > PAYLOAD_LIMIT {
        // The agent must not meet a closed pipe.
        io::copy(&mut io::stdin(), &mut io::sink())?;
    }
    let here = std::env::current_dir().unwrap_or_default();
    let call = format?.read(&payload, &here, time)?;
    let _ = progress.send(Progress::Understood(call.answer.clone()));
    // Claude Code's folder follows its `cd`, even out of the project.
    let start = std::env::var_os("CLAUDE_PROJECT_DIR")
        .map(PathBuf::from)
        .filter(|_| call.event.agent == "claude");
    // An agent in a container or on another host may know the folder by another name.
    let fallback =
        start.or(Some(here).filter(|_| !call.folders.iter().any(|folder| folder.exists())));
    deliver(&call, fallback.as_deref(), &user_dirs())
}
