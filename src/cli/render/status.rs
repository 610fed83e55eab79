//! Words the parts of a project's status that several commands print.

use std::io::Write;

use anyhow::Result;

use super::style::{DIM, ERROR, GOOD, WARNING};
use crate::app::project::status::UnprotectedView;
use crate::app::watcher::WatcherView;
use crate::model::wording::one_line;

const LISTED_FILES: usize = 50;

/// Returns a sentence that says whether the project is watched, and how well.
pub fn describe_watcher(watcher: &WatcherView) -> String {
    let Some(pid) = watcher.pid else {
        return format!(
            "{WARNING}Not watching:{WARNING:#} edits are recorded only when a command runs. `whydid daemon start` starts the watcher."
        );
    };
    if let Some(failure) = &watcher.failure {
        format!(
            "{ERROR}The watcher is failing{ERROR:#} (process {pid}) and will keep trying: {}",
            one_line(failure, 400)
        )
    } else if let Some(reason) = &watcher.polling {
        format!(
            "{WARNING}Watching by polling{WARNING:#} (process {pid}), because {}.",
            one_line(reason, 400)
        )
    } else if !watcher.slowed.is_empty() {
        format!(
            "{GOOD}Watching{GOOD:#} (process {pid}). These files keep changing, so they are recorded less often: {}",
            one_line(&watcher.slowed.join(", "), 400)
        )
    } else {
        format!("{GOOD}Watching{GOOD:#} (process {pid}): every change is being recorded.")
    }
}

/// Lists the files that are not protected, if there are any.
pub fn write_unprotected(out: &mut impl Write, files: &[UnprotectedView]) -> Result<()> {
    if !files.is_empty() {
        writeln!(out, "\n{WARNING}Not protected:{WARNING:#}")?;
    }
    for file in files.iter().take(LISTED_FILES) {
        writeln!(out, "  {}  {DIM}{}{DIM:#}", file.path, file.reason)?;
    }
    if files.len() > LISTED_FILES {
        let more = files.len() - LISTED_FILES;
        writeln!(out, "  and {more} more, which `whydid status --json` lists")?;
    }
    Ok(())
}
