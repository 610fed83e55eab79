//! Reads a transcript on from a cursor, line by line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::record::Record;
use super::{evidence, session};
use crate::agents::log::LogUpdate;
use crate::model::TranscriptCursor;

/// The most bytes in a line; a longer one is skipped. Prompts with images reach a few megabytes.
pub const LINE_LIMIT: u64 = 32 << 20;

/// Reads the whole lines after the cursor, or from the start if the file has shrunk.
///
/// `is_ours` is asked about the directory in which the session started, since different
/// directories can share one directory of transcripts.
pub fn read(
    path: &Path,
    cursor: &mut TranscriptCursor,
    is_ours: &dyn Fn(&Path) -> bool,
) -> io::Result<LogUpdate> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    // The caller's cursor moves only if the caller also gets the events.
    let mut next =
        if length < cursor.offset { TranscriptCursor::default() } else { cursor.clone() };
    file.seek(SeekFrom::Start(next.offset))?;
    let mut reader = BufReader::with_capacity(64 << 10, file.take(length - next.offset));
    let mut line = Vec::new();
    let mut update = LogUpdate::default();
    while next.ours != Some(false)
        && let Some(consumed) = read_whole_line(&mut reader, &mut line)?
    {
        next.offset += consumed;
        let Ok(record) = serde_json::from_slice::<Record>(&line) else { continue };
        if next.ours.is_none() {
            next.ours = record.cwd.as_deref().map(is_ours);
        }
        if next.ours == Some(true) {
            session::apply_record(&mut next.session, &record, &mut update.events);
        }
        // The route is written first, before any record says where the session started.
        evidence::add_to_reports(&record, &mut update.routes);
    }
    if next.ours == Some(false) {
        update.routes.clear();
    }

    *cursor = next;
    Ok(update)
}

/// Reads a line into `line` and returns its length on disk, or `None` if its end is not written
/// yet. A line over [`LINE_LIMIT`] leaves `line` empty.
fn read_whole_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<u64>> {
    let mut consumed = 0;
    loop {
        line.clear();
        let length = reader.by_ref().take(LINE_LIMIT).read_until(b'\n', line)? as u64;
        consumed += length;
        if line.ends_with(b"\n") {
            let is_overlong = consumed > length;
            if is_overlong {
                line.clear();
            }
            return Ok(Some(consumed));
        }
        if length < LINE_LIMIT {
            return Ok(None);
        }
    }
}
