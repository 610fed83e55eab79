//! The rules in `rules.toml`, which explains their fields.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::files::TextKind;
use super::values::Look;

pub(super) static RULES: LazyLock<Rules> = LazyLock::new(|| {
    toml::from_str(include_str!("rules.toml")).expect("the rules are a tested constant")
});

/// Finds the words that may be a secret's name.
pub(super) static STEMS: LazyLock<AhoCorasick> = LazyLock::new(|| finder_of(&RULES.stems));

/// Finds the patterns' cues. Each cue comes with the index of its pattern.
pub(super) static CUES: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let mut cues = Vec::new();
    let mut owners = Vec::new();
    for (index, pattern) in RULES.patterns.iter().enumerate() {
        cues.extend(pattern.cues.iter().cloned());
        owners.resize(cues.len(), index);
    }
    (finder_of(&cues), owners)
});

fn finder_of(words: &[String]) -> AhoCorasick {
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(words);
    finder.expect("the rules are a tested constant")
}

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NameRule {
    pub pattern: LazyRegex,
    pub value: Option<Look>,
    pub variable: Option<Look>,
    pub near: Option<Look>,
    pub near_in_prose: Option<Look>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    pub before: Option<LazyRegex>,
    pub after: LazyRegex,
    pub unless: Option<LazyRegex>,
    pub only: Option<TextKind>,
    pub bare: Option<Bare>,
}

/// How a value with no quotes is read.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bare {
    Word,
    Last,
    Line,
    Block,
    Element,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pattern {
    cues: Vec<String>,
    pub pattern: LazyRegex,
    pub needs: Option<Look>,
    pub only: Option<TextKind>,
}

/// A regular expression that is compiled at its first use, since most texts need few of them.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct LazyRegex {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl LazyRegex {
    pub fn get(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&with_parts(&self.source)))
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.get().is_match(text)
    }
}

impl Form {
    /// Returns how many bytes of `text`, which follows a name, lead up to the value.
    pub fn lead_in(&self, text: &[u8]) -> Option<usize> {
        let anchored = || compile(&format!("^(?:{})", with_parts(&self.after.source)));
        Some(self.after.compiled.get_or_init(anchored).find(text)?.end())
    }
}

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
