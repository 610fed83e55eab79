//! Results go to stdout; notes and warnings go to stderr. Styles are written freely, and stripped
//! here when they are not wanted.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use serde::Serialize;

use super::pager;
use super::render::style::{DIM, WARNING};
use crate::model::wording::{json_line, printable};

pub struct Output {
    writer: AutoStream<Box<dyn Write>>,
    outlives_reader: bool,
}

impl Output {
    pub fn plain() -> Self {
        Self::to(io::stdout())
    }

    /// The buffer lies beneath the stripping, which hands on text in small pieces.
    fn to(sink: impl Write + 'static) -> Self {
        let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(32 << 10, sink));
        // Asking for stdout's own choice also prepares a Windows console for styles.
        let writer = match anstream::stdout().current_choice() {
            ColorChoice::AlwaysAnsi => AutoStream::always_ansi(buffered),
            _ => AutoStream::never(buffered),
        };
        Self { writer, outlives_reader: false }
    }

    /// Plain if there is no terminal, or no pager that starts.
    pub fn paged() -> Self {
        io::stdout().is_terminal().then(pager::start).flatten().map_or_else(Self::plain, Self::to)
    }

    /// A closed pipe ends a command with exit code 0, which must not happen while it has files to
    /// write. If the user has already agreed to that, what nobody reads is dropped instead.
    pub fn outlive_reader(&mut self, is_agreed: bool) {
        self.outlives_reader = is_agreed;
    }

    fn excuses(&self, error: &io::Error) -> bool {
        self.outlives_reader && error.kind() == io::ErrorKind::BrokenPipe
    }

    /// Writes one line of JSON.
    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        Ok(writeln!(self, "{}", json_line(value)?)?)
    }

    /// Reports a failure to write what is still buffered, which dropping cannot.
    pub fn finish(mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer
            .write(bytes)
            .or_else(|error| self.excuses(&error).then_some(bytes.len()).ok_or(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().or_else(|error| self.excuses(&error).then_some(()).ok_or(error))
    }
}

/// The columns that a line may take. Generous when the output is not a terminal.
pub fn width() -> usize {
    let size = io::stdout().is_terminal().then(|| crossterm::terminal::size().ok()).flatten();
    size.filter(|(columns, _)| *columns > 0)
        .map_or(240, |(columns, _)| usize::from(columns).max(40))
}

pub fn warn(message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(printable).collect();
    pager::say(format!("{WARNING}warning:{WARNING:#} {}", lines.join("\n")));
}

pub fn note(message: impl Display) {
    pager::say(format!("{DIM}{}{DIM:#}", printable(&message.to_string())));
}
