use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::{braces, python};
use crate::text::likeness::{is_word_byte, words};
use crate::text::syntax::{self, Kind, Language, Nesting, Token};

/// The names that one file declares, and those that it uses without declaring.
#[derive(Default)]
pub struct Outline<'a> {
    /// The tokens within which each name is visible.
    scopes: HashMap<&'a [u8], Vec<Range<usize>>>,
    used: HashSet<&'a [u8]>,
    /// What other files can reach: top-level names and members.
    pub exported: HashSet<&'a [u8]>,
    pub open_uses: Vec<Use<'a>>,
    /// It imports names without listing them.
    pub has_wildcard: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Bare,
    Member,
    Import,
}

pub struct Use<'a> {
    pub name: &'a [u8],
    pub access: Access,
    pub offset: usize,
    /// For an import, the other names in its statement.
    pub modules: Vec<&'a [u8]>,
}

/// What a language's rules fill in.
pub struct Reader<'s, 'a> {
    pub language: Language,
    pub code: &'s [Token<'a>],
    pub nesting: &'s [Nesting],
    /// The tokens that are known not to be uses.
    is_settled: Vec<bool>,
    outline: Outline<'a>,
}

impl<'a> Outline<'a> {
    pub fn of(language: Language, text: &'a [u8]) -> Self {
        let text = if language.is_code() { text } else { b"" };
        let code = syntax::code_tokens(language, text);
        let nesting = syntax::nesting(&code);
        let is_settled = vec![false; code.len()];
        let mut reader = Reader {
            language,
            code: &code,
            nesting: &nesting,
            is_settled,
            outline: Self::default(),
        };
        match language {
            Language::Python => python::read(&mut reader, text),
            _ => braces::read(&mut reader),
        }
        (0..code.len()).for_each(|at| reader.note_uses(at));
        reader.outline
    }

    pub fn declares(&self, name: &[u8]) -> bool {
        self.scopes.contains_key(name)
    }

    pub fn exports(&self, name: &[u8]) -> bool {
        self.exported.contains(name)
    }

    pub fn uses(&self, name: &[u8]) -> bool {
        self.used.contains(name)
    }

    pub fn leaves_open(&self, name: &[u8]) -> bool {
        self.open_uses.iter().any(|used| used.access == Access::Bare && used.name == name)
    }

    pub fn imports(&self, name: &[u8]) -> bool {
        self.open_uses.iter().any(|used| used.access == Access::Import && used.name == name)
    }

    pub fn looks_outside_for(&self, name: &[u8]) -> bool {
        self.open_uses.iter().any(|used| used.name == name)
    }
}

impl<'a> Reader<'_, 'a> {
    pub fn is(&self, at: usize, texts: &[&str]) -> bool {
        self.code.get(at).is_some_and(|token| token.is_any(texts))
    }

    pub fn follows(&self, at: usize, texts: &[&str]) -> bool {
        at > 0 && self.is(at - 1, texts)
    }

    pub fn is_word(&self, at: usize) -> bool {
        self.code.get(at).is_some_and(|token| token.kind == Kind::Word)
    }

    pub fn whole_file(&self) -> Range<usize> {
        0..self.code.len()
    }

    /// The token after this one, or after the brackets that it opens.
    pub fn skip(&self, at: usize) -> usize {
        self.nesting.get(at).and_then(|place| place.partner).unwrap_or(at).max(at) + 1
    }

    /// The first token from `start`, outside further brackets, that `stops` picks or that closes one.
    pub fn seek(&self, start: usize, stops: impl Fn(usize) -> bool) -> usize {
        // Generated code can make every search run to the end of the file.
        const FURTHEST: usize = 500;
        let mut places =
            std::iter::successors(Some(start), |&at| Some(self.skip(at))).take(FURTHEST);
        let found = places.find(|&at| self.code.get(at).is_none_or(|t| t.closes() || stops(at)));
        found.unwrap_or(start).min(self.code.len())
    }

    pub fn declare(&mut self, at: usize, scope: Range<usize>) {
        if self.is_word(at) {
            self.is_settled[at] = true;
            self.declare_name(self.code[at].text, scope);
        }
    }

    pub fn declare_name(&mut self, name: &'a [u8], scope: Range<usize>) {
        self.outline.scopes.entry(name).or_default().push(scope);
    }

    pub fn export(&mut self, at: usize) {
        if self.is_word(at) {
            self.is_settled[at] = true;
            self.outline.exported.insert(self.code[at].text);
        }
    }

    /// Declares a name that is exported if it is at the top level.
    pub fn define(&mut self, at: usize, scope: Range<usize>) {
        if scope == self.whole_file() {
            self.export(at);
        }
        self.declare(at, scope);
    }

    pub fn ignore(&mut self, at: usize) {
        self.is_settled[at] = true;
    }

    pub fn use_as_member(&mut self, at: usize) {
        if self.is_word(at) && !self.is_settled[at] {
            self.ignore(at);
            self.note(self.code[at].text, at, Access::Member);
        }
    }

    /// Notes every module and name that a statement takes from other files.
    pub fn import(&mut self, statement: Range<usize>) {
        let name = |at: usize| match &self.code[at] {
            token if token.kind == Kind::Literal => Some((at, module_of(token.text))),
            token if token.kind == Kind::Word && !self.follows(at, &["as"]) => {
                Some((at, token.text))
            }
            _ => None,
        };
        let names: Vec<_> = statement.clone().filter_map(name).collect();
        // A module's name stands at one end of the statement, however long its list is.
        let ends = names.iter().take(8).chain(names.last());
        let modules: Vec<_> = ends.map(|(_, name)| *name).collect();
        self.outline.open_uses.extend(names.into_iter().map(|(at, name)| Use {
            name,
            access: Access::Import,
            offset: self.code[at].start,
            modules: modules.clone(),
        }));
        self.outline.has_wildcard |= statement.clone().any(|at| self.is(at, &["*"]));
        self.is_settled[statement].fill(true);
    }

    fn note_uses(&mut self, at: usize) {
        let token = self.code[at];
        match token.kind {
            _ if self.is_settled[at] => {}
            Kind::Word if self.follows(at, &[".", "?.", "::"]) => {
                self.note(token.text, at, Access::Member)
            }
            Kind::Word => self.note(token.text, at, Access::Bare),
            Kind::Literal
                if self.language == Language::Python && matches!(token.text[0], b'f' | b'F') =>
            {
                for field in token.text.split_str("{").skip(1) {
                    let name = words(field).first().copied().filter(|word| is_word_byte(word[0]));
                    name.into_iter().for_each(|name| self.note(name, at, Access::Bare));
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, name: &'a [u8], at: usize, access: Access) {
        let outline = &mut self.outline;
        outline.used.insert(name);
        let scopes = outline.scopes.get(name).filter(|_| access == Access::Bare);
        if !scopes.is_some_and(|scopes| scopes.iter().rev().any(|scope| scope.contains(&at))) {
            outline.open_uses.push(Use {
                name,
                access,
                offset: self.code[at].start,
                modules: Vec::new(),
            });
        }
    }
}

/// The last name in a quoted module path.
pub fn module_of(literal: &[u8]) -> &[u8] {
    let path = literal.get(1..literal.len() - 1).unwrap_or_default();
    // A Go module's path may end in its major version.
    let is_version = |name: &&[u8]| {
        matches!(name, [b'v', b'1'..=b'9'] | [b'v', b'1'..=b'9', b'0'..=b'9'])
            && !path.starts_with(b".")
    };
    stem(path.rsplit_str("/").find(|name| !is_version(name)).unwrap_or_default())
}

pub fn stem(file_name: &[u8]) -> &[u8] {
    file_name.split_str(".").next().unwrap_or_default()
}
