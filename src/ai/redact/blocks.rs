//! Secrets that are told by something any number of lines away: private keys, the data of a
//! Kubernetes Secret, and a table's column. These are looked for in the whole of a file.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::files::TextKind;
use super::literals::{self, indentation, lines_from};
use super::names::rule_of;
use super::rules::{STEMS, compile};
use super::values::{Look, is_placeholder};

static KEY_EDGE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"-{4,5}\x20?(?:BEGIN|END)[A-Z0-9\x20]*\x20PRIVATE\x20KEY(?:\x20BLOCK)?\x20?-{4,5}")
});

static KEY_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"^(?:(?:[\s"',+\\]|\\[rn]|[A-Z][\w-]+:\x20[^\n]*)*[A-Za-z0-9+/=]{16,})+"#)
});

static SECRET_KIND: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?m)\bkind"?:\x20*["']?Secret["']?,?\x20*(?:\#.*)?\r?$"#));

static SECRET_DATA: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"^\s*"?(?:data|stringData)"?:\x20*"#));

static INSERT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)insert\s+into\s+[^\s(]+\s*\(([^()]*)\)\s*values\s*"));

static INSERT_CUE: LazyLock<Regex> = LazyLock::new(|| compile(r"INSERT\s|insert\s"));

pub(super) fn find(text: &[u8], kind: TextKind, found: &mut Vec<Range<usize>>) {
    find_private_keys(text, found);
    find_manifest_data(text, found);
    find_inserted_values(text, found);
    if kind == TextKind::Prose {
        for separator in [b'|', b',', b';', b'\t'] {
            find_columns(text, separator, found);
        }
    }
}

/// Adds the bodies of the private keys in `text`, even of one that is cut off.
fn find_private_keys(text: &[u8], found: &mut Vec<Range<usize>>) {
    if !text.contains_str("PRIVATE KEY") {
        return;
    }
    let is_start = |edge: &regex::bytes::Match| edge.as_bytes().contains_str("BEGIN");
    let mut edges = KEY_EDGE.find_iter(text).peekable();
    while let Some(edge) = edges.next() {
        if !is_start(&edge) {
            continue;
        }
        match edges.peek() {
            Some(end) if !is_start(end) => found.push(edge.end()..end.start()),
            _ => {
                let body = KEY_TEXT.find(&text[edge.end()..]);
                found.extend(body.map(|body| edge.end()..edge.end() + body.end()));
            }
        }
    }
}

/// Adds the values under `data` and `stringData` in each YAML document that is a Secret.
fn find_manifest_data(text: &[u8], found: &mut Vec<Range<usize>>) {
    if !text.contains_str("Secret") || !text.contains_str("kind") {
        return;
    }
    let mut start = 0;
    for document in text.split_str("\n---") {
        let end = start + document.len();
        if SECRET_KIND.is_match(document) {
            find_data_values(&text[..end], start, found);
        }
        start = end + "\n---".len();
    }
}

fn find_data_values(text: &[u8], start: usize, found: &mut Vec<Range<usize>>) {
    // The indentation of `data:` while inside it, and that of its keys.
    let mut data_depth = None;
    let mut key_depth = None;
    for range in lines_from(text, start) {
        let line = &text[range.clone()];
        let depth = indentation(line);
        let rest = &line[depth..];
        if rest.is_empty() || rest.starts_with(b"#") || rest.starts_with(b"{{") {
            continue;
        }
        let value_start = if data_depth.is_none_or(|data_depth| depth <= data_depth) {
            let heading = SECRET_DATA.find(line);
            data_depth = heading.map(|_| depth);
            key_depth = None;
            heading.map(|heading| heading.end())
        } else if depth > *key_depth.get_or_insert(depth) {
            Some(depth)
        } else {
            line.find(": ").map(|colon| colon + 2)
        };
        let Some(value_start) = value_start else { continue };
        let value = &line[value_start..];
        let is_value = value.iter().any(u8::is_ascii_alphanumeric);
        if is_value && !is_placeholder(value.trim_with(|quote| quote == '"' || quote == '\'')) {
            found.push(range.start + value_start..range.end);
        }
    }
}

/// Returns what the cells of a column must look like, if its heading is a secret's name.
fn needed_in_column(heading: &[u8]) -> Option<Look> {
    let name = heading.trim_with(|mark| !mark.is_alphanumeric());
    if name.fields().count() > 3 {
        return None;
    }
    let rule = rule_of(name)?;
    // A table of test results has a column "Pass".
    rule.value.max(rule.near.is_none().then_some(Look::Odd))
}

/// Adds the strings that an SQL `INSERT` puts into a secret's column.
fn find_inserted_values(text: &[u8], found: &mut Vec<Range<usize>>) {
    if !INSERT_CUE.is_match(text) {
        return;
    }
    let mut at = 0;
    while let Some(insert) = INSERT.captures_at(text, at.min(text.len())) {
        at = insert.get_match().end();
        let columns: Vec<_> = insert[1].split_str(",").map(needed_in_column).collect();
        if columns.iter().all(Option::is_none) {
            continue;
        }
        let mut depth = 0_usize;
        let mut column = 0;
        while let Some(&byte) = text.get(at) {
            match byte {
                b'(' => depth += 1,
                b')' if depth > 0 => depth -= 1,
                b',' if depth == 0 => column = 0,
                b',' if depth == 1 => column += 1,
                b'\'' if depth > 0 => {
                    let Some(string) = literals::quoted(text, at) else { break };
                    at = string.value.end;
                    let needs = columns.get(column).copied().flatten();
                    if needs.is_some_and(|needs| needs.fits(&text[string.value.clone()])) {
                        found.push(string.value);
                    }
                }
                _ if depth == 0 && !byte.is_ascii_whitespace() => break,
                _ => {}
            }
            at += 1;
        }
    }
}

/// Adds the cells under a secret's name, in a Markdown table or in separated values.
fn find_columns(text: &[u8], separator: u8, found: &mut Vec<Range<usize>>) {
    // Empty outside a table.
    let mut columns: Vec<Option<Look>> = Vec::new();
    for line in lines_from(text, 0) {
        if !text[line.clone()].contains(&separator) {
            columns.clear();
            continue;
        }
        if columns.is_empty() {
            let heading = &text[line];
            let names = heading.split(|&byte| byte == separator);
            // A sentence has commas too.
            let is_heading = names.clone().all(|name| name.fields().count() <= 4);
            if is_heading && STEMS.is_match(heading) {
                columns = names.map(needed_in_column).collect();
            } else if is_heading {
                columns = vec![None];
            }
            continue;
        }
        for (cell, needs) in cells(text, line, separator).into_iter().zip(&columns) {
            let value = &text[cell.clone()];
            let is_phrase = separator == b'|' && value.contains(&b' ');
            if !is_phrase && needs.is_some_and(|needs| needs.fits(value)) {
                found.push(cell);
            }
        }
    }
}

/// Returns a row's cells, without their padding and quotes.
fn cells(text: &[u8], row: Range<usize>, separator: u8) -> Vec<Range<usize>> {
    let is_padding = |mark: char| " \"`*".contains(mark);
    let mut is_quoted = false;
    let ends_cell = |byte: &u8| {
        is_quoted ^= *byte == b'"';
        *byte == separator && !is_quoted
    };
    let mut cells = Vec::new();
    let mut start = row.start;
    for cell in text[row].split(ends_cell) {
        let value_start = start + cell.len() - cell.trim_start_with(is_padding).len();
        cells.push(value_start..value_start + cell.trim_with(is_padding).len());
        start += cell.len() + 1;
    }
    cells
}
