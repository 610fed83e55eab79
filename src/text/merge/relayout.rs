//! Rewrites lines from one side in the indentation and line ends of the other.
//!
//! A line that is both in the base and on a side is a *sample* of what that side did to the
//! indentation at its level. A rewritten line copies a sample of its own level, or failing that is
//! indented below its parent.

use std::ops::Range;

use foldhash::HashMap;

use super::patch::Verdict;
use super::side::Side;
use super::version::Version;
use crate::text::lines::line_end;
use crate::text::syntax::indentation;

/// How many lines away a sample is looked for.
const MAX_SAMPLE_DISTANCE: usize = 400;

/// Some whitespace in the base, and what a side has in its place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Whitespace<'a> {
    old: &'a [u8],
    new: &'a [u8],
}

/// What became of the indentation of one line.
struct Sample<'a> {
    /// The line's level in the base.
    level: usize,
    old_indent: &'a [u8],
    new_indent: Vec<u8>,
    /// How many blocks deeper the line is on the side, where indentation carries meaning.
    depth_change: Option<isize>,
}

/// How one side has laid out the lines of the base.
pub struct Layout<'s, 'a> {
    side: &'s Side<'s, 'a>,
    /// One step of indentation.
    indent_step: Whitespace<'a>,
}

impl<'s, 'a> Layout<'s, 'a> {
    /// Works out the layout of a side.
    pub fn of(side: &'s Side<'s, 'a>) -> Self {
        let indent_step =
            commonest_indent_step(side).unwrap_or(Whitespace { old: b"\t", new: b"\t" });
        Self { side, indent_step }
    }

    /// Returns the `lines` of `source`, which stand for `place` in the base, as this side would
    /// write them. The result is only a proposal if it is unclear which block a line belongs in.
    pub fn apply_to(
        &self,
        source: &Version<'a>,
        lines: &Range<usize>,
        place: &Range<usize>,
    ) -> Verdict {
        let mut indenter = Indenter {
            indent_step: self.indent_step,
            inside: place.clone().filter_map(|line| self.sample(line)).collect(),
            above: self.enclosing_samples((0..place.start).rev()),
            below: self.enclosing_samples(place.end..self.side.base.lines.len()),
            open_blocks: Vec::new(),
            has_guessed: false,
        };
        let levels: Vec<Option<usize>> = lines
            .clone()
            .map(|line| shows_nesting(source, line).then(|| source.level(line)))
            .collect();
        let lowest_so_far = running_minimum(levels.iter().copied());
        let mut lowest_to_come = running_minimum(levels.iter().copied().rev());
        lowest_to_come.reverse();
        let line_ends = self.line_ends(place.start);

        let mut text = Vec::new();
        for (index, line) in lines.clone().enumerate() {
            let mut rest = source.lines[line];
            if !source.is_blank(line) && !source.edge(line).unfinished.is_verbatim {
                let level = source.level(line);
                let indent = indentation(rest);
                text.extend(indenter.next_indent(&SourceLine {
                    level,
                    indent,
                    shows_nesting: levels[index].is_some(),
                    may_continue_block_above: lowest_so_far[index] >= level,
                    may_continue_block_below: lowest_to_come[index] >= level,
                }));
                rest = &rest[indent.len()..];
            }
            match rest.strip_suffix(line_ends.old) {
                Some(body) if line_end(rest) == line_ends.old => {
                    text.extend(body);
                    text.extend(line_ends.new);
                }
                _ => text.extend(rest),
            }
        }

        let has_code = levels.iter().any(Option::is_some);
        let place_was_split =
            indenter.inside.windows(2).any(|pair| pair[0].depth_change != pair[1].depth_change);
        let guess_matters = indenter.has_guessed && source.language.nests_by_indentation();
        if (has_code && place_was_split) || guess_matters {
            Verdict::Likely(text)
        } else {
            Verdict::Sure(text)
        }
    }

    /// Returns the sample that a line of the base gives, if it shows nesting and is on this side.
    fn sample(&self, line: usize) -> Option<Sample<'a>> {
        let Side { base, version, .. } = self.side;
        let new_line = self.side.map_line(line)?;
        if !shows_nesting(base, line) {
            return None;
        }
        let depths = base.edge(line).depth.zip(version.edge(new_line).depth);
        Some(Sample {
            level: base.level(line),
            old_indent: indentation(base.lines[line]),
            new_indent: indentation(version.lines[new_line]).to_owned(),
            depth_change: depths.map(|(old, new)| new.cast_signed() - old.cast_signed()),
        })
    }

    /// Walks over lines of the base, and returns the nearest sample of each block that is open
    /// where the walk starts, innermost first.
    fn enclosing_samples(&self, walk: impl Iterator<Item = usize>) -> Vec<Sample<'a>> {
        let base = self.side.base;
        let mut samples: Vec<Sample> = Vec::new();
        let mut lowest = usize::MAX;
        for line in walk.take(MAX_SAMPLE_DISTANCE).filter(|&line| shows_nesting(base, line)) {
            let level = base.level(line);
            lowest = lowest.min(level);
            if level == lowest
                && samples.last().is_none_or(|last| last.level > lowest)
                && let Some(sample) = self.sample(line)
            {
                samples.push(sample);
            }
            if lowest == 0 {
                break;
            }
        }
        samples
    }

    /// Returns the line ends of a line that is both in the base and on this side: the first from
    /// `near` down, or else the first above it.
    fn line_ends(&self, near: usize) -> Whitespace<'static> {
        let Side { base, version, .. } = self.side;
        let downwards = (near..base.lines.len()).take(MAX_SAMPLE_DISTANCE);
        let upwards = (0..near).rev().take(MAX_SAMPLE_DISTANCE);
        for line in downwards.chain(upwards) {
            if let Some(new_line) = self.side.map_line(line) {
                let old = line_end(base.lines[line]);
                let new = line_end(version.lines[new_line]);
                return Whitespace { old, new };
            }
        }
        Whitespace { old: b"\n", new: b"\n" }
    }
}

/// Returns the commonest step by which a line is indented below the one before, on both sides.
fn commonest_indent_step<'a>(side: &Side<'_, 'a>) -> Option<Whitespace<'a>> {
    let mut indents = Vec::new();
    for line in 0..side.base.lines.len() {
        if shows_nesting(side.base, line)
            && let Some(new_line) = side.map_line(line)
        {
            let old = indentation(side.base.lines[line]);
            let new = indentation(side.version.lines[new_line]);
            indents.push(Whitespace { old, new });
        }
    }

    let mut counts: HashMap<Whitespace, usize> = HashMap::default();
    for (outer, inner) in indents.iter().zip(indents.iter().skip(1)) {
        if let Some(old) = inner.old.strip_prefix(outer.old)
            && let Some(new) = inner.new.strip_prefix(outer.new)
            && !old.is_empty()
            && !new.is_empty()
        {
            *counts.entry(Whitespace { old, new }).or_default() += 1;
        }
    }
    // The step itself breaks a tie, so that the map's order does not.
    let (step, _) = counts.into_iter().max_by_key(|&(step, count)| (count, step))?;
    Some(step)
}

/// A line that is to be indented anew.
struct SourceLine<'a> {
    level: usize,
    indent: &'a [u8],
    /// Whether its indentation shows which block it is in.
    shows_nesting: bool,
    /// Whether no line above it, among those being rewritten, is further out.
    may_continue_block_above: bool,
    /// Whether no line below it, among those being rewritten, is further out.
    may_continue_block_below: bool,
}

/// Picks the new indentation of each line of a run, from top to bottom.
struct Indenter<'a> {
    indent_step: Whitespace<'a>,
    /// The samples among the lines that the run replaces.
    inside: Vec<Sample<'a>>,
    /// The samples of the enclosing blocks, from above the run.
    above: Vec<Sample<'a>>,
    /// The samples of the enclosing blocks, from below the run.
    below: Vec<Sample<'a>>,
    /// The run's own lines so far whose blocks are still open, outermost first.
    open_blocks: Vec<Sample<'a>>,
    /// Whether the samples left the block of any line in doubt.
    has_guessed: bool,
}

impl<'a> Indenter<'a> {
    /// Returns the new indentation of the next line.
    fn next_indent(&mut self, line: &SourceLine<'a>) -> Vec<u8> {
        let level = line.level;
        let known = indent_at(&self.open_blocks, level).or_else(|| indent_at(&self.inside, level));
        let from_above =
            if line.may_continue_block_above { indent_at(&self.above, level) } else { None };
        let from_below =
            if line.may_continue_block_below { indent_at(&self.below, level) } else { None };

        if known.is_none() && line.shows_nesting {
            let samples_disagree =
                from_above.is_some() && from_below.is_some() && from_above != from_below;
            let leaves_moved_block = self
                .inside
                .first()
                .is_some_and(|first| level < first.level && first.depth_change != Some(0));
            self.has_guessed |= samples_disagree || leaves_moved_block;
        }

        let new_indent = match known.or(from_above).or(from_below) {
            Some(indent) => indent.to_owned(),
            None => self.indent_below_parent(line),
        };
        if line.shows_nesting {
            self.open_blocks.retain(|outer| outer.level < level);
            self.open_blocks.push(Sample {
                level,
                old_indent: line.indent,
                new_indent: new_indent.clone(),
                depth_change: None,
            });
        }
        new_indent
    }

    /// Indents a line whose level has no sample: by its parent's new indentation, and then by what
    /// it had beyond its parent's old one.
    fn indent_below_parent(&self, line: &SourceLine) -> Vec<u8> {
        let mut samples = self.open_blocks.iter().rev().chain(&self.inside).chain(&self.above);
        let parent = match samples.find(|sample| sample.level < line.level) {
            Some(parent) => Whitespace { old: parent.old_indent, new: &parent.new_indent },
            None => Whitespace { old: b"", new: b"" },
        };
        let Some(mut extra) = line.indent.strip_prefix(parent.old) else {
            return line.indent.to_owned();
        };
        let mut indent = parent.new.to_owned();
        if line.shows_nesting {
            while let Some(rest) = extra.strip_prefix(self.indent_step.old) {
                indent.extend(self.indent_step.new);
                extra = rest;
            }
        }
        indent.extend(extra);
        indent
    }
}

/// Returns the new indentation of the first sample at a level.
fn indent_at<'s>(samples: &'s [Sample], level: usize) -> Option<&'s [u8]> {
    let sample = samples.iter().find(|sample| sample.level == level)?;
    Some(&sample.new_indent)
}

/// Returns whether a line's indentation shows which block it is in.
fn shows_nesting(version: &Version, line: usize) -> bool {
    let edge = version.edge(line);
    if version.language.nests_by_indentation() {
        edge.depth.is_some()
    } else {
        edge.unfinished.quote.is_none() && !version.is_blank(line)
    }
}

/// Returns, for each item, the lowest level up to and including it.
fn running_minimum(levels: impl Iterator<Item = Option<usize>>) -> Vec<usize> {
    let mut lowest = usize::MAX;
    let mut minimums = Vec::new();
    for level in levels {
        if let Some(level) = level {
            lowest = lowest.min(level);
        }
        minimums.push(lowest);
    }
    minimums
}
