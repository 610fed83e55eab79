use bstr::ByteSlice;

use super::{Language, prose};
use crate::text::likeness::is_word_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Word,
    Number,
    Sign,
    /// A string with its prefix and quotes, a regular expression, or a piece of a template.
    Literal,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
    /// Only white space stands before it on its line.
    pub starts_line: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is this keyword or sign.
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes() && self.kind != Kind::Literal
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn opens(&self) -> bool {
        self.kind == Kind::Sign && matches!(self.text, b"(" | b"[" | b"{")
    }

    pub fn closes(&self) -> bool {
        self.kind == Kind::Sign && matches!(self.text, b")" | b"]" | b"}")
    }

    /// Whether an operator may follow it, rather than an operand.
    pub fn ends_value(&self) -> bool {
        const BEFORE_VALUES: &[&str] = &[
            "return",
            "case",
            "typeof",
            "in",
            "of",
            "else",
            "yield",
            "await",
            "throw",
            "void",
            "delete",
            "default",
            "async",
            "from",
            "import",
            "instanceof",
        ];
        match self.kind {
            Kind::Word => !self.is_any(BEFORE_VALUES),
            Kind::Sign => self.closes(),
            Kind::Literal => !self.text.ends_with(b"${"),
            Kind::Number | Kind::Comment => true,
        }
    }
}

/// Never fails: what is not understood comes out as single signs.
pub fn tokens(language: Language, text: &[u8]) -> Vec<Token<'_>> {
    if matches!(language, Language::Markdown | Language::Table | Language::Plain) {
        return prose::tokens(language, text);
    }
    let mut lexer = Lexer { language, text, last: None, braces: Vec::new() };
    let mut tokens = Vec::with_capacity(text.len() / 6);
    let (mut start, mut starts_line) = (0, true);
    while let Some(&byte) = text.get(start) {
        // A backslash joins two lines of Python.
        let is_python = language == Language::Python;
        if byte.is_ascii_whitespace() || (is_python && byte == b'\\') {
            let is_joined = || {
                is_python
                    && tokens
                        .last()
                        .is_some_and(|last: &Token| text[last.end()..start].contains(&b'\\'))
            };
            starts_line |= byte == b'\n' && !is_joined();
            start += 1;
            continue;
        }
        let (kind, length) = lexer.next(start);
        let token = Token { kind, text: &text[start..start + length], start, starts_line };
        if kind != Kind::Comment {
            lexer.last = Some(token);
        }
        tokens.push(token);
        (start, starts_line) = (token.end(), false);
    }
    tokens
}

/// The tokens without the comments.
pub fn code_tokens(language: Language, text: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = tokens(language, text);
    tokens.retain(|token| token.kind != Kind::Comment);
    tokens
}

struct Lexer<'a> {
    language: Language,
    text: &'a [u8],
    last: Option<Token<'a>>,
    /// For each open brace, whether closing it returns to a template.
    braces: Vec<bool>,
}

impl Lexer<'_> {
    fn next(&mut self, start: usize) -> (Kind, usize) {
        let rest = &self.text[start..];
        let before = start.checked_sub(1).map_or(b'\n', |at| self.text[at]);
        if let Some(length) = self.comment(rest, before) {
            return (Kind::Comment, length);
        }
        if let Some(length) = self.literal(rest, before) {
            return (Kind::Literal, length);
        }
        let is_fraction = rest[0] == b'.' && rest.get(1).is_some_and(u8::is_ascii_digit);
        if rest[0].is_ascii_digit() || (is_fraction && !is_word_byte(before) && before != b'.') {
            return (Kind::Number, number(rest));
        }
        let dollars = self.language.is_script();
        match rest.iter().take_while(|&&b| is_word_byte(b) || (dollars && b == b'$')).count() {
            // Two closing angle brackets may or may not have a space between them.
            0 if !self.language.is_code() || rest.starts_with(b">>") || rest.starts_with(b"<<") => {
                (Kind::Sign, 1)
            }
            0 => (Kind::Sign, sign(rest)),
            length => (Kind::Word, length),
        }
    }

    fn comment(&self, rest: &[u8], before: u8) -> Option<usize> {
        let line = || rest.lines().next().map(<[u8]>::len);
        match (self.language, rest) {
            (Language::Python, [b'#', ..]) => line(),
            (Language::Yaml, [b'#', ..]) if before.is_ascii_whitespace() => line(),
            (Language::Python | Language::Yaml, _) => None,
            // An address in a style sheet or in markup.
            (_, [b'/', b'/', ..]) if before == b':' => None,
            (_, [b'/', b'/', ..]) => line(),
            (_, [b'/', b'*', body @ ..]) => Some(body.find("*/").map_or(rest.len(), |end| end + 4)),
            _ => None,
        }
    }

    fn literal(&mut self, rest: &[u8], before: u8) -> Option<usize> {
        let follows_value = || self.last.is_some_and(|last| last.ends_value());
        match (self.language, rest[0]) {
            (Language::Python, _) => prefixed(rest, b"rbfutRBFUT", |rest| quoted(rest, false)),
            (Language::Rust, _) => prefixed(rest, b"brc", |quote| rust_literal(rest, quote)),
            (Language::Go, b'`') => Some(rest[1..].find_byte(b'`')? + 2),
            // An apostrophe in text.
            (_, b'\'') if is_word_byte(before) && follows_value() => None,
            (_, b'"' | b'\'') => quoted(rest, false),
            (language, _) if !language.is_script() => None,
            (_, b'/') if follows_value() || before == b'<' || before == b'>' => None,
            (_, b'/') => pattern(rest),
            (_, b'{') => {
                self.braces.push(false);
                None
            }
            (_, b'}') if self.braces.pop() != Some(true) => None,
            (_, b'`' | b'}') => self.template(rest),
            _ => None,
        }
    }

    fn template(&mut self, rest: &[u8]) -> Option<usize> {
        let mut at = 1;
        loop {
            match rest.get(at..)? {
                [b'`', ..] => return Some(at + 1),
                [b'$', b'{', ..] => {
                    self.braces.push(true);
                    return Some(at + 2);
                }
                [b'\\', ..] => at += 2,
                _ => at += 1,
            }
        }
    }
}

/// A literal that may start with up to two of these letters.
fn prefixed(rest: &[u8], letters: &[u8], body: impl Fn(&[u8]) -> Option<usize>) -> Option<usize> {
    let prefix = rest.iter().take(2).take_while(|byte| letters.contains(byte)).count();
    Some(prefix + body(&rest[prefix..])?)
}

#[expect(clippy::fn_params_excessive_bools)]
fn quoted(rest: &[u8], spans_lines: bool) -> Option<usize> {
    let mark = *rest.first().filter(|mark| matches!(mark, b'"' | b'\''))?;
    let quote = &rest[..if rest.starts_with(&[mark; 3]) && !spans_lines { 3 } else { 1 }];
    let mut at = quote.len();
    loop {
        match rest.get(at..)? {
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', ..] => at += 2,
            [b'\n', ..] if quote.len() == 1 && !spans_lines => return None,
            [byte, ..] if *byte == mark && rest[at..].starts_with(quote) => {
                return Some(at + quote.len());
            }
            _ => at += 1,
        }
    }
}

/// `rest` is `whole` without its prefix.
fn rust_literal(whole: &[u8], rest: &[u8]) -> Option<usize> {
    if whole[..whole.len() - rest.len()].ends_with(b"r") {
        let hashes = rest.iter().take_while(|&&byte| byte == b'#').count();
        let body = rest[hashes..].strip_prefix(b"\"")?;
        return Some(body.find([b"\"", &rest[..hashes]].concat())? + 2 * hashes + 2);
    }
    match rest {
        [b'"', ..] => quoted(rest, true),
        [b'\'', b'\\', ..] => quoted(rest, false),
        // Otherwise it is a lifetime.
        [b'\'', letter @ ..] => {
            let (_, length) = bstr::decode_utf8(letter);
            (letter.get(length) == Some(&b'\'')).then_some(length + 2)
        }
        _ => None,
    }
}

/// A regular expression, without its flags.
fn pattern(rest: &[u8]) -> Option<usize> {
    let (mut at, mut in_class) = (1, false);
    loop {
        match rest.get(at)? {
            b'\n' => return None,
            b'\\' => at += 1,
            b'[' => in_class = true,
            b']' => in_class = false,
            b'/' if !in_class => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
}

fn number(rest: &[u8]) -> usize {
    let continues = |&at: &usize| match rest[at] {
        b'.' => !rest.get(at + 1).is_some_and(|&b| b == b'.' || b.is_ascii_alphabetic()),
        b'+' | b'-' => matches!(rest[at - 1], b'e' | b'E') && !rest.starts_with(b"0x"),
        byte => is_word_byte(byte),
    };
    1 + (1..rest.len()).take_while(continues).count()
}

fn sign(rest: &[u8]) -> usize {
    match rest {
        [b'=' | b'!', b'=', b'=', ..] | [b'.', b'.', b'.', ..] => 3,
        [b'=' | b'-', b'>', ..] | [b'?', b'.' | b'?', ..] => 2,
        [first, b'=', ..] if b"=!<>+-*/%&|^:".contains(first) => 2,
        [first, second, ..] if first == second && b"&|+-*/:.".contains(first) => 2,
        _ => 1,
    }
}
