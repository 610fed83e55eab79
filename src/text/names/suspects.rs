//! Reading whole files is dear. Only a word that is both in the lines that an undo changes and in
//! lines that other work has changed can be left dangling, and usually there is none.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::{SourceFile, module_name};
use crate::text::likeness::is_word_byte;
use crate::text::{LineKind, diff};

type Words<'a> = HashSet<&'a [u8]>;

const KEYWORDS: &str = "and as async await break case class const continue def elif else err except \
    export false False finally fn for from func function if impl import in is let match mut new nil None \
    not null or pub raise return self Self this true True try type use var while with";

pub fn undone_words(written: &[SourceFile]) -> Words<'_> {
    let mut words = Words::default();
    for file in written {
        words.extend(changed_lines(&file.now, file.result_text()).flat_map(words_of));
        words.extend(file.result.is_none().then(|| module_name(&file.path)));
    }
    for keyword in KEYWORDS.split(' ') {
        words.remove(keyword.as_bytes());
    }
    words
}

/// The words on the lines that the undo brings back.
pub fn restored_words(written: &[SourceFile]) -> Words<'_> {
    let hunks = written.iter().flat_map(|file| diff(&file.now, file.result_text(), 0));
    let lines = hunks.flat_map(|hunk| hunk.lines).filter(|line| line.kind == LineKind::Added);
    lines.flat_map(|line| words_of(line.text)).collect()
}

/// Those of the `undone` words that something else may still need, or no longer provide.
pub fn of<'a>(undone: &Words<'a>, written: &'a [SourceFile], later: &'a [SourceFile]) -> Words<'a> {
    let mut words = Words::default();
    for file in written.iter().chain(later).filter(|_| !undone.is_empty()) {
        let deleted =
            (file.result.is_none() && file.now.is_empty()).then(|| module_name(&file.path));
        let changed =
            changed_lines(&file.then, file.result_text()).flat_map(words_of).chain(deleted);
        words.extend(changed.filter(|word| undone.contains(word)));
    }
    // Older code too may need an import, if its absence was a fault.
    for file in written.iter().filter(|file| file.path.extension() == Some("py")) {
        let imports = changed_lines(&file.now, file.result_text())
            .filter(|line| line.contains_str("import "));
        let is_used = |word: &&[u8]| undone.contains(word) && file.result_text().contains_str(word);
        words.extend(imports.flat_map(words_of).filter(is_used));
    }
    words
}

/// Without those that are only a comment.
fn changed_lines<'a>(old: &'a [u8], new: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let lines = diff(old, new, 0).into_iter().flat_map(|hunk| hunk.lines);
    let changed =
        lines.filter(|line| line.kind != LineKind::Context).map(|line| line.text.trim_ascii());
    changed.filter(|line| !line.starts_with(b"# ") && !line.starts_with(b"//"))
}

fn words_of(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    // A module's name may hold a dash.
    let split =
        |also: &'static [u8]| line.split(move |byte| !is_word_byte(*byte) && !also.contains(byte));
    let dashed = line.contains(&b'-').then(|| split(b"-")).into_iter().flatten();
    split(b"$")
        .chain(dashed)
        .filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit()))
}
