//! Turns a test's output into plain text, and finds the failure in it.

use anstream::adapter::StripBytes;

/// How many lines above the first line of a failure are shown with it.
const LINES_BEFORE_FAILURE: usize = 2;

/// Drops control sequences from a stream, wherever its chunks happen to be cut.
#[derive(Default)]
pub struct PlainText {
    escapes: StripBytes,
    /// The start of a character whose end has not arrived.
    pending: Vec<u8>,
}

impl PlainText {
    /// Takes the next chunk of the stream, and returns the text that it completes.
    pub fn decode(&mut self, bytes: &[u8]) -> String {
        for printable in self.escapes.strip_next(bytes) {
            self.pending.extend(printable);
        }
        let unfinished = self.pending.utf8_chunks().last().map_or(0, |last| last.invalid().len());
        let complete = self.pending.len() - unfinished;
        let mut text = String::from_utf8_lossy(&self.pending[..complete]).into_owned();
        self.pending.drain(..complete);
        text.retain(|character| !character.is_control() || matches!(character, '\n' | '\t'));
        text
    }
}

/// Keeps the end of an output of any length: at least `BYTES`, and at most twice that.
#[derive(Default)]
pub struct Tail {
    text: String,
}

impl Tail {
    const BYTES: usize = 64 << 10;

    /// Appends the next piece of output.
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > 2 * Self::BYTES {
            let start = self.text.floor_char_boundary(self.text.len() - Self::BYTES);
            self.text.drain(..start);
        }
    }

    /// Returns what was kept, without whitespace at its end.
    pub fn finish(mut self) -> String {
        self.text.truncate(self.text.trim_end().len());
        self.text
    }
}

/// Returns up to `limit` lines that best say how a test failed: those around the first that names a
/// failure, or else the last ones.
pub fn failure_lines(output: &str, limit: usize) -> Vec<&str> {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut start = lines.len().saturating_sub(limit);
    if let Some(first) = lines.iter().position(|line| starts_failure(line)) {
        start = start.min(first.saturating_sub(LINES_BEFORE_FAILURE));
    }
    lines.into_iter().skip(start).take(limit).collect()
}

/// Returns whether a line is how pytest, cargo, go, a compiler or a JavaScript test runner begins
/// to explain a failure.
pub(super) fn starts_failure(line: &str) -> bool {
    const PREFIXES: [&str; 8] =
        ["E   ", "--- FAIL", "not ok", "error:", "error[", "Error:", "● ", "panic:"];
    const PHRASES: [&str; 5] =
        ["panicked at", "AssertionError:", "AssertionError [", ": error:", ": error TS"];
    PREFIXES.iter().any(|prefix| line.trim_start().starts_with(prefix))
        || PHRASES.iter().any(|phrase| line.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_stays_text_wherever_it_is_cut() {
        let bytes = "\x1b[31mcafé\x1b[0m\x1b]52;c;aGk=\x07 \u{9b}✓\r\n".as_bytes();
        for cut in 0..bytes.len() {
            let mut plain = PlainText::default();
            assert_eq!(plain.decode(&bytes[..cut]) + &plain.decode(&bytes[cut..]), "café ✓\n");
        }
    }

    #[test]
    fn the_tail_is_bounded() {
        let mut tail = Tail::default();
        for _ in 0..100_000 {
            tail.push("ééé");
        }
        tail.push("end\n");
        let text = tail.finish();
        assert!(text.len() <= 2 * Tail::BYTES && text.ends_with("éend"));
    }

    #[test]
    fn the_failure_is_found_above_a_long_summary() {
        let output = format!("a\nb\nc\nE   assert 1 == 2\nd\n{}", "coverage\n".repeat(50));
        assert_eq!(failure_lines(&output, 4), ["b", "c", "E   assert 1 == 2", "d"]);
        assert_eq!(failure_lines("a\n\nb\nc", 2), ["b", "c"]);
    }
}
