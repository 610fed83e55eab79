//! Questions, and the flags that answer them for scripts.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail, ensure};

use super::output::{note, warn};
use super::render::style::STRONG;
use super::{Exit, NeedsDecision};
use crate::engine::rewind::{Caution, PlanChanged};

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks until the answer starts one of `options`, and returns that one. The first is the default.
pub fn choose<'a>(question: &str, options: &[&'a str]) -> Result<&'a str> {
    let listed: Vec<_> =
        options.iter().map(|option| format!("[{}]{}", &option[..1], &option[1..])).collect();
    loop {
        write!(
            anstream::stderr(),
            "{STRONG}{question}{STRONG:#} {} (Enter: {}) ",
            listed.join(", "),
            options[0]
        )?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            // Ctrl-D, or a terminal that has gone, agrees to nothing.
            return Err(declined());
        }
        if let Some(option) =
            options.iter().find(|option| option.starts_with(&answer.trim().to_lowercase()))
        {
            return Ok(option);
        }
    }
}

/// Returns only if the user agrees, on a terminal.
pub fn confirm(question: &str) -> Result<()> {
    ensure!(
        can_ask(),
        NeedsDecision(
            "there is no terminal to ask on, so nothing was written\nhint: add --yes to go ahead"
                .into()
        )
    );
    if choose(question, &["no", "yes"])? == "yes" { Ok(()) } else { Err(declined()) }
}

/// Ends the command because the user said no.
pub fn declined() -> anyhow::Error {
    note("Nothing was written.");
    Exit(3).into()
}

/// Repeats an attempt whose plan changed under the lock, so that it is made and shown again.
pub fn until_steady<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..3 {
        match attempt() {
            Err(error) if error.is::<PlanChanged>() => {
                note("The project changed meanwhile; planning again.")
            }
            result => return result,
        }
    }
    bail!(
        "the files keep changing, so nothing was written\nhint: wait for the writer to finish, then try again"
    )
}

/// The flags of every command that writes the project's files.
#[derive(clap::Args, Clone, Copy)]
pub struct Consent {
    /// Do not preview or ask
    #[arg(short, long)]
    pub yes: bool,
    /// Show what would be done, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// With --yes, go ahead even while an agent is working, on another git branch, or over a pull or merge
    #[arg(long)]
    pub force: bool,
}

impl Consent {
    pub fn may_ask(self) -> bool {
        !self.yes && !self.dry_run && can_ask()
    }

    pub fn is_unpreviewed(self) -> bool {
        self.yes && !self.dry_run
    }

    /// Returns only if the command may go ahead.
    pub fn confirm(self, question: &str, cautions: &[Caution]) -> Result<()> {
        cautions.iter().for_each(warn);
        if self.yes && !cautions.is_empty() && !self.force {
            bail!(NeedsDecision(
                "nothing was written\nhint: add --force to go ahead all the same".into()
            ));
        }
        if self.yes { Ok(()) } else { confirm(question) }
    }
}
