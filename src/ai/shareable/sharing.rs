//! Decides which of a change's files may be named, and whose lines may be shown.

use anyhow::Result;

use super::file::{Body, SharedFile, SharedFiles};
use super::hunks::redacted_hunks;
use super::renames::Renames;
use crate::ai::explainer::Explainer;
use crate::ai::redact::{self, Redactor};
use crate::ai::secrets;
use crate::engine::query::{self, CurrentFiles, EditRun, FileChange};
use crate::engine::record;
use crate::model::{Cause, Change, Entry, ProjectPath, Slot};
use crate::store::{self, Snapshot};
use crate::text::FileDiff;
use crate::worktree::IgnoreCheck;

/// The diff of a larger version is withheld.
const MAX_SHOWN_BYTES: u64 = 2 << 20;

/// Prepares the changes in one snapshot to leave the store.
pub struct Sharing<'s> {
    pub snapshot: &'s Snapshot,
    pub redactor: Redactor,
    /// Tells whether a file is recorded only because of the `include` setting.
    is_private: Box<dyn Fn(&ProjectPath) -> bool>,
    current_files: CurrentFiles<'s>,
    ignore_check: IgnoreCheck,
}

impl<'s> Sharing<'s> {
    /// Reads the project's secrets and its ignore rules.
    pub fn new(explainer: &Explainer, snapshot: &'s Snapshot) -> Result<Self> {
        let known = secrets::project_secrets(explainer, snapshot)?;
        Ok(Self {
            snapshot,
            redactor: Redactor::new(&known)?.with_forgotten(record::forgotten_texts(snapshot)?),
            is_private: Box::new(explainer.engine.private_files()),
            current_files: query::current_files(snapshot),
            ignore_check: explainer.engine.ignore_check(),
        })
    }

    /// Has the secrets that these changes declare masked wherever else they stand. A password that
    /// is bare in a prompt is often beside its name in the file that the agent then wrote.
    pub fn learn_secrets_from(&mut self, changes: &[Change]) -> Result<()> {
        self.redactor.learn(secrets::declared_in(self.snapshot, changes)?)
    }

    /// Returns those of a change's files that may be named.
    pub fn public_files_of(&self, change: &Change) -> Result<Vec<FileChange>> {
        Ok(self.without_private(query::change_files(self.snapshot, change)?))
    }

    /// Drops the files that are recorded only because of the `include` setting. Not even their names
    /// may be shown.
    pub fn without_private(&self, mut files: Vec<FileChange>) -> Vec<FileChange> {
        files.retain(|file| !(self.is_private)(&file.path));
        files
    }

    /// Prepares one file of a change with this `cause`, with `context` unchanged lines around each
    /// hunk. The first snapshot's lines are never shown.
    pub fn share_file(
        &mut self,
        cause: &Cause,
        file: FileChange,
        context: usize,
    ) -> Result<SharedFile> {
        let body = match cause {
            Cause::Init { .. } => Body::Withheld("in the first snapshot"),
            _ => self.body_of(&file, context)?,
        };
        Ok(SharedFile {
            status: file.status(),
            path: file.path,
            renamed_from: None,
            inferred: file.inferred,
            body,
        })
    }

    /// Prepares up to `max_files` of the files that `only` picks, with no unchanged lines. A renamed
    /// file stands once, with the lines that changed and not all of them.
    pub fn share_changed_lines(
        &mut self,
        cause: &Cause,
        files: &[FileChange],
        only: &[ProjectPath],
        max_files: usize,
    ) -> Result<SharedFiles> {
        let renames = Renames::find(self.snapshot, files);
        // An old name stands only where the new one is not asked about.
        let picked: Vec<_> = files
            .iter()
            .filter(|file| file.path.is_picked_by(only) && !renames.is_renamed_into(file, only))
            .collect();
        let mut shared = Vec::new();
        for file in picked.iter().take(max_files) {
            shared.push(self.share_with_renames(cause, file, &renames)?);
        }
        Ok(SharedFiles { files: shared, left_out: picked.len().saturating_sub(max_files) })
    }

    /// Prepares the net effect of several edits, as [`Self::share_changed_lines`] does for one.
    pub fn share_net_changes(
        &mut self,
        files: &[FileChange],
        max_files: usize,
    ) -> Result<SharedFiles> {
        self.share_changed_lines(&Cause::Hand, files, &[], max_files)
    }

    fn share_with_renames(
        &mut self,
        cause: &Cause,
        file: &FileChange,
        renames: &Renames,
    ) -> Result<SharedFile> {
        let source = renames.source_of(file);
        let mut compared = file.clone();
        if let Some(source) = source {
            let run = EditRun { before: source.before(), after: file.after(), ..file.runs[0] };
            compared.runs = vec![run];
        }
        let mut shared = self.share_file(cause, compared, 0)?;
        shared.renamed_from = source.map(|source| source.path.clone());
        // What may not be shown under its old name may not be shown under the new one either.
        if let Some(source) = source
            && let Some(reason) = self.reason_to_withhold(&source.path)?
        {
            shared.body = Body::Withheld(reason);
        } else if renames.is_moved_away(file) {
            shared.body = Body::Withheld("moved elsewhere");
        }
        Ok(shared)
    }

    /// Returns a file's redacted diff, with `context` unchanged lines around each hunk, or the
    /// reason that it is withheld.
    pub fn body_of(&mut self, file: &FileChange, context: usize) -> Result<Body> {
        if let Some(reason) = self.reason_to_withhold(&file.path)? {
            return Ok(Body::Withheld(reason));
        }
        let mut hunks = Vec::new();
        for &EditRun { before, after, .. } in &file.runs {
            if self.is_too_large(before) || self.is_too_large(after) {
                return Ok(Body::Withheld("too large to show"));
            }
            let read = |entry| query::entry_bytes(self.snapshot, entry);
            // One damaged or pruned version must not cost the user the rest of the history.
            let Ok(diff) = FileDiff::read(&file.path, before, after, read) else {
                return Ok(Body::Withheld("its stored content is missing or damaged"));
            };
            if diff.is_binary() {
                return Ok(Body::Withheld("binary"));
            }
            hunks.extend(redacted_hunks(&diff, context, &self.redactor));
        }
        Ok(Body::Lines(hunks))
    }

    /// Returns why no line of the file at this path may be shown, if that is so.
    fn reason_to_withhold(&mut self, path: &ProjectPath) -> Result<Option<&'static str>> {
        if redact::is_secret_file(path) {
            Ok(Some("withheld as a file of secrets"))
        } else if self.is_ignored_now(path)? {
            Ok(Some("withheld as it is no longer recorded"))
        } else {
            Ok(None)
        }
    }

    /// Returns whether the file is ignored or excluded now, or would be if it still existed.
    fn is_ignored_now(&mut self, path: &ProjectPath) -> Result<bool> {
        Ok((self.is_private)(path)
            || self.current_files.slot(path)? == Slot::Unobserved
            || self.ignore_check.ignores(path))
    }

    fn is_too_large(&self, entry: Option<Entry>) -> bool {
        entry.is_some_and(|entry| {
            store::blob_size(self.snapshot, entry.hash).is_ok_and(|size| size > MAX_SHOWN_BYTES)
        })
    }
}
