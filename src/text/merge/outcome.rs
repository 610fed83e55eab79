//! The result of a merge, and the ways to turn it into a file.

use std::ops::Range;

use bstr::ByteSlice;

use crate::text::lines::{lacks_line_end, line_end};

const NOW_LABEL: &str = " now";
const AFTER_LABEL: &str = " as the change left it";
const BEFORE_LABEL: &str = " before the change";

/// The usual width of a conflict marker, as in git.
const MIN_MARKER_WIDTH: usize = 7;

/// A file with a change taken out, as far as that could be done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merge {
    pieces: Vec<Piece>,
    /// The line end to strip from a file that must end without one. The pieces are whole lines.
    omitted_line_end: Option<&'static [u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Settled(Vec<u8>),
    Conflict(Conflict),
}

/// Lines of the change that later work has touched too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Where `current` lies in the present file, in lines counted from 0.
    pub now: Range<usize>,
    /// The lines before the change.
    pub before: Vec<u8>,
    /// The lines as the change left them.
    pub after: Vec<u8>,
    /// The lines in the present file.
    pub current: Vec<u8>,
    /// A likely replacement for `current`, which a person has to review.
    pub proposal: Option<Vec<u8>>,
}

impl Merge {
    /// Returns a merge that is just `text`, with no conflict.
    pub(super) fn settled(text: &[u8]) -> Self {
        Self { pieces: vec![Piece::Settled(text.to_owned())], omitted_line_end: None }
    }

    /// Appends lines that need no decision.
    pub(super) fn push_settled(&mut self, text: &[u8]) {
        match self.pieces.last_mut() {
            Some(Piece::Settled(settled)) => settled.extend(text),
            _ => self.pieces.push(Piece::Settled(text.to_owned())),
        }
    }

    /// Appends lines that need a decision.
    pub(super) fn push_conflict(&mut self, conflict: Conflict) {
        self.pieces.push(Piece::Conflict(conflict));
    }

    /// Makes the file end without its last line end.
    pub(super) fn omit_last_line_end(&mut self, line_end: &'static [u8]) {
        self.omitted_line_end = Some(line_end);
    }

    /// Returns the conflicts in order. There are none if the undo is fully automatic.
    pub fn conflicts(&self) -> Vec<&Conflict> {
        let conflicts = self.pieces.iter().filter_map(|piece| match piece {
            Piece::Settled(_) => None,
            Piece::Conflict(conflict) => Some(conflict),
        });
        conflicts.collect()
    }

    /// Returns the file with every free hunk undone. The lines of each conflict stay as they are.
    pub fn without_proposals(&self) -> Vec<u8> {
        self.resolved_by(|conflict| &conflict.current)
    }

    /// Returns the file with every free hunk undone and every proposal accepted. The lines of a
    /// conflict that has no proposal stay as they are.
    pub fn with_proposals(&self) -> Vec<u8> {
        self.resolved_by(|conflict| conflict.proposal.as_deref().unwrap_or(&conflict.current))
    }

    /// Returns the file with the lines that `resolve` picks in place of each conflict.
    fn resolved_by(&self, resolve: fn(&Conflict) -> &[u8]) -> Vec<u8> {
        let mut text = bstr::concat(self.pieces.iter().map(|piece| match piece {
            Piece::Settled(text) => text.as_slice(),
            Piece::Conflict(conflict) => resolve(conflict),
        }));
        if let Some(line_end) = self.omitted_line_end
            && let Some(body) = text.strip_suffix(line_end).or(text.strip_suffix(b"\n"))
        {
            text.truncate(body.len());
        }
        text
    }

    /// Returns the file with each conflict between markers, for an editor.
    pub fn with_markers(&self) -> Vec<u8> {
        let line_end = line_end(&self.without_proposals());
        let width = self.marker_width();
        let mut marked = Vec::new();
        for piece in &self.pieces {
            match piece {
                Piece::Settled(text) => marked.extend(text),
                Piece::Conflict(conflict) => conflict.write_marked(&mut marked, width, line_end),
            }
        }
        marked
    }

    /// Returns a width for the markers that no marker-like line in the texts has.
    fn marker_width(&self) -> usize {
        let texts = self.pieces.iter().flat_map(|piece| match piece {
            Piece::Settled(text) => vec![text],
            Piece::Conflict(conflict) => vec![&conflict.before, &conflict.after, &conflict.current],
        });
        let taken: Vec<_> = texts.flat_map(|text| text.lines()).map(leading_marker_width).collect();
        let mut width = MIN_MARKER_WIDTH;
        while taken.contains(&width) {
            width += 1;
        }
        width
    }
}

impl Conflict {
    /// Appends the three versions of the lines to `out`, between markers of the given width.
    fn write_marked(&self, out: &mut Vec<u8>, width: usize, line_end: &[u8]) {
        let sections: [(&str, &str, &[u8]); 4] = [
            ("<", NOW_LABEL, &self.current),
            ("|", AFTER_LABEL, &self.after),
            ("=", "", &self.before),
            (">", BEFORE_LABEL, b""),
        ];
        for (sign, label, text) in sections {
            if lacks_line_end(out) {
                out.extend(line_end);
            }
            out.extend(sign.repeat(width).as_bytes());
            out.extend(label.as_bytes());
            out.extend(line_end);
            out.extend(text);
        }
    }
}

/// Returns whether an edited copy of [`Merge::with_markers`] still has one of its labelled markers.
pub fn has_markers(edited: &[u8]) -> bool {
    edited.lines().any(|line| {
        let (marker, label) = line.split_at(leading_marker_width(line));
        marker.len() >= MIN_MARKER_WIDTH
            && [NOW_LABEL, AFTER_LABEL, BEFORE_LABEL].iter().any(|known| known.as_bytes() == label)
    })
}

/// Returns how many times a line repeats one of the marker signs at its start.
fn leading_marker_width(line: &[u8]) -> usize {
    match line.first() {
        Some(sign) if b"<|=>".contains(sign) => {
            line.iter().take_while(|&byte| byte == sign).count()
        }
        _ => 0,
    }
}
