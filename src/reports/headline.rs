//! Finds what was done in a prompt or a reply, which were not written to be quoted.

use super::sentences::{sentences, strip_openings};
use crate::ai::{shorten, shorten_to_line};

const MAX_HEADLINE_CHARS: usize = 200;

const MAX_GIST_LENGTH: usize = 400;

/// A headline is looked for in this many of a reply's first sentences.
const MAX_REPLY_SENTENCES: usize = 4;

/// The words that a request may start with before it says anything.
const COURTESIES: &[&str] = &[
    "please",
    "pls",
    "can you",
    "could you",
    "would you",
    "can we",
    "i want you to",
    "i need you to",
    "i'd like you to",
    "i want to",
    "i'd like to",
    "we need to",
    "we should",
    "let's",
    "lets",
    "go ahead and",
    "help me",
    "now",
    "also",
    "ok",
    "okay",
    "great",
    "thanks",
    "hey",
    "hi",
    "next",
    "and",
    "then",
    "just",
    "yes",
    "yeah",
    "sure",
    "actually",
];

/// The words that a report may start with before it says anything.
const REPORT_OPENINGS: &[&str] =
    &["i've", "i have", "i", "done", "all done", "perfect", "also", "now"];

/// The verbs that a report starts with, each in the past tense and in the imperative.
const VERBS: &[(&str, &str)] = &[
    ("added", "add"),
    ("allowed", "allow"),
    ("built", "build"),
    ("bumped", "bump"),
    ("cached", "cache"),
    ("changed", "change"),
    ("cleaned", "clean"),
    ("converted", "convert"),
    ("corrected", "correct"),
    ("created", "create"),
    ("deleted", "delete"),
    ("disabled", "disable"),
    ("documented", "document"),
    ("dropped", "drop"),
    ("enabled", "enable"),
    ("extracted", "extract"),
    ("fixed", "fix"),
    ("handled", "handle"),
    ("implemented", "implement"),
    ("improved", "improve"),
    ("increased", "increase"),
    ("introduced", "introduce"),
    ("made", "make"),
    ("merged", "merge"),
    ("migrated", "migrate"),
    ("moved", "move"),
    ("raised", "raise"),
    ("reduced", "reduce"),
    ("refactored", "refactor"),
    ("removed", "remove"),
    ("renamed", "rename"),
    ("replaced", "replace"),
    ("restored", "restore"),
    ("reverted", "revert"),
    ("rewrote", "rewrite"),
    ("set", "set"),
    ("simplified", "simplify"),
    ("split", "split"),
    ("switched", "switch"),
    ("updated", "update"),
    ("upgraded", "upgrade"),
    ("used", "use"),
    ("wrapped", "wrap"),
    ("wrote", "write"),
];

/// The words that point back at something, and so make a short order vague: "fix it".
const BACK_REFERENCES: &[&str] =
    &["it", "that", "this", "them", "those", "these", "again", "too", "same"];

/// The starts of sentences with which an agent is only being polite.
const PLEASANTRIES: &[&str] = &["let me know", "you're right", "you're absolutely", "feel free"];

/// The texts before which a clause ends.
const CLAUSE_BREAKS: &[&str] =
    &[", ", "; ", ": ", " (", " and ", " so ", " because ", " when ", " by ", " with ", " that "];

/// Returns one line in the imperative that says what was done. It is the first there is of:
/// 1. the `title` that the user or a model gave the change;
/// 2. a prompt that gives a clear order;
/// 3. what the reply says was done, as after "yes" or "why does this crash?";
/// 4. any other prompt that says something.
pub fn headline(title: Option<&str>, prompt: Option<&str>, reply: Option<&str>) -> Option<String> {
    if let Some(title) = title {
        let title = shorten_to_line(title, MAX_HEADLINE_CHARS);
        return tidy(&to_imperative(&title).unwrap_or(title));
    }
    let request = prompt.and_then(first_request);
    if let Some(request) = &request
        && is_clear_order(request)
    {
        return tidy(request);
    }
    tidy(&reply.and_then(reported_work).or(request)?)
}

/// Returns the first sentence of a prompt that is more than courtesy, without the courtesy.
fn first_request(prompt: &str) -> Option<String> {
    sentences(prompt)
        .iter()
        .map(|sentence| strip_openings(sentence, COURTESIES))
        .find(|request| !request.is_empty())
        .map(str::to_owned)
}

/// Returns what a reply first says was done, in the imperative.
fn reported_work(reply: &str) -> Option<String> {
    sentences(reply)
        .iter()
        .take(MAX_REPLY_SENTENCES)
        .filter_map(|sentence| to_imperative(strip_openings(sentence, REPORT_OPENINGS)))
        .find(|order| is_clear_order(order))
}

/// Returns whether a sentence starts with a known verb, and says what to apply it to.
fn is_clear_order(sentence: &str) -> bool {
    let words: Vec<_> = sentence.split_whitespace().map(str::to_lowercase).collect();
    let points_back = words.iter().any(|word| BACK_REFERENCES.contains(&word.as_str()));
    let is_vague = words.len() < 2 || (words.len() < 5 && points_back);
    !is_vague && VERBS.iter().any(|(_, verb)| *verb == words[0])
}

/// Gives a line a capital, and takes off its last punctuation and "please". Returns `None` if that
/// leaves nothing.
fn tidy(line: &str) -> Option<String> {
    let mut line = line.trim_end_matches(['.', '!', '?', ':', ' ']);
    if let Some(rest) = line.strip_suffix("please") {
        line = rest.trim_end_matches([',', ' ']);
    }
    let mut chars = line.chars();
    let first = chars.next()?;
    // A name from the code keeps its case.
    let starts_with_word = line.split(' ').next()?.chars().all(char::is_alphabetic);
    let line = if starts_with_word {
        first.to_uppercase().chain(chars).collect()
    } else {
        line.to_owned()
    };
    Some(shorten(&line, MAX_HEADLINE_CHARS))
}

/// Turns "Added x" or "Adds x" into "add x". Returns `None` if it starts with no such known verb.
fn to_imperative(sentence: &str) -> Option<String> {
    let (first, rest) = sentence.split_once(' ')?;
    let first = first.to_lowercase();
    let (_, verb) = VERBS.iter().find(|(past, verb)| {
        *past == first || matches!(first.strip_prefix(verb), Some("s" | "es"))
    })?;
    // A second verb in the past tense changes with the first.
    let mut rest = rest.to_owned();
    for (past, verb) in VERBS {
        rest = rest.replace(&format!(" and {past} "), &format!(" and {verb} "));
    }
    Some(format!("{verb} {rest}"))
}

/// Cuts a headline to `width` characters, at the end of a clause if that keeps over a third.
pub fn fit_headline(headline: &str, width: usize) -> String {
    let cut = shorten(headline, width);
    if cut == headline {
        return cut;
    }
    match CLAUSE_BREAKS.iter().filter_map(|text| cut.rfind(text)).max() {
        Some(end) if end > width / 3 => cut[..end].trim_end_matches(',').to_owned(),
        _ => cut,
    }
}

/// Returns the sentences of a reply that say something, without its offers and questions.
pub fn statements(reply: &str) -> Vec<String> {
    sentences(reply).into_iter().filter(|sentence| !is_chatter(sentence)).collect()
}

fn is_chatter(sentence: &str) -> bool {
    let sentence = sentence.to_lowercase();
    sentence.ends_with('?')
        || (sentence.starts_with("here") && sentence.ends_with(':'))
        || PLEASANTRIES.iter().any(|start| sentence.starts_with(start))
        || strip_openings(strip_openings(&sentence, COURTESIES), REPORT_OPENINGS).is_empty()
}

/// Returns the first few statements of a reply, without the one that became the `headline`.
pub fn gist(reply: &str, headline: &str) -> Option<String> {
    let mut gist = String::new();
    for sentence in statements(reply) {
        if became_headline(&sentence, headline) {
            continue;
        }
        if !gist.is_empty() && gist.len() + sentence.len() > MAX_GIST_LENGTH {
            break;
        }
        let stop = if sentence.ends_with(['.', '!', ':', '。']) { "" } else { "." };
        gist += &format!("{sentence}{stop} ");
    }
    let gist = shorten_to_line(gist.trim_end_matches([' ', ':']), MAX_GIST_LENGTH);
    if gist.is_empty() { None } else { Some(gist) }
}

fn became_headline(sentence: &str, headline: &str) -> bool {
    let sentence = sentence.to_lowercase();
    let order = to_imperative(strip_openings(&sentence, REPORT_OPENINGS)).unwrap_or_default();
    order.trim_end_matches(['.', '!']) == headline.to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headline_is_the_order_given_or_else_the_work_reported() {
        let reply =
            "Done! I've **fixed** the `None` check in load() and added a test.\n\nWant more?";
        let headline_of = |prompt| headline(None, Some(prompt), Some(reply)).unwrap();
        assert_eq!(
            headline_of("Thanks! Now can you add retries to fetch(), please? Three."),
            "Add retries to fetch()"
        );
        for vague in ["yes", "fix it", "why does this crash?\n```\ntrace\n```"] {
            assert_eq!(headline_of(vague), "Fix the None check in load() and add a test");
        }
        assert_eq!(
            headline(None, Some("next.config.js is wrong"), None).unwrap(),
            "next.config.js is wrong"
        );
        assert_eq!(
            headline(None, Some("añade un índice"), Some("Hecho.")).unwrap(),
            "Añade un índice"
        );
        assert_eq!(headline(None, Some("ok"), Some("Done.")), None);
    }

    #[test]
    fn a_gist_leaves_out_code_and_chatter() {
        let reply = "Done.\n## Summary\nIt retries, e.g. on 503.\n```js\nx()\n```\n- Backs off\n\nLet me know!";
        assert_eq!(gist(reply, "Retry").unwrap(), "It retries, e.g. on 503. Backs off.");
    }

    #[test]
    fn a_long_headline_is_cut_at_a_clause() {
        assert_eq!(
            fit_headline("Add retries to the client, and log each one of them", 40),
            "Add retries to the client"
        );
    }
}
