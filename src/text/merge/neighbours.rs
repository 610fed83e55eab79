//! Finds edits to adjoining lines that depend on each other, so that undoing one is a guess.

use foldhash::HashSet;

use super::ranges::overlap;
use super::side::{Edit, Side};
use crate::text::likeness::{changed_words, is_word_byte, words};

/// Returns whether later edits right beside an edit of the undo make its result a guess.
pub fn are_entangled(undoing: &Side, edit: &Edit, later: &Side) -> bool {
    let ours = SideEdit { side: undoing, edit };
    let mut rewritten_neighbours = 0;
    for other in later.touching(&edit.old) {
        if !other.is_real || overlap(&other.old, &edit.old) {
            continue;
        }
        let theirs = SideEdit { side: later, edit: other };
        let is_above = other.old.end == edit.old.start;
        let are_dependent =
            if is_above { are_dependent(theirs, ours) } else { are_dependent(ours, theirs) };
        if are_dependent || supersedes(theirs, ours) {
            return true;
        }
        let near_end = if is_above { End::Bottom } else { End::Top };
        if theirs.drops_line(near_end) {
            rewritten_neighbours += 1;
        }
    }
    // Lines that were left alone in the middle of a rewrite may only look like the change's.
    rewritten_neighbours == 2
}

/// Returns whether later lines already have every name that the undo would bring back, and so have
/// taken its place.
fn supersedes(theirs: SideEdit, ours: SideEdit) -> bool {
    let adds_lines = theirs.edit.new.len() > theirs.edit.old.len();
    if !adds_lines || ours.edit.old.is_empty() {
        return false;
    }
    let restored = ours.new_names();
    !restored.is_empty() && restored.is_subset(&theirs.new_names())
}

/// Returns whether either of two adjoining edits needs what the other takes away, or their order is
/// unknown.
fn are_dependent(upper: SideEdit, lower: SideEdit) -> bool {
    let added_above = upper.added_line(End::Bottom);
    let added_below = lower.added_line(End::Top);

    let either_inserts = upper.edit.old.is_empty() || lower.edit.old.is_empty();
    let order_is_a_guess = added_above.is_some() && added_below.is_some() && either_inserts;

    let lower_starts_with_text = lower.old_line(End::Top) == Some(lower.edit.old.start);
    let upper_is_heading = added_above.is_some_and(leads_into_next_line)
        || (lower_starts_with_text && upper.opens_paragraph());
    let heading_loses_its_subject = upper_is_heading && lower.drops_line(End::Top);

    let continuation_loses_its_start =
        added_below.is_some_and(continues_previous_line) && upper.drops_line(End::Bottom);

    let body_loses_its_header = added_below.is_some()
        && lower
            .new_line(End::Top)
            .is_some_and(|line| upper.changes_block_header(lower.side.version.level(line)));

    order_is_a_guess
        || heading_loses_its_subject
        || continuation_loses_its_start
        || body_loses_its_header
}

/// Returns whether a trimmed line opens, decorates or describes the next.
pub fn leads_into_next_line(line: &[u8]) -> bool {
    const COMMENTS_AND_DECORATORS: [&str; 6] = ["@", "#", "//", "/*", "*/", "* "];
    COMMENTS_AND_DECORATORS.iter().any(|prefix| line.starts_with(prefix.as_bytes()))
        || line.last().is_some_and(|last| b"{([:\\=+&|".contains(last))
}

/// Returns whether a trimmed line carries on from the one before.
pub fn continues_previous_line(line: &[u8]) -> bool {
    let word = &line[..line.iter().take_while(|&&byte| is_word_byte(byte)).count()];
    matches!(word, b"else" | b"elif" | b"except" | b"finally" | b"catch" | b"and" | b"or")
        || line.first().is_some_and(|first| b".,?:&)]}".contains(first))
}

/// One end of an edit's lines.
#[derive(Clone, Copy)]
enum End {
    Top,
    Bottom,
}

impl End {
    /// Returns the line at this end.
    fn pick(self, mut lines: impl DoubleEndedIterator<Item = usize>) -> Option<usize> {
        match self {
            Self::Top => lines.next(),
            Self::Bottom => lines.next_back(),
        }
    }
}

/// An edit, with the side that it belongs to.
#[derive(Clone, Copy)]
struct SideEdit<'s, 'a> {
    side: &'s Side<'s, 'a>,
    edit: &'s Edit,
}

impl<'a> SideEdit<'_, 'a> {
    /// Returns the non-blank line at one end of what the edit replaces.
    fn old_line(&self, end: End) -> Option<usize> {
        end.pick(self.side.base.non_blank(self.edit.old.clone()))
    }

    /// Returns the non-blank line at one end of what the edit writes.
    fn new_line(&self, end: End) -> Option<usize> {
        end.pick(self.side.version.non_blank(self.edit.new.clone()))
    }

    /// Returns whether a line of the base and a line of the side differ only in some words.
    fn are_alike(&self, old_line: usize, new_line: usize) -> bool {
        changed_words(self.side.base.lines[old_line], self.side.version.lines[new_line]).is_some()
    }

    /// Returns whether the line at one end is still there, if with other words.
    fn keeps_line(&self, end: End) -> bool {
        match (self.old_line(end), self.new_line(end)) {
            (Some(old), Some(new)) => self.are_alike(old, new),
            _ => false,
        }
    }

    /// Returns the trimmed line that the edit writes at one end, unless it is a variant of the old.
    fn added_line(&self, end: End) -> Option<&'a [u8]> {
        let line = self.new_line(end)?;
        if self.keeps_line(end) {
            return None;
        }
        Some(self.side.version.lines[line].trim_ascii())
    }

    /// Returns whether the edit removes or rewrites the line at one end.
    fn drops_line(&self, end: End) -> bool {
        self.old_line(end).is_some() && !self.keeps_line(end)
    }

    /// Returns the names in the edit's new lines that its old ones lack.
    fn new_names(&self) -> HashSet<&'a [u8]> {
        let old: HashSet<_> = names(self.side.base.slice(&self.edit.old)).collect();
        names(self.side.version.slice(&self.edit.new)).filter(|name| !old.contains(name)).collect()
    }

    /// Returns whether the edit inserts the start of a paragraph that the lines below it finish.
    fn opens_paragraph(&self) -> bool {
        let Edit { old, new, .. } = self.edit;
        let version = self.side.version;
        old.is_empty()
            && new.len() > 1
            && version.is_blank(new.start)
            && !version.is_blank(new.end - 1)
    }

    /// Returns whether the edit adds, removes or rewrites the header of the block that a line just
    /// below it is in, given that line's level.
    fn changes_block_header(&self, level: usize) -> bool {
        let Side { base, version, .. } = self.side;
        let old = base.non_blank(self.edit.old.clone()).rfind(|&line| base.level(line) < level);
        let new =
            version.non_blank(self.edit.new.clone()).rfind(|&line| version.level(line) < level);
        match (old, new) {
            (Some(old), Some(new)) => !self.are_alike(old, new),
            (None, None) => false,
            _ => true,
        }
    }
}

/// Returns the words of a text that start with an ASCII letter.
fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(text).into_iter().filter(|word| word[0].is_ascii_alphabetic())
}
