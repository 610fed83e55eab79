//! Cutting a blob into pieces on its way into the store.

use std::io::{self, Read};

use super::pack::PIECE_BYTES;

/// Gives the bytes of a blob one piece at a time.
pub(super) enum PieceReader<'a> {
    /// The part of a blob in memory that has not been given yet.
    Bytes(&'a [u8]),
    Stream {
        reader: &'a mut dyn Read,
        buffer: Vec<u8>,
    },
}

impl<'a> PieceReader<'a> {
    /// Reads pieces from `reader`, which is expected to give `size` bytes.
    pub fn stream(reader: &'a mut dyn Read, size: u64) -> Self {
        let buffer = Vec::with_capacity(size.min(PIECE_BYTES as u64) as usize + 1);
        Self::Stream { reader, buffer }
    }

    /// Returns the next piece. One that is shorter than [`PIECE_BYTES`], or empty, is the last.
    pub fn next_piece(&mut self) -> io::Result<&[u8]> {
        match self {
            Self::Bytes(rest) => Ok(rest.split_off(..rest.len().min(PIECE_BYTES)).unwrap_or(&[])),
            Self::Stream { reader, buffer } => {
                buffer.clear();
                reader.take(PIECE_BYTES as u64).read_to_end(buffer)?;
                Ok(buffer)
            }
        }
    }
}
