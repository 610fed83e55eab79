//! whydid's own marked section of a file that people write in too.

use std::ops::Range;

use bstr::ByteSlice;

use super::lines::line_end;

const BEGIN: &str = "<!-- whydid:begin (written on request; keep your own text outside) -->";
/// Opens a section from when whydid rewrote them in the background, with quoted prompts.
const BACKGROUND_BEGIN: &str =
    "<!-- whydid:begin (whydid rewrites this section; write outside it) -->";
const END: &str = "<!-- whydid:end -->";

/// From the start of the opening line to the end of the closing one. A marker without its partner
/// marks nothing, so a damaged section never swallows what a person wrote after it.
fn find(file: &[u8]) -> Option<Range<usize>> {
    let (mut at, mut start) = (0, None);
    for line in file.lines_with_terminator() {
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if [BEGIN, BACKGROUND_BEGIN].iter().any(|marker| text.trim_end() == marker.as_bytes()) {
            start = Some(at + line.len() - text.len());
        }
        at += line.len();
        if let Some(start) = start.filter(|_| text.trim_end() == END.as_bytes()) {
            return Some(start..at);
        }
    }
    None
}

/// Returns whether a file's section is one that whydid rewrote in the background.
pub fn has_background_section(file: &[u8]) -> bool {
    find(file).is_some_and(|section| file[section].starts_with(BACKGROUND_BEGIN.as_bytes()))
}

/// `file` with `body` as its section, which stays where it is or is added at the end.
pub fn with_section(file: &[u8], body: &[u8]) -> Vec<u8> {
    let end = line_end(file);
    let body = body.lines().filter(|line| !line.contains_str("<!-- whydid:"));
    let lines = [BEGIN.as_bytes()].into_iter().chain(body).chain([END.as_bytes()]);
    let section = bstr::concat(lines.flat_map(|line| [line, end]));
    match find(file) {
        Some(old) => [&file[..old.start], &section, &file[old.end..]].concat(),
        None if file.is_empty() => section,
        None => [file, end, &section].concat(),
    }
}

/// What people wrote: the very bytes that were there before the section was added.
pub fn without_section(file: &[u8]) -> Vec<u8> {
    let Some(section) = find(file) else { return file.to_owned() };
    let (before, after) = (&file[..section.start], &file[section.end..]);
    let shorter = before.strip_suffix(line_end(&file[section])).unwrap_or(before);
    let would_join_lines = !after.is_empty() && !shorter.ends_with(b"\n");
    [if would_join_lines { before } else { shorter }, after].concat()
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
