//! When edits to different lines still cannot be told apart safely.

use std::ops::Range;

use foldhash::HashSet;

use super::align::{Edit, Side};
use super::patch::overlap;
use crate::text::changed_words;
use crate::text::likeness::{is_word_byte, words};

/// An edit, with the texts that it is between.
#[derive(Clone, Copy)]
struct Move<'s, 'a> {
    side: &'s Side<'s, 'a>,
    edit: &'s Edit,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Top,
    Bottom,
}

impl<'a> Move<'_, 'a> {
    fn old_line(&self, end: End) -> Option<usize> {
        pick(self.side.base.filled(self.edit.old.clone()), end)
    }

    fn new_line(&self, end: End) -> Option<usize> {
        pick(self.side.version.filled(self.edit.new.clone()), end)
    }

    /// Whether the line at that end is still there, if with other words.
    fn keeps(&self, end: End) -> bool {
        self.old_line(end).zip(self.new_line(end)).is_some_and(|(old, new)| {
            changed_words(self.side.base.lines[old], self.side.version.lines[new]).is_some()
        })
    }

    fn brings(&self, end: End) -> Option<&'a [u8]> {
        let line = self.new_line(end).filter(|_| !self.keeps(end))?;
        Some(self.side.version.lines[line].trim_ascii())
    }

    fn drops(&self, end: End) -> bool {
        self.old_line(end).is_some() && !self.keeps(end)
    }

    /// The names in its new lines that its old ones lack.
    fn new_names(&self) -> HashSet<&'a [u8]> {
        let names = |text| words(text).into_iter().filter(|word| word[0].is_ascii_alphabetic());
        let old: HashSet<_> = names(self.side.base.slice(&self.edit.old)).collect();
        names(self.side.version.slice(&self.edit.new)).filter(|name| !old.contains(name)).collect()
    }

    /// Whether it starts a paragraph that the lines below it finish.
    fn opens_paragraph(&self) -> bool {
        let Edit { old, new, .. } = self.edit;
        let version = self.side.version;
        old.is_empty()
            && new.len() > 1
            && version.is_blank(new.start)
            && !version.is_blank(new.end - 1)
    }

    /// Whether it takes away the line that heads a block at this level just below it.
    fn drops_head_of(&self, level: usize) -> bool {
        let Side { base, version, .. } = self.side;
        let old = base.filled(self.edit.old.clone()).rfind(|&line| base.level(line) < level);
        let new = version.filled(self.edit.new.clone()).rfind(|&line| version.level(line) < level);
        match (old, new) {
            (Some(old), Some(new)) => changed_words(base.lines[old], version.lines[new]).is_none(),
            (old, new) => old.is_some() != new.is_some(),
        }
    }
}

fn pick(mut lines: impl DoubleEndedIterator<Item = usize>, end: End) -> Option<usize> {
    if end == End::Top { lines.next() } else { lines.next_back() }
}

/// Whether later edits right beside an edit of the undo make its result a guess.
pub fn are_entangled(undoing: &Side, edit: &Edit, later: &Side) -> bool {
    let ours = Move { side: undoing, edit };
    let beside = later.touching(&edit.old).iter();
    let beside = beside.filter(|other| other.is_real && !overlap(&other.old, &edit.old));
    let mut rewritten_sides = 0;
    for other in beside {
        let theirs = Move { side: later, edit: other };
        let is_above = other.old.end == edit.old.start;
        rewritten_sides += usize::from(theirs.drops(if is_above { End::Bottom } else { End::Top }));
        // Later lines that already say what the undo would bring back have taken its place.
        let restored = ours.new_names();
        let is_superseded = other.new.len() > other.old.len()
            && !edit.old.is_empty()
            && !restored.is_empty()
            && restored.is_subset(&theirs.new_names());
        let (upper, lower) = if is_above { (theirs, ours) } else { (ours, theirs) };
        if is_superseded || lean(upper, lower) {
            return true;
        }
    }
    // Lines left alone in the middle of a rewrite may only look like the change's.
    rewritten_sides == 2
}

/// Whether either of two adjoining edits needs what the other takes away.
fn lean(upper: Move, lower: Move) -> bool {
    let (above, below) = (upper.brings(End::Bottom), lower.brings(End::Top));
    let is_insertion = upper.edit.old.is_empty() || lower.edit.old.is_empty();
    let order_is_a_guess = above.is_some() && below.is_some() && is_insertion;
    let adjoins = lower.old_line(End::Top) == Some(lower.edit.old.start);
    let is_heading = above.is_some_and(heads) || (adjoins && upper.opens_paragraph());
    let loses_its_subject = is_heading && lower.drops(End::Top);
    let loses_its_start = below.is_some_and(continues) && upper.drops(End::Bottom);
    let loses_its_block = below.is_some()
        && lower
            .new_line(End::Top)
            .is_some_and(|line| upper.drops_head_of(lower.side.version.level(line)));
    order_is_a_guess || loses_its_subject || loses_its_start || loses_its_block
}

/// Whether a trimmed line opens, decorates or describes the next.
pub fn heads(line: &[u8]) -> bool {
    let is_heading =
        ["@", "#", "//", "/*", "*/", "* "].iter().any(|s| line.starts_with(s.as_bytes()));
    is_heading || line.last().is_some_and(|last| b"{([:\\=+&|".contains(last))
}

/// Whether a trimmed line carries on from the one before.
pub fn continues(line: &[u8]) -> bool {
    let word = &line[..line.iter().take_while(|&&byte| is_word_byte(byte)).count()];
    matches!(word, b"else" | b"elif" | b"except" | b"finally" | b"catch" | b"and" | b"or")
        || line.first().is_some_and(|first| b".,?:&)]}".contains(first))
}

/// The stretches of the base in which a side added or removed one of several identical blocks.
/// Nothing shows which one it was.
pub fn repeats(side: &Side) -> Vec<Range<usize>> {
    let stretch = |(index, edit): (usize, &Edit)| {
        let (up, down) = side.play(index);
        let texts = [side.base.slice(&edit.old), side.version.slice(&edit.new)];
        let has_words = texts.iter().any(|text| text.iter().copied().any(is_word_byte));
        let is_repeat = has_words && up + down >= edit.old.len().max(edit.new.len());
        is_repeat.then(|| edit.old.start - up..edit.old.end + down)
    };
    side.edits.iter().enumerate().filter_map(stretch).collect()
}

/// Whether an edit of the undo could as well belong in another of several identical blocks.
pub fn is_ambiguous(edit: &Edit, later: &Side, repeats: &[Vec<Range<usize>>; 2]) -> bool {
    let [ours, theirs] = repeats;
    let is_edited = |stretch: &Range<usize>| {
        later.touching(stretch).iter().any(|other| other.is_real && overlap(&other.old, stretch))
    };
    let holds_edit =
        |stretch: &&Range<usize>| stretch.start <= edit.old.start && edit.old.end <= stretch.end;
    theirs.iter().any(|stretch| overlap(stretch, &edit.old))
        || ours.iter().filter(holds_edit).any(is_edited)
}
