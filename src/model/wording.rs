//! Small pieces of wording that every front end shares.

use std::time::Duration;

use unicode_width::UnicodeWidthChar;

/// Text that a terminal shows rather than obeys: control characters become their visible symbols,
/// and the marks that reorder text are replaced. Tabs stay.
pub fn printable(text: &str) -> String {
    let visible = |letter: char| match letter {
        '\t' => letter,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(letter)).unwrap_or('\u{fffd}'),
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => letter,
    };
    text.chars().map(visible).collect()
}

/// A value as one line of JSON. DEL and the C1 controls are escaped too: JSON allows them bare, but
/// a terminal would obey them.
pub fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let line = serde_json::to_string(value)?;
    if line.is_ascii() && !line.contains('\x7f') {
        return Ok(line);
    }
    let mut escaped = String::with_capacity(line.len());
    for letter in line.chars() {
        match letter.is_control() {
            true => escaped += &format!("\\u{:04x}", u32::from(letter)),
            false => escaped.push(letter),
        }
    }
    Ok(escaped)
}

/// `text` on one printable line of at most `width` columns.
pub fn one_line(text: &str, width: usize) -> String {
    let letters =
        text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let (mut line, mut used, mut cut) = (String::new(), 0, 0);
    for letter in letters {
        used += letter.width().unwrap_or(1);
        if used > width {
            line.truncate(cut);
            line.extend((width > 0).then_some('…'));
            break;
        }
        line.push(letter);
        cut = if used < width { line.len() } else { cut };
    }
    printable(&line)
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A length of time in its largest unit: "40s", "5m", "3h", "12d".
pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// "512 B", "1.5 MiB".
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
    fn one_line_fits_wide_letters_and_disarms_escapes() {
        assert_eq!(one_line("fix\n\n  the\x1b[2J bug", 40), "fix the␛[2J bug");
        assert_eq!(one_line("日本語です", 6), "日本…");
        assert_eq!(one_line("abcdef", 6), "abcdef");
        assert_eq!(one_line("abcdefg", 6), "abcde…");
    }
}
