//! A file's two versions, as lines that can be shown.

use crate::model::ProjectPath;

/// The rest of a longer line is left out: it is generated text, and laying it out would lag.
const LONGEST_LINE: usize = 4000;

#[derive(PartialEq)]
pub struct Source {
    pub path: ProjectPath,
    pub old: Lines,
    pub new: Lines,
    /// How many hunks this file has had in the document so far, these included.
    pub hunks: usize,
}

impl Source {
    pub fn has_two_sides(&self) -> bool {
        self.old.len() > 0 && self.new.len() > 0
    }

    /// How many digits its line numbers need.
    pub fn digits(&self) -> usize {
        self.old.len().max(self.new.len()).max(100).ilog10() as usize + 1
    }
}

#[derive(PartialEq)]
pub struct Lines {
    text: String,
    /// Where each line starts, and then where the last one ends.
    bounds: Vec<usize>,
}

impl Lines {
    pub fn new(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let mut bounds = vec![0];
        bounds.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1));
        if bounds.last() != Some(&text.len()) {
            bounds.push(text.len());
        }
        Self { text, bounds }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// With its line end. Empty past the last line.
    pub fn whole(&self, index: usize) -> &str {
        self.bounds.get(index..index + 2).map_or("", |ends| &self.text[ends[0]..ends[1]])
    }

    /// What is shown of a line, and how many bytes of it are not.
    pub fn shown(&self, index: usize) -> (&str, usize) {
        let line = self.whole(index);
        let line = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
        let end = line.floor_char_boundary(LONGEST_LINE);
        (&line[..end], line.len() - end)
    }

    /// The nearest line above that starts a definition, to say where a hunk is.
    pub fn heading_above(&self, index: usize) -> &str {
        const OPENERS: [&str; 7] =
            ["def ", "async ", "fn ", "pub ", "func ", "function ", "class "];
        let is_heading = |line: &&str| {
            line.starts_with(char::is_alphabetic)
                || OPENERS.iter().any(|word| line.trim_start().starts_with(word))
        };
        let mut lines = (0..index).rev().take(200).map(|index| self.shown(index).0);
        lines.find(is_heading).unwrap_or_default().trim_start()
    }
}
