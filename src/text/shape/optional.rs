//! Punctuation that formatters add and remove.

use super::Source;
use crate::text::syntax::{Kind, Language};

impl Source<'_, '_> {
    pub(super) fn optional_tokens(&self) -> Vec<bool> {
        let mut optional = vec![false; self.code.len()];
        for (at, token) in self.code.iter().enumerate().filter(|(_, t)| t.kind == Kind::Sign) {
            let is_script = self.language.is_script();
            match (token.text, self.nesting[at].partner) {
                (b"(", Some(close)) if self.are_optional_parentheses(at, close) => {
                    (optional[at], optional[close]) = (true, true);
                }
                // How JSX keeps a space at a line break.
                (b"{", Some(close)) if is_script && close == at + 2 => {
                    let is_space = matches!(self.code[at + 1].text, b"\" \"" | b"' '");
                    optional[at..=close].fill(is_space);
                }
                (b",", _) => optional[at] = self.is_optional_comma(at),
                (b";", _) => optional[at] = self.is_optional_semicolon(at),

                (b"|", _) => {
                    optional[at] = is_script
                        && self.follows(at, &["=", ":", "(", "<", ",", "=>", "extends", "as"])
                }
                _ => {}
            }
        }
        optional
    }

    fn is_optional_comma(&self, at: usize) -> bool {
        let Some(open) = self.nesting[at].within else {
            let statement = || (0..at).rfind(|&at| self.depths[at].is_some());
            let has_another = |start| self.children(start, at).any(|at| self.code[at].is(","));
            let ends_a_list = self.after(at).is_none() && statement().is_some_and(has_another);
            return ends_a_list
                || self.precedes(at, &[">"])
                || (self.language == Language::Rust && self.precedes(at, &["{"]));
        };
        if self.nesting[open].partner == Some(at + 1) {
            return !self.makes_a_tuple(open, at);
        }
        let is_in_braces = self.code[open].is("{");
        match self.language {
            // Members of a type are parted by commas or by semicolons.
            Language::TypeScript if is_in_braces && at + 1 < self.code.len() => {
                self.precedes(at + 1, &[":", "?"]) || self.precedes(at, &[">", "readonly"])
            }
            Language::Rust if is_in_braces && self.follows(at, &["}"]) => true,
            _ => self.precedes(at, &[">"]),
        }
    }

    /// Whether a trailing comma is all that tells `(a,)` from `(a)`.
    fn makes_a_tuple(&self, open: usize, comma: usize) -> bool {
        let is_candidate = match (self.language, self.code[open].text) {
            (Language::Python, b"[") => self.is_applied(open),
            (Language::Python | Language::Rust, b"(") => {
                !self.is_applied(open) && !self.follows(open, &["import", "with", "!", ">"])
            }
            _ => false,
        };
        is_candidate && !self.children(open, comma).any(|at| self.code[at].is(","))
    }

    fn is_optional_semicolon(&self, at: usize) -> bool {
        let is_in = |sign| self.nesting[at].within.is_some_and(|open| self.code[open].is(sign));
        match self.language {
            Language::JavaScript | Language::TypeScript => !is_in("("),
            Language::Python => true,
            Language::Css => self.precedes(at, &["}"]),
            _ => false,
        }
    }

    /// The tokens between `open` and `end` that are in no further brackets.
    pub(super) fn children(&self, open: usize, end: usize) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| Some(self.nesting[at].partner.unwrap_or(at).max(at) + 1);
        let inside = move |at: Option<usize>| at.filter(|&at| at < end);
        std::iter::successors(inside(Some(open + 1)), move |at| inside(next(at)))
    }
}
