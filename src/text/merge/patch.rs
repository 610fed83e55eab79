use std::ops::Range;

use super::align::{Edit, Side};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Sure(Vec<u8>),
    /// Only a proposal.
    Likely(Vec<u8>),
    Blocked,
}

impl Verdict {
    pub fn doubted_if(self, is_doubtful: bool) -> Self {
        match self {
            Self::Sure(text) if is_doubtful => Self::Likely(text),
            verdict => verdict,
        }
    }

    pub fn is_sure(&self) -> bool {
        matches!(self, Self::Sure(_))
    }

    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Sure(text) | Self::Likely(text) => Some(text),
            Self::Blocked => None,
        }
    }
}

/// The same stretch of the file in the three versions, by lines.
#[derive(Clone, Debug)]
pub struct Place {
    pub before: Range<usize>,
    pub after: Range<usize>,
    pub now: Range<usize>,
}

/// What is to become of some lines of the present file.
#[derive(Clone, Debug)]
pub struct Patch {
    pub place: Place,
    pub verdict: Verdict,
}

/// Edits of both sides that share lines of the base, or one edit that shares none.
pub struct Cluster<'s> {
    pub place: Place,
    pub undoing: &'s [Edit],
    pub later: &'s [Edit],
}

/// Whether two edits share a line, one inserts inside the other, or both insert at one point.
pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    (a.start < b.end && b.start < a.end) || a == b
}

pub fn clusters<'s>(undoing: &'s Side, later: &'s Side) -> Vec<Cluster<'s>> {
    let sides = [&undoing.edits, &later.edits];
    let mut next = [0, 0];
    let mut found = Vec::new();
    let upcoming = |next: [usize; 2]| {
        let heads = (0..2).filter_map(|side| Some((side, &sides[side].get(next[side])?.old)));
        heads.min_by_key(|(_, old)| (old.start, old.end))
    };
    while let Some((_, first)) = upcoming(next) {
        let (start, mut after) = (next, first.clone());
        while let Some((side, old)) = upcoming(next).filter(|(_, old)| overlap(old, &after)) {
            after.end = after.end.max(old.end);
            next[side] += 1;
        }
        let [before, now] = [0, 1].map(|side| {
            let map = |passed: usize, line: usize| {
                sides[side][..passed].last().map_or(line, |last| last.new.end + line - last.old.end)
            };
            map(start[side], after.start)..map(next[side], after.end)
        });
        found.push(Cluster {
            place: Place { before, after, now },
            undoing: &sides[0][start[0]..next[0]],
            later: &sides[1][start[1]..next[1]],
        });
    }
    found
}

/// Joins adjoining patches unless both are sure, so that no hunk is ever half undone.
pub fn fuse(patches: Vec<Patch>) -> Vec<Patch> {
    let adjoin = |a: &Patch, b: &Patch| {
        a.place.after.end == b.place.after.start
            && a.place.before.end == b.place.before.start
            && a.place.now.end == b.place.now.start
    };
    let fused = |run: &[Patch]| {
        let (first, last) = (&run[0].place, &run[run.len() - 1].place);
        let place = Place {
            before: first.before.start..last.before.end,
            after: first.after.start..last.after.end,
            now: first.now.start..last.now.end,
        };
        let texts: Option<Vec<_>> = run.iter().map(|patch| patch.verdict.text()).collect();
        let verdict = texts.map_or(Verdict::Blocked, |texts| Verdict::Sure(texts.concat()));
        Patch {
            place,
            verdict: verdict.doubted_if(!run.iter().all(|patch| patch.verdict.is_sure())),
        }
    };
    patches.chunk_by(adjoin).map(fused).collect()
}
