//! Following Claude Code's transcripts from where they were last read.

use std::path::Path;

use anyhow::Result;

use super::recording::PathSet;
use super::transaction::Transaction;
use super::{forgotten, routes};
use crate::agents::transcript::{self, News};
use crate::engine::project::{self, Location};
use crate::model::{Event, EventKind, digest};
use crate::store::tables::CURSORS;

pub fn read_transcripts(tx: &mut Transaction, which: &PathSet) -> Result<Vec<Event>> {
    let (engine, started) = (tx.engine, tx.head.started);
    let files: Vec<_> = match which {
        PathSet::All => {
            let folders =
                transcript::folders(engine.user(), &project::session_roots(engine.location()));
            folders.iter().flat_map(|folder| transcript::files(folder, started)).collect()
        }
        PathSet::These(paths) => paths
            .iter()
            .filter_map(|path| Some((path.clone(), path.metadata().ok()?.len())))
            .collect(),
    };
    let is_ours = |folder: &Path| match folder.exists() {
        true => {
            Location::find(folder, engine.user()).is_ok_and(|found| found.root == engine.root())
        }
        false => folder.starts_with(engine.root()),
    };
    let mut all = Vec::new();
    for (path, length) in files {
        let key = digest(&[path.as_os_str().as_encoded_bytes()]);
        let known = tx.snapshot().get(CURSORS, &key)?.unwrap_or_default();
        if !known.is_behind(length) {
            continue;
        }
        let mut cursor = known.clone();
        // An unreadable transcript costs labels, never a record.
        let Ok(News { mut events, routes }) = transcript::read(&path, &mut cursor, &is_ours) else {
            continue;
        };
        forgotten::sift_transcript(tx.snapshot(), &mut cursor, &mut events)?;
        for mut report in routes {
            report.evidence.folders.insert(engine.user().claude.to_string_lossy().into_owned());
            routes::note_route(tx, report)?;
        }
        // Of the turns that began before the history did, only the last can reach into it.
        let is_old_prompt =
            |event: &Event| event.time < started && matches!(event.kind, EventKind::Prompt { .. });
        let first = events.iter().rposition(is_old_prompt).unwrap_or(0);
        all.extend(events.into_iter().skip(first));
        if cursor != known {
            tx.writer.put(CURSORS, &key, &cursor)?;
        }
    }
    Ok(all)
}
