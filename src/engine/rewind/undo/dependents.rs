//! Finds later work that needs a symbol or a file which an undo takes away.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use bstr::ByteSlice;

use super::plan::UndoPlan;
use crate::engine::query;
use crate::model::wording::printable;
use crate::model::{ChangeId, Entry, ProjectPath, Slot, Step};
use crate::store::{self, Order, Snapshot};
use crate::text::{self, Dangling, SourceFile};

/// The most undone files, and the most files edited since, that are analysed. A warning must not
/// make an undo slow, however much has changed.
const MAX_FILES: usize = 1000;

/// The most edits of one file that are searched for the change behind a use.
const MAX_EDITS: usize = 200;

/// Maps each path that differs between two states to its slot in the earlier and in the later.
type Differences = BTreeMap<ProjectPath, (Slot, Slot)>;

/// A use of a name that will be missing after an undo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependent {
    /// The symbol or file that will be missing.
    pub name: String,
    /// The file that uses the name.
    pub path: ProjectPath,
    /// The line of the use, as the file will be after the undo.
    pub line: usize,
    /// The change that added the use, or that removed the name if `is_restored`.
    pub change: Option<ChangeId>,
    /// Whether it is the undo that brings the use back, and later work that removed the name.
    pub is_restored: bool,
}

impl fmt::Display for Dependent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, path, line, .. } = self;
        if self.is_restored {
            write!(f, "{path}:{line} would use `{name}` again, which is gone")
        } else {
            write!(f, "{path}:{line} uses `{name}`, which this undo removes")
        }
    }
}

/// Returns the uses of names that an undo would leave without a definition.
pub fn find_dependents(snapshot: &Snapshot, undo: &UndoPlan) -> Result<Vec<Dependent>> {
    let mut dependents = Vec::new();
    for dangling in find_dangling(snapshot, undo)? {
        dependents.push(Dependent {
            change: change_behind(snapshot, undo, &dangling)?,
            name: printable(&dangling.name.to_str_lossy()),
            path: dangling.path,
            line: dangling.line,
            is_restored: dangling.is_restored,
        });
    }
    Ok(dependents)
}

/// Compares the source files as they were before the undone changes, as they are now, and as the
/// undo would leave them.
fn find_dangling(snapshot: &Snapshot, undo: &UndoPlan) -> Result<Vec<Dangling>> {
    let steps: Vec<_> =
        undo.plan.steps().iter().filter(|step| text::has_names(&step.path)).collect();
    if steps.is_empty() || steps.len() > MAX_FILES {
        return Ok(Vec::new());
    }
    let head = query::get_head(snapshot)?;
    let differences = query::diff_states(snapshot, undo.state_before, head.state)?;
    let written: BTreeSet<_> = steps.iter().map(|step| &step.path).collect();
    let languages = text::one_of_each_language(written.iter().copied());
    let edited_since: Vec<_> = differences
        .iter()
        .filter(|(path, _)| languages.iter().any(|sample| text::are_kin(sample, path)))
        .filter(|(path, _)| !written.contains(path))
        .take(MAX_FILES)
        .collect();
    // With no later work in these languages, the code goes back to just what it was.
    if edited_since.is_empty() && steps.iter().all(|step| step.to == original(&differences, step)) {
        return Ok(Vec::new());
    }

    let mut written_files = Vec::new();
    for step in &steps {
        let versions = [original(&differences, step), step.from, step.to];
        written_files.push(read_source(snapshot, undo, &step.path, versions)?);
    }
    let mut dangling = text::dangling_names(&written_files, || {
        let sources = edited_since.into_iter().map(|(path, (then, now))| {
            read_source(snapshot, undo, path, [then.entry(), now.entry(), now.entry()])
        });
        sources.collect::<Result<_>>()
    })?;

    let is_unchanged =
        |path: &ProjectPath| !differences.contains_key(path) && !written.contains(path);
    drop_if_cleared_elsewhere(snapshot, &mut dangling, is_unchanged)?;
    Ok(dangling)
}

/// Returns a step's file as it was before the undone changes.
fn original(differences: &Differences, step: &Step) -> Option<Entry> {
    match differences.get(&step.path) {
        Some((then, _)) => then.entry(),
        None => step.from,
    }
}

/// Reads a file as it was before the undone changes, as it is now, and as the undo would leave it.
fn read_source(
    snapshot: &Snapshot,
    undo: &UndoPlan,
    path: &ProjectPath,
    [then, now, result]: [Option<Entry>; 3],
) -> Result<SourceFile> {
    Ok(SourceFile {
        path: path.clone(),
        then: query::entry_bytes(snapshot, then)?,
        now: query::entry_bytes(snapshot, now)?,
        result: result.map(|entry| undo.plan.content(snapshot, entry.hash)).transpose()?,
    })
}

/// Drops the findings that one of the unchanged files shows to be false, as by defining the name.
fn drop_if_cleared_elsewhere(
    snapshot: &Snapshot,
    dangling: &mut Vec<Dangling>,
    is_unchanged: impl Fn(&ProjectPath) -> bool,
) -> Result<()> {
    if dangling.iter().all(|finding| finding.search.is_none()) {
        return Ok(());
    }
    for (path, entry) in query::current_tree(snapshot)? {
        if is_unchanged(&path) && dangling.iter().any(|finding| finding.may_be_cleared_by(&path)) {
            let bytes = store::read_blob(snapshot, entry.hash)?;
            dangling.retain(|finding| !finding.is_cleared_by(&path, &bytes));
        }
    }
    Ok(())
}

/// Returns the first later change to add a use of the name. If the undo brings the use back, it
/// returns the last change to take the name out of the file that defined it. A change that is being
/// undone is returned only if no other fits.
fn change_behind(
    snapshot: &Snapshot,
    undo: &UndoPlan,
    dangling: &Dangling,
) -> Result<Option<ChangeId>> {
    let edits = if dangling.is_restored {
        query::edits_of(snapshot, &dangling.home, undo.state_before, Order::Descending)?
    } else {
        query::edits_of(snapshot, &dangling.path, undo.state_before, Order::Ascending)?
    };
    let mut first_undone = None;
    for row in edits.take(MAX_EDITS) {
        let (_, edit) = row?;
        let before = count_mentions(snapshot, edit.before, &dangling.word)?;
        let after = count_mentions(snapshot, edit.after, &dangling.word)?;
        let fits = if dangling.is_restored {
            after < before || edit.after.entry().is_none()
        } else {
            after > before
        };
        if fits && let Some(id) = edit.change() {
            if !undo.undone.contains(&id) {
                return Ok(Some(id));
            }
            first_undone.get_or_insert(id);
        }
    }
    Ok(first_undone)
}

fn count_mentions(snapshot: &Snapshot, version: Slot, word: &[u8]) -> Result<usize> {
    Ok(query::entry_bytes(snapshot, version.entry())?.find_iter(word).count())
}
