use bstr::ByteSlice;

use super::{Kind, Language, Token};
use crate::text::likeness::words;

/// Markdown's words, and whole lines of anything whose inner spacing may matter.
pub(super) fn tokens(language: Language, text: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let (mut offset, mut fence) = (0, None::<&[u8]>);
    for whole in text.lines_with_terminator() {
        let line = whole.lines().next().unwrap_or_default();
        let mut add = |kind, at: usize, text| {
            let starts_line = line[..at].trim_ascii_start().is_empty();
            tokens.push(Token { kind, text, start: offset + at, starts_line });
        };
        let indent = line.len() - line.trim_ascii_start().len();
        match language {
            Language::Markdown if fence.is_none() => {
                let is_gap = |byte: u8| byte.is_ascii_whitespace() || byte == b'|' || byte == b'>';
                let mut at = 0;
                for word in line.chunk_by(|&a, &b| !is_gap(a) && !is_gap(b)) {
                    if !word[0].is_ascii_whitespace() {
                        add(Kind::Word, at, word);
                    }
                    at += word.len();
                }
            }
            // Formatters rewrite samples in these languages too.
            Language::Markdown if fence.is_some_and(is_formatted) => {
                let mut at = 0;
                for word in words(line) {
                    if !word[0].is_ascii_whitespace() && !b";,()'\"".contains(&word[0]) {
                        add(Kind::Word, at, word);
                    }
                    at += word.len();
                }
            }
            Language::Plain if indent == line.len() => {}
            Language::Plain => add(Kind::Word, indent, line.trim_ascii()),
            _ => add(Kind::Literal, 0, line),
        }
        if let Some(label) = line[indent..].strip_prefix(b"```") {
            fence = fence.is_none().then_some(label);
        }
        offset += whole.len();
    }
    tokens
}

fn is_formatted(label: &[u8]) -> bool {
    ["js", "javascript", "ts", "typescript", "css", "scss", "html"]
        .iter()
        .any(|name| label.starts_with(name.as_bytes()))
}
