//! Results go to stdout; notes and warnings go to stderr. Styles are written freely, and stripped
//! here when they are not wanted.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use serde::Serialize;

use super::pager;
use super::render::style::{DIM, WARNING};
use crate::model::wording::{json_line, printable, printable_lines};

/// A command's buffered stdout, or its pager.
pub struct Output {
    writer: AutoStream<Box<dyn Write>>,
    ignores_closed_pipe: bool,
}

impl Output {
    pub fn plain() -> Self {
        Self::to(io::stdout())
    }

    /// Returns an output that writes to `sink`. The buffer lies beneath the stripping, which hands on text in small pieces.
    fn to(sink: impl Write + 'static) -> Self {
        let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(32 << 10, sink));
        // Asking for stdout's own choice also prepares a Windows console for styles.
        let writer = match anstream::stdout().current_choice() {
            ColorChoice::AlwaysAnsi => AutoStream::always_ansi(buffered),
            _ => AutoStream::never(buffered),
        };
        Self { writer, ignores_closed_pipe: false }
    }

    /// Returns an output to the pager, or a plain one if there is no terminal or no pager starts.
    pub fn paged() -> Self {
        if !io::stdout().is_terminal() {
            return Self::plain();
        }
        pager::start().map_or_else(Self::plain, Self::to)
    }

    /// Drops what nobody reads from here on. A closed pipe otherwise ends a command with exit code 0,
    /// which must not happen while it has files to write that the user has agreed to.
    pub fn ignore_closed_pipe(&mut self) {
        self.ignores_closed_pipe = true;
    }

    fn ignores(&self, error: &io::Error) -> bool {
        self.ignores_closed_pipe && error.kind() == io::ErrorKind::BrokenPipe
    }

    /// Writes one line of JSON.
    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        Ok(writeln!(self, "{}", json_line(value)?)?)
    }

    /// Writes what is still buffered, and reports a failure, which dropping cannot.
    pub fn finish(mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.writer.write(bytes) {
            Err(error) if self.ignores(&error) => Ok(bytes.len()),
            result => result,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.writer.flush() {
            Err(error) if self.ignores(&error) => Ok(()),
            result => result,
        }
    }
}

/// Returns the columns that a line may take, which are many when the output is not a terminal.
pub fn width() -> usize {
    if io::stdout().is_terminal()
        && let Ok((columns @ 1.., _)) = crossterm::terminal::size()
    {
        return usize::from(columns).max(40);
    }
    240
}

/// Prints a warning to stderr.
pub fn warn(message: impl Display) {
    pager::say(format!("{WARNING}warning:{WARNING:#} {}", printable_lines(&message.to_string())));
}

/// Prints a remark to stderr.
pub fn note(message: impl Display) {
    pager::say(format!("{DIM}{}{DIM:#}", printable(&message.to_string())));
}
