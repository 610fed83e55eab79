//! Lays out a write-up as a git commit message.

use super::outline::{LINE_WIDTH, Outline};
use crate::ai::shorten;
use crate::model::wording::counted;
use crate::reports::description::Description;

/// The most characters of an item's outcome, in a list of several.
const MAX_OUTCOME_CHARS: usize = 280;

/// Returns the subject, and then paragraphs about the only item or a list of all of them.
pub(super) fn commit_message(outline: &Outline) -> String {
    let paragraphs = match &outline.items[..] {
        [only] => paragraphs_about(only, &outline.subject),
        _ => vec![item_list(outline)],
    };
    let mut message = format!("{}\n", outline.subject);
    for paragraph in paragraphs {
        if !paragraph.is_empty() {
            message += &format!("\n{paragraph}");
        }
    }
    message
}

fn paragraphs_about(item: &Description, subject: &str) -> Vec<String> {
    let mut paragraphs = Vec::new();
    if let Some(asked) = &item.asked {
        paragraphs.push(wrap(asked, "", ""));
    } else if item.headline != subject {
        // The subject was cut short.
        paragraphs.push(wrap(&item.headline, "", ""));
    }
    if let Some(outcome) = &item.outcome {
        paragraphs.push(wrap(outcome, "", ""));
    }
    paragraphs.push(item.decisions().iter().map(|decision| wrap(decision, "- ", "  ")).collect());
    paragraphs
}

fn item_list(outline: &Outline) -> String {
    let mut list = String::new();
    if outline.left_out > 0 {
        list += &format!("- {}\n", counted(outline.left_out, "earlier change"));
    }
    for item in &outline.items {
        list += &wrap(&item.headline, "- ", "  ");
        if let Some(outcome) = &item.outcome {
            list += &wrap(&shorten(outcome, MAX_OUTCOME_CHARS), "  ", "  ");
        }
    }
    list
}

/// Wraps a text at [`LINE_WIDTH`]. The first line starts with `first_indent`, and the others with
/// `indent`.
fn wrap(text: &str, first_indent: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let Some(line) = lines.last_mut() else {
            lines.push(format!("{first_indent}{word}"));
            continue;
        };
        let fits = line.chars().count() + word.chars().count() < LINE_WIDTH;
        // git would drop a line that starts with `#` as a comment.
        if fits || word.starts_with('#') {
            line.extend([" ", word]);
        } else {
            lines.push(format!("{indent}{word}"));
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
