//! What a merge has decided to do with each stretch of the present file.

use std::ops::Range;

/// The decision for one stretch of lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// This text replaces the lines automatically.
    Sure(Vec<u8>),
    /// This text is only a proposal, which a person has to accept.
    Likely(Vec<u8>),
    /// The lines overlap with later work, and there is nothing to propose.
    Blocked,
}

impl Verdict {
    /// Turns an automatic replacement into a proposal. Other verdicts stay as they are.
    pub fn doubted(self) -> Self {
        match self {
            Self::Sure(text) => Self::Likely(text),
            verdict => verdict,
        }
    }

    /// Returns whether the replacement is automatic.
    pub fn is_sure(&self) -> bool {
        matches!(self, Self::Sure(_))
    }

    /// Returns the replacement, whether it is automatic or proposed.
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

impl Place {
    /// Returns whether `next` starts where this place ends, in every version.
    fn adjoins(&self, next: &Self) -> bool {
        self.before.end == next.before.start
            && self.after.end == next.after.start
            && self.now.end == next.now.start
    }
}

/// A stretch of the present file, and what is to become of it.
#[derive(Clone, Debug)]
pub struct Patch {
    pub place: Place,
    pub verdict: Verdict,
}

/// Joins each run of adjoining patches into one, so that no hunk is ever half undone.
pub fn join_adjoining(patches: &[Patch]) -> Vec<Patch> {
    patches.chunk_by(|patch, next| patch.place.adjoins(&next.place)).map(join).collect()
}

/// Joins adjoining patches into one that is as doubtful as the most doubtful of them.
fn join(run: &[Patch]) -> Patch {
    let first = &run[0].place;
    let last = &run[run.len() - 1].place;
    let place = Place {
        before: first.before.start..last.before.end,
        after: first.after.start..last.after.end,
        now: first.now.start..last.now.end,
    };
    let texts: Option<Vec<_>> = run.iter().map(|patch| patch.verdict.text()).collect();
    let all_are_sure = run.iter().all(|patch| patch.verdict.is_sure());
    let verdict = match texts {
        Some(texts) if all_are_sure => Verdict::Sure(texts.concat()),
        Some(texts) => Verdict::Likely(texts.concat()),
        None => Verdict::Blocked,
    };
    Patch { place, verdict }
}
