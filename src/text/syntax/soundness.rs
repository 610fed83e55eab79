use super::{Kind, Language, Nesting, Token, code_tokens, nesting, statements};

/// Whether a text is free of the faults that splicing lines causes: unpaired brackets, broken blocks
/// and lost or stray commas. It is no parser, so only a change in the answer means anything.
pub fn is_sound(language: Language, text: &[u8]) -> bool {
    if !language.is_code() {
        return true;
    }
    let code = code_tokens(language, text);
    let nesting = nesting(&code);
    let is_paired = |(token, place): (&Token, &Nesting)| {
        place.partner.is_some() || !(token.opens() || token.closes())
    };
    code.iter().zip(&nesting).all(is_paired)
        && code.windows(2).all(|pair| may_follow(language, &pair[0], &pair[1]))
        && (language != Language::Python || has_sound_blocks(text, &code, &nesting))
}

fn may_follow(language: Language, first: &Token, second: &Token) -> bool {
    if first.kind != Kind::Sign && language != Language::Json {
        return true;
    }
    match language {
        Language::Json if first.is(",") => !second.closes() && !second.is(","),
        Language::Json if first.ends_value() => second.closes() || second.is_any(&[",", ":"]),
        _ if second.is(",") => !first.is_any(&[",", "(", "{"]),
        Language::Rust | Language::Go if second.is("else") => !first.is_any(&[";", "{"]),
        _ => !(first.is(";") && second.is(".")),
    }
}

fn has_sound_blocks(text: &[u8], code: &[Token], nesting: &[Nesting]) -> bool {
    let is_unfinished = |first: &Token| first.is_any(&["try", "@"]);
    // The first token of the latest statement at each depth.
    let mut open: Vec<&Token> = Vec::new();
    for statement in statements(Language::Python, text, code, nesting) {
        let (first, depth) = (&code[statement.at], statement.depth);
        let is_body = statement.at > 0 && code[statement.at - 1].is(":");
        let fits = match open.get(depth) {
            Some(last) if last.is("try") => first.is_any(&["except", "finally"]),
            Some(last) if last.is("@") => first.is_any(&["@", "def", "class", "async"]),
            last if first.is_any(&["else", "elif", "except", "finally"]) => {
                last.is_some_and(|last| {
                    last.is_any(&["if", "elif", "for", "while", "except", "else", "async"])
                })
            }
            _ => true,
        };
        if !fits
            || statement.is_misaligned
            || is_body != (depth >= open.len().max(1))
            || open.iter().skip(depth + 1).any(|first| is_unfinished(first))
        {
            return false;
        }
        open.truncate(depth);
        open.push(first);
    }
    !open.into_iter().any(is_unfinished) && !code.last().is_some_and(|last| last.is(":"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broken_blocks_are_found() {
        let sound = |text: &str| is_sound(Language::Python, text.as_bytes());
        assert!(sound("@a\ndef f(x,\n  y):\n    try: g()\n    except E:\n        pass\nz = ')'\n"));
        for broken in [
            "if a:\nb\n",
            "a\n    b\n",
            "if a:\n    b\n  c\n",
            "try:\n    a\nb\n",
            "a\nelse:\n    b\n",
            "@a\nb = 1\n",
            "def f():\n",
            "f(a\n",
        ] {
            assert!(!sound(broken), "{broken}");
        }
    }

    #[test]
    fn brackets_in_literals_do_not_count() {
        assert!(is_sound(Language::Rust, br##"fn f<'a>(x: &'a u8) { g('(', r#"{""#) } // )"##));
        assert!(is_sound(Language::JavaScript, b"f(/[(]/, `${g({})} (`, <a>don't {x}</a>)"));
        assert!(!is_sound(Language::Json, br#"{"a": 1 "b": 2}"#));
    }
}
