//! Finds the files that a running program would go on writing to after they are replaced.

use std::path::Path;

use crate::model::{ProjectPath, Step};
use crate::platform::OpenFiles;
use crate::worktree::database;

/// The extensions of files that programs keep open while they run. Listing every open file takes
/// long enough to be felt, so only these are asked about. Late writes to any other are still recorded.
const OFTEN_KEPT_OPEN: [&str; 12] =
    ["log", "out", "err", "txt", "csv", "tsv", "jsonl", "ndjson", "db", "db3", "sqlite", "sqlite3"];

/// Returns the paths at which a program will be left writing to a file that has no name. It must be
/// called before the steps are taken.
pub(super) fn find_stranded(
    root: &Path,
    steps: &[Step],
    open_files: &OpenFiles,
) -> Vec<ProjectPath> {
    let mut stranded = Vec::new();
    for step in steps {
        if !is_often_kept_open(&step.path) {
            continue;
        }
        let file = step.path.on_disk(root);
        let is_stranded = match step.from {
            None => open_files.is_open_though_deleted(&file),
            // An open database is written in place, or not at all.
            Some(_) => {
                open_files.is_open_for_writing(&file)
                    && !file.metadata().is_ok_and(|metadata| database::is_paged(metadata.len()))
            }
        };
        if is_stranded {
            stranded.push(step.path.clone());
        }
    }
    stranded
}

/// Tests a file's extension, or its whole name if it has none.
fn is_often_kept_open(path: &ProjectPath) -> bool {
    let extension_or_name = path.extension().map_or(&**path.name(), str::as_bytes);
    OFTEN_KEPT_OPEN.iter().any(|known| known.as_bytes() == extension_or_name)
}
