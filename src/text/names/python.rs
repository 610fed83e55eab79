use std::ops::Range;

use super::outline::Reader;
use crate::text::syntax::{Language, statements};

/// A function or class whose body is being read.
struct Body {
    scope: Range<usize>,
    is_class: bool,
}

pub fn read(reader: &mut Reader, text: &[u8]) {
    let statements = statements(Language::Python, text, reader.code, reader.nesting);
    let start_of = |index: usize| statements.get(index).map_or(reader.code.len(), |next| next.at);
    let mut bodies: Vec<Body> = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        let tokens = statement.at..start_of(index + 1);
        bodies.retain(|body| body.scope.contains(&tokens.start));
        let scope = bodies.last().map_or(reader.whole_file(), |body| body.scope.clone());
        let is_member = bodies.last().is_some_and(|body| body.is_class);
        let bind = |reader: &mut Reader, at| {
            if is_member {
                reader.export(at);
            }
            reader.define(at, scope.clone());
        };
        let first = tokens.start + usize::from(reader.is(tokens.start, &["async"]));
        if reader.is(first, &["import", "from"]) {
            read_import(reader, tokens, scope);
            continue;
        }
        if reader.is(first, &["def", "class"]) {
            let inside = statements[index + 1..].iter().take_while(|s| s.depth > statement.depth);
            let body = tokens.start..start_of(index + 1 + inside.count());
            let is_class = reader.is(first, &["class"]);
            bind(reader, first + 1);
            for at in tokens.clone().filter(|_| !is_class) {
                let is_in_list = reader.nesting[at].within == Some(first + 2);
                if is_in_list && reader.follows(at, &["(", ",", "*", "**"]) {
                    reader.declare(at, body.clone());
                }
            }
            bodies.push(Body { scope: body, is_class });
        }
        let targets_end = targets_end(reader, &tokens);
        let mut in_targets = false;
        for at in tokens {
            in_targets = (in_targets || reader.follows(at, &["for", "lambda", "global", "case"]))
                && !reader.is(at, &["in", ":", "if"]);
            let is_whole = !reader.is(at + 1, &[".", "[", "("]);
            if reader.follows(at, &["."]) {
                if at < targets_end && is_whole {
                    reader.export(at);
                }
            } else if at < targets_end && is_whole && !reader.follows(at, &["["]) {
                bind(reader, at);
            } else if in_targets || reader.follows(at, &["as"]) || reader.is(at + 1, &[":="]) {
                reader.declare(at, scope.clone());
            } else if reader.is(at + 1, &["="]) && reader.follows(at, &["(", ","]) {
                reader.ignore(at);
            }
        }
    }
}

/// Where the names that a statement assigns or annotates end.
fn targets_end(reader: &Reader, tokens: &Range<usize>) -> usize {
    let end = reader.seek(tokens.start, |at| at >= tokens.end || reader.is(at, &["=", ":"]));
    let is_annotated = reader.is(end, &[":"])
        && end + 1 < tokens.end
        && (end == tokens.start + 1 || reader.is(tokens.start + 1, &["."]));
    if end < tokens.end && (is_annotated || reader.is(end, &["="])) { end } else { tokens.start }
}

fn read_import(reader: &mut Reader, tokens: Range<usize>, scope: Range<usize>) {
    let list = reader.seek(tokens.start, |at| reader.is(at, &["import"]));
    for at in list + 1..tokens.end {
        if reader.follows(at, &["import", "(", ",", "as"]) && !reader.is(at + 1, &["as"]) {
            reader.declare(at, scope.clone());
        }
    }
    reader.import(tokens);
}

/// The built-in names that programs are known to shadow.
pub fn is_built_in(name: &[u8]) -> bool {
    const NAMES: &str = "abs all any basestring bin bool bytes callable chr cmp compile copyright dict dir \
        exit file filter float format hash help hex id input int iter len license list long map max min \
        next object open print property range reduce repr round set slice sorted str sum super tuple \
        type unichr unicode vars xrange zip";
    name.ends_with(b"Error")
        || name.starts_with(b"__")
        || NAMES.split(' ').any(|known| known.as_bytes() == name)
}
