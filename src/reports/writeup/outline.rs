//! Works out what a write-up says, whatever its form: a subject, and a list of what was done.

use anyhow::Result;

use crate::ai::Sharing;
use crate::engine::query::{self, FileChange};
use crate::model::Change;
use crate::reports::description::Description;
use crate::reports::headline::fit_headline;
use crate::text::LineKind;

/// The most characters on a line of a commit message.
pub(super) const LINE_WIDTH: usize = 72;

/// The most explained changes that are listed. Earlier ones are only counted.
const MAX_ITEMS: usize = 40;

/// The lines of only this many of a change's files are counted, to find the largest change.
const MAX_COUNTED_FILES: usize = 20;

/// Holds what a write-up says, redacted.
pub(super) struct Outline {
    pub subject: String,
    /// What was done, oldest first, with all the unexplained edits as one item at the end. It is
    /// never empty.
    pub items: Vec<Description>,
    /// The number of earlier changes that are not among the items.
    pub left_out: usize,
}

impl Outline {
    /// Outlines `changes`, which go newest first. Only edits to `net_files`, which are sorted by
    /// path, count. Returns `None` if there are none.
    pub fn build(
        sharing: &mut Sharing,
        changes: &[Change],
        net_files: &[FileChange],
    ) -> Result<Option<Self>> {
        sharing.learn_secrets_from(&changes[..changes.len().min(MAX_ITEMS)])?;
        let snapshot = sharing.snapshot;
        let is_in_net = |file: &FileChange| {
            net_files.binary_search_by(|net_file| net_file.path.cmp(&file.path)).is_ok()
        };
        let mut items = Vec::new();
        let mut unexplained = Vec::new();
        let mut left_out = 0;
        for change in changes {
            if change.is_plain_edit() && query::get_summary(snapshot, change.id)?.is_none() {
                unexplained.push(change.clone());
            } else if items.len() == MAX_ITEMS {
                left_out += 1;
            } else {
                let mut files = sharing.public_files_of(change)?;
                files.retain(is_in_net);
                if !files.is_empty() {
                    items.push(Description::of_change(sharing, change, files)?);
                }
            }
        }
        items.reverse();

        let mut unexplained_files = query::combined_files(snapshot, &unexplained)?;
        unexplained_files.retain(is_in_net);
        if !unexplained_files.is_empty() {
            items.push(Description::of_unexplained(sharing, unexplained_files));
        }
        if items.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { subject: choose_subject(sharing, &items)?, items, left_out }))
    }
}

/// Returns the headlines of all the explained items if they fit on one line, or else that of the
/// one that changed most lines. With none explained, it is the first item's.
fn choose_subject(sharing: &mut Sharing, items: &[Description]) -> Result<String> {
    let explained: Vec<_> = items.iter().filter(|item| item.is_explained).collect();
    if let Some((first, rest)) = explained.split_first() {
        let mut joined = first.headline.clone();
        for item in rest {
            joined += &format!("; {}", uncapitalize(&item.headline));
        }
        if joined.chars().count() <= LINE_WIDTH {
            return Ok(joined);
        }
    }
    let mut largest = &items[0];
    let mut most_lines = None;
    for item in explained {
        let lines = count_changed_lines(sharing, item)?;
        if most_lines.is_none_or(|most| lines > most) {
            largest = item;
            most_lines = Some(lines);
        }
    }
    Ok(fit_headline(&largest.headline, LINE_WIDTH))
}

fn count_changed_lines(sharing: &mut Sharing, item: &Description) -> Result<usize> {
    let mut lines = 0;
    for file in sharing.share_net_changes(&item.files, MAX_COUNTED_FILES)?.files {
        lines += file.count_lines(LineKind::Added) + file.count_lines(LineKind::Removed);
    }
    Ok(lines)
}

/// Puts a headline's first letter in lower case, unless it starts an acronym.
fn uncapitalize(headline: &str) -> String {
    match headline.split_at_checked(1) {
        Some((first, rest)) if rest.starts_with(char::is_lowercase) => first.to_lowercase() + rest,
        _ => headline.to_owned(),
    }
}
