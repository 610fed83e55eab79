//! A test's output as plain text.

use anstream::adapter::StripBytes;

use super::shell::Ran;
use crate::model::digest;

/// Drops control sequences from a stream, wherever its chunks happen to be cut.
#[derive(Default)]
pub struct PlainText {
    escapes: StripBytes,
    /// The start of a character whose end has not arrived.
    pending: Vec<u8>,
}

impl PlainText {
    pub fn next(&mut self, bytes: &[u8]) -> String {
        self.escapes.strip_next(bytes).for_each(|text| self.pending.extend(text));
        let unfinished = self.pending.utf8_chunks().last().map_or(0, |last| last.invalid().len());
        let whole = self.pending.len() - unfinished;
        let mut text = String::from_utf8_lossy(&self.pending[..whole]).into_owned();
        self.pending.drain(..whole);
        text.retain(|letter| !letter.is_control() || matches!(letter, '\n' | '\t'));
        text
    }
}

/// The end of an output of any length.
#[derive(Default)]
pub struct Tail(String);

impl Tail {
    const BYTES: usize = 64 << 10;

    pub fn push(&mut self, text: &str) {
        self.0.push_str(text);
        if self.0.len() > 2 * Self::BYTES {
            self.0.drain(..self.0.floor_char_boundary(self.0.len() - Self::BYTES));
        }
    }

    pub fn finish(mut self) -> String {
        self.0.truncate(self.0.trim_end().len());
        self.0
    }
}

/// The few lines that best say how a test failed: those that name a failure, or else the last ones.
pub fn failure_lines(output: &str, limit: usize) -> Vec<&str> {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut start = lines.len().saturating_sub(limit);
    if let Some(first) = lines.iter().position(|line| states_failure(line)) {
        start = start.min(first.saturating_sub(2));
    }
    lines.into_iter().skip(start).take(limit).collect()
}

/// How pytest, cargo, go, compilers and JavaScript's runners begin to explain a failure.
fn states_failure(line: &str) -> bool {
    const STARTS: [&str; 8] =
        ["E   ", "--- FAIL", "not ok", "error:", "error[", "Error:", "● ", "panic:"];
    const WITHIN: [&str; 5] =
        ["panicked at", "AssertionError:", "AssertionError [", ": error:", ": error TS"];
    STARTS.iter().any(|start| line.trim_start().starts_with(start))
        || WITHIN.iter().any(|words| line.contains(words))
}

impl Ran {
    /// Equal for failures that look alike, whatever their timings, counts and line numbers.
    pub fn signature(&self) -> u64 {
        let mut lines = self.output.lines();
        let line = lines.clone().find(|line| states_failure(line)).or_else(|| lines.next_back());
        let words: String = line.unwrap_or("").chars().filter(|c| c.is_alphabetic()).collect();
        digest(&[&self.status.unwrap_or(0).to_le_bytes(), words.as_bytes()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_stays_text_wherever_it_is_cut() {
        let bytes = "\x1b[31mcafé\x1b[0m\x1b]52;c;aGk=\x07 \u{9b}✓\r\n".as_bytes();
        for cut in 0..bytes.len() {
            let mut plain = PlainText::default();
            assert_eq!(plain.next(&bytes[..cut]) + &plain.next(&bytes[cut..]), "café ✓\n");
        }
    }

    #[test]
    fn the_tail_is_bounded() {
        let mut tail = Tail::default();
        (0..100_000).for_each(|_| tail.push("ééé"));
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
