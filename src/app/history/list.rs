//! Lists the latest changes, newest first.

use anyhow::Result;

use super::change_view::{ChangeView, FileView, InitFiles};
use super::filter::ChangeFilter;
use super::fold::{FoldRule, Numbered};
use super::shown_numbers::remember_numbers;
use crate::app::caller::Caller;
use crate::app::handle::App;
use crate::engine::query;
use crate::store::Snapshot;

const DEFAULT_COUNT: usize = 20;

/// Says which changes to list.
#[derive(Clone, Debug, Default)]
pub struct ListRequest {
    pub filter: ChangeFilter,
    pub limit: Limit,
}

/// Says how long a list may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit {
    /// About a screenful. Only such a list folds hand edits, and only if it has no filter.
    #[default]
    Default,
    Count(usize),
    All,
}

impl Limit {
    fn count(self) -> usize {
        match self {
            Self::Default => DEFAULT_COUNT,
            Self::Count(count) => count,
            Self::All => usize::MAX,
        }
    }
}

/// Holds the changes of a list for people to read. The rest of each row is read as it is taken.
pub struct ChangeList {
    snapshot: Snapshot,
    rows: Vec<Vec<Numbered>>,
    /// The highest number in the list, or 0 if it is empty.
    pub last_number: usize,
    /// What the user should know of the changes that are not listed.
    pub remark: Option<Remark>,
}

/// One row of a list.
#[derive(Clone, Debug)]
pub enum ListRow {
    Change(Box<ChangeView>),
    /// The hand edits with the numbers from `first` to `last`, shown as one.
    Fold {
        first: usize,
        last: usize,
        files: Vec<FileView>,
    },
}

/// Says why a list has no more in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    /// The history has only its first snapshot.
    NoChangesYet,
    /// The default limit left out this many changes.
    More(usize),
    NoMatch,
    /// A filtered list has reached the default limit.
    MayBeMoreMatches,
}

/// Records the latest edits and returns the list. Its numbers are remembered for the caller.
pub fn list(app: &App, caller: &Caller, request: &ListRequest) -> Result<ChangeList> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let filter = request.filter.resolve(&app.engine, &snapshot)?;
    let count = request.limit.count();
    let changes = query::find_changes(&snapshot, &filter, count)?;
    let changes = changes.map(|found| found.map(Numbered::from));
    let rows = if request.limit == Limit::Default && request.filter.is_empty() {
        FoldRule::AbovePrompts.fold(changes, count)?
    } else {
        FoldRule::Never.fold(changes.take(count), count)?
    };

    let shown: Vec<_> = rows.iter().flatten().map(|row| (row.number, row.change.id)).collect();
    remember_numbers(&app.engine, caller, &shown);
    let last_number = shown.last().map_or(0, |(number, _)| *number);
    let remark = remark(request, shown.len(), query::change_count(&snapshot)?);
    Ok(ChangeList { snapshot, rows, last_number, remark })
}

/// Records the latest edits, and hands each change of the list to `emit` as soon as it is found.
/// Nothing is folded, and no numbers are remembered.
pub fn stream(
    app: &App,
    caller: &Caller,
    request: &ListRequest,
    mut emit: impl FnMut(ChangeView) -> Result<()>,
) -> Result<()> {
    caller.catch_up(&app.engine);
    let snapshot = app.engine.snapshot()?;
    let filter = request.filter.resolve(&app.engine, &snapshot)?;
    let count = request.limit.count();
    for found in query::find_changes(&snapshot, &filter, count)?.take(count) {
        let (number, change) = found?;
        emit(ChangeView::read(&snapshot, number, change, InitFiles::List)?)?;
    }
    Ok(())
}

impl ChangeList {
    /// Returns the rows, newest first. The first snapshot's files are not listed.
    pub fn into_rows(self) -> impl Iterator<Item = Result<ListRow>> {
        let Self { snapshot, rows, .. } = self;
        rows.into_iter().map(move |changes| read_row(&snapshot, changes))
    }
}

fn read_row(snapshot: &Snapshot, mut changes: Vec<Numbered>) -> Result<ListRow> {
    if let [first, .., last] = &changes[..] {
        let first = first.number;
        let last = last.number;
        let changes: Vec<_> = changes.into_iter().map(|numbered| numbered.change).collect();
        let files = FileView::list(&query::combined_files(snapshot, &changes)?);
        return Ok(ListRow::Fold { first, last, files });
    }
    let Numbered { number, change } = changes.remove(0);
    Ok(ListRow::Change(Box::new(ChangeView::read(snapshot, number, change, InitFiles::Omit)?)))
}

/// Returns the remark for a list that shows `shown` of the history's `total` changes.
fn remark(request: &ListRequest, shown: usize, total: usize) -> Option<Remark> {
    let has_default_limit = request.limit == Limit::Default;
    if !request.filter.is_empty() {
        if shown == 0 {
            return Some(Remark::NoMatch);
        }
        return (has_default_limit && shown == DEFAULT_COUNT).then_some(Remark::MayBeMoreMatches);
    }
    if total == 1 {
        Some(Remark::NoChangesYet)
    } else if has_default_limit && total > shown {
        Some(Remark::More(total - shown))
    } else {
        None
    }
}
