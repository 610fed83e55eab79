//! Loads the rules in `rules.toml`, which explains their fields.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::text_kind::TextKind;

/// The rules, which are parsed at their first use.
pub(super) static RULES: LazyLock<Rules> = LazyLock::new(|| {
    toml::from_str(include_str!("rules.toml")).expect("the rules are a tested constant")
});

/// Finds the words that may be a secret's name.
pub(super) static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| finder_of(&RULES.stems));

/// Finds the words without which a pattern cannot match.
pub(super) static CUES: LazyLock<Cues> = LazyLock::new(|| {
    let mut cues = Vec::new();
    let mut pattern_of_cue = Vec::new();
    for (index, pattern) in RULES.patterns.iter().enumerate() {
        cues.extend(pattern.cues.iter().cloned());
        pattern_of_cue.resize(cues.len(), index);
    }
    Cues { finder: finder_of(&cues), pattern_of_cue }
});

/// Holds the cues of all the patterns.
pub(super) struct Cues {
    finder: AhoCorasick,
    /// For each cue, the index of its pattern.
    pattern_of_cue: Vec<usize>,
}

impl Cues {
    /// Returns the patterns that have a cue in `text`, and so are worth trying on it.
    pub fn patterns_for(&self, text: &[u8]) -> Vec<&'static Pattern> {
        let mut is_cued = vec![false; RULES.patterns.len()];
        for cue in self.finder.find_overlapping_iter(text) {
            is_cued[self.pattern_of_cue[cue.pattern().as_usize()]] = true;
        }
        let patterns = RULES.patterns.iter().zip(is_cued);
        patterns.filter(|(_, is_cued)| *is_cued).map(|(pattern, _)| pattern).collect()
    }
}

fn finder_of(words: &[String]) -> AhoCorasick {
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(words);
    finder.expect("the rules are a tested constant")
}

/// Holds all of `rules.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules {
    stems: Vec<String>,
    parts: HashMap<String, String>,
    pub values: Values,
    #[serde(rename = "name")]
    pub names: Vec<NameRule>,
    #[serde(rename = "form")]
    pub forms: Vec<Form>,
    #[serde(rename = "pattern")]
    pub patterns: Vec<Pattern>,
}

/// Holds the patterns that judge a value by itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Values {
    pub placeholder: LazyRegex,
    pub harmless: LazyRegex,
    pub label: LazyRegex,
    pub expression: LazyRegex,
    pub predicate: LazyRegex,
    pub ordinary: LazyRegex,
    pub technical: LazyRegex,
    pub before_checksum: LazyRegex,
}

/// Says which names are a secret's, and what shape a value beside one must have.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NameRule {
    pub pattern: LazyRegex,
    pub value: Option<Shape>,
    pub variable: Option<Shape>,
    pub near: Option<Shape>,
    pub near_in_prose: Option<Shape>,
}

/// Describes one way in which a value follows a name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    pub before: Option<LazyRegex>,
    pub after: LazyRegex,
    pub unless: Option<LazyRegex>,
    pub only: Option<TextKind>,
    pub bare: Option<Bare>,
}

impl Form {
    /// Returns how many bytes of `text`, which follows a name, lead up to the value.
    pub fn lead_in(&self, text: &[u8]) -> Option<usize> {
        let anchored = || compile(&format!("^(?:{})", with_parts(&self.after.source)));
        Some(self.after.compiled.get_or_init(anchored).find(text)?.end())
    }
}

/// Says how much a value must look like a secret, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// Any literal that is no placeholder, keyword, path or label: `swordfish`.
    Any,
    /// Letters mixed with digits or symbols, as in no ordinary word: `Sw0rdfish`.
    Odd,
    /// Characters as a machine makes them: `9f8e7d6c5b4a3928`.
    Random,
}

/// Says how far a value with no quotes runs.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bare {
    /// Up to a space.
    Word,
    /// Up to a space, but it must be odd unless it ends its line or clause.
    Last,
    /// Up to a comment or the line's end.
    Line,
    /// Over all the lines that are indented as far as the first.
    Block,
    /// Up to a closing tag.
    Element,
}

/// Describes a secret that needs no name, such as a token with a known prefix. Its first group that
/// matches is the secret.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pattern {
    cues: Vec<String>,
    pub pattern: LazyRegex,
    pub needs: Option<Shape>,
    pub only: Option<TextKind>,
}

/// Holds a regular expression that is compiled at its first use, since most texts need few of them.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct LazyRegex {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl LazyRegex {
    /// Returns the compiled expression.
    pub fn get(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&with_parts(&self.source)))
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.get().is_match(text)
    }
}

/// Replaces each `{{part}}` in a pattern with that entry of `[parts]`.
fn with_parts(source: &str) -> String {
    let mut expanded = source.to_owned();
    for (name, part) in &RULES.parts {
        let reference = format!("{{{{{name}}}}}");
        if source.contains(&reference) {
            expanded = expanded.replace(&reference, &format!("(?:{})", with_parts(part)));
        }
    }
    expanded
}

/// Compiles a constant pattern that works on bytes and in which whitespace is ignored.
pub fn compile(pattern: &str) -> Regex {
    let regex = RegexBuilder::new(pattern).unicode(false).ignore_whitespace(true).build();
    regex.expect("the pattern is a tested constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles() {
        let Values {
            placeholder,
            harmless,
            label,
            expression,
            predicate,
            ordinary,
            technical,
            before_checksum,
        } = &RULES.values;
        let mut all = vec![
            placeholder,
            harmless,
            label,
            expression,
            predicate,
            ordinary,
            technical,
            before_checksum,
        ];
        all.extend(RULES.names.iter().map(|rule| &rule.pattern));
        all.extend(RULES.patterns.iter().map(|rule| &rule.pattern));
        for form in &RULES.forms {
            all.extend(form.before.iter().chain(&form.unless));
            form.lead_in(b"");
        }
        for regex in all {
            regex.get();
        }
    }
}
