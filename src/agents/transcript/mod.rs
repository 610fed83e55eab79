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

use serde::{Deserialize, Serialize};

pub use self::place::{files, folders, may_belong, projects_folder};
use self::record::Record;
pub use self::route::latest_route;
use self::session::Session;
use crate::model::{Event, RouteReport};

/// A longer record is skipped. Prompts with images in them reach a few megabytes.
const LINE_LIMIT: u64 = 32 << 20;

/// How far one transcript has been read. The store holds it, so its fields are part of the format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    offset: u64,
    /// Whether the session started in this project, once a record has said where it did.
    ours: Option<bool>,
    session: Session,
}

impl Cursor {
    /// Whether a transcript of this length can have anything new to say.
    pub fn is_behind(&self, length: u64) -> bool {
        self.ours != Some(false) && self.offset != length
    }

    /// The latest reply, which is kept in case its next passage follows.
    pub fn reply_mut(&mut self) -> &mut String {
        &mut self.session.message.1
    }
}

/// What a transcript has gained.
#[derive(Debug, Default)]
pub struct News {
    pub events: Vec<Event>,
    pub routes: Vec<RouteReport>,
}

/// Reads the whole lines after the cursor. `is_ours` is asked about the session's start
/// folder, since different folders can share one folder of transcripts.
pub fn read(path: &Path, cursor: &mut Cursor, is_ours: &dyn Fn(&Path) -> bool) -> io::Result<News> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    // The caller's cursor moves only if it also gets the events.
    let mut next = if length < cursor.offset { Cursor::default() } else { cursor.clone() };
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
