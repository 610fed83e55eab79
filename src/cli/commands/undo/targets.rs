//! Which changes and hunks the arguments name.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::cli::numbers;
use crate::cli::output::note;
use crate::engine::project::Engine;
use crate::engine::{query, record};
use crate::model::wording::one_line;
use crate::model::{Change, ChangeId};
use crate::store::Snapshot;

pub fn parse_hunk(text: &str) -> Result<(PathBuf, usize), &'static str> {
    let parts = text.rsplit_once(':').filter(|(path, _)| !path.is_empty());
    let hunk = parts.and_then(|(path, number)| {
        Some((path.into(), number.parse::<usize>().ok()?.checked_sub(1)?))
    });
    hunk.ok_or("give a file and a number from 1, such as src/app.py:2")
}

/// Call it before recording anything, while numbers still mean what the user meant.
pub fn resolve(
    engine: &Engine,
    arguments: &[String],
    is_unpreviewed: bool,
) -> Result<Vec<ChangeId>> {
    let resolve = |text| numbers::resolve_change(engine, text, is_unpreviewed);
    let mut ids = Vec::new();
    for text in arguments {
        let is_number = |text: &str| text.parse::<usize>().is_ok();
        let as_listed =
            || text.split_once('-').filter(|(one, other)| is_number(one) && is_number(other));
        match text.split_once("..").or_else(as_listed) {
            Some((one, other)) => {
                ensure!(
                    !one.is_empty() && !other.is_empty(),
                    "a range to undo needs both its ends, such as 1..3"
                );
                let (one, other) = (resolve(one)?, resolve(other)?);
                ids.extend(query::changes_from_to(&engine.snapshot()?, &one, &other)?);
            }
            None => ids.push(resolve(text)?.id),
        }
    }
    Ok(ids)
}

/// The named changes as they are after catching up, a session's, or else the latest. Newest first.
pub fn changes(
    snapshot: &Snapshot,
    named: &[ChangeId],
    session: Option<&str>,
) -> Result<Vec<Change>> {
    let mut changes = match session {
        Some(name) => {
            let work = query::session_work(snapshot, &query::find_session(snapshot, name)?)?;
            for change in &work.shared {
                let title = one_line(&query::change_title(snapshot, change)?, 60);
                note(format_args!(
                    "Left alone, as it is not this session's own edit: {}  {title}",
                    change.id
                ));
            }
            work.own
        }
        None if named.is_empty() => vec![record::latest_undoable(snapshot)?],
        None => named.iter().map(|id| query::get_change(snapshot, *id)).collect::<Result<_>>()?,
    };
    changes.sort_by_key(|change| std::cmp::Reverse(change.order_key()));
    changes.dedup();
    Ok(changes)
}
