use std::ops::Range;

use bstr::ByteSlice;

use crate::text::lines::{lacks_line_end, line_end};

const NOW: &str = " now";
const AFTER: &str = " as the change left it";
const BEFORE: &str = " before the change";

/// A file with a change taken out, as far as that could be done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merge {
    pieces: Vec<Piece>,
    /// Every piece is whole lines, so this line end comes off a file that is to end without one.
    unwanted_end: Option<&'static [u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Settled(Vec<u8>),
    Blocked(Conflict),
}

/// Lines of the change that later work has touched too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Where `current` lies in the present file, in lines counted from 0.
    pub now: Range<usize>,
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    pub current: Vec<u8>,
    /// A likely replacement for `current`, which a person has to review.
    pub proposal: Option<Vec<u8>>,
}

impl Merge {
    pub(super) fn settled(text: &[u8]) -> Self {
        Self { pieces: vec![Piece::Settled(text.to_owned())], unwanted_end: None }
    }

    pub(super) fn leave_off_last(&mut self, line_end: &'static [u8]) {
        self.unwanted_end = Some(line_end);
    }

    pub(super) fn settle(&mut self, text: &[u8]) {
        match self.pieces.last_mut() {
            Some(Piece::Settled(settled)) => settled.extend(text),
            _ => self.pieces.push(Piece::Settled(text.to_owned())),
        }
    }

    pub(super) fn block(&mut self, conflict: Conflict) {
        self.pieces.push(Piece::Blocked(conflict));
    }

    /// Empty if the undo is fully automatic.
    pub fn conflicts(&self) -> Vec<&Conflict> {
        let blocked = self.pieces.iter().filter_map(|piece| match piece {
            Piece::Settled(_) => None,
            Piece::Blocked(conflict) => Some(conflict),
        });
        blocked.collect()
    }

    /// The file with every free hunk undone. Blocked ones stay as they are now.
    pub fn render(&self, accept_proposals: bool) -> Vec<u8> {
        let mut text = bstr::concat(self.pieces.iter().map(|piece| match piece {
            Piece::Settled(text) => text,
            Piece::Blocked(Conflict { proposal: Some(text), .. }) if accept_proposals => text,
            Piece::Blocked(conflict) => &conflict.current,
        }));
        if let Some(end) = self.unwanted_end {
            let body = text.strip_suffix(end).or(text.strip_suffix(b"\n"));
            text.truncate(body.map_or(text.len(), <[u8]>::len));
        }
        text
    }

    /// The file with each conflict between markers, for an editor.
    pub fn with_markers(&self) -> Vec<u8> {
        let plain = self.render(false);
        let (end, width) = (line_end(&plain), self.marker_width());
        let mut marked = Vec::new();
        for piece in &self.pieces {
            let conflict = match piece {
                Piece::Settled(text) => {
                    marked.extend(text);
                    continue;
                }
                Piece::Blocked(conflict) => conflict,
            };
            for (sign, label, text) in [
                ("<", NOW, &conflict.current[..]),
                ("|", AFTER, &conflict.after),
                ("=", "", &conflict.before),
                (">", BEFORE, b""),
            ] {
                if lacks_line_end(&marked) {
                    marked.extend(end);
                }
                marked
                    .extend([sign.repeat(width).as_bytes(), label.as_bytes(), end, text].concat());
            }
        }
        marked
    }

    /// Unlike anything that resembles a marker in the texts themselves.
    fn marker_width(&self) -> usize {
        let texts = self.pieces.iter().flat_map(|piece| match piece {
            Piece::Settled(text) => vec![text],
            Piece::Blocked(conflict) => vec![&conflict.before, &conflict.after, &conflict.current],
        });
        let runs: Vec<_> = texts.flat_map(|text| text.lines()).map(marker_run).collect();
        (7..).find(|width| !runs.contains(width)).unwrap_or(7)
    }
}

/// Whether an edited copy of [`Merge::with_markers`] still holds one of its labelled markers.
pub fn has_markers(edited: &[u8]) -> bool {
    edited.lines().any(|line| {
        let (marker, label) = line.split_at(marker_run(line));
        marker.len() >= 7 && [NOW, AFTER, BEFORE].iter().any(|known| known.as_bytes() == label)
    })
}

fn marker_run(line: &[u8]) -> usize {
    let sign = line.first().filter(|sign| b"<|=>".contains(sign));
    line.iter().take_while(|byte| Some(*byte) == sign).count()
}
