//! Finds the values that stand beside a secret's name.

use std::ops::Range;

use bstr::ByteSlice;

use super::literals::{
    self, Enclosure, MAX_WORD_BYTES, Quoted, following, indentation, line_before, lines_from,
    words_in,
};
use super::names::{Name, names_in, to_snake_case};
use super::rules::{Bare, Form, RULES, Shape};
use super::search::Search;
use super::text_kind::TextKind;
use super::values::is_secret_of_shape;

/// How far after a name its value may start.
const MAX_LEAD_IN_BYTES: usize = 300;

/// How many bytes on either side of a name, and how many lines below it, count as near.
const NEAR_BYTES: usize = 120;

const NEAR_LINES: usize = 12;

/// A word that is only near a name must be this long.
const MIN_NEAR_BYTES: usize = 7;

/// Adds the values that a form gives to a name, and under [`Search::All`] the likely secrets near
/// a name.
pub(super) fn find(text: &[u8], kind: TextKind, search: Search, found: &mut Vec<Range<usize>>) {
    let mut covered = 0..0;
    let mut word_end = 0;
    for name in names_in(text) {
        // Reading a value or a long word again for each name in it would cost its length squared.
        if covered.contains(&name.range.start) || name.range.end + MAX_WORD_BYTES < word_end {
            continue;
        }
        if name.range.end >= word_end {
            word_end = name.range.end + literals::word_length(&text[name.range.end..]);
        }
        let site = Site { text, kind, name };
        let count_before = found.len();
        found.extend(RULES.forms.iter().filter_map(|form| site.value_in(form)));
        if let Some(longest) = found[count_before..].iter().max_by_key(|value| value.len()) {
            covered = longest.clone();
        }
        if search == Search::All {
            // Once the name has its value, the others in `password=… dbname=shop2` are not its.
            let has_value = found.len() > count_before;
            for word in site.secrets_near() {
                let belongs_to_other_name = has_value && text[..word.start].ends_with(b"=");
                if !belongs_to_other_name {
                    found.push(word);
                }
            }
        }
    }
}

/// Holds one secret's name, and the text around it.
struct Site<'t> {
    text: &'t [u8],
    kind: TextKind,
    name: Name,
}

impl Site<'_> {
    /// Returns the secret that `form` gives to the name, if the form fits.
    fn value_in(&self, form: &Form) -> Option<Range<usize>> {
        if form.only.is_some_and(|only| only != self.kind) {
            return None;
        }
        let after = following(self.text, self.name.range.end, MAX_LEAD_IN_BYTES);
        let lead_in = &after[..form.lead_in(after)?];
        let before = literals::preceding(self.text, self.name.range.start);
        if form.before.as_ref().is_some_and(|pattern| !pattern.is_match(before))
            || form.unless.as_ref().is_some_and(|pattern| pattern.is_match(lead_in))
        {
            return None;
        }
        let at = self.name.range.end + lead_in.len();
        let (value, mut shape) = match literals::read_quoted(self.text, at) {
            Some(quoted) => (quoted.value.clone(), self.shape_for_quoted(&quoted, lead_in)?),
            None => {
                let value = literals::read_bare(self.text, at, form.bare?)?;
                (value.clone(), self.shape_for_bare(value, form.bare?, lead_in)?)
            }
        };
        let bytes = self.text[value.clone()].trim_ascii();
        if self.kind == TextKind::Labels || self.is_own_name(bytes) {
            shape = shape.max(Shape::Odd);
        }
        is_secret_of_shape(bytes, shape).then_some(value)
    }

    /// Returns the shape that a quoted value must have to be a secret, or `None` if it cannot be one.
    fn shape_for_quoted(&self, quoted: &Quoted, lead_in: &[u8]) -> Option<Shape> {
        let at = self.name.range.end + lead_in.len();
        let shape = self.name.rule.value?;
        let value = &self.text[quoted.value.clone()];
        if quoted.quote == "`" && RULES.values.expression.is_match(value) {
            return None;
        }
        // In `print("Password: ", x, "…")`, the quote closes a string.
        let closes_string = matches!(
            literals::enclosure_at(self.text, at),
            Enclosure::Quotes(open) if self.text[at] == open
        );
        if closes_string && value.find_byteset(",+() ").is_some() {
            return None;
        }
        let is_key =
            self.text.get(quoted.value.end + 1) == Some(&b':') && !lead_in.contains_str("==");
        Some(if closes_string || is_key { shape.max(Shape::Odd) } else { shape })
    }

    /// Returns the shape that an unquoted value must have to be a secret, or `None` if it cannot be
    /// one.
    fn shape_for_bare(&self, value: Range<usize>, extent: Bare, lead_in: &[u8]) -> Option<Shape> {
        let rule = self.name.rule;
        let bytes = &self.text[value.clone()];
        if matches!(extent, Bare::Element | Bare::Block) {
            return rule.value;
        }
        // The first `=` of `==` is no assignment.
        let is_operator = bytes.first().is_some_and(|first| b"=>|:".contains(first));
        if is_operator || RULES.values.expression.is_match(bytes) {
            return None;
        }
        let enclosure = literals::enclosure_at(self.text, value.start);
        let is_code = self.kind == TextKind::Code && enclosure == Enclosure::Nothing;
        let is_variable = lead_in == b"=" && !self.name_text().iter().any(u8::is_ascii_lowercase);
        // With other code before it on the line, `NAME=value` is a keyword argument.
        let before = line_before(self.text, self.name.range.start).trim_ascii();
        if is_variable && (!is_code || before.is_empty() || before == b"export") {
            return rule.variable.or(rule.value);
        }
        if is_code && bytes.find_byteset(".([,").is_some() {
            return None;
        }
        let may_be_plain = if is_code {
            // A word is most likely a variable, though the line may be part of a string of several.
            bytes.iter().all(u8::is_ascii_digit)
        } else if extent == Bare::Last {
            let is_setting = self.kind == TextKind::Config && !lead_in.contains_str(" is");
            literals::ends_clause(self.text, value.end)
                && (is_setting || !RULES.values.predicate.is_match(bytes))
        } else {
            true
        };
        if may_be_plain { rule.value } else { rule.value.max(Some(Shape::Odd)) }
    }

    fn name_text(&self) -> &[u8] {
        &self.text[self.name.range.clone()]
    }

    /// Returns whether a value only repeats the name, as in `password=password` or
    /// `"password": "Password"`.
    fn is_own_name(&self, value: &[u8]) -> bool {
        value.len() < 2 * self.name.range.len()
            && to_snake_case(value) == to_snake_case(self.name_text())
    }

    /// Returns the words around the name that look like secrets, whatever ties them to it.
    fn secrets_near(&self) -> Vec<Range<usize>> {
        let rule = self.name.rule;
        let in_prose = if self.kind == TextKind::Prose { rule.near_in_prose } else { None };
        let Some(shape) = in_prose.or(rule.near) else { return Vec::new() };
        let Range { start, end } = self.name.range;
        let before = line_before(self.text, start);
        let after = following(self.text, end, NEAR_BYTES).lines().next().unwrap_or_default();
        let mut ranges = vec![start - before.len().min(NEAR_BYTES)..start, end..end + after.len()];
        if after.len() < NEAR_BYTES {
            ranges.extend(self.lines_introduced(before, after));
        }
        let words = ranges.into_iter().flat_map(|range| words_in(self.text, range));
        words.filter(|word| self.is_likely_secret(word.clone(), shape)).collect()
    }

    /// Returns the lines below the name that its own line leads into. `before` and `after` are the
    /// rest of that line.
    fn lines_introduced(&self, before: &[u8], after: &[u8]) -> Vec<Range<usize>> {
        let text = &self.text[..self.text.len().min(self.name.range.end + NEAR_LINES * NEAR_BYTES)];
        let below = lines_from(text, self.name.range.end).skip(1).take(NEAR_LINES);
        let rest = after.trim_ascii_end();
        if self.kind == TextKind::Prose {
            let has_words = |line: &Range<usize>| {
                let line = text[line.clone()].trim_ascii();
                !line.is_empty() && !line.starts_with(b"```")
            };
            let continues = rest.trim_end_with(|mark| mark == '*').ends_with(b":")
                || rest.len() < 4
                || rest.ends_with(b"\\");
            return if continues { below.filter(has_words).take(2).collect() } else { Vec::new() };
        }
        let opens_value = rest.iter().all(|byte| b"\"':=>[({ \\".contains(byte));
        let opens_call = rest.contains(&b'=') && rest.ends_with(b"(");
        if !(opens_value || opens_call) {
            return Vec::new();
        }
        // YAML need not indent a list.
        let is_inside = |line: &Range<usize>| {
            let line = &text[line.clone()];
            let depth = indentation(line);
            depth + usize::from(line[depth..].starts_with(b"- ")) > indentation(before)
        };
        // In an INI file, `[passwords]` heads lines that are not indented.
        let is_section = rest == b"]";
        below.take_while(|line| is_inside(line) || is_section).collect()
    }

    /// Returns whether a word near the name has the shape, and is no key, code or checksum.
    fn is_likely_secret(&self, word: Range<usize>, shape: Shape) -> bool {
        let bytes = &self.text[word.clone()];
        if bytes.len() < MIN_NEAR_BYTES || !is_secret_of_shape(bytes, shape) {
            return false;
        }
        let is_key = match following(self.text, word.end, 2) {
            [b'=', next] => next.is_ascii_alphanumeric(),
            next => next == b"\":",
        };
        let is_code = self.kind == TextKind::Code
            && literals::enclosure_at(self.text, word.start) == Enclosure::Nothing;
        !is_key
            && !is_code
            && self.text.get(word.end) != Some(&b'(')
            && !RULES.values.expression.is_match(bytes)
            && !RULES.values.before_checksum.is_match(line_before(self.text, word.start))
    }
}
