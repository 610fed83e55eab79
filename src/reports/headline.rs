//! Finding what was done in a prompt or a reply, which were not written to be quoted.

use crate::ai::{brief, shorten};

/// What a request may start with before it says anything.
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

const REPORT_OPENINGS: &[&str] =
    &["i've", "i have", "i", "done", "all done", "perfect", "also", "now"];

/// Verbs with which a report starts, and the order that each answers.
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

const POINTERS: &[&str] = &["it", "that", "this", "them", "those", "these", "again", "too", "same"];

/// One line in the imperative. A `chosen` description comes first; then a prompt that gives a clear
/// order; then what the reply says was done, as after "yes" or "why does this crash?".
pub fn headline(chosen: Option<&str>, prompt: Option<&str>, reply: Option<&str>) -> Option<String> {
    let asked = prompt.and_then(|prompt| {
        sentences(prompt).into_iter().map(|s| without(COURTESIES, &s)).find(|s| !s.is_empty())
    });
    let is_order = |sentence: &String| {
        let words: Vec<_> = sentence.split_whitespace().map(str::to_lowercase).collect();
        let is_vague = words.len() < 2
            || words.len() < 5 && words.iter().any(|word| POINTERS.contains(&word.as_str()));
        !is_vague && VERBS.iter().any(|(_, verb)| *verb == words[0])
    };
    let done = || {
        let reported = sentences(reply?).into_iter().take(4);
        reported
            .filter_map(|sentence| as_order(&without(REPORT_OPENINGS, &sentence)))
            .find(is_order)
    };
    let chosen = chosen.map(|text| brief(text, 200)).map(|text| as_order(&text).unwrap_or(text));
    let line = chosen.or(asked.clone().filter(is_order)).or_else(done).or(asked)?;
    let line = line.trim_end_matches(['.', '!', '?', ':', ' ']);
    let line = line.strip_suffix("please").map_or(line, |line| line.trim_end_matches([',', ' ']));
    // A name from the code keeps its case.
    let is_word = line.split(' ').next()?.chars().all(char::is_alphabetic);
    let first = line.chars().next()?;
    let start = if is_word { first.to_uppercase().collect() } else { first.to_string() };
    Some(shorten(&(start + &line[first.len_utf8()..]), 200))
}

/// A headline within `width`, cut at the end of a clause if one is near.
pub fn fit(headline: &str, width: usize) -> String {
    let cut = shorten(headline, width);
    let joints = [
        ", ",
        "; ",
        ": ",
        " (",
        " and ",
        " so ",
        " because ",
        " when ",
        " by ",
        " with ",
        " that ",
    ];
    let clause =
        joints.iter().filter_map(|joint| cut.rfind(joint)).filter(|&at| at > width / 3).max();
    clause
        .filter(|_| cut != headline)
        .map_or(cut.clone(), |at| cut[..at].trim_end_matches(',').to_owned())
}

/// Returns the sentences of a reply that say something, without its offers and questions.
pub fn statements(reply: &str) -> Vec<String> {
    let is_chatter = |sentence: &String| {
        let sentence = sentence.to_lowercase();
        sentence.ends_with('?')
            || sentence.ends_with(':') && sentence.starts_with("here")
            || ["let me know", "you're right", "you're absolutely", "feel free"]
                .iter()
                .any(|s| sentence.starts_with(s))
            || without(REPORT_OPENINGS, &without(COURTESIES, &sentence)).is_empty()
    };
    sentences(reply).into_iter().filter(|sentence| !is_chatter(sentence)).collect()
}

/// Returns the first few statements of a reply, without the one that became the `headline`.
pub fn gist(reply: &str, headline: &str) -> Option<String> {
    let is_headline = |sentence: &String| {
        let report = without(REPORT_OPENINGS, &sentence.to_lowercase());
        let order = as_order(&report).unwrap_or_default();
        order.trim_end_matches(['.', '!']) == headline.to_lowercase()
    };
    let mut gist = String::new();
    for sentence in statements(reply).into_iter().filter(|sentence| !is_headline(sentence)) {
        if !gist.is_empty() && gist.len() + sentence.len() > 400 {
            break;
        }
        let stop = if sentence.ends_with(['.', '!', ':', '。']) { "" } else { "." };
        gist += &format!("{sentence}{stop} ");
    }
    Some(brief(gist.trim_end_matches([' ', ':']), 400)).filter(|gist| !gist.is_empty())
}

/// The prose of a Markdown text, without its code blocks, headings, tables and markup.
fn sentences(text: &str) -> Vec<String> {
    let (mut sentences, mut in_code) = (Vec::new(), false);
    for line in text.lines().map(str::trim).take(200) {
        let is_fence = line.starts_with("```");
        in_code ^= is_fence;
        if in_code
            || is_fence
            || line.starts_with(['#', '|'])
            || line.starts_with('<') && line.ends_with('>')
        {
            continue;
        }
        let line = brief(line.trim_start_matches(['-', '*', '>', ' ']), 2000)
            .replace("**", "")
            .replace('`', "");
        let mut sentence = String::new();
        for word in line.split_inclusive(' ') {
            sentence += word;
            let is_abbreviation =
                ["e.g. ", "i.e. ", "vs. "].contains(&word.trim_start_matches('('));
            if word.trim_end().ends_with(['.', '!', '?']) && !is_abbreviation {
                sentences.push(std::mem::take(&mut sentence).trim_end().to_owned());
            }
        }
        sentences.extend(Some(sentence).filter(|rest| !rest.is_empty()));
    }
    sentences
}

/// A sentence without any of `openings` at its start.
fn without(openings: &[&str], mut sentence: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || ",.!:—".contains(c);
    while let Some(rest) = openings.iter().find_map(|opening| {
        let (start, rest) = sentence.split_at_checked(opening.len())?;
        (start.eq_ignore_ascii_case(opening) && is_word_end(rest)).then_some(rest)
    }) {
        sentence = rest.trim_start_matches(is_gap);
    }
    sentence.to_owned()
}

/// Not so in `next.config.js`.
fn is_word_end(rest: &str) -> bool {
    let rest = rest.trim_start_matches([',', '.', '!', ':']);
    rest.is_empty() || rest.starts_with(' ')
}

/// "Added x" or "Adds x" as "add x".
fn as_order(sentence: &str) -> Option<String> {
    let (first, rest) = sentence.split_once(' ')?;
    let first = first.to_lowercase();
    let is_form = |(past, verb): &&(&str, &str)| {
        *past == first
            || first.strip_prefix(verb).is_some_and(|ending| ["s", "es"].contains(&ending))
    };
    let (_, verb) = VERBS.iter().find(is_form)?;
    // A second verb in the same tense follows the first.
    let rest = VERBS.iter().fold(rest.to_owned(), |rest, (past, verb)| {
        rest.replace(&format!(" and {past} "), &format!(" and {verb} "))
    });
    Some(format!("{verb} {rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headline_is_the_order_given_or_else_the_work_reported() {
        let reply =
            "Done! I've **fixed** the `None` check in load() and added a test.\n\nWant more?";
        let of = |prompt| headline(None, Some(prompt), Some(reply)).unwrap();
        assert_eq!(
            of("Thanks! Now can you add retries to fetch(), please? Three."),
            "Add retries to fetch()"
        );
        for vague in ["yes", "fix it", "why does this crash?\n```\ntrace\n```"] {
            assert_eq!(of(vague), "Fix the None check in load() and add a test");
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
            fit("Add retries to the client, and log each one of them", 40),
            "Add retries to the client"
        );
    }
}
