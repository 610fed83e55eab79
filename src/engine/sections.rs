//! Writing whydid's own section of the context files. That is nobody's change, and no undo's concern.

use anyhow::{Context, Result, ensure};

use super::displaced::SIDE_WRITE;
use super::recorder::Recorder;
use super::{Engine, History, Scope};
use crate::model::{ChangeId, ContentHash, Edit, Entry, FileKind, ProjectPath, Seen, Step};
use crate::platform::Dir;
use crate::store::{Order, Table, tables};
use crate::text;
use crate::worktree::{Rewrite, read_path};

pub const FOLDER_NOTES: &str = "CONTEXT.md";
pub const PROJECT_NOTES: &str = "WHYDID_SUMMARY.md";
pub const CURSOR_RULE: &str = ".cursor/rules/whydid-context.mdc";
pub const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// Cursor reads a rule's settings only from the top of the file, above the section.
const CURSOR_RULE_TOP: &[u8] =
    b"---\ndescription: Recent decisions in this project\nalwaysApply: true\n---\n";

const NOTES: Table<ProjectPath, Notes> = Table::new("context notes");

/// What whydid last put in a file's section.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Notes {
    pub changes: Vec<ChangeId>,
    pub digest: u64,
}

pub fn is_context_file(path: &ProjectPath) -> bool {
    let mut at_root = INSTRUCTION_FILES.into_iter().chain([PROJECT_NOTES, CURSOR_RULE]);
    path.name() == FOLDER_NOTES || at_root.any(|name| path.as_bytes() == name.as_bytes())
}

/// What people wrote in a context file. `None` if whydid wrote all of it.
pub(super) fn peoples_part(bytes: &[u8]) -> Option<Vec<u8>> {
    let rest = text::without_section(bytes);
    (rest.len() == bytes.len() || !(rest.is_empty() || rest == CURSOR_RULE_TOP)).then_some(rest)
}

impl Engine {
    /// Sets a file's section, or with `None` removes it, and the file too if nothing else is in it.
    /// Returns whether the file changed.
    pub fn write_section(&self, path: &ProjectPath, body: Option<&str>) -> Result<bool> {
        self.recorder()?.write_section(path, body).with_context(|| format!("cannot update {path}"))
    }

    /// Notes what a section should hold now, so that it is not written again until there is news.
    pub fn remember_notes(&self, notes: &[(ProjectPath, Notes)]) -> Result<()> {
        let mut writer = self.store.write()?;
        notes.iter().try_for_each(|(path, notes)| writer.put(NOTES, path, notes))?;
        writer.commit()
    }

    /// Takes whydid's section out of every context file, and returns those that had one.
    pub fn remove_sections(&self) -> Result<Vec<ProjectPath>> {
        let (mut removed, paths) =
            (Vec::new(), self.history()?.present_files_named(is_context_file)?);
        let mut recorder = self.recorder()?;
        for path in paths {
            let is_removed = recorder.write_section(&path, None);
            if is_removed.with_context(|| format!("cannot update {path}"))? {
                removed.push(path);
            }
        }
        let notes = recorder.rows(NOTES, .., Order::Ascending)?.collect::<Result<Vec<_>>>()?;
        notes.iter().for_each(|(path, _)| recorder.remove(NOTES, path));
        recorder.commit()?;
        Ok(removed)
    }
}

impl Recorder<'_> {
    fn write_section(&mut self, path: &ProjectPath, body: Option<&str>) -> Result<bool> {
        let found = read_path(&Dir::open(self.engine.root())?, path)?;
        let (from, old) = (found.as_ref().map(|(entry, _)| *entry), found.map(|(_, bytes)| bytes));
        let is_text = from.is_none_or(|entry| entry.kind != FileKind::Symlink)
            && !old.as_deref().is_some_and(text::is_binary);
        ensure!(is_text || body.is_none(), "it is a symlink, or is not UTF-8 text");
        let top = if path.as_bytes() == CURSOR_RULE.as_bytes() { CURSOR_RULE_TOP } else { b"" };
        let new = match body {
            Some(body) => Some(text::with_section(old.as_deref().unwrap_or(top), body.as_bytes())),
            None => old.as_deref().and_then(peoples_part),
        };
        if new == old {
            return Ok(false);
        }
        self.record_only(path)?;

        let kind = from.map_or(FileKind::File { mode: 0o644 }, |entry| entry.kind);
        let to = new.as_ref().map(|bytes| Entry { hash: ContentHash::of(bytes), kind });
        let steps = [Step { path: path.clone(), from, to }];
        let token = getrandom::u32()?;
        let rewrite = Rewrite::new(self.engine.root(), token, &steps)?;
        self.set(SIDE_WRITE, &(token, steps[0].clone()))?;
        self.commit()?;
        let outcome = rewrite.run(&|_| Ok(new.clone().unwrap_or_default()), &[]);
        self.tidy_side_write()?;
        self.record_only(path)?;
        self.commit()?;
        outcome.result.map(|()| true)
    }

    fn record_only(&mut self, path: &ProjectPath) -> Result<()> {
        let edits = self.scan(&Scope::from_iter([path]), &(), false)?;
        self.save(edits, false).map(drop)
    }

    /// Whether an edit that a scan has just found lies wholly in whydid's section.
    pub(super) fn is_only_in_section(&self, edit: &Edit) -> bool {
        let compare = || {
            let (before, after) = (edit.before.entry(), edit.after.entry());
            // What the scan stored cannot be read until the commit.
            let now =
                Dir::open(self.engine.root()).and_then(|root| read_path(&root, &edit.path)).ok()?;
            let old = before.map(|entry| self.content(entry.hash)).transpose().ok()?;
            let is_current = now.as_ref().map(|(entry, _)| *entry) == after;
            let has_same_kind = before.zip(after).is_none_or(|(a, b)| a.kind == b.kind);
            let (old, new) =
                (old.and_then(|b| peoples_part(&b)), now.and_then(|(_, b)| peoples_part(&b)));
            // An empty file and none at all look the same once they have a section.
            let is_same = old == new
                || before.zip(after).is_some()
                    && old.unwrap_or_default() == new.unwrap_or_default();
            Some(is_current && has_same_kind && is_same)
        };
        is_context_file(&edit.path) && compare() == Some(true)
    }
}

impl History {
    pub fn notes(&self, path: &ProjectPath) -> Result<Notes> {
        Ok(self.get(NOTES, path)?.unwrap_or_default())
    }

    /// The files on disk that `is_wanted` picks, ignored ones too.
    pub fn present_files_named(
        &self,
        is_wanted: impl Fn(&ProjectPath) -> bool,
    ) -> Result<Vec<ProjectPath>> {
        let mut found = Vec::new();
        for row in self.rows(tables::FOLDERS, .., Order::Ascending)? {
            let (path, folder) = row?;
            let files = folder.items.iter().filter(|item| {
                matches!(item.seen, Seen::File { .. } | Seen::Ignored { is_folder: false })
            });
            found.extend(files.map(|item| path.join(&item.name)).filter(&is_wanted));
        }
        Ok(found)
    }
}
