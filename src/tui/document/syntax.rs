//! Works out syntax colours, as theme roles.

use std::ops::Range;
use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::source::Lines;
use crate::model::ProjectPath;
use crate::tui::theme::Role;

/// How many lines above a wanted line parsing may start.
const LOOK_BACK: usize = 250;

/// The longest line that is coloured, in bytes. Some grammars take seconds on minified code.
const LONGEST_LINE: usize = 500;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// Maps prefixes of scopes to roles. The first prefix that fits the innermost scope wins.
static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let roles = [
        ("comment", Role::Comment),
        ("meta.mapping.key", Role::Property),
        ("string", Role::String),
        ("constant", Role::Constant),
        ("keyword.operator.word", Role::Keyword),
        ("keyword.operator.logical.python", Role::Keyword),
        ("keyword.operator", Role::Text),
        ("keyword", Role::Keyword),
        ("storage", Role::Keyword),
        ("variable.language", Role::Constant),
        ("variable.function", Role::Function),
        ("variable.annotation", Role::Function),
        ("entity.name.function", Role::Function),
        ("support.function", Role::Function),
        ("support.macro", Role::Function),
        ("entity.name.tag", Role::Property),
        ("entity.other.attribute-name", Role::Type),
        ("entity.name.section", Role::Heading),
        ("entity", Role::Type),
        ("support.type", Role::Type),
        ("support.class", Role::Type),
        ("markup.heading", Role::Heading),
        ("markup.bold", Role::Strong),
        ("markup.raw", Role::String),
        ("markup.underline.link", Role::Property),
        ("meta.interpolation", Role::Text),
        ("meta.template.expression", Role::Text),
    ];
    roles.into_iter().filter_map(|(name, role)| Some((Scope::new(name).ok()?, role))).collect()
});

/// Holds the role of each byte range of a line, in order.
pub type Colours = Vec<(Range<usize>, Role)>;

/// Colours lines of one version of a file. It is quickest when asked for them in order.
pub struct Highlighter<'a> {
    lines: &'a Lines,
    syntax: &'static SyntaxReference,
    parser: ParseState,
    scopes: ScopeStack,
    /// The line that the parser is at.
    next_line: usize,
}

impl<'a> Highlighter<'a> {
    /// Returns a highlighter for a file, or `None` if its language is not known.
    pub fn new(path: &ProjectPath, lines: &'a Lines) -> Option<Self> {
        let by_extension = |name: &str| SYNTAXES.find_syntax_by_extension(name);
        let syntax = by_extension(&path.name().to_string())
            .or_else(|| by_extension(path.extension()?))
            .or_else(|| SYNTAXES.find_syntax_by_first_line(lines.shown(0)))?;
        Some(Self {
            lines,
            syntax,
            parser: ParseState::new(syntax),
            scopes: ScopeStack::new(),
            next_line: 0,
        })
    }

    /// Returns the colours of a line, which counts from 0.
    pub fn colours(&mut self, line: usize) -> Colours {
        if line < self.next_line || line - self.next_line > LOOK_BACK {
            self.parser = ParseState::new(self.syntax);
            self.scopes = ScopeStack::new();
            self.next_line = self.fresh_start(line);
        }
        while self.next_line < line {
            self.parse_next();
        }
        self.parse_next()
    }

    /// Returns the line to start parsing from: the start of the least indented paragraph above, where
    /// a string or comment is least likely to be open.
    fn fresh_start(&self, line: usize) -> usize {
        let Some(earliest) = line.checked_sub(LOOK_BACK) else { return 0 };
        let is_blank = |index| self.lines.whole(index).trim().is_empty();
        let indent = |index: &usize| self.lines.whole(*index).find(|c: char| !c.is_whitespace());
        let starts =
            (earliest + 1..=line).rev().filter(|&index| is_blank(index - 1) && !is_blank(index));
        starts.min_by_key(indent).unwrap_or(line)
    }

    fn parse_next(&mut self) -> Colours {
        let text = self.lines.whole(self.next_line);
        self.next_line += 1;
        let mut colours = Colours::new();
        if text.len() > LONGEST_LINE {
            return colours;
        }
        let mut start = 0;
        for (end, operation) in self.parser.parse_line(text, &SYNTAXES).unwrap_or_default() {
            if start < end {
                colours.push((start..end, self.role()));
            }
            start = end;
            self.scopes.apply(&operation).ok();
        }
        colours.push((start..text.len(), self.role()));
        colours
    }

    /// Returns the role of the innermost open scope that has one.
    fn role(&self) -> Role {
        let role_of = |scope: &Scope| ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        self.scopes.as_slice().iter().rev().find_map(role_of).map_or(Role::Text, |(_, role)| *role)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role_of(path: &str, text: &str, word: &str) -> Role {
        let lines = Lines::new(text.as_bytes());
        let last = lines.len() - 1;
        let offset = lines.whole(last).find(word).unwrap();
        let colours = Highlighter::new(&path.into(), &lines).unwrap().colours(last);
        let (_, role) = colours.into_iter().find(|(range, _)| range.contains(&offset)).unwrap();
        role
    }

    #[test]
    fn languages_beyond_syntects_own_are_known() {
        assert_eq!(role_of("a.ts", "interface A {}\n", "interface"), Role::Keyword);
        assert_eq!(role_of("a.tsx", "const a = <div />;\n", "div"), Role::Property);
        assert_eq!(role_of("Cargo.toml", "name = \"x\"\n", "x"), Role::String);
    }

    #[test]
    fn code_after_a_docstring_deep_in_a_file_is_code() {
        let function = "def f():\n    \"\"\"Title.\n\n    More.\n    \"\"\"\n    return 1\n\n";
        assert_eq!(role_of("a.py", function.repeat(200).trim_end(), "return"), Role::Keyword);
    }
}
