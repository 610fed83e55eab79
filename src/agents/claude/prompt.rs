//! Takes Claude Code's markup out of a prompt.

/// Returns a prompt as the user would recognise it.
pub fn plain_prompt(text: &str) -> String {
    let text = text.trim();
    if text.starts_with("<task-notification>") {
        let summary = text_in_tag(text, "summary").unwrap_or("finished");
        return format!("[background task] {summary}");
    }
    if text.starts_with("<command-")
        && let Some(name) = text_in_tag(text, "command-name")
    {
        let args = text_in_tag(text, "command-args").unwrap_or_default();
        return format!("{name} {args}").trim_end().to_owned();
    }
    if text.starts_with("<bash-input>")
        && let Some(command) = text_in_tag(text, "bash-input")
    {
        return format!("!{command}");
    }
    let text = remove_tags(text, "<pasted_content");
    remove_tags(&text, "</pasted_content").trim().to_owned()
}

/// Returns the trimmed text between the first `<tag>` and the last `</tag>`.
fn text_in_tag<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    let (inside, _) = rest.rsplit_once(&format!("</{tag}>"))?;
    Some(inside.trim())
}

/// Removes each tag that starts with `opening`, up to its `>`.
fn remove_tags(text: &str, opening: &str) -> String {
    let mut pieces = text.split(opening);
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('>') {
            Some((_attributes, after)) => kept.push_str(after),
            None => kept.push_str(piece),
        }
    }
    kept
}
