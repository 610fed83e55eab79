//! The files and hunks of a change that a bisect has picked.

use crate::engine::rewind::UndoRequest;
use crate::model::{ChangeId, ProjectPath};
use crate::text::FileDiff;

/// A file of a change, or some of its hunks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub path: ProjectPath,
    /// Positions in the change's diff of the file, counted from 0. `None` stands for the whole file.
    pub hunks: Option<Vec<usize>>,
}

impl Part {
    /// Returns the request to undo some parts of a change. With no parts, it undoes all of it.
    pub fn undo(change: ChangeId, parts: &[Self]) -> UndoRequest {
        let mut request = UndoRequest { changes: vec![change], ..UndoRequest::default() };
        for Self { path, hunks } in parts.iter().cloned() {
            match hunks {
                Some(hunks) => {
                    request.hunks.insert(path, hunks);
                }
                None => request.only.push(path),
            }
        }
        request
    }

    /// Returns what this part picks from one of its file's diffs, or `None` if that is nothing.
    pub(super) fn pick_from(&self, diff: FileDiff) -> Option<FileDiff> {
        match &self.hunks {
            Some(hunks) => diff.narrowed_to(hunks),
            None => Some(diff),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ContentHash, Entry, FileKind};

    /// Returns a text whose first and last lines are too far apart to share a hunk.
    fn text(first: &str, last: &str) -> Vec<u8> {
        format!("{first}\n{}{last}\n", "same\n".repeat(9)).into_bytes()
    }

    fn diff(old: Vec<u8>, new: Vec<u8>) -> FileDiff {
        let entry =
            |bytes| Entry { hash: ContentHash::of(bytes), kind: FileKind::File { mode: 0o644 } };
        FileDiff::new("a".into(), Some(entry(&old)), Some(entry(&new)), old, new)
    }

    #[test]
    fn hunks_are_counted_on_through_a_files_runs() {
        let first = diff(text("a", "b"), text("c", "d"));
        let second = diff(text("e", "f"), text("g", "h")).numbered_from(first.hunk_numbers().end);
        let part = Part { path: "a".into(), hunks: Some(vec![3]) };
        let shown: Vec<_> = [first, second]
            .into_iter()
            .filter_map(|diff| part.pick_from(diff))
            .map(|diff| (diff.old_bytes().to_owned(), diff.new_bytes().to_owned()))
            .collect();
        assert_eq!(shown, [(text("g", "f"), text("g", "h"))]);
    }
}
