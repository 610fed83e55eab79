//! Builds the diffs of a change's file. This is the only place that numbers its hunks.

use anyhow::Result;

use super::files::{self, FileChange};
use crate::model::Entry;
use crate::store::Snapshot;
use crate::text::FileDiff;

/// Returns a diff for each of the file's runs, oldest first, with the hunks numbered from 0 through
/// all of them. These are the numbers by which an undo picks hunks.
///
/// A run is read only when the iterator reaches it. The numbering compares every run but the last,
/// so the usual file, which has one run, is not compared until the caller asks for its lines.
pub fn file_diffs(
    snapshot: &Snapshot,
    file: &FileChange,
) -> impl Iterator<Item = Result<FileDiff>> {
    file_diffs_with(file, move |entry| files::entry_bytes(snapshot, entry))
}

/// Does what [`file_diffs`] does, and gets each version's bytes from `read`. It ends at an error.
pub fn file_diffs_with(
    file: &FileChange,
    mut read: impl FnMut(Option<Entry>) -> Result<Vec<u8>>,
) -> impl Iterator<Item = Result<FileDiff>> {
    let mut runs = file.runs.as_slice();
    let mut next_hunk = 0;
    std::iter::from_fn(move || {
        let run = runs.split_off_first()?;
        let diff = match FileDiff::read(&file.path, run.before, run.after, &mut read) {
            Ok(diff) => diff.numbered_from(next_hunk),
            Err(error) => {
                // The hunks of later runs cannot be numbered without this one's.
                runs = &[];
                return Some(Err(error));
            }
        };
        if !runs.is_empty() {
            next_hunk = diff.hunk_numbers().end;
        }
        Some(Ok(diff))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::query::files::EditRun;
    use crate::model::{ContentHash, FileKind, StateId};
    use crate::text::Selection;

    /// Returns a text whose first and last lines are too far apart to share a hunk.
    fn text(first: &str, last: &str) -> Vec<u8> {
        format!("{first}\n{}{last}\n", "same\n".repeat(9)).into_bytes()
    }

    fn entry(bytes: &[u8]) -> Entry {
        Entry { hash: ContentHash::of(bytes), kind: FileKind::File { mode: 0o644 } }
    }

    /// Returns the diffs of a file with these runs. An empty version stands for a missing file.
    fn diffs(versions: &[[Vec<u8>; 2]]) -> Vec<FileDiff> {
        let entry_of = |bytes: &Vec<u8>| (!bytes.is_empty()).then(|| entry(bytes));
        let runs = versions.iter().map(|[old, new]| EditRun {
            before: entry_of(old),
            after: entry_of(new),
            state: StateId::default(),
        });
        let file = FileChange { path: "a".into(), runs: runs.collect(), inferred: false };
        let read = |wanted| {
            Ok(versions.iter().flatten().find(|bytes| entry_of(bytes) == wanted).unwrap().clone())
        };
        file_diffs_with(&file, read).collect::<Result<_>>().unwrap()
    }

    #[test]
    fn hunks_are_numbered_through_all_runs_and_what_is_not_lines_counts_once() {
        let diffs = diffs(&[
            [Vec::new(), text("a", "b")],
            [text("c", "d"), text("e", "f")],
            [b"\0old".to_vec(), b"\0new".to_vec()],
            [text("g", "h"), text("g", "i")],
        ]);
        let numbers: Vec<_> = diffs.iter().map(FileDiff::hunk_numbers).collect();
        assert_eq!(numbers, [0..1, 1..3, 3..4, 4..5]);
        let shown: Vec<_> =
            diffs.iter().flat_map(FileDiff::hunks).map(|hunk| hunk.number).collect();
        assert_eq!(shown, [0, 1, 2, 4]);
    }

    #[test]
    fn a_run_that_is_too_large_to_show_still_takes_a_number_for_each_hunk() {
        let long_line = "x".repeat(17 << 20);
        let diffs =
            diffs(&[[text(&long_line, "a"), text("b", "c")], [text("d", "e"), text("d", "f")]]);
        assert!(diffs[0].is_huge());
        assert_eq!(diffs[1].hunk_numbers(), 2..3);
    }

    #[test]
    fn a_number_selects_its_own_hunk_in_its_own_run() {
        let diffs = diffs(&[[text("a", "b"), text("c", "d")], [text("e", "f"), text("g", "h")]]);
        assert_eq!(diffs[0].select(&[3]), Selection::Nothing);
        assert_eq!(diffs[1].select(&[3]), Selection::Part { reverted: text("g", "f") });
        assert_eq!(diffs[1].select(&[2, 3]), Selection::Whole);
    }
}
