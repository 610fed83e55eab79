//! Later work that needs what an undo takes away.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use bstr::ByteSlice;

use super::UndoPlan;
use crate::engine::query;
use crate::model::{ChangeId, Entry, ProjectPath, StateId};
use crate::store::{self, Order, Snapshot};
use crate::text::{self, Dangling, SourceFile};

/// A warning must not make an undo slow, however much has changed since.
const MOST_FILES: usize = 1000;

const MOST_EDITS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependent {
    /// The symbol or file that will be missing.
    pub name: String,
    /// Where it is used, as the file will be after the undo.
    pub path: ProjectPath,
    pub line: usize,
    /// The change that added the use, or that removed the name if `is_restored`.
    pub change: Option<ChangeId>,
    /// The undo brings the use back, and later work has removed the name.
    pub is_restored: bool,
}

impl fmt::Display for Dependent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, path, line, .. } = self;
        match self.is_restored {
            true => write!(f, "{path}:{line} would use `{name}` again, which is gone"),
            false => write!(f, "{path}:{line} uses `{name}`, which this undo removes"),
        }
    }
}

pub fn find_dependents(snapshot: &Snapshot, undo: &UndoPlan) -> Result<Vec<Dependent>> {
    let steps: Vec<_> =
        undo.plan.steps().iter().filter(|step| text::has_names(&step.path)).collect();
    if steps.is_empty() || steps.len() > MOST_FILES {
        return Ok(Vec::new());
    }
    let since = undo.since;
    let differences = query::diff_states(snapshot, since, query::get_head(snapshot)?.state)?;
    let then = |path, now| differences.get(path).map_or(now, |(then, _)| then.entry());
    let written: BTreeSet<_> = steps.iter().map(|step| &step.path).collect();
    let kinds: Vec<_> = text::one_of_each_language(written.iter().copied());
    let is_kin = |path: &ProjectPath| kinds.iter().any(|kind| text::are_kin(kind, path));
    let mut others =
        differences.iter().filter(|(path, _)| is_kin(path) && !written.contains(path)).peekable();
    if others.peek().is_none() && steps.iter().all(|step| step.to == then(&step.path, step.from)) {
        return Ok(Vec::new());
    }
    let source = |path: &ProjectPath, then, now, result: Option<Entry>| {
        anyhow::Ok(SourceFile {
            path: path.clone(),
            then: query::entry_bytes(snapshot, then)?,
            now: query::entry_bytes(snapshot, now)?,
            result: result.map(|_| undo.plan.bytes_of(snapshot, result)).transpose()?,
        })
    };
    let files = steps
        .iter()
        .map(|step| source(&step.path, then(&step.path, step.from), step.from, step.to));
    let later = others
        .take(MOST_FILES)
        .map(|(path, (then, now))| source(path, then.entry(), now.entry(), now.entry()));
    let mut found = text::dangling_names(&files.collect::<Result<Vec<_>>>()?, || later.collect())?;
    if found.iter().any(|found| found.search.is_some()) {
        for (path, entry) in query::current_tree(snapshot)? {
            let is_unchanged = !differences.contains_key(&path) && !written.contains(&path);
            if is_unchanged && found.iter().any(|found| found.may_be_cleared_by(&path)) {
                let bytes = store::read_blob(snapshot, entry.hash)?;
                found.retain(|found| !found.is_cleared_by(&path, &bytes));
            }
        }
    }
    let dependent = |found: Dangling| {
        Ok(Dependent {
            change: change_behind(snapshot, &found, since, &undo.changes)?,
            name: crate::model::wording::printable(&found.name.to_str_lossy()),
            path: found.path,
            line: found.line,
            is_restored: found.is_restored,
        })
    };
    found.into_iter().map(dependent).collect()
}

/// The first later change to add a use of the name, or the last to take the name out of its home.
fn change_behind(
    snapshot: &Snapshot,
    found: &Dangling,
    since: StateId,
    undone: &[ChangeId],
) -> Result<Option<ChangeId>> {
    let (path, order) = match found.is_restored {
        true => (&found.home, Order::Descending),
        false => (&found.path, Order::Ascending),
    };
    let mut first = None;
    for row in query::edits_of(snapshot, path, since, order)?.take(MOST_EDITS) {
        let (_, edit) = row?;
        let count =
            |entry| anyhow::Ok(query::entry_bytes(snapshot, entry)?.find_iter(&found.word).count());
        let (before, after) = (count(edit.before.entry())?, count(edit.after.entry())?);
        let is_gone = edit.after.entry().is_none();
        if if found.is_restored { after < before || is_gone } else { after > before } {
            first = first.or(edit.change());
            if let Some(id) = edit.change().filter(|id| !undone.contains(id)) {
                return Ok(Some(id));
            }
        }
    }
    Ok(first)
}
