//! Asks the user questions on a terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

use super::Exit;
use super::output::note;
use super::render::style::STRONG;
use crate::model::{Error, ErrorKind, Hint};

/// Returns whether there is a terminal to ask on.
pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks until the answer starts one of `options`, and returns that one. The first is the default.
pub fn choose<'a>(question: &str, options: &[&'a str]) -> Result<&'a str> {
    let options: Vec<_> = options.iter().map(|option| (*option, *option)).collect();
    choose_value(question, &options)
}

/// Asks as [`choose`] does, and returns the value that is paired with the chosen option.
pub fn choose_value<T: Clone>(question: &str, options: &[(&str, T)]) -> Result<T> {
    let labels: Vec<_> =
        options.iter().map(|(label, _)| format!("[{}]{}", &label[..1], &label[1..])).collect();
    let labels = labels.join(", ");
    let (default, _) = options[0];
    loop {
        write!(anstream::stderr(), "{STRONG}{question}{STRONG:#} {labels} (Enter: {default}) ")?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            // Ctrl-D, or a terminal that has gone, agrees to nothing.
            return Err(declined());
        }
        let answer = answer.trim().to_lowercase();
        if let Some((_, value)) = options.iter().find(|(label, _)| label.starts_with(&answer)) {
            return Ok(value.clone());
        }
    }
}

/// Asks a question whose default is no, and fails unless the user says yes on a terminal.
pub fn confirm(question: &str) -> Result<()> {
    if !can_ask() {
        bail!(no_terminal());
    }
    let is_agreed = choose_value(question, &[("no", false), ("yes", true)])?;
    if is_agreed { Ok(()) } else { Err(declined()) }
}

/// Returns the error of a command that needs a yes, and has no terminal to ask on.
pub fn no_terminal() -> Error {
    Error::new(ErrorKind::NeedsDecision, "there is no terminal to ask on, so nothing was written")
        .hint(Hint::advice("add --yes to go ahead"))
}

/// Says that nothing was written, and returns the error that ends a command which the user declined.
pub fn declined() -> anyhow::Error {
    note("Nothing was written.");
    Exit(3).into()
}
