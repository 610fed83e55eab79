//! Declarations in JavaScript, TypeScript, Rust and Go. Where a rule is unsure it declares too much,
//! which can only silence a warning.

use std::ops::Range;

use super::outline::{Reader, module_of};
use crate::text::syntax::{Kind, Language};

pub fn read(reader: &mut Reader) {
    for at in reader.whole_file() {
        if reader.code[at].kind == Kind::Literal || reader.follows(at, &[".", "?."]) {
            continue;
        }
        match reader.language {
            Language::Rust => read_rust(reader, at),
            Language::Go => read_go(reader, at),
            _ => read_script(reader, at),
        }
    }
}

fn read_rust(reader: &mut Reader, at: usize) {
    match reader.code[at].text {
        b"use" => {
            let end = reader.seek(at, |at| reader.is(at, &[";"]));
            for leaf in at + 1..end {
                if reader.is(leaf + 1, &[",", "}", ";"]) || reader.is(leaf + 3, &["self"]) {
                    reader.declare(leaf, block(reader, at));
                }
            }
            reader.import(at..end);
        }
        b"fn" | b"struct" | b"enum" | b"trait" | b"type" | b"const" | b"static" | b"mod" => {
            if !reader.follows(at, &["'", "*"]) {
                reader.declare(at + 1, block(reader, at));
                reader.export(at + 1);
            }
            if reader.is(at, &["mod"]) && reader.is(at + 2, &[";"]) {
                reader.import(at + 1..at + 2);
            }
        }
        b"macro_rules" => reader.define(at + 2, reader.whole_file()),
        b"let" | b"for" => {
            let end = reader.seek(at, |at| reader.is(at, &["=", ";", ":", "in"]));
            if !reader.is(at, &["for"]) || reader.is(end, &["in"]) {
                declare_pattern(reader, at + 1..end, at..block(reader, at).end);
            }
        }
        b"|" if reader.follows(at, &["(", ",", "=", "move"]) => {
            let end = reader.seek(at + 1, |at| reader.is(at, &["|"]));
            declare_pattern(reader, at + 1..end, at..block(reader, at).end);
        }
        b"=>" => {
            let start = (0..at).rfind(|&at| reader.code[at].starts_line).unwrap_or(at);
            let end = reader.seek(start, |at| reader.is(at, &["=>", "if"]));
            let start = reader.nesting[start].partner.map_or(start, |open| open.min(start));
            declare_pattern(reader, start..end.max(start), block(reader, at));
        }
        _ if is_in_body_of(reader, at, &["enum"]) && reader.follows(at, &["{", ",", "]"]) => {
            reader.export(at)
        }
        _ if reader.is(at + 1, &[":"]) => read_label(reader, at),
        _ => {}
    }
}

fn read_go(reader: &mut Reader, at: usize) {
    let starts_item =
        |reader: &Reader, at: usize| reader.code[at].starts_line || reader.follows(at, &[","]);
    match reader.code[at].text {
        b"import" => {
            let end = if reader.is(at + 1, &["("]) { reader.skip(at + 1) } else { at + 3 };
            for at in at + 1..end.min(reader.code.len()) {
                match reader.code[at] {
                    path if path.kind == Kind::Literal => {
                        reader.declare_name(module_of(path.text), reader.whole_file());
                    }
                    _ if reader.code.get(at + 1).is_some_and(|next| next.kind == Kind::Literal) => {
                        reader.declare(at, reader.whole_file());
                    }
                    _ => {}
                }
            }
        }
        b"func" => {
            let is_method = reader.code[at].starts_line && reader.is(at + 1, &["("]);
            match reader.skip(at + 1) {
                name if is_method && reader.is(name + 1, &["("]) => reader.export(name),
                _ => reader.define(at + 1, block(reader, at)),
            }
            let body = reader.seek(at + 1, |at| {
                reader.is(at, &["{"]) && !reader.follows(at, &["interface", "struct"])
                    || reader.code[at].starts_line
            });
            for name in at + 1..body {
                if reader.follows(name, &["(", ",", "["]) && !reader.is(name + 1, &[")", "."]) {
                    reader.declare(name, at..reader.skip(body));
                }
            }
        }
        b"type" | b"var" | b"const" if reader.is(at + 1, &["("]) => {
            for name in at + 2..reader.skip(at + 1) {
                if reader.nesting[name].within == Some(at + 1) && starts_item(reader, name) {
                    reader.define(name, block(reader, at));
                }
            }
        }
        b"type" | b"var" | b"const" => {
            for name in (at + 1..).step_by(2) {
                reader.define(name, block(reader, at));
                if !reader.is(name + 1, &[","]) {
                    break;
                }
            }
        }
        b":=" => {
            for name in (0..at).rev().step_by(2) {
                reader.declare(name, name..block(reader, at).end);
                if !reader.follows(name, &[","]) {
                    break;
                }
            }
        }
        _ if is_in_body_of(reader, at, &["struct", "interface"])
            && starts_item(reader, at)
            && !reader.is(at + 1, &["."]) =>
        {
            reader.export(at);
        }
        _ if reader.is(at + 1, &[":"]) && reader.follows(at, &["{", ","]) => {
            reader.use_as_member(at)
        }
        _ => {}
    }
}

fn read_script(reader: &mut Reader, at: usize) {
    let quotes =
        |reader: &Reader, at: usize| reader.code.get(at).is_some_and(|t| t.kind == Kind::Literal);
    match reader.code[at].text {
        b"import" | b"require" if reader.is(at + 1, &["("]) && quotes(reader, at + 2) => {
            reader.import(at + 2..at + 3);
        }
        b"import" | b"export" if reader.is(at, &["import"]) || reader.is(at + 1, &["{", "*"]) => {
            let end = reader.seek(at + 1, |at| {
                quotes(reader, at)
                    || reader.is(at, &[";"])
                    || (reader.code[at].starts_line && !reader.is(at, &["from"]))
            });
            for name in at + 1..end {
                if !reader.is(name + 1, &[",", "}", "from"]) {
                    continue;
                }
                if reader.is(at, &["import"]) {
                    reader.declare(name, reader.whole_file());
                } else if quotes(reader, end) || reader.follows(name, &["as"]) {
                    reader.export(name);
                }
            }
            if quotes(reader, end) {
                reader.import(at..end + 1);
            }
        }
        b"function" | b"class" | b"interface" | b"enum" | b"namespace" | b"type" => {
            reader.define(at + 1 + usize::from(reader.is(at + 1, &["*"])), block(reader, at));
        }
        b"const" | b"let" | b"var" => {
            let scope =
                if reader.is(at, &["var"]) { reader.whole_file() } else { block(reader, at) };
            let end = reader.seek(at + 1, |next| {
                next > at + 1
                    && (reader.is(next, &[";"])
                        || (reader.code[next].starts_line && !reader.follows(next, &[","])))
            });
            for name in at + 1..end {
                let is_listed = reader.nesting[name].within == reader.nesting[at].within;
                if !is_listed || !reader.follows(name, &[",", "const", "let", "var"]) {
                    continue;
                }
                if reader.is_word(name) {
                    reader.define(name, scope.clone());
                } else {
                    declare_pattern(reader, name..reader.skip(name), scope.clone());
                }
            }
        }
        b"(" if !reader.follows(at, &["if", "while", "for", "switch", "await"]) => {
            let end = reader.skip(at);
            let is_typed = reader.language == Language::TypeScript && reader.is(end, &[":"]);
            if reader.is(end, &["=>", "{"]) || is_typed {
                declare_pattern(reader, at..end, at..block(reader, at).end);
                if at > 0
                    && !reader.follows(at - 1, &["function", "."])
                    && !reader.follows(at, &["function", "async", "catch"])
                {
                    reader.export(at - 1);
                }
            }
        }
        _ if reader.is(at + 1, &["=>"]) => reader.declare(at, at..block(reader, at).end),
        b"this" | b"exports" if reader.is(at + 1, &["."]) && reader.is(at + 3, &["="]) => {
            reader.export(at + 2)
        }
        _ if reader.is(at + 1, &[":", "?", "="])
            && is_in_body_of(reader, at, &["class", "interface", "enum"]) =>
        {
            reader.export(at);
        }
        _ if reader.is(at + 1, &[":"]) && reader.follows(at, &["{", ",", ";"]) => reader.export(at),
        // An attribute in JSX, or a plain assignment.
        _ if reader.is(at + 1, &["="]) => reader.ignore(at),
        _ => {}
    }
}

/// A name before a colon: a field where it is declared or set, or else a parameter.
fn read_label(reader: &mut Reader, at: usize) {
    let is_in_braces = reader.nesting[at].within.is_some_and(|open| reader.is(open, &["{"]));
    if is_in_body_of(reader, at, &["struct"]) {
        reader.export(at);
    } else if is_in_braces && reader.follows(at, &["{", ","]) {
        reader.use_as_member(at);
    } else {
        let start = reader.nesting[at].within.filter(|_| !is_in_braces).unwrap_or(at);
        let body = reader.seek(start, |at| reader.is(at, &["{", ";"]));
        reader.declare(at, start..reader.skip(body));
    }
}

/// Declares the variables in a pattern or a list of parameters, but not the types.
fn declare_pattern(reader: &mut Reader, pattern: Range<usize>, scope: Range<usize>) {
    for at in pattern {
        let is_type = reader.code[at].text[0].is_ascii_uppercase()
            && (reader.language == Language::Rust || reader.follows(at, &[":", "<", "|"]));
        if !is_type && !reader.follows(at, &["=", ".", "::"]) && !reader.is(at + 1, &["::", "."]) {
            reader.declare(at, scope.clone());
        }
    }
}

/// The tokens of the innermost braces around one.
fn block(reader: &Reader, at: usize) -> Range<usize> {
    let mut around =
        std::iter::successors(reader.nesting[at].within, |&at| reader.nesting[at].within);
    let open = around.find(|&open| reader.is(open, &["{"]));
    open.map_or(reader.whole_file(), |open| open..reader.skip(open))
}

/// Whether a token stands directly in braces whose line has one of these keywords.
fn is_in_body_of(reader: &Reader, at: usize, keywords: &[&str]) -> bool {
    const LONGEST_HEAD: usize = 24;
    reader.is_word(at)
        && reader.nesting[at].within.filter(|&open| reader.is(open, &["{"])).is_some_and(|open| {
            let mut head = (0..open).rev().take(LONGEST_HEAD).take_while(|&at| {
                !reader.code[at + 1].starts_line && !reader.is(at, &["{", "}", ";"])
            });
            head.any(|at| reader.is(at, keywords))
        })
}
