//! Redacts the hunks of a diff.

use super::file::{SharedHunk, SharedLine};
use crate::ai::redact::{Excerpt, Redactor, TextKind};
use crate::model::MASK;
use crate::text::{FileDiff, Hunk, LineKind};

/// Returns a diff's hunks with their secrets masked, and `context` unchanged lines around each.
///
/// The real versions are compared, so that a changed secret still shows as a changed line. Each
/// version is redacted as a whole, since a secret's name may stand on a line that is not shown.
pub(super) fn redacted_hunks(
    diff: &FileDiff,
    context: usize,
    redactor: &Redactor,
) -> Vec<SharedHunk> {
    let hunks = diff.hunks_with_context(context);
    let kind = TextKind::of(&diff.path);
    let [old, new] = Excerpt::of_hunks(diff.old_bytes(), diff.new_bytes(), kind, &hunks)
        .map(|excerpt| redactor.redact_excerpt(&excerpt));
    let old_lines: Vec<_> = old.lines().collect();
    let new_lines: Vec<_> = new.lines().collect();
    hunks.iter().map(|hunk| with_redacted_lines(hunk, &old_lines, &new_lines)).collect()
}

/// Rebuilds a hunk from the lines of the redacted versions, which are numbered as the real ones are.
fn with_redacted_lines(hunk: &Hunk, old_lines: &[&str], new_lines: &[&str]) -> SharedHunk {
    let mut old_lines = old_lines.iter().skip(hunk.old.start).take(hunk.old.len());
    let mut new_lines = new_lines.iter().skip(hunk.new.start).take(hunk.new.len());
    let mut lines = Vec::new();
    for line in &hunk.lines {
        let text = match line.kind {
            LineKind::Removed => old_lines.next(),
            LineKind::Added => new_lines.next(),
            // The edit may have taken away the name that marks an unchanged line as a secret.
            LineKind::Context => match (old_lines.next(), new_lines.next()) {
                (Some(old), Some(new)) if count_masks(old) > count_masks(new) => Some(old),
                (_, new) => new,
            },
        };
        let text = text.copied().unwrap_or_default().to_owned();
        lines.push(SharedLine { kind: line.kind, text });
    }
    SharedHunk { header: hunk.header(), lines }
}

fn count_masks(line: &str) -> usize {
    line.matches(MASK).count()
}
