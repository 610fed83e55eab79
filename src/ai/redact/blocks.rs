//! Finds the secrets that are marked by something any number of lines away: private keys, the data
//! of a Kubernetes Secret, and a table's column. These are looked for in the whole of a file.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::literals::{self, indentation, lines_from};
use super::names::rule_of;
use super::rules::{STEMS, Shape, compile};
use super::text_kind::TextKind;
use super::values::{is_placeholder, is_secret_of_shape};

/// Matches the line that begins or ends a private key.
static KEY_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"-{4,5}\x20?(?:BEGIN|END)[A-Z0-9\x20]*\x20PRIVATE\x20KEY(?:\x20BLOCK)?\x20?-{4,5}")
});

/// Matches a key's headers and base64, however they are quoted, for a key whose end is missing.
static KEY_BODY: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"^(?:(?:[\s"',+\\]|\\[rn]|[A-Z][\w-]+:\x20[^\n]*)*[A-Za-z0-9+/=]{16,})+"#)
});

/// Matches the line that makes a Kubernetes manifest a Secret.
static SECRET_KIND: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?m)\bkind"?:\x20*["']?Secret["']?,?\x20*(?:\#.*)?\r?$"#));

/// Matches the key under which a Secret has its values.
static SECRET_DATA: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"^\s*"?(?:data|stringData)"?:\x20*"#));

/// Matches an SQL `INSERT` up to its values, and captures its columns.
static INSERT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)insert\s+into\s+[^\s(]+\s*\(([^()]*)\)\s*values\s*"));

/// Tells cheaply whether `INSERT` is worth compiling and trying.
static INSERT_CUE: LazyLock<Regex> = LazyLock::new(|| compile(r"INSERT\s|insert\s"));

/// Adds the secrets of each of these kinds. Tables are looked for in prose only.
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
    let is_start = |marker: &regex::bytes::Match| marker.as_bytes().contains_str("BEGIN");
    let mut markers = KEY_MARKER.find_iter(text).peekable();
    while let Some(marker) = markers.next() {
        if !is_start(&marker) {
            continue;
        }
        match markers.peek() {
            Some(end) if !is_start(end) => found.push(marker.end()..end.start()),
            _ => {
                let body = KEY_BODY.find(&text[marker.end()..]);
                found.extend(body.map(|body| marker.end()..marker.end() + body.end()));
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

/// Adds the values of the Secret that runs from `start` to the end of `text`.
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

/// Returns the shape that the cells of a column must have, if its heading is a secret's name.
fn shape_for_column(heading: &[u8]) -> Option<Shape> {
    let name = heading.trim_with(|mark| !mark.is_alphanumeric());
    if name.fields().count() > 3 {
        return None;
    }
    let rule = rule_of(name)?;
    if rule.near.is_none() {
        // The name is weak evidence: a table of test results has a column "Pass".
        return rule.value.max(Some(Shape::Odd));
    }
    rule.value
}

/// Adds the strings that an SQL `INSERT` puts into a secret's column.
fn find_inserted_values(text: &[u8], found: &mut Vec<Range<usize>>) {
    if !INSERT_CUE.is_match(text) {
        return;
    }
    let mut at = 0;
    while let Some(insert) = INSERT.captures_at(text, at.min(text.len())) {
        at = insert.get_match().end();
        let columns: Vec<_> = insert[1].split_str(",").map(shape_for_column).collect();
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
                    let Some(string) = literals::read_quoted(text, at) else { break };
                    at = string.value.end;
                    let value = &text[string.value.clone()];
                    let shape = columns.get(column).copied().flatten();
                    if shape.is_some_and(|shape| is_secret_of_shape(value, shape)) {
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
    // The shape that a secret has in each column of the current table. It is empty outside a table.
    let mut columns: Vec<Option<Shape>> = Vec::new();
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
                columns = names.map(shape_for_column).collect();
            } else if is_heading {
                columns = vec![None];
            }
            continue;
        }
        for (cell, shape) in cells(text, line, separator).into_iter().zip(&columns) {
            let value = &text[cell.clone()];
            let is_phrase = separator == b'|' && value.contains(&b' ');
            if !is_phrase && shape.is_some_and(|shape| is_secret_of_shape(value, shape)) {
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
