//! A content on its way into the store, a piece at a time.

use std::io::{self, Read};

use super::pack::PIECE_BYTES;

pub(super) enum Source<'a> {
    Bytes(&'a [u8]),
    Stream { reader: &'a mut dyn Read, piece: Vec<u8> },
}

impl<'a> Source<'a> {
    /// `size` is what `reader` is expected to give.
    pub fn stream(reader: &'a mut dyn Read, size: u64) -> Self {
        Self::Stream {
            reader,
            piece: Vec::with_capacity(size.min(PIECE_BYTES as u64) as usize + 1),
        }
    }

    /// A short one is the last.
    pub fn next_piece(&mut self) -> io::Result<&[u8]> {
        match self {
            Self::Bytes(rest) => Ok(rest.split_off(..rest.len().min(PIECE_BYTES)).unwrap_or(&[])),
            Self::Stream { reader, piece } => {
                piece.clear();
                reader.take(PIECE_BYTES as u64).read_to_end(piece)?;
                Ok(piece)
            }
        }
    }
}
