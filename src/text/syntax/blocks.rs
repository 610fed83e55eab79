use bstr::ByteSlice;

use super::{Language, Token};

/// Where a token stands among the brackets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nesting {
    /// The bracket that it is in. A bracket is not in itself.
    pub within: Option<usize>,
    /// The other half of a pair of brackets.
    pub partner: Option<usize>,
}

pub fn nesting(code: &[Token]) -> Vec<Nesting> {
    let mut nesting = vec![Nesting::default(); code.len()];
    let mut open: Vec<usize> = Vec::new();
    for (at, token) in code.iter().enumerate() {
        let fits = |opener: &mut usize| {
            matches!((code[*opener].text, token.text), (b"(", b")") | (b"[", b"]") | (b"{", b"}"))
        };
        if let Some(opener) = open.pop_if(fits) {
            (nesting[opener].partner, nesting[at].partner) = (Some(at), Some(opener));
        }
        nesting[at].within = open.last().copied();
        if token.opens() {
            open.push(at);
        }
    }
    nesting
}

pub fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// Orders lines by how deeply they are indented.
pub fn level(language: Language, line: &[u8]) -> usize {
    let indent = indentation(line);
    let width: usize = indent.iter().map(|&byte| if byte == b'\t' { 8 } else { 1 }).sum();
    // A YAML list is inside its key even when it is not indented.
    2 * width + usize::from(language == Language::Yaml && line[indent.len()..].starts_with(b"- "))
}

/// A statement in a language that nests by indentation.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    /// Its first token.
    pub at: usize,
    pub depth: usize,
    /// Its indentation matches no open block.
    pub is_misaligned: bool,
}

pub fn statements(
    language: Language,
    text: &[u8],
    code: &[Token],
    nesting: &[Nesting],
) -> Vec<Statement> {
    const COMPOUND: &[&str] = &[
        "if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class",
        "async", "case",
    ];
    let mut found: Vec<Statement> = Vec::new();
    let mut levels = vec![0];
    for (at, token) in code.iter().enumerate().filter(|_| language.nests_by_indentation()) {
        let is_inside = nesting[at].within.is_some_and(|open| nesting[open].partner.is_some());
        let follows = |sign| at > 0 && code[at - 1].is(sign) && language == Language::Python;
        let is_flow = language == Language::Yaml && token.opens();
        if is_inside || token.closes() || is_flow {
            continue;
        }
        if token.starts_line {
            let line = text[..token.start].rfind_byte(b'\n').map_or(0, |end| end + 1);
            let level = level(language, &text[line..]);
            let open = levels.len();
            levels.retain(|&outer| outer <= level);
            let is_new = levels.last() != Some(&level);
            let is_misaligned = is_new && levels.len() < open;
            levels.extend(is_new.then_some(level));
            found.push(Statement { at, depth: levels.len() - 1, is_misaligned });
        } else if let Some(last) = found.last().copied() {
            let is_lambda = || code[last.at..at].iter().any(|token| token.is("lambda"));
            let is_body = follows(":") && code[last.at].is_any(COMPOUND) && !is_lambda();
            if is_body || follows(";") {
                let depth = last.depth + usize::from(is_body);
                found.push(Statement { at, depth, is_misaligned: false });
            }
        }
    }
    found
}
