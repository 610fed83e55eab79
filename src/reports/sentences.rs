//! Splits prompts and replies into plain sentences.

use crate::ai::shorten_to_line;

/// Only this many lines of a text are read.
const MAX_LINES: usize = 200;

const MAX_LINE_CHARS: usize = 2000;

/// The words whose full stop ends no sentence, each with the space after it.
const ABBREVIATIONS: [&str; 3] = ["e.g. ", "i.e. ", "vs. "];

/// Returns the sentences of a Markdown text, without its code blocks, headings, tables and markup.
pub(super) fn sentences(text: &str) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut is_in_code = false;
    for line in text.lines().map(str::trim).take(MAX_LINES) {
        if line.starts_with("```") {
            is_in_code = !is_in_code;
            continue;
        }
        let is_heading_or_table = line.starts_with(['#', '|']);
        let is_tag = line.starts_with('<') && line.ends_with('>');
        if !is_in_code && !is_heading_or_table && !is_tag {
            split_line(&without_markup(line), &mut sentences);
        }
    }
    sentences
}

fn without_markup(line: &str) -> String {
    let line = line.trim_start_matches(['-', '*', '>', ' ']);
    shorten_to_line(line, MAX_LINE_CHARS).replace("**", "").replace('`', "")
}

fn split_line(line: &str, sentences: &mut Vec<String>) {
    let mut sentence = String::new();
    for word in line.split_inclusive(' ') {
        sentence += word;
        let is_abbreviation = ABBREVIATIONS.contains(&word.trim_start_matches('('));
        if word.trim_end().ends_with(['.', '!', '?']) && !is_abbreviation {
            sentences.push(sentence.trim_end().to_owned());
            sentence.clear();
        }
    }
    if !sentence.is_empty() {
        sentences.push(sentence);
    }
}

/// Returns a sentence without any of `openings` at its start, however many follow one another.
pub(super) fn strip_openings<'s>(mut sentence: &'s str, openings: &[&str]) -> &'s str {
    while let Some(rest) = openings.iter().find_map(|opening| strip_words(sentence, opening)) {
        sentence = rest.trim_start_matches(|c: char| c.is_whitespace() || ",.!:—".contains(c));
    }
    sentence
}

/// Returns the rest of a sentence that starts with `words`, in any case. They must be whole words:
/// `next.config.js` does not start with "next".
fn strip_words<'s>(sentence: &'s str, words: &str) -> Option<&'s str> {
    let (start, rest) = sentence.split_at_checked(words.len())?;
    let after_punctuation = rest.trim_start_matches([',', '.', '!', ':']);
    let is_word_end = after_punctuation.is_empty() || after_punctuation.starts_with(' ');
    if start.eq_ignore_ascii_case(words) && is_word_end { Some(rest) } else { None }
}
