//! Tells whether a text repeats what the user wrote.

use anyhow::Result;
use bstr::ByteSlice;

use crate::ai::Sharing;
use crate::engine::query;
use crate::model::{Session, Turn};

/// A text that shares this many bytes in a row with a prompt, about six words, quotes it.
const MIN_QUOTE_BYTES: usize = 32;

/// Fewer words than this are too easily the same by chance.
const MIN_QUOTE_WORDS: usize = 3;

/// The same number, for the sentences of the prompt that a reply answers.
const MIN_OWN_SENTENCE_WORDS: usize = 2;

/// Holds the prompts that a text must not quote, each in the form that [`normalize`] gives.
#[derive(Default)]
pub struct PromptWords {
    prompts: Vec<String>,
    /// The prompts and sentences that no text may hold, however short.
    sentences: Vec<String>,
}

impl PromptWords {
    /// Gathers the prompts that a turn's reply may quote: its own, and the rest of its session's.
    pub fn of_session(sharing: &Sharing, turn: &Turn) -> Result<Self> {
        let session = Session {
            agent: turn.agent.clone(),
            id: turn.session.clone(),
            last_heard: sharing.snapshot.now(),
        };
        let mut words = Self::default();
        for other in query::session_turns(sharing.snapshot, &session)? {
            for prompt in &other.prompts {
                let prompt = sharing.redactor.redact(prompt);
                if other.id == turn.id {
                    words.add_own(&prompt);
                } else {
                    words.add(&prompt, MIN_QUOTE_WORDS);
                }
            }
        }
        Ok(words)
    }

    /// Returns whether `text` repeats a sentence or a stretch of a prompt, or is itself part of one.
    pub fn are_quoted_by(&self, text: &str) -> bool {
        let text = normalize(text);
        let is_in_prompt =
            |part: &[u8]| self.prompts.iter().any(|prompt| prompt.as_bytes().contains_str(part));
        self.sentences.iter().any(|sentence| text.contains(sentence))
            || (word_count(&text) >= MIN_QUOTE_WORDS && is_in_prompt(text.as_bytes()))
            || text.as_bytes().windows(MIN_QUOTE_BYTES).any(is_in_prompt)
    }

    /// Adds the prompt that the reply answers. It may not be repeated even if it is a single word.
    fn add_own(&mut self, prompt: &str) {
        self.add(prompt, MIN_OWN_SENTENCE_WORDS);
        let words = normalize(prompt);
        if word_count(&words) == 1 {
            self.sentences.push(words);
        }
    }

    /// Adds a prompt, and those of its sentences that have at least `min_words`.
    fn add(&mut self, prompt: &str, min_words: usize) {
        self.prompts.push(normalize(prompt));
        let mut sentence = String::new();
        let mut pieces = prompt.split_inclusive([' ', '\n', '。']).peekable();
        while let Some(piece) = pieces.next() {
            sentence += piece;
            let is_end = piece.trim_end_matches(' ').ends_with(['.', '!', '?', '\n', '。']);
            if is_end || pieces.peek().is_none() {
                let words = normalize(&std::mem::take(&mut sentence));
                if word_count(&words) >= min_words {
                    self.sentences.push(words);
                }
            }
        }
    }
}

/// Returns a text's words in lower case, with one space before and after each.
fn normalize(text: &str) -> String {
    let mut words = String::from(" ");
    for word in text.split(|character: char| !character.is_alphanumeric()) {
        if !word.is_empty() {
            words += &word.to_lowercase();
            words.push(' ');
        }
    }
    words
}

fn word_count(words: &str) -> usize {
    words.split_whitespace().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_is_found_whatever_its_length_case_and_punctuation() {
        let long = "Hide the Acme deal from the board until March, and add a flag for it";
        let short = "Bob is being fired. Remove his access.\nTell nobody";
        let cases = [
            ("secret plan", "Done: *Secret plan*.", true),
            ("secret plan", "Kept the secret planner.", false),
            (long, "As you said, \"hide the Acme deal from the board until March\".", true),
            (long, "Hide the Acme deal.", true),
            (long, "Added a flag for the deal.", false),
            (short, "You said: Bob is being fired.", true),
            (short, "I will tell nobody.", true),
            (short, "Removed the entry from users.json.", false),
            (
                "来月の買収計画は取締役会まで伏せておいて",
                "「買収計画は取締役会まで伏せて」に従いました",
                true,
            ),
            ("", "Anything.", false),
        ];
        for (prompt, text, expected) in cases {
            let mut words = PromptWords::default();
            words.add_own(prompt);
            assert_eq!(words.are_quoted_by(text), expected, "{prompt:?} in {text:?}");
        }
    }
}
