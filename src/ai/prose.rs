//! Fitting people's and models' text into ours.

use crate::model::wording::printable;

/// As [`printable`], but line ends stay.
pub fn plain(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// At most `limit` characters, cut between words where there are any.
pub fn shorten(text: &str, limit: usize) -> String {
    let mut rest = text.char_indices().skip(limit.saturating_sub(1));
    let (Some((cut, next)), Some(_)) = (rest.next(), rest.next()) else { return text.to_owned() };
    let word_end = text[..cut + next.len_utf8()].rfind(' ').filter(|&end| end > cut / 2);
    format!("{}…", text[..word_end.unwrap_or(cut)].trim_end_matches([' ', ',', ';', ':']))
}

/// The start of `text` on one printable line, cut as by [`shorten`].
pub fn brief(text: &str, limit: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(limit).collect();
    shorten(&plain(&words.join(" ")), limit)
}

/// The text as it must be written for Markdown to show it unchanged within a line.
pub fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    let letters: Vec<char> = plain(text).chars().collect();
    for (index, &letter) in letters.iter().enumerate() {
        let is_word = |at: usize| letters.get(at).is_some_and(|c| c.is_alphanumeric());
        match letter {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_word(index.wrapping_sub(1)) && is_word(index + 1) => escaped.push('_'),
            '#' | '>' | '-' | '+' | '=' if index == 0 => escaped.extend(['\\', letter]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// A run of backticks that is longer than any in `text`, and at least `least` long.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// One line as Markdown code.
pub fn markdown_code(text: &str) -> String {
    let ticks = backticks(text, 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", plain(text))
}

pub fn markdown_block(language: &str, text: &str) -> String {
    let text = plain(text);
    let fence = backticks(&text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_words_and_only_when_too_long() {
        assert_eq!(shorten("añadir más cosas", 16), "añadir más cosas");
        assert_eq!(shorten("añadir más, cosas", 16), "añadir más…");
        assert_eq!(brief("日本語\u{1b}のテキスト", 6), "日本語␛の…");
    }

    #[test]
    fn markup_cannot_break_out() {
        assert_eq!(markdown_text("# <b>a_b</b> ![x](y)"), r"\# &lt;b>a_b&lt;/b> !\[x\](y)");
        assert_eq!(markdown_code("a`b"), "`` a`b ``");
        assert_eq!(markdown_block("", "```\n"), "````\n```\n````\n");
    }
}
