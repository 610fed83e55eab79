//! Splits bytes into lines, and answers simple questions about them. Only `\n` ends a line.

use bstr::ByteSlice;

/// The UTF-8 byte order mark.
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How many bytes at the start of a file decide whether it is binary, as in git.
const BINARY_PROBE_BYTES: usize = 8000;

/// Returns whether the bytes must be treated as one value and never as lines. The rule is git's: a
/// NUL near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(BINARY_PROBE_BYTES)].contains(&0)
}

/// Splits the bytes after each `\n`, and keeps the line ends.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.lines_with_terminator().collect()
}

/// Returns the number of lines, including a last one that has no line end.
pub fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count() + usize::from(lacks_line_end(bytes))
}

/// Returns whether there is a last line, and it has no line end.
pub(super) fn lacks_line_end(bytes: &[u8]) -> bool {
    bytes.last().is_some_and(|&last| last != b'\n')
}

/// Returns the line end that the first line uses, or `\n` if it has none.
pub(super) fn line_end(bytes: &[u8]) -> &'static [u8] {
    match bytes.find_byte(b'\n') {
        Some(newline) if bytes[..newline].ends_with(b"\r") => b"\r\n",
        _ => b"\n",
    }
}

/// Returns the bytes without a byte order mark at their start.
pub(super) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

/// Returns whether a text is empty or all whitespace.
pub(super) fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii_start().is_empty()
}
