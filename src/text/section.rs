//! Reads and writes whydid's marked section of a file that people write in too.

use std::ops::Range;

use bstr::ByteSlice;

use super::lines::{line_end, without_mark};

/// The line that opens a section.
const BEGIN: &str = "<!-- whydid:begin (written on request; keep your own text outside) -->";
/// The line that opens a section which an earlier version of whydid rewrote in the background, with
/// quoted prompts.
const BACKGROUND_BEGIN: &str =
    "<!-- whydid:begin (whydid rewrites this section; write outside it) -->";
/// The line that closes a section.
const END: &str = "<!-- whydid:end -->";
/// What every marker starts with.
const MARKER_PREFIX: &str = "<!-- whydid:";

/// Returns the bytes from the start of the opening line to the end of the closing one. A marker
/// without its partner marks nothing, so a damaged section never takes in a person's text.
fn find(file: &[u8]) -> Option<Range<usize>> {
    let mut section_start = None;
    let mut offset = 0;
    for line in file.lines_with_terminator() {
        offset += line.len();
        let line = without_mark(line);
        let marker = line.trim_end();
        if marker == BEGIN.as_bytes() || marker == BACKGROUND_BEGIN.as_bytes() {
            section_start = Some(offset - line.len());
        } else if marker == END.as_bytes()
            && let Some(start) = section_start
        {
            return Some(start..offset);
        }
    }
    None
}

/// Returns whether a file's section is one that whydid rewrote in the background.
pub fn has_background_section(file: &[u8]) -> bool {
    find(file).is_some_and(|section| file[section].starts_with(BACKGROUND_BEGIN.as_bytes()))
}

/// Returns `file` with `body` as its section, which stays where it is or is added at the end. Any
/// line of the body that quotes a marker is left out.
pub fn with_section(file: &[u8], body: &[u8]) -> Vec<u8> {
    let line_end = line_end(file);
    let mut lines = vec![BEGIN.as_bytes()];
    lines.extend(body.lines().filter(|line| !line.contains_str(MARKER_PREFIX)));
    lines.push(END.as_bytes());
    let section = bstr::concat(lines.into_iter().flat_map(|line| [line, line_end]));
    match find(file) {
        Some(old) => [&file[..old.start], &section, &file[old.end..]].concat(),
        None if file.is_empty() => section,
        None => [file, line_end, &section].concat(),
    }
}

/// Returns what people wrote in a file: the exact bytes that it had before the section was added.
pub fn without_section(file: &[u8]) -> Vec<u8> {
    let Some(section) = find(file) else { return file.to_owned() };
    let above = &file[..section.start];
    let below = &file[section.end..];
    // `with_section` puts one line end in front of a section that it adds.
    let original = above.strip_suffix(line_end(&file[section])).unwrap_or(above);
    let would_join_lines = !below.is_empty() && !original.ends_with(b"\n");
    if would_join_lines { [above, below].concat() } else { [original, below].concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_rewriting_and_removing_a_section_gives_back_the_same_bytes() {
        let files: [&[u8]; 7] =
            [b"", b"\n", b"a", b"a\n", b"a\r\nb\r\n", b"\xef\xbb\xbf# T\n\n", b"caf\xe9\r\nb"];
        for file in files {
            let rewritten = with_section(&with_section(file, b"one"), b"two\nthree\n");
            let section = rewritten[find(&rewritten).unwrap()].replace("\r", "");
            assert_eq!(section.as_bstr(), format!("{BEGIN}\ntwo\nthree\n{END}\n"));
            assert_eq!(without_section(&rewritten).as_bstr(), file.as_bstr());
        }
    }

    #[test]
    fn text_on_both_sides_is_kept_apart() {
        let file = [&with_section(b"above", b"old")[..], b"below\n"].concat();
        assert_eq!(without_section(&with_section(&file, b"new")), b"above\nbelow\n");
    }

    #[test]
    fn a_lost_or_quoted_marker_swallows_nothing() {
        let damaged = format!("{BEGIN}\nmine\n");
        let body = format!("a\n{END}\nb");
        let twice = with_section(&with_section(damaged.as_bytes(), body.as_bytes()), b"c");
        assert_eq!(without_section(&twice), damaged.as_bytes());
    }
}
