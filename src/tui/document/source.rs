//! A file's two versions, as lines that can be shown.

use crate::app::history::FileDiff;
use crate::model::ProjectPath;

/// The most bytes of one line that are shown. A longer line is generated text, and laying it out
/// would lag.
const LONGEST_LINE: usize = 4000;

/// How many lines above a hunk are searched for its heading.
const HEADING_REACH: usize = 200;

/// Holds the text of one diff, or of one annotated file.
#[derive(PartialEq)]
pub struct Source {
    pub path: ProjectPath,
    pub old: Lines,
    pub new: Lines,
    /// The number of its first hunk. Two sources are the same only if their hunks' numbers are.
    first_hunk: usize,
}

impl Source {
    /// Returns the source of a diff's lines.
    pub fn of_diff(diff: &FileDiff) -> Self {
        Self {
            path: diff.path.clone(),
            old: Lines::new(diff.old_bytes()),
            new: Lines::new(diff.new_bytes()),
            first_hunk: diff.hunk_numbers().start,
        }
    }

    /// Returns the source of a file that has only one version.
    pub fn of_file(path: &ProjectPath, content: &[u8]) -> Self {
        Self { path: path.clone(), old: Lines::new(b""), new: Lines::new(content), first_hunk: 0 }
    }

    /// Returns whether both versions have lines, so that they can stand side by side.
    pub fn has_two_sides(&self) -> bool {
        self.old.len() > 0 && self.new.len() > 0
    }

    /// Returns how many digits its line numbers are given, which is at least three.
    pub fn digits(&self) -> usize {
        self.old.len().max(self.new.len()).max(100).ilog10() as usize + 1
    }
}

/// Holds one version of a file as text, with an index of its lines.
#[derive(PartialEq)]
pub struct Lines {
    text: String,
    /// Where each line starts, and then where the last one ends.
    bounds: Vec<usize>,
}

impl Lines {
    /// Indexes a file's bytes. What is not UTF-8 becomes U+FFFD.
    pub fn new(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let mut bounds = vec![0];
        bounds.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1));
        if bounds.last() != Some(&text.len()) {
            bounds.push(text.len());
        }
        Self { text, bounds }
    }

    /// Returns how many lines there are.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Returns a line with its line end. It is empty past the last line.
    pub fn whole(&self, index: usize) -> &str {
        self.bounds.get(index..index + 2).map_or("", |ends| &self.text[ends[0]..ends[1]])
    }

    /// Returns the part of a line that is shown.
    pub fn shown(&self, index: usize) -> &str {
        let line = self.without_line_end(index);
        &line[..line.floor_char_boundary(LONGEST_LINE)]
    }

    /// Returns how many bytes of a long line are not shown.
    pub fn hidden_bytes(&self, index: usize) -> usize {
        self.without_line_end(index).len() - self.shown(index).len()
    }

    /// Returns the nearest line above that starts a definition, to say where a hunk is.
    pub fn heading_above(&self, index: usize) -> &str {
        let mut lines = (0..index).rev().take(HEADING_REACH).map(|index| self.shown(index));
        lines.find(|line| starts_definition(line)).unwrap_or_default().trim_start()
    }

    fn without_line_end(&self, index: usize) -> &str {
        let line = self.whole(index);
        line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line)
    }
}

fn starts_definition(line: &str) -> bool {
    const KEYWORDS: [&str; 7] = ["def ", "async ", "fn ", "pub ", "func ", "function ", "class "];
    line.starts_with(char::is_alphabetic)
        || KEYWORDS.iter().any(|keyword| line.trim_start().starts_with(keyword))
}
