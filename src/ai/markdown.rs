//! Quotes people's and models' text in Markdown, so that none of it is read as markup.

use crate::model::wording::printable_lines;

/// Escapes a text so that Markdown shows it unchanged within a line.
pub fn markdown_text(text: &str) -> String {
    let chars: Vec<char> = printable_lines(text).chars().collect();
    let is_alphanumeric_at = |index: usize| chars.get(index).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::new();
    for (index, &character) in chars.iter().enumerate() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            // Inside a word, an underscore is no emphasis.
            '_' if index > 0 && is_alphanumeric_at(index - 1) && is_alphanumeric_at(index + 1) => {
                escaped.push('_');
            }
            '#' | '>' | '-' | '+' | '=' if index == 0 => escaped.extend(['\\', character]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Returns one line as inline code.
pub fn markdown_code(text: &str) -> String {
    let ticks = backticks_around(text, 1);
    let padding = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{padding}{}{padding}{ticks}", printable_lines(text))
}

/// Returns a text as a fenced code block, with a line end after it.
pub fn markdown_block(language: &str, text: &str) -> String {
    let text = printable_lines(text);
    let fence = backticks_around(&text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// Returns a run of backticks that is longer than any in `text`, and at least `min_length` long.
fn backticks_around(text: &str, min_length: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_cannot_break_out() {
        assert_eq!(markdown_text("# <b>a_b</b> ![x](y)"), r"\# &lt;b>a_b&lt;/b> !\[x\](y)");
        assert_eq!(markdown_code("a`b"), "`` a`b ``");
        assert_eq!(markdown_block("", "```\n"), "````\n```\n````\n");
    }
}
