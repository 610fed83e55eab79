//! A text reduced to what a formatter may not change.

mod optional;
mod parentheses;
mod spelling;

use std::borrow::Cow;

use bstr::ByteSlice;

use super::syntax::{self, Kind, Language, Token};
use crate::model::ProjectPath;

/// A token, or a word of a comment, in its one standard spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Atom<'a> {
    pub text: Cow<'a, [u8]>,
    kind: Kind,
    /// A break before it carries meaning: it starts a statement, or a word in YAML or CSS.
    is_apart: bool,
}

/// What a formatter has left unfinished at a line break. Lines from two layouts of the same code can
/// be joined only where this agrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Unfinished {
    /// Optional parentheses that are open.
    pub parentheses: usize,
    /// The last token was an optional comma, backslash or bar.
    pub separator: bool,
    /// The bytes so far of a string that is written as several.
    pub joined: usize,
    /// The quote mark of the string that is open, or `*` in a comment.
    pub quote: Option<u8>,
    /// The next line is string data, down to its indentation.
    pub is_verbatim: bool,
}

/// The start of a line, or the end of the text.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Edge {
    /// How many atoms come before it.
    pub atom: usize,
    pub unfinished: Unfinished,
    /// The depth of the statement that the line starts, where indentation carries meaning.
    pub depth: Option<usize>,
}

#[derive(Default)]
pub(super) struct Shape<'a> {
    pub atoms: Vec<Atom<'a>>,
    /// One more than there are lines.
    pub edges: Vec<Edge>,
    depths: Vec<usize>,
}

/// Whether two versions of a file differ only in ways that a formatter may choose.
pub fn same_but_for_format(path: &ProjectPath, a: &[u8], b: &[u8]) -> bool {
    let language = Language::for_texts(path, &[a, b]);
    let is_text = !super::is_binary(a) && !super::is_binary(b);
    a == b || (is_text && Shape::of(language, a).means_the_same(&Shape::of(language, b)))
}

impl<'a> Shape<'a> {
    pub fn of(language: Language, text: &'a [u8]) -> Self {
        let text = super::lines::without_mark(text);
        let tokens = syntax::tokens(language, text);
        let code: Vec<_> = tokens.iter().copied().filter(|t| t.kind != Kind::Comment).collect();
        let nesting = syntax::nesting(&code);
        let mut depths = vec![None; code.len()];
        for statement in syntax::statements(language, text, &code, &nesting) {
            depths[statement.at] = Some(statement.depth);
        }
        let source = Source { language, code: &code, nesting: &nesting, depths: &depths };
        let optional = source.optional_tokens();
        let mut builder = Builder::new(text);
        let mut at = 0;
        for token in &tokens {
            builder.reach(token.start);
            if token.kind == Kind::Comment {
                builder.add_comment(token);
            } else {
                builder.add_code(&source, at, optional[at]);
                at += 1;
            }
        }
        builder.reach(text.len());
        builder.shape
    }

    pub fn means_the_same(&self, other: &Self) -> bool {
        // A comment may hop over punctuation, as it does when an operator moves to another line.
        let agree_but_for = |kind: Kind| {
            let counts = |atom: &&Atom| atom.kind != kind;
            self.atoms.iter().filter(counts).eq(other.atoms.iter().filter(counts))
        };
        self.depths == other.depths && agree_but_for(Kind::Comment) && agree_but_for(Kind::Sign)
    }
}

/// A text's tokens without its comments, and how they nest.
struct Source<'s, 'a> {
    language: Language,
    code: &'s [Token<'a>],
    nesting: &'s [syntax::Nesting],
    /// Set for each token that starts a statement.
    depths: &'s [Option<usize>],
}

impl<'a> Source<'_, 'a> {
    fn before(&self, at: usize) -> Option<&Token<'a>> {
        self.code.get(at.checked_sub(1)?).filter(|_| self.depths[at].is_none())
    }

    fn after(&self, at: usize) -> Option<&Token<'a>> {
        self.code.get(at + 1).filter(|_| self.depths[at + 1].is_none())
    }

    fn follows(&self, at: usize, texts: &[&str]) -> bool {
        self.before(at).is_some_and(|token| token.is_any(texts))
    }

    fn precedes(&self, at: usize, texts: &[&str]) -> bool {
        self.after(at).is_some_and(|token| token.is_any(texts))
    }

    fn is_apart(&self, at: usize) -> bool {
        let (token, Some(last)) = (&self.code[at], self.before(at)) else { return false };
        let is_spaced_beside = |loose: &[u8]| {
            let is_loose =
                |token: &Token| token.kind == Kind::Sign && loose.contains(&token.text[0]);
            last.end() < token.start && !is_loose(last) && !is_loose(token)
        };
        match self.language {
            Language::Yaml => is_spaced_beside(b"[]{},:"),
            Language::Css => is_spaced_beside(b"{}();:,>+~*/!="),
            Language::JavaScript | Language::TypeScript | Language::Go => {
                let is_bare = token.starts_line && !token.closes();
                last.is("return") && (is_bare || token.is(";")) && !self.precedes(at, &["}"])
            }
            _ => false,
        }
    }
}

struct Builder<'a> {
    text: &'a [u8],
    shape: Shape<'a>,
    /// The offsets of the edges still to come, last first.
    breaks: Vec<usize>,
    unfinished: Unfinished,
    next_is_apart: bool,
}

impl<'a> Builder<'a> {
    fn new(text: &'a [u8]) -> Self {
        let mut breaks: Vec<_> = memchr::memchr_iter(b'\n', text).map(|end| end + 1).collect();
        breaks.extend(super::lines::lacks_line_end(text).then_some(text.len()));
        breaks.reverse();
        let shape = Shape { edges: vec![Edge::default()], ..Shape::default() };
        Self { text, shape, breaks, unfinished: Unfinished::default(), next_is_apart: false }
    }

    fn reach(&mut self, offset: usize) {
        while let Some(end) = self.breaks.pop_if(|next| *next <= offset) {
            let atom = self.shape.atoms.len();
            let mut unfinished = self.unfinished;
            unfinished.separator |=
                matches!(self.text[..end], [.., b'\\', b'\n'] | [.., b'\\', b'\r', b'\n']);
            self.shape.edges.push(Edge { atom, unfinished, depth: None });
        }
    }

    fn push(&mut self, kind: Kind, text: impl Into<Cow<'a, [u8]>>) {
        let is_apart = kind != Kind::Comment && std::mem::take(&mut self.next_is_apart);
        self.shape.atoms.push(Atom { text: text.into(), kind, is_apart });
    }

    /// Feeds each line of a token's `body` to `add`, marking the breaks between them.
    fn add_lines(
        &mut self,
        (start, body): (usize, &'a [u8]),
        (quote, is_verbatim): (u8, bool),
        add: impl Fn(&mut Self, &'a [u8]),
    ) {
        let outside = self.unfinished;
        self.unfinished = Unfinished { quote: Some(quote), is_verbatim, ..outside };
        let mut offset = start;
        for line in body.split_str("\n") {
            self.reach(offset);
            add(self, line.strip_suffix(b"\r").unwrap_or(line));
            offset += line.len() + 1;
        }
        self.unfinished = outside;
    }

    fn add_words(&mut self, line: &'a [u8]) {
        for word in line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
            self.push(Kind::Comment, word);
        }
    }

    fn add_comment(&mut self, token: &Token<'a>) {
        let body = token.text.strip_suffix(b"*/").unwrap_or(token.text);
        self.add_lines((token.start, body), (b'*', false), |builder, line| {
            let line = line.trim_ascii_start();
            let leader = line.iter().take_while(|byte| b"#/*".contains(byte)).count();
            builder.add_words(&line[leader..]);
        });
    }

    #[expect(clippy::fn_params_excessive_bools)]
    fn add_code(&mut self, source: &Source<'_, 'a>, at: usize, is_optional: bool) {
        let token = &source.code[at];
        self.shape.depths.extend(source.depths[at]);
        if let Some(edge) = self.shape.edges.last_mut().filter(|_| token.starts_line) {
            edge.depth = source.depths[at];
        }
        self.next_is_apart |= source.depths[at].is_some() || source.is_apart(at);
        self.unfinished.separator = is_optional && token.is_any(&[",", "|"]);
        match token.kind {
            _ if is_optional => {
                self.unfinished.parentheses += usize::from(token.is("("));
                self.unfinished.parentheses -= usize::from(token.is(")"));
            }
            Kind::Literal => self.add_literal(source, at),
            kind => self.push(kind, spelling::of_plain(source.language, token)),
        }
    }

    fn add_literal(&mut self, source: &Source<'_, 'a>, at: usize) {
        let (token, language) = (&source.code[at], source.language);
        let Some(string) = spelling::Quoted::of(language, token.text) else {
            let add = |builder: &mut Self, line| builder.push(Kind::Literal, line);
            return self.add_lines((token.start, token.text), (b'`', true), add);
        };
        let body = (token.start + string.body_start, string.body);
        let stands_alone = source.before(at).is_none() && source.after(at).is_none();
        if language == Language::Python && stands_alone {
            // Formatters indent and trim documentation.
            self.push(Kind::Literal, &b""[..]);
            return self.add_lines(body, (string.quote, false), Self::add_words);
        }
        let starts_member = source.follows(at, &["{", ",", ";"])
            || (token.starts_line && !source.follows(at, &["?"]));
        let is_key = starts_member && source.precedes(at, &[":"]);
        if language.is_script() && is_key {
            return self.push(Kind::Word, string.body);
        }
        if language == Language::Css && source.precedes(at, &["]"]) {
            let parts = syntax::tokens(language, string.body);
            return parts
                .iter()
                .for_each(|part| self.push(part.kind, spelling::of_plain(language, part)));
        }
        let joined = self.unfinished.joined;
        match self.shape.atoms.last_mut() {
            Some(last) if joined > 0 && last.kind == Kind::Literal && !string.spans_lines() => {
                last.text.to_mut().extend(string.standard(string.body));
            }
            _ => self.add_lines(body, (string.quote, true), |builder, line| {
                builder.push(Kind::Literal, [string.class(), &string.standard(line)].concat());
            }),
        }
        let goes_on = source.after(at).is_some_and(|next| next.kind == Kind::Literal)
            && language == Language::Python;
        self.unfinished.joined = if goes_on { joined.max(1) + string.body.len() } else { 0 };
    }
}

#[cfg(test)]
mod tests;
