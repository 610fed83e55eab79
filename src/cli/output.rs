//! Results go to stdout; notes and warnings go to stderr. Styles are written freely, and stripped
//! here when they are not wanted.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use serde::Serialize;

use super::render::style::{DIM, WARNING};
use crate::text::printable;

pub struct Output {
    writer: AutoStream<Box<dyn Write>>,
    pager: Option<Child>,
}

impl Output {
    pub fn plain() -> Self {
        Self::to(io::stdout(), None)
    }

    /// The buffer lies beneath the stripping, which hands on text in small pieces.
    fn to(sink: impl Write + 'static, pager: Option<Child>) -> Self {
        let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(32 << 10, sink));
        // Asking for stdout's own choice also prepares a Windows console for styles.
        let writer = match anstream::stdout().current_choice() {
            ColorChoice::AlwaysAnsi => AutoStream::always_ansi(buffered),
            _ => AutoStream::never(buffered),
        };
        Self { writer, pager }
    }

    /// Plain if there is no terminal, or no pager that starts.
    pub fn paged() -> Self {
        let start = || {
            let setting =
                ["WHYDID_PAGER", "PAGER"].into_iter().find_map(|name| std::env::var(name).ok());
            let words = shell_words::split(setting.as_deref().unwrap_or("less")).ok()?;
            let mut command = Command::new(words.first()?);
            if std::env::var_os("LESS").is_none() {
                command.env("LESS", "FRX");
            }
            let mut pager = command.args(&words[1..]).stdin(Stdio::piped()).spawn().ok()?;
            Some(Self::to(pager.stdin.take()?, Some(pager)))
        };
        io::stdout().is_terminal().then(start).flatten().unwrap_or_else(Self::plain)
    }

    /// Writes one line of JSON.
    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        // DEL is legal in a JSON string, but would be stripped on its way out as a control character.
        let line = serde_json::to_string(value)?.replace('\x7f', "\\u007f");
        Ok(writeln!(self, "{line}")?)
    }

    /// Reports a failure to write what is still buffered, which dropping cannot.
    pub fn finish(mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // Closes the pager's input, which it waits for.
        self.writer = AutoStream::never(Box::new(io::sink()));
        let _ = self.pager.as_mut().map(Child::wait);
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
    let _ = writeln!(anstream::stderr(), "{WARNING}warning:{WARNING:#} {}", lines.join("\n"));
}

pub fn note(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{DIM}{}{DIM:#}", printable(&message.to_string()));
}
