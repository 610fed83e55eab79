//! The change that a bisect blames, and the undo that it offers.

use anyhow::{Result, bail};
use serde::Serialize;

use crate::app::rewind::Operation;
use crate::app::{App, json};
use crate::bisect::{Culprit, Fix, Part};
use crate::engine::query;
use crate::model::{ChangeId, Error, ErrorKind, ProjectPath};
use crate::platform;
use crate::store::Snapshot;
use crate::text::FileDiff;

/// Describes the change that broke the tests.
#[derive(Serialize)]
pub struct CulpritView {
    /// The change itself.
    #[serde(skip)]
    pub change: ChangeId,
    /// The git move that brought it here, if it was made on another branch.
    #[serde(serialize_with = "json::optional_text")]
    pub brought_by: Option<ChangeId>,
    prompt: Option<String>,
    /// What the agent said when it had made the change.
    pub reply: Option<String>,
    /// The offered undo as a command line. There is none if the change's edits are gone already.
    pub undo_command: Option<String>,
    /// The name of what came of trying that undo.
    undo: &'static str,
    #[serde(skip)]
    found: Culprit,
}

impl CulpritView {
    pub(super) fn new(snapshot: &Snapshot, found: Culprit, dir: &ProjectPath) -> Result<Self> {
        let row = query::change_row(snapshot, query::get_change(snapshot, found.change)?)?;
        Ok(Self {
            change: found.change,
            brought_by: found.brought_by,
            prompt: row.turn.as_ref().and_then(|turn| turn.prompt()),
            reply: row.reply().map(str::to_owned),
            undo_command: found.parts_to_undo().map(|parts| undo_command(found.change, parts, dir)),
            undo: match found.fix {
                Fix::Passes { .. } => "passes",
                Fix::StillFails(_) => "still_fails",
                Fix::Overlaps(_) => "overlaps",
                Fix::NothingToUndo => "nothing_to_undo",
            },
            found,
        })
    }

    /// Returns how many of the change's files break the tests, or `None` if all of the change does.
    pub fn narrowed_file_count(&self) -> Option<usize> {
        if self.found.is_whole { None } else { Some(self.found.parts.len()) }
    }

    /// Returns the words that go with what broke the tests, if narrowing stopped at its limit.
    pub fn narrowing_caveat(&self) -> Option<&'static str> {
        if self.found.is_minimal { None } else { Some("it may be less") }
    }

    /// Returns a warning if the tests fail today in another way than they did after the change.
    pub fn later_cause_warning(&self) -> Option<&'static str> {
        let warning = "Today's failure looks different, so it may have a later cause as well.";
        self.found.fails_differently_today.then_some(warning)
    }

    /// Returns the first file that breaks the tests, and its first such hunk unless all of them do.
    pub fn first_part(&self) -> Option<(&ProjectPath, Option<usize>)> {
        let part = self.found.parts.first()?;
        Some((&part.path, part.hunks.as_ref().and_then(|hunks| hunks.first().copied())))
    }

    /// Returns the diffs of just the hunks that break the tests.
    pub fn diffs(&self, app: &App) -> Result<Vec<FileDiff>> {
        self.found.diffs(&app.engine.snapshot()?)
    }

    /// Returns the sentence that says what came of trying the undo on a copy of today's files.
    pub fn undo_headline(&self) -> String {
        self.found.fix.headline()
    }

    /// Returns whether the offered undo was seen to make the tests pass.
    pub fn is_undo_proven(&self) -> bool {
        matches!(self.found.fix, Fix::Passes { .. })
    }

    /// Returns the undo that takes the break out, unless the change's edits are gone already.
    pub fn offered_undo(&self) -> Option<Operation> {
        let parts = self.found.parts_to_undo()?;
        Some(Operation::Undo(Part::undo(self.change, parts).into()))
    }

    /// Returns the offered undo, and fails unless it was seen to make the tests pass.
    pub fn proven_undo(&self) -> Result<Operation> {
        match self.offered_undo() {
            Some(undo) if self.is_undo_proven() => Ok(undo),
            _ => bail!(Error::new(
                ErrorKind::NeedsDecision,
                "no undo was seen to make the tests pass, so nothing was written"
            )),
        }
    }
}

/// Returns the command line that undoes these parts of a change, or with none all of it, in `dir`.
fn undo_command(change: ChangeId, parts: &[Part], dir: &ProjectPath) -> String {
    let mut args = vec!["whydid".to_owned(), "undo".to_owned(), change.to_string()];
    for part in parts {
        let path = relative_arg(&part.path, dir);
        match &part.hunks {
            None => args.extend(["--only".to_owned(), path]),
            Some(hunks) => {
                for hunk in hunks {
                    args.extend(["--hunk".to_owned(), format!("{path}:{}", hunk + 1)]);
                }
            }
        }
    }
    platform::shell_line(&args)
}

/// Spells a path from `dir`, in a way that cannot be taken for a flag.
fn relative_arg(path: &ProjectPath, dir: &ProjectPath) -> String {
    let shared = path.names().zip(dir.names()).take_while(|(one, other)| one == other).count();
    let mut names = vec!["..".to_owned(); dir.names().count() - shared];
    names.extend(path.names().skip(shared).map(|name| name.to_string()));
    let relative = names.join("/");
    if relative.starts_with('-') { format!("./{relative}") } else { relative }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_spelled_from_the_current_directory_and_never_as_a_flag() {
        assert_eq!(relative_arg(&"src/a.py".into(), &ProjectPath::root()), "src/a.py");
        assert_eq!(relative_arg(&"src/a.py".into(), &"src/deep".into()), "../a.py");
        assert_eq!(relative_arg(&"src/-rf".into(), &"src".into()), "./-rf");
    }
}
