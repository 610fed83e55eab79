//! One spelling for the strings, numbers and marks that can be written in several ways.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::text::syntax::{Kind, Language, Token};

pub(super) fn of_plain<'a>(language: Language, token: &Token<'a>) -> Cow<'a, [u8]> {
    let is_colour = || token.text.iter().all(u8::is_ascii_hexdigit);
    match (language, token.kind) {
        (Language::Css, Kind::Word) if is_colour() => token.text.to_ascii_lowercase().into(),
        (Language::Python, Kind::Number) => number(token.text, true).into(),
        (Language::JavaScript | Language::TypeScript | Language::Css, Kind::Number) => {
            number(token.text, false).into()
        }
        (Language::Markdown, _) => markdown(token.text),
        _ => token.text.into(),
    }
}

#[expect(clippy::fn_params_excessive_bools)]
fn number(text: &[u8], point_matters: bool) -> Vec<u8> {
    let text = text.to_ascii_lowercase().replace("e+", "e");
    let Some((whole, rest)) = text.split_once_str(".") else { return text };
    let (fraction, unit) = rest.split_at(rest.iter().take_while(|b| b.is_ascii_digit()).count());
    let fraction = fraction.trim_end_with(|digit| digit == '0');
    let point: &[u8] = if point_matters || !fraction.is_empty() { b"." } else { b"" };
    [if whole.is_empty() { b"0" } else { whole }, point, fraction, unit].concat()
}

/// Bullets, rules, emphasis and escapes.
fn markdown(word: &[u8]) -> Cow<'_, [u8]> {
    if word.iter().all(|byte| b"-*+".contains(byte)) || word.contains_str("---") {
        let mut rule = word.replace("*", "-").replace("+", "-");
        rule.dedup();
        return rule.into();
    }
    match word.find_byteset("*\\") {
        Some(_) => word.replace("*", "_").replace("\\", "").into(),
        None => word.into(),
    }
}

/// A string in a language that has a choice of quote marks.
pub(super) struct Quoted<'a> {
    pub quote: u8,
    pub body: &'a [u8],
    pub body_start: usize,
    prefix: Vec<u8>,
}

impl<'a> Quoted<'a> {
    pub fn of(language: Language, text: &'a [u8]) -> Option<Self> {
        let letters = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let quote = *text.get(letters).filter(|mark| matches!(mark, b'"' | b'\''))?;
        // YAML reads escapes only between double quotes.
        if !language.has_two_quotes() || (language == Language::Yaml && text.contains(&b'\\')) {
            return None;
        }
        let width = if text[letters..].starts_with(&[quote; 3]) { 3 } else { 1 };
        let body = text.get(letters + width..text.len() - width)?;
        let prefix = text[..letters].to_ascii_lowercase();
        Some(Self { quote, body, body_start: letters + width, prefix })
    }

    pub fn spans_lines(&self) -> bool {
        self.body.contains(&b'\n')
    }

    /// Keeps bytes and templates apart from text.
    pub fn class(&self) -> &'static [u8] {
        match self.prefix.find_byteset("bt").map(|at| self.prefix[at]) {
            Some(b'b') => b"b",
            Some(_) => b"t",
            None => b"s",
        }
    }

    /// Part of the body, as it would be written in a formatted string that needs no quotes escaped.
    pub fn standard(&self, part: &[u8]) -> Vec<u8> {
        let (is_raw, has_fields) = (self.prefix.contains(&b'r'), self.prefix.contains(&b'f'));
        let mut standard = Vec::with_capacity(part.len());
        let mut in_field = false;
        let mut bytes = part.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' if is_raw => standard.extend(b"\\\\"),
                b'\\' => match bytes.next() {
                    Some(mark @ (b'"' | b'\'')) => standard.push(mark),
                    Some(letter @ (b'x' | b'u' | b'U')) => {
                        let digits = std::iter::from_fn(|| bytes.next_if(u8::is_ascii_hexdigit));
                        let count = if letter == b'x' { 2 } else { 4 };
                        standard.extend([byte, letter]);
                        standard.extend(digits.take(count).map(|digit| digit.to_ascii_lowercase()));
                    }
                    other => standard.extend([Some(byte), other].into_iter().flatten()),
                },
                b'{' | b'}' if !has_fields => standard.extend([byte; 2]),
                b'{' if bytes.next_if_eq(&b'{').is_some() => standard.extend(b"{{"),
                b' ' if in_field => {}
                b'"' | b'\'' if in_field => {
                    standard.push(b'"');
                    standard.extend(bytes.by_ref().take_while(|&next| next != byte));
                    standard.push(b'"');
                }
                _ => {
                    in_field = byte == b'{' || (in_field && !b":}".contains(&byte));
                    standard.push(byte);
                }
            }
        }
        standard
    }
}
