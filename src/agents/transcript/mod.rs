//! Follows the transcripts that Claude Code writes anyway, so that it needs no set-up.

mod place;
mod record;
mod route;
mod session;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

pub use self::place::{files, folders, may_belong, projects_folder};
use self::record::Record;
pub use self::route::latest_route;
use crate::model::{Event, RouteReport, TranscriptCursor};

/// A longer record is skipped. Prompts with images in them reach a few megabytes.
const LINE_LIMIT: u64 = 32 << 20;

/// What a transcript has gained.
#[derive(Debug, Default)]
pub struct News {
    pub events: Vec<Event>,
    pub routes: Vec<RouteReport>,
}

/// Reads the whole lines after the cursor. `is_ours` is asked about the session's start
/// folder, since different folders can share one folder of transcripts.
pub fn read(
    path: &Path,
    cursor: &mut TranscriptCursor,
    is_ours: &dyn Fn(&Path) -> bool,
) -> io::Result<News> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    // The caller's cursor moves only if it also gets the events.
    let mut next =
        if length < cursor.offset { TranscriptCursor::default() } else { cursor.clone() };
    file.seek(SeekFrom::Start(next.offset))?;
    let mut lines = BufReader::with_capacity(64 << 10, file.take(length - next.offset));
    let mut line = Vec::new();
    let mut news = News::default();
    while next.ours != Some(false)
        && let Some(consumed) = whole_line(&mut lines, &mut line)?
    {
        next.offset += consumed;
        let Ok(record) = serde_json::from_slice::<Record>(&line) else { continue };
        if next.ours.is_none() {
            next.ours = record.cwd.as_deref().map(is_ours);
        }
        if next.ours == Some(true) {
            next.session.follow(&record, &mut news.events);
        }
        // The route is written first, before any record says where the session started.
        route::note(&record, &mut news.routes);
    }
    if next.ours == Some(false) {
        news.routes.clear();
    }

    *cursor = next;
    Ok(news)
}

/// Reads a line and returns its length on disk, or `None` if its end is not written yet.
/// An overlong line comes back empty.
fn whole_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<u64>> {
    let mut consumed = 0;
    loop {
        line.clear();
        let length = reader.by_ref().take(LINE_LIMIT).read_until(b'\n', line)? as u64;
        consumed += length;
        if line.ends_with(b"\n") {
            if consumed > length {
                line.clear();
            }
            return Ok(Some(consumed));
        }
        if length < LINE_LIMIT {
            return Ok(None);
        }
    }
}
