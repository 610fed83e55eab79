//! Which parentheses change nothing, by the precedence of the operators around and inside them.

use super::Source;
use crate::text::syntax::{Kind, Language};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Grip {
    Statement,
    Comma,
    Assignment,
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    /// JavaScript's comparisons, which bind more tightly than Python's.
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Unary,
    Power,
    Postfix,
    Value,
}

impl Source<'_, '_> {
    pub(super) fn are_optional_parentheses(&self, open: usize, close: usize) -> bool {
        if !self.language.is_script() && self.language != Language::Python {
            return false;
        }
        if close == open + 1 {
            return self.follows_bare_name_after(open, &["new", "class"]);
        }
        let is_object_body = self.follows(open, &["=>"]) && self.precedes(open, &["{"]);
        if self.is_applied(open) || is_object_body {
            return false;
        }
        let inner = if self.precedes(open, &["<"]) {
            Grip::Value
        } else {
            let grips = self.children(open, close).filter(|&at| at + 1 < close);
            let is_lone_tuple = self.follows(close, &[","]) && self.language == Language::Python;
            let grips = grips.filter_map(|at| self.grip(at));
            grips.chain(is_lone_tuple.then_some(Grip::Comma)).min().unwrap_or(Grip::Value)
        };
        let (left, right) = (self.grip_on_left(open), self.grip_on_right(close));
        let is_associative = matches!(inner, Grip::Or | Grip::And);
        let leans_left = !matches!(inner, Grip::Comma | Grip::Comparison | Grip::Power);
        (inner > left || (inner == left && is_associative))
            && (inner > right || (inner == right && leans_left))
    }

    /// Whether a bracket calls or indexes what stands before it.
    pub(super) fn is_applied(&self, open: usize) -> bool {
        const PYTHON: &[&str] = &[
            "if", "elif", "while", "for", "with", "assert", "del", "except", "raise", "and", "or",
            "not", "is", "as",
        ];
        let is_member = open > 0 && self.follows(open - 1, &[".", "?."]);
        let is_keyword = match self.language {
            Language::Python => self.follows(open, PYTHON),
            _ => {
                (self.follows(open, &["}"]) && self.code[open].starts_line)
                    || (open > 0 && self.ends_a_condition(open - 1))
            }
        };
        self.before(open).is_some_and(|last| {
            (last.ends_value() && !is_keyword) || (is_member && last.kind == Kind::Word)
        })
    }

    fn ends_a_condition(&self, at: usize) -> bool {
        let open = self.nesting[at].partner.filter(|_| self.code[at].is(")"));
        self.language.is_script()
            && open.is_some_and(|open| self.follows(open, &["if", "for", "while"]))
    }

    fn follows_bare_name_after(&self, open: usize, keywords: &[&str]) -> bool {
        let mut at = open;
        while self.before(at).is_some_and(|name| name.kind == Kind::Word) {
            if !self.follows(at - 1, &["."]) {
                return self.follows(at - 1, keywords);
            }
            at -= 2;
        }
        false
    }

    fn grip_on_left(&self, open: usize) -> Grip {
        let is_bare = self.language == Language::Python && self.nesting[open].within.is_none();
        let Some(last) = self.before(open) else { return Grip::Statement };
        match self.grip(open - 1) {
            _ if last.is_any(&["return", "yield", "for", ";"]) => Grip::Statement,
            _ if self.ends_a_condition(open - 1) => Grip::Statement,
            _ if last.is_any(&["{", "}", "else"]) && self.language.is_script() => Grip::Statement,
            _ if last.is("in") && self.precedes_loop_body(open) => Grip::Statement,
            _ if last.is_any(&["except", "assert"]) => Grip::Comma,
            None | Some(Grip::Assignment) if is_bare => Grip::Statement,
            None | Some(Grip::Assignment | Grip::Conditional) => Grip::Comma,
            Some(grip) => grip,
        }
    }

    fn precedes_loop_body(&self, open: usize) -> bool {
        let close = self.nesting[open].partner.unwrap_or(open);
        let statement = || (0..open).rfind(|&at| self.depths[at].is_some());
        let is_loop = || statement().is_some_and(|at| self.code[at].is_any(&["for", "async"]));
        self.language == Language::Python && self.precedes(close, &[":"]) && is_loop()
    }

    fn grip_on_right(&self, close: usize) -> Grip {
        let Some(next) = self.after(close) else { return Grip::Statement };
        let is_loop_target =
            || self.nesting[close].partner.is_some_and(|at| self.follows(at, &["for"]));
        match self.grip(close + 1) {
            _ if next.is_any(&[".", "?.", "(", "[", "!"]) => Grip::Postfix,
            _ if next.is_any(&["=", ":", "else", "for"]) || is_loop_target() => Grip::Statement,
            Some(Grip::Conditional) => Grip::Or,
            grip => grip.unwrap_or(Grip::Statement),
        }
    }

    fn is_doubled(&self, at: usize) -> bool {
        let mut beside = self.before(at).into_iter().chain(self.after(at));
        beside.any(|other| other.text == self.code[at].text)
    }

    fn grip(&self, at: usize) -> Option<Grip> {
        let token = &self.code[at];
        if token.kind == Kind::Literal || self.follows(at, &[".", "?."]) {
            return None;
        }
        let is_python = self.language == Language::Python;
        Some(match token.text {
            b"," => Grip::Comma,
            b"<" | b">" if self.is_doubled(at) => Grip::Shift,
            b"for" | b"as" if is_python => Grip::Comma,
            b"==" | b"!=" | b"<" | b">" | b"<=" | b">=" | b"in" | b"is" if is_python => {
                Grip::Comparison
            }
            b"==" | b"!=" | b"===" | b"!==" => Grip::Equality,
            b"<" | b">" | b"<=" | b">=" | b"in" | b"instanceof" | b"as" => Grip::Order,
            b"=>" | b"lambda" | b"yield" | b":" | b"..." | [.., b'='] => Grip::Assignment,
            b"?" | b"if" | b"else" => Grip::Conditional,
            b"||" | b"??" | b"or" => Grip::Or,
            b"&&" | b"and" => Grip::And,
            b"not" => Grip::Not,
            b"|" => Grip::BitOr,
            b"^" => Grip::BitXor,
            b"&" => Grip::BitAnd,
            b"+" | b"-" if self.is_applied(at) => Grip::Sum,
            b"*" | b"/" | b"%" | b"//" | b"@" => Grip::Product,
            b"+" | b"-" | b"!" | b"~" | b"++" | b"--" | b"await" => Grip::Unary,
            b"typeof" | b"void" | b"delete" | b"keyof" if !is_python => Grip::Unary,
            b"**" => Grip::Power,
            _ => return None,
        })
    }
}
