//! Finds where a value starts and ends, in any language and with no parser.

use std::ops::Range;

use bstr::ByteSlice;

use super::rules::Bare;

/// How far back a line is read. Minified code has no lines to speak of.
const LOOK_BACK_BYTES: usize = 400;

/// A quote that does not close within this many bytes opens no value.
const MAX_QUOTED_BYTES: usize = 16 << 10;

/// A longer run with no space or quote in it is data.
pub(super) const MAX_WORD_BYTES: usize = 512;

/// Returns the last few lines' worth of bytes before `at`.
pub(super) fn preceding(text: &[u8], at: usize) -> &[u8] {
    &text[at.saturating_sub(LOOK_BACK_BYTES)..at]
}

/// Returns the part of the line that comes before `at`.
pub fn line_before(text: &[u8], at: usize) -> &[u8] {
    let before = preceding(text, at);
    before.rfind_byte(b'\n').map_or(before, |end| &before[end + 1..])
}

/// Returns up to `max_bytes` bytes from `at` on.
pub fn following(text: &[u8], at: usize, max_bytes: usize) -> &[u8] {
    &text[at..text.len().min(at + max_bytes)]
}

/// Counts the spaces and tabs at the start of a line.
pub fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// Returns each line from `start` on, without its line end.
pub fn lines_from(text: &[u8], mut start: usize) -> impl Iterator<Item = Range<usize>> {
    text[start..].lines_with_terminator().map(move |line| {
        let range = start..start + line.trim_end_with(|end| end == '\n' || end == '\r').len();
        start += line.len();
        range
    })
}

/// Says what a position in a line of code lies inside.
#[derive(Clone, Copy, PartialEq)]
pub enum Enclosure {
    Nothing,
    /// A string that this quote opened.
    Quotes(u8),
    Comment,
}

/// Returns what the position `at` lies inside, judging by its own line alone.
pub(super) fn enclosure_at(text: &[u8], at: usize) -> Enclosure {
    let line = line_before(text, at);
    let mut open = None;
    let mut is_comment = line.trim_ascii_start().starts_with(b"* ");
    let mut index = 0;
    while let Some(&byte) = line.get(index) {
        match (open, byte) {
            (_, b'\\') => index += 1,
            (Some(quote), _) if byte == quote => open = None,
            (None, b'"' | b'`') => open = Some(byte),
            (None, b'\'') if !is_apostrophe(&line[..index]) => open = Some(byte),
            (None, _) => {
                let marks = ["// ", "/*", "# ", "-- "];
                is_comment |= marks.iter().any(|mark| line[index..].starts_with_str(mark));
            }
            _ => {}
        }
        index += 1;
    }
    match open {
        Some(quote) => Enclosure::Quotes(quote),
        None if is_comment => Enclosure::Comment,
        None => Enclosure::Nothing,
    }
}

/// Returns whether a `'` after this text belongs to a word or a Rust lifetime, unlike that of
/// `b'…'`.
fn is_apostrophe(before: &[u8]) -> bool {
    match before {
        [.., b'&' | b'<'] => true,
        [.., other, b'b' | b'f' | b'r' | b'u' | b'N'] => other.is_ascii_alphanumeric(),
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}

/// Describes a string literal.
pub(super) struct Quoted {
    /// The bytes between the quotes.
    pub value: Range<usize>,
    /// The opening quote.
    pub quote: &'static str,
}

/// Reads the string that starts at `at`, with a prefix such as `b` or `r#` if it has one.
pub(super) fn read_quoted(text: &[u8], at: usize) -> Option<Quoted> {
    const PREFIXES: [&str; 13] =
        ["", "b", "r", "u", "f", "rb", "br", "r#", "L", "N", "E", "@", "$"];
    const QUOTES: [(&str, &str); 12] = [
        ("\"\"\"", "\"\"\""),
        ("'''", "'''"),
        ("\"", "\""),
        ("'", "'"),
        ("`", "`"),
        ("\\\"", "\\\""),
        ("\\'", "\\'"),
        ("q{", "}"),
        ("&quot;", "&quot;"),
        ("“", "”"),
        ("‘", "’"),
        ("「", "」"),
    ];
    let (start, quote, closing) = PREFIXES.iter().find_map(|prefix| {
        let rest = text[at..].strip_prefix(prefix.as_bytes())?;
        let (quote, closing) = QUOTES.iter().find(|(quote, _)| rest.starts_with_str(quote))?;
        Some((at + prefix.len() + quote.len(), *quote, *closing))
    })?;
    let spans_lines = quote == "\"\"\"" || quote == "'''";
    let rest = following(text, start, MAX_QUOTED_BYTES);
    let mut length = 0;
    while length < rest.len() {
        // SQL and YAML write a quote twice to escape it.
        let is_doubled = quote == "'" && length > 0 && rest[length..].starts_with(b"''");
        if !is_doubled && rest[length..].starts_with_str(closing) {
            break;
        }
        if !spans_lines && matches!(rest[length], b'\n' | b'\r') {
            break;
        }
        let is_escape = rest[length] == b'\\' && rest.get(length + 1) != Some(&b'\n');
        length += if is_doubled || is_escape { 2 } else { 1 };
    }
    Some(Quoted { value: start..start + length.min(rest.len()), quote })
}

/// Reads the value with no quotes that starts at `at`.
pub(super) fn read_bare(text: &[u8], at: usize, extent: Bare) -> Option<Range<usize>> {
    let rest = following(text, at, MAX_QUOTED_BYTES);
    let length = match extent {
        Bare::Word | Bare::Last => word_length(rest),
        Bare::Line => {
            let line = rest.lines().next()?;
            line.find(" #").map_or(line, |comment| &line[..comment]).trim_ascii_end().len()
        }
        Bare::Element => {
            let end = rest.find("]]>").into_iter().chain(rest.find_byte(b'<')).min()?;
            if rest[end] == b'<' && !rest[end..].starts_with(b"</") {
                return None;
            }
            rest[..end].trim_ascii_end().len()
        }
        Bare::Block => return read_block(text, at),
    };
    Some(at..at + length)
}

/// Returns how far a word runs: to a space or a quote, the next setting of a URL or a connection
/// string, or a closing tag. The punctuation of the sentence or the code around it is left off.
pub(super) fn word_length(text: &[u8]) -> usize {
    let is_next_setting = |rest: &[u8]| {
        let is_in_name = |byte: &&u8| byte.is_ascii_alphabetic() || b"_ ;".contains(byte);
        let name = rest.iter().take(30).take_while(is_in_name).count();
        name >= 2 && rest.get(name) == Some(&b'=')
    };
    let is_end = |&index: &usize| match text[index] {
        b'"' | b'`' => true,
        b'\'' => {
            !text.get(index + 1).is_some_and(u8::is_ascii_alphanumeric)
                || index == 0
                || b"([".contains(&text[index - 1])
        }
        b'&' if text[index..].starts_with(b"&quot;") => true,
        b';' | b'&' | b',' => is_next_setting(&text[index + 1..]),
        b'<' => text[index..].starts_with(b"</"),
        b'\\' => text[index..].starts_with(b"\\n"),
        byte => byte.is_ascii_whitespace(),
    };
    let end = (0..text.len()).find(is_end).unwrap_or(text.len());
    let word = text[..end].trim_end_with(|last| ",;.:?)}]\\。，".contains(last));
    word.strip_suffix(b"**").unwrap_or(word).len()
}

/// Returns whether nothing more of its line or clause follows `at`.
pub(super) fn ends_clause(text: &[u8], at: usize) -> bool {
    const NEXT_CLAUSE: [&str; 8] = ["and", "but", "for", "if", "please", "so", "then", "which"];
    let rest = following(text, at, 40);
    let next = rest.trim_start_with(|space| space == ' ' || space == '\t');
    let next_word = next.fields().next().unwrap_or_default();
    match rest.first() {
        // What ends in a colon is itself a key, and not a value.
        Some(b':') => false,
        Some(b' ' | b'\t') => {
            next.first().is_none_or(|byte| b"\r\n#}(".contains(byte))
                || NEXT_CLAUSE.iter().any(|word| word.as_bytes() == next_word)
                || next_word.ends_with(b":")
        }
        _ => true,
    }
}

/// Reads the lines that are indented as far as the first. If that is no further than the line
/// before it, as in a here-document, only the first is read.
fn read_block(text: &[u8], at: usize) -> Option<Range<usize>> {
    let mut lines = lines_from(text, at);
    let first = lines.next()?;
    let depth = indentation(&text[first.clone()]);
    let is_indented = depth > indentation(line_before(text, at.saturating_sub(1)));
    let mut end = first.end;
    if is_indented {
        let others = lines.take_while(|line| indentation(&text[line.clone()]) >= depth);
        end = others.last().map_or(end, |line| line.end);
    }
    Some(first.start + depth..end)
}

/// Returns the whole words that start in `range`, without the punctuation around them.
pub(super) fn words_in(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let is_gap = |byte: &u8| byte.is_ascii_whitespace() || b"\"'`,;()[]{}<>|=\\".contains(byte);
    let mut at = range.start;
    std::iter::from_fn(move || {
        while at < range.end {
            let is_start = !is_gap(&text[at]) && (at == 0 || is_gap(&text[at - 1]));
            if !is_start {
                at += 1;
                continue;
            }
            let rest = following(text, at, MAX_WORD_BYTES);
            let word = &rest[..rest.iter().position(is_gap).unwrap_or(rest.len())];
            let start = at + word.iter().take_while(|&&byte| byte == b'*').count();
            let end = at + word.trim_end_with(|last| ".:?*".contains(last)).len();
            at += word.len();
            if start < end && word.len() < MAX_WORD_BYTES {
                return Some(start..end);
            }
        }
        None
    })
}
