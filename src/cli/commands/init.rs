use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::{agents, daemon as daemon_command, status};
use crate::ai::Explainer;
use crate::cli::Context;
use crate::cli::output::{note, warn};
use crate::cli::render::style::GOOD;
use crate::cli::render::told;
use crate::config;
use crate::daemon::process::{self, Wish};
use crate::engine::project::{self};
use crate::engine::query;
use crate::engine::record::{self, Setup};
use crate::model::Seen;
use crate::model::wording::{counted, size};
use crate::worktree::Observer;

/// Start recording the project in this folder
///
/// Takes the first snapshot, and writes nothing outside .whydid/ without --agents. On a terminal it
/// also starts the watcher. Running it again does no harm.
#[derive(clap::Args, Default)]
#[command(after_long_help = "Example:\n  cd my-project && whydid init")]
pub struct Args {
    /// Also connect Claude Code, Codex and Cursor, by adding hooks and instructions to this project
    #[arg(long)]
    agents: bool,
    /// With --agents, add only the hooks, and not the instructions to run `whydid context`
    #[arg(long, requires = "agents")]
    no_context: bool,
    /// Do not start the watcher
    #[arg(long)]
    no_daemon: bool,
    /// Go ahead even in a home folder, at the top of a drive, or under sudo in another user's folder
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let Setup { engine, is_new } =
            record::init(&context.folder, context.user.clone(), self.force, &Progress::new())?;
        let explainer = Explainer::new(&engine);
        if is_new && let Err(error) = config::note_new_history(&explainer) {
            warn(format_args!("{error:#}"));
        }
        let location = engine.location();
        if project::loss_warning(location).is_some() {
            super::recover::put_back(&engine)?;
            note("Its .whydid folder had gone, and is back. `whydid reset` starts afresh instead.");
        }
        let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal();
        if !self.no_daemon && is_attended && process::wish(location) != Wish::Stopped {
            process::start(location)?;
        } else if !self.no_daemon {
            process::revive_and_wait(location)?;
        }

        let mut connections = Vec::new();
        let connect = || {
            let connected = agents::connect_all(&engine, &mut connections);
            if !self.no_context {
                told::install_instructions(&mut connections, &explainer)?;
            }
            connected
        };
        let connected = if self.agents { record::as_one_change(&engine, connect) } else { Ok(()) };
        let status = query::project_status(&engine)?;
        let mut out = context.output();
        if context.json {
            let mut line = status::to_json(&engine, &status);
            line["created"] = json!(is_new);
            out.json(&line)?;
            return out.finish().and(connected);
        }
        let (root, files) = (engine.root().display(), counted(status.head.files as usize, "file"));
        let root = crate::model::wording::printable(&root.to_string());
        match is_new {
            true => writeln!(
                out,
                "{GOOD}Recorded the first snapshot{GOOD:#} of {root}: {files}, in {}.",
                size(status.store_bytes)
            )?,
            false => writeln!(out, "whydid is already set up in {root}, with {files}.")?,
        }
        status::write_unprotected(&mut out, &status.unprotected)?;
        writeln!(out, "{}", daemon_command::describe(status.watcher.as_ref()))?;
        out.write_all(&connections)?;
        told::ai_status(&mut out, &explainer)?;
        writeln!(out, "Run `whydid` to open the dashboard.")?;
        out.finish()?;
        if query::current_files(&engine.snapshot()?).seen(&".env".into())?
            == Some(Seen::Ignored { is_folder: false })
        {
            note(
                ".env is ignored, so whydid cannot bring it back. To record it, set \"include\": [\".env\"] in .whydid/config.json",
            );
        }
        connected
    }
}

const MANY_FILES: u64 = 20_000;

const MANY_BYTES: u64 = 500 << 20;

/// A count on stderr, once the snapshot has taken long enough to wonder about.
struct Progress(Mutex<Counts>);

struct Counts {
    files: usize,
    bytes: u64,
    next_line: Instant,
    is_shown: bool,
}

impl Progress {
    fn new() -> Self {
        let next_line = Instant::now() + Self::pause();
        Self(Mutex::new(Counts { files: 0, bytes: 0, next_line, is_shown: false }))
    }

    fn pause() -> Duration {
        Duration::from_millis(if io::stderr().is_terminal() { 200 } else { 5000 })
    }
}

impl Observer for Progress {
    fn surveyed(&self, files: u64, bytes: u64) {
        if files >= MANY_FILES || bytes >= MANY_BYTES {
            note(format_args!(
                "This is a large project: {}, {}. To leave folders out, press Ctrl-C and list them \
                 in .gitignore, or under \"exclude\" in .whydid/config.json.",
                counted(files as usize, "file"),
                size(bytes)
            ));
        }
    }

    fn stored(&self, bytes: u64) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        (counts.files, counts.bytes) = (counts.files + 1, counts.bytes + bytes);
        if Instant::now() >= counts.next_line {
            (counts.next_line, counts.is_shown) =
                (Instant::now() + Self::pause(), io::stderr().is_terminal());
            let line =
                format!("Recording: {}, {}", counted(counts.files, "file"), size(counts.bytes));
            let _ = write!(io::stderr(), "{line:40}{}", if counts.is_shown { '\r' } else { '\n' });
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.0.get_mut().is_ok_and(|counts| counts.is_shown) {
            let _ = write!(io::stderr(), "{:40}\r", "");
        }
    }
}
