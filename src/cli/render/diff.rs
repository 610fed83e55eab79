//! One file's diff, for people to read.

use std::io::Write;
use std::ops::Range;

use anstyle::Style;
use anyhow::Result;
use bstr::ByteSlice;

use super::change::named;
use super::style::{ADDED, DIM, MODIFIED, REMOVED, STRONG};
use crate::engine::query::FileStatus;
use crate::model::wording::printable;
use crate::model::{Entry, FileKind, ProjectPath};
use crate::text::{self, Line, LineKind};

/// Two versions of a file, with their bytes.
pub struct Versions<'a> {
    pub path: &'a ProjectPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

impl<'a> Versions<'a> {
    pub fn read(
        path: &'a ProjectPath,
        (before, after): (Option<Entry>, Option<Entry>),
        bytes_of: impl Fn(Option<Entry>) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        Ok(Self { path, before, after, old: bytes_of(before)?, new: bytes_of(after)? })
    }

    fn is_binary(&self) -> bool {
        text::is_binary(&self.old) || text::is_binary(&self.new)
    }

    /// Lines added and removed. `None` for a binary file.
    pub fn line_counts(&self) -> Option<(usize, usize)> {
        (!self.is_binary()).then(|| text::line_counts(&self.old, &self.new))
    }

    /// The file's name, and what happened to it other than to its lines.
    fn title(&self) -> String {
        let describe = |kind| match kind {
            FileKind::File { mode } => format!("mode {mode:o}"),
            FileKind::Symlink => "symlink".into(),
        };
        let detail = match (self.before.map(|entry| entry.kind), self.after.map(|entry| entry.kind))
        {
            (Some(before), Some(after)) if before != after => {
                format!(" ({} to {})", describe(before), describe(after))
            }
            (Some(FileKind::Symlink), _) | (_, Some(FileKind::Symlink)) => " (symlink)".into(),
            _ => String::new(),
        };
        format!("{}{DIM}{detail}{DIM:#}", named(FileStatus::of(self.before, self.after), self.path))
    }

    pub fn write_stat(&self, out: &mut impl Write) -> Result<()> {
        match self.line_counts() {
            Some((added, removed)) => writeln!(
                out,
                "{}  {ADDED}+{added}{ADDED:#} {REMOVED}-{removed}{REMOVED:#}",
                self.title()
            )?,
            None => writeln!(out, "{}  {DIM}binary{DIM:#}", self.title())?,
        }
        Ok(())
    }

    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        self.write_part(out, None)
    }

    /// The title with one hunk, or with all.
    pub fn write_part(&self, out: &mut impl Write, hunk: Option<usize>) -> Result<()> {
        writeln!(out, "{STRONG}──{STRONG:#} {}", self.title())?;
        self.write_picked(out, hunk)
    }

    /// Writes the hunks as data: with no colour, and with every carriage return and control byte.
    pub fn write_plain_hunks(&self, out: &mut impl Write) -> Result<()> {
        if self.is_binary() {
            return Ok(writeln!(out, "{}", self.binary_note())?);
        }
        super::patch::write_hunks(out, &self.old, &self.new)
    }

    fn binary_note(&self) -> String {
        let old = crate::model::wording::size(self.old.len() as u64);
        let new = crate::model::wording::size(self.new.len() as u64);
        format!("binary: {old} to {new}")
    }

    fn write_picked(&self, out: &mut impl Write, picked: Option<usize>) -> Result<()> {
        if self.is_binary() {
            return Ok(writeln!(out, "{DIM}{}{DIM:#}", self.binary_note())?);
        }
        // Carriage returns are shown only where they are part of what changed.
        let has_crlf = |bytes: &[u8]| bytes.contains_str("\r\n");
        let shows_cr = !self.old.is_empty()
            && !self.new.is_empty()
            && has_crlf(&self.old) != has_crlf(&self.new);
        let hunks = text::diff(&self.old, &self.new, text::CONTEXT);
        for hunk in &hunks[picked.map_or(0..hunks.len(), |index| index..index + 1)] {
            writeln!(out, "{MODIFIED}{}{MODIFIED:#}", hunk.header())?;
            for (line, words) in hunk.lines.iter().zip(changed_words(&hunk.lines)) {
                write_line(out, line, &words, shows_cr)?;
            }
        }
        Ok(())
    }
}

/// For each line, the words to pick out: where as many lines came as went, each is paired in turn.
fn changed_words(lines: &[Line]) -> Vec<Vec<Range<usize>>> {
    let mut words = Vec::with_capacity(lines.len());
    for block in
        lines.chunk_by(|a, b| (a.kind == LineKind::Context) == (b.kind == LineKind::Context))
    {
        let (old, new) =
            block.split_at(block.partition_point(|line| line.kind == LineKind::Removed));
        if old.len() == new.len() {
            let pairs = old
                .iter()
                .zip(new)
                .map(|(old, new)| text::changed_words(old.text, new.text).unwrap_or_default());
            let (old, new): (Vec<_>, Vec<_>) = pairs.unzip();
            words.extend(old.into_iter().chain(new));
        } else {
            words.extend(block.iter().map(|_| Vec::new()));
        }
    }
    words
}

fn write_line(
    out: &mut impl Write,
    line: &Line,
    words: &[Range<usize>],
    shows_cr: bool,
) -> Result<()> {
    let (sign, style) = match line.kind {
        LineKind::Context => (' ', Style::new()),
        LineKind::Removed => ('-', REMOVED),
        LineKind::Added => ('+', ADDED),
    };
    let ended =
        line.text.strip_suffix(b"\r\n").filter(|_| !shows_cr).or(line.text.strip_suffix(b"\n"));
    let text = ended.unwrap_or(line.text);
    let part = |range: Range<usize>| {
        printable(&text[range.start.min(text.len())..range.end.min(text.len())].to_str_lossy())
    };
    let (picked, mut done) = (style.invert(), 0);
    write!(out, "{style}{sign}")?;
    for word in words {
        write!(out, "{}{picked}{}{picked:#}{style}", part(done..word.start), part(word.clone()))?;
        done = word.end;
    }
    writeln!(out, "{}{style:#}", part(done..text.len()))?;
    if ended.is_none() {
        writeln!(out, "{DIM}\\ No newline at end of file{DIM:#}")?;
    }
    Ok(())
}
