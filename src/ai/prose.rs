//! Makes people's and models' text safe to print, and cuts it to length.

use crate::model::wording::printable_lines;

/// Returns at most `max_chars` characters of the text, the last an ellipsis if it was cut. The cut
/// falls between words, unless that would lose more than half.
pub fn shorten(text: &str, max_chars: usize) -> String {
    let mut rest = text.char_indices().skip(max_chars.saturating_sub(1));
    let Some((cut, last_char)) = rest.next() else { return text.to_owned() };
    if rest.next().is_none() {
        return text.to_owned();
    }
    let word_end = text[..cut + last_char.len_utf8()].rfind(' ').filter(|&end| end > cut / 2);
    let kept = &text[..word_end.unwrap_or(cut)];
    format!("{}…", kept.trim_end_matches([' ', ',', ';', ':']))
}

/// Returns the start of the text on one printable line, cut as by [`shorten`].
pub fn shorten_to_line(text: &str, max_chars: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(max_chars).collect();
    shorten(&printable_lines(&words.join(" ")), max_chars)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_words_and_only_when_too_long() {
        assert_eq!(shorten("añadir más cosas", 16), "añadir más cosas");
        assert_eq!(shorten("añadir más, cosas", 16), "añadir más…");
        assert_eq!(shorten_to_line("日本語\u{1b}のテキスト", 6), "日本語␛の…");
    }
}
