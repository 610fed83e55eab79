use bstr::ByteSlice;

/// Whether the bytes must be treated as one value, never as lines. git draws the line here too.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// Splits after each `\n` only, and keeps the line ends.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.lines_with_terminator().collect()
}

pub fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count() + usize::from(lacks_line_end(bytes))
}

pub(super) fn lacks_line_end(bytes: &[u8]) -> bool {
    bytes.last().is_some_and(|&last| last != b'\n')
}

/// The line end that the first line uses.
pub(super) fn line_end(bytes: &[u8]) -> &'static [u8] {
    match bytes.find_byte(b'\n') {
        Some(end) if bytes[..end].ends_with(b"\r") => b"\r\n",
        _ => b"\n",
    }
}

pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

pub(super) fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii_start().is_empty()
}
