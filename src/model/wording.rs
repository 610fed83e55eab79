//! Small pieces of wording that every front end shares.

use std::fmt::Display;
use std::time::Duration;

use unicode_width::UnicodeWidthChar;

/// Returns text that a terminal shows rather than obeys: control characters become their visible
/// symbols, and the marks that reorder text are replaced. Tabs stay.
pub fn printable(text: &str) -> String {
    text.chars().map(visible).collect()
}

/// Returns the text with each line made [`printable`]. The line ends between them stay.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

fn visible(character: char) -> char {
    match character {
        '\t' => character,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(character)).unwrap_or('\u{fffd}'),
        '\x7f'..='\u{9f}' => '\u{fffd}',
        _ if reorders_text(character) => '\u{fffd}',
        _ => character,
    }
}

/// Returns whether a character is a bidirectional control, which can make text read as other text.
pub(super) fn reorders_text(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns a value as one line of JSON. DEL and the C1 controls are escaped too: JSON allows them
/// bare, but a terminal would obey them.
pub fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let line = serde_json::to_string(value)?;
    if line.is_ascii() && !line.contains('\x7f') {
        return Ok(line);
    }
    let mut escaped = String::with_capacity(line.len());
    for character in line.chars() {
        if character.is_control() {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Ok(escaped)
}

/// Returns `text` on one printable line of at most `width` columns, with an ellipsis if it is cut.
pub fn one_line(text: &str, width: usize) -> String {
    let characters =
        text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line = String::new();
    let mut columns = 0;
    // The length of the longest start of the line that leaves a column for the ellipsis.
    let mut cut_at = 0;
    for character in characters {
        columns += character.width().unwrap_or(1);
        if columns > width {
            line.truncate(cut_at);
            if width > 0 {
                line.push('…');
            }
            break;
        }
        line.push(character);
        if columns < width {
            cut_at = line.len();
        }
    }
    printable(&line)
}

/// Returns a count with its noun: "1 file", "2 files", "2 summaries".
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 {
        return format!("1 {noun}");
    }
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

/// Names the first `limit` files and counts the rest: "a, b, and 3 other files".
pub fn some_of(files: &[impl Display], limit: usize) -> String {
    let mut names: Vec<_> = files.iter().take(limit).map(ToString::to_string).collect();
    if files.len() > limit {
        names.push(format!("and {}", counted(files.len() - limit, "other file")));
    }
    names.join(", ")
}

/// Returns a length of time in its largest unit: "40s", "5m", "3h", "12d".
pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Returns a size in its largest unit: "512 B", "1.5 MiB".
pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    match ["B", "KiB", "MiB", "GiB", "TiB"][power as usize] {
        "B" => format!("{bytes} B"),
        unit => format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nouns_and_lists_are_counted() {
        let counts = [counted(1, "summary"), counted(2, "summary"), counted(0, "day")];
        assert_eq!(counts, ["1 summary", "2 summaries", "0 days"]);
        assert_eq!(some_of(&["a", "b"], 2), "a, b");
        assert_eq!(some_of(&["a", "b", "c"], 2), "a, b, and 1 other file");
    }

    #[test]
    fn one_line_fits_wide_letters_and_disarms_escapes() {
        assert_eq!(one_line("fix\n\n  the\x1b[2J bug", 40), "fix the␛[2J bug");
        assert_eq!(one_line("日本語です", 6), "日本…");
        assert_eq!(one_line("abcdef", 6), "abcdef");
        assert_eq!(one_line("abcdefg", 6), "abcde…");
    }
}
