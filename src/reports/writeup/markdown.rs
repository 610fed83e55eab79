//! Lays out a write-up as a pull-request description in Markdown.

use anyhow::Result;

use super::outline::Outline;
use crate::ai::{Sharing, markdown_code, markdown_text};
use crate::engine::query::FileChange;
use crate::model::Risk;
use crate::model::wording::counted;
use crate::reports::description::Description;

const MAX_LISTED_FILES: usize = 100;

const MAX_DECISIONS: usize = 4;

/// Returns the subject as a heading, a list of the changes, and a list of `net_files`.
pub(super) fn markdown(
    outline: &Outline,
    sharing: &mut Sharing,
    net_files: &[FileChange],
) -> Result<String> {
    let mut text = format!("# {}\n\n## Changes\n\n", markdown_text(&outline.subject));
    if outline.left_out > 0 {
        text += &format!("- {}\n", counted(outline.left_out, "earlier change"));
    }
    text.extend(outline.items.iter().map(list_item));

    text += "\n## Files\n\n";
    let shared = sharing.share_net_changes(net_files, MAX_LISTED_FILES)?;
    for file in shared.files {
        let path = sharing.redactor.redact_name(file.path.to_string());
        let outline = sharing.redactor.redact_name(file.outline());
        text += &format!("- {} ({})\n", markdown_code(&path), markdown_text(&outline));
    }
    if shared.left_out > 0 {
        text += &format!("- and {} more\n", shared.left_out);
    }
    Ok(text)
}

fn list_item(item: &Description) -> String {
    let mut text = format!("- **{}**", markdown_text(&item.headline));
    let risk = Risk::of(item.summary.as_ref());
    if risk >= Risk::Medium {
        text += &format!(" ({risk} risk)");
    }
    text.push('\n');
    if let Some(asked) = &item.asked {
        text += &format!("  - Asked: {}\n", markdown_text(asked));
    }
    if let Some(outcome) = &item.outcome {
        text += &format!("  - {}\n", markdown_text(outcome));
    }
    for decision in item.decisions().iter().take(MAX_DECISIONS) {
        text += &format!("  - Decision: {}\n", markdown_text(decision));
    }
    text
}
