//! Carries lines from one side into the indentation and line ends of the other.

use std::ops::Range;

use foldhash::HashMap;

use super::align::Side;
use super::patch::Verdict;
use super::version::Version;
use crate::text::lines::line_end;
use crate::text::syntax::indentation;

/// How many lines away a sibling or parent is looked for.
const REACH: usize = 400;

/// How one side has laid out the lines of the base.
pub struct Layout<'s, 'a> {
    side: &'s Side<'s, 'a>,
    /// One step of indentation in the base, and on this side.
    step: (&'a [u8], &'a [u8]),
}

/// A line that is on both sides, and so shows what became of its indentation.
#[derive(Clone)]
struct Sample<'a> {
    level: usize,
    old: &'a [u8],
    new: Vec<u8>,
    /// How many blocks deeper it now is, where indentation carries meaning.
    sunk: Option<isize>,
}

impl<'s, 'a> Layout<'s, 'a> {
    pub fn of(side: &'s Side<'s, 'a>) -> Self {
        let indents = |line: usize| {
            let new = side.version.lines[side.image(line)?];
            Some((indentation(side.base.lines[line]), indentation(new)))
        };
        let rigid = (0..side.base.lines.len()).filter(|&line| is_rigid(side.base, line));
        let pairs: Vec<_> = rigid.filter_map(indents).collect();
        let mut counts: HashMap<_, usize> = HashMap::default();
        for pair in pairs.windows(2) {
            let step = pair[1].0.strip_prefix(pair[0].0).zip(pair[1].1.strip_prefix(pair[0].1));
            if let Some(step) = step.filter(|(old, new)| !old.is_empty() && !new.is_empty()) {
                *counts.entry(step).or_default() += 1;
            }
        }
        let commonest = counts.into_iter().max_by_key(|&(step, count)| (count, step));
        Self { side, step: commonest.map_or((b"\t", b"\t"), |(step, _)| step) }
    }

    /// The `lines` of `source`, which stand for `place` in the base, as this side would write them.
    pub fn carry(
        &self,
        source: &Version<'a>,
        lines: &Range<usize>,
        place: &Range<usize>,
    ) -> Verdict {
        let base = self.side.base;
        let inside: Vec<_> = place.clone().filter_map(|line| self.sample(line)).collect();
        let above = self.outwards((0..place.start).rev());
        let below = self.outwards(place.end..base.lines.len());
        let levels: Vec<_> =
            lines.clone().map(|line| is_rigid(source, line).then(|| source.level(line))).collect();
        let (lowest_so_far, mut lowest_to_come) = (lows(levels.iter()), lows(levels.iter().rev()));
        lowest_to_come.reverse();
        let has_code = levels.iter().any(Option::is_some);
        let mut is_sure = !has_code || inside.windows(2).all(|pair| pair[0].sunk == pair[1].sunk);
        let (old_end, new_end) = self.line_ends(place.start);
        let mut open: Vec<Sample> = Vec::new();
        let mut text = Vec::new();
        for (index, line) in lines.clone().enumerate() {
            let mut rest = source.lines[line];
            if !source.is_blank(line) && !source.edge(line).unfinished.is_verbatim {
                let (level, old) = (source.level(line), indentation(rest));
                let at = |samples: &[Sample]| {
                    samples.iter().find(|sample| sample.level == level).map(|s| s.new.clone())
                };
                let from_above = at(&above).filter(|_| lowest_so_far[index] >= level);
                let from_below = at(&below).filter(|_| lowest_to_come[index] >= level);
                let known = at(&open).or_else(|| at(&inside));
                if known.is_none() && levels[index].is_some() {
                    let is_torn =
                        from_above.is_some() && from_below.is_some() && from_above != from_below;
                    let escapes =
                        inside.first().is_some_and(|s| level < s.level && s.sunk != Some(0));
                    is_sure &= !source.language.nests_by_indentation() || !(is_torn || escapes);
                }
                let new = known.or(from_above).or(from_below).unwrap_or_else(|| {
                    let parent =
                        open.iter().rev().chain(&inside).chain(&above).find(|s| s.level < level);
                    self.below_parent(parent, old, levels[index].is_some())
                });
                text.extend(&new);
                rest = &rest[old.len()..];
                if levels[index].is_some() {
                    open.retain(|outer| outer.level < level);
                    open.push(Sample { level, old, new, sunk: None });
                }
            }
            match rest.strip_suffix(old_end).filter(|_| line_end(rest) == old_end) {
                Some(body) => text.extend([body, new_end].concat()),
                None => text.extend(rest),
            }
        }
        Verdict::Sure(text).doubted_if(!is_sure)
    }

    fn below_parent(&self, parent: Option<&Sample>, old: &[u8], is_stepped: bool) -> Vec<u8> {
        let (outer_old, outer_new) = parent.map_or((&b""[..], &b""[..]), |s| (s.old, &s.new));
        let Some(mut extra) = old.strip_prefix(outer_old) else { return old.to_owned() };
        let mut new = outer_new.to_owned();
        while let Some(rest) = extra.strip_prefix(self.step.0).filter(|_| is_stepped) {
            new.extend(self.step.1);
            extra = rest;
        }
        [&new, extra].concat()
    }

    fn sample(&self, line: usize) -> Option<Sample<'a>> {
        let Side { base, version, .. } = self.side;
        let image = self.side.image(line).filter(|_| is_rigid(base, line))?;
        let depths = base.edge(line).depth.zip(version.edge(image).depth);
        Some(Sample {
            level: base.level(line),
            old: indentation(base.lines[line]),
            new: indentation(version.lines[image]).to_owned(),
            sunk: depths.map(|(old, new)| new.cast_signed() - old.cast_signed()),
        })
    }

    /// The nearest sample of each block that is open where the walk starts, innermost first.
    fn outwards(&self, walk: impl Iterator<Item = usize>) -> Vec<Sample<'a>> {
        let base = self.side.base;
        let mut samples: Vec<Sample> = Vec::new();
        let mut lowest = usize::MAX;
        for line in walk.take(REACH).filter(|&line| is_rigid(base, line)) {
            lowest = lowest.min(base.level(line));
            if base.level(line) == lowest && samples.last().is_none_or(|last| last.level > lowest) {
                samples.extend(self.sample(line));
            }
            if lowest == 0 {
                break;
            }
        }
        samples
    }

    /// The line end of the nearest line that is on both sides: in the base, and on this side.
    fn line_ends(&self, near: usize) -> (&'static [u8], &'static [u8]) {
        let Side { base, version, .. } = self.side;
        let walk = (near..base.lines.len()).take(REACH).chain((0..near).rev().take(REACH));
        let mut ends = walk.filter_map(|line| {
            Some((line_end(base.lines[line]), line_end(version.lines[self.side.image(line)?])))
        });
        ends.next().unwrap_or((b"\n", b"\n"))
    }
}

/// Whether a line's indentation shows which block it is in.
fn is_rigid(version: &Version, line: usize) -> bool {
    let edge = version.edge(line);
    match version.language.nests_by_indentation() {
        true => edge.depth.is_some(),
        false => edge.unfinished.quote.is_none() && !version.is_blank(line),
    }
}

/// The running minimum.
fn lows<'l>(levels: impl Iterator<Item = &'l Option<usize>>) -> Vec<usize> {
    let lower = |lowest: &mut usize, level: &Option<usize>| {
        *lowest = level.map_or(*lowest, |level| level.min(*lowest));
        Some(*lowest)
    };
    levels.scan(usize::MAX, lower).collect()
}
