//! The files and hunks of a change that a bisect has picked.

use crate::engine::rewind::UndoRequest;
use crate::model::{ChangeId, ProjectPath};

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

    /// That undo as a command line, to be run in `folder`.
    pub fn undo_command(change: ChangeId, parts: &[Self], folder: &ProjectPath) -> String {
        let mut words = vec!["whydid".into(), "undo".into(), change.to_string()];
        for part in parts {
            let shared = part.path.names().zip(folder.names()).take_while(|(a, b)| a == b).count();
            let up = folder.names().skip(shared).map(|_| "..".into());
            let names: Vec<_> =
                up.chain(part.path.names().skip(shared).map(|name| name.to_string())).collect();
            let path = format!(
                "{}{}",
                if names.first().is_some_and(|name| name.starts_with('-')) { "./" } else { "" },
                names.join("/")
            );
            match &part.hunks {
                None => words.extend(["--only".into(), path]),
                Some(hunks) => words.extend(
                    hunks.iter().flat_map(|hunk| ["--hunk".into(), format!("{path}:{}", hunk + 1)]),
                ),
            }
        }
        crate::platform::shell_line(&words)
    }
}
