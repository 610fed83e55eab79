//! Working out what each index entry must become when edits leave the working files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::LeftStaged;
use crate::engine::query;
use crate::model::{
    ChangeId, ContentHash, Entry, FileKind, IndexEntry, Operation, ProjectPath, StateId, Step,
};
use crate::store::tables::REPLACED_ENTRIES;
use crate::store::{self, Order, Snapshot};
use crate::text;
use crate::worktree::{Repository, Staged};

/// A staged version is looked for among this many of a file's latest edits.
const RECENT_EDITS: usize = 200;

/// Gives the bytes of either side of a step.
pub type Read<'a> = &'a dyn Fn(Option<Entry>) -> Result<Vec<u8>>;

/// What is to become of one repository's index.
pub struct IndexPlan {
    pub repository: Repository,
    pub edits: Vec<IndexEdit>,
    pub left: Vec<LeftStaged>,
}

pub struct IndexEdit {
    pub path: ProjectPath,
    pub in_repository: ProjectPath,
    /// The entry that is there now, with its blob.
    pub before: Option<(IndexEntry, Vec<u8>)>,
    /// The new entry's mode and content.
    pub after: Option<(u32, Content)>,
    by_hand: GitCommand,
}

pub enum Content {
    /// A blob that git has, by its id.
    Known(String),
    Blob(Vec<u8>),
    /// A working file's bytes, which git must pass through its filters.
    File(Vec<u8>),
}

/// How a user can make the same edit of an entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum GitCommand {
    Unstage,
    StageFile,
    PickHunks,
}

/// What one staged file needs.
enum Need {
    Nothing,
    Entry(Option<(u32, Content)>, GitCommand),
    /// The undone edits cannot be told from the rest of what is staged.
    Decision,
}

impl IndexPlan {
    /// Gives up the edits, and names the commands that make them instead.
    pub fn leave(&mut self, reason: &str) {
        let mut paths: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for edit in std::mem::take(&mut self.edits) {
            paths.entry(edit.by_hand).or_default().push(edit.in_repository);
        }
        for (command, paths) in paths {
            self.advise(reason, command, &paths);
        }
    }

    fn advise(&mut self, reason: &str, command: GitCommand, paths: &[ProjectPath]) {
        let top = self.repository.work_root.to_string_lossy();
        let mut words = vec!["git".into(), "-C".into(), top];
        words.extend(match command {
            GitCommand::Unstage => ["reset", "-q", "--"].map(Into::into),
            GitCommand::StageFile => ["add", "-A", "--"].map(Into::into),
            GitCommand::PickHunks => ["reset", "-p", "--"].map(Into::into),
        });
        for path in paths {
            let name = path.as_bytes().to_str_lossy();
            let is_pattern = name.contains(['*', '?', '[', '\\']) || name.starts_with(':');
            words.push(if is_pattern { format!(":(literal){name}").into() } else { name });
        }
        self.left.push(LeftStaged { reason: reason.to_owned(), command: shell_words::join(words) });
    }
}

pub struct Planner<'a> {
    pub snapshot: &'a Snapshot,
    pub operation: &'a Operation,
    pub repository: Repository,
    pub root: &'a Path,
    pub read: Read<'a>,
    /// No path has come into the index or left it since the undone edits began.
    pub has_same_paths: bool,
}

impl Planner<'_> {
    pub fn plan(&self, steps: &[&Step]) -> IndexPlan {
        let repository = self.repository.clone();
        let mut plan = IndexPlan { repository, edits: Vec::new(), left: Vec::new() };
        if let Err(error) = self.fill(&mut plan, steps) {
            plan.edits.clear();
            let top = self.repository.work_root.to_string_lossy();
            plan.left.push(LeftStaged {
                reason: format!("cannot tell what is staged: {error:#}"),
                command: shell_words::join(["git", "-C", &top, "diff", "--cached"]),
            });
        }
        plan
    }

    fn fill(&self, plan: &mut IndexPlan, steps: &[&Step]) -> Result<()> {
        let mut by_name = BTreeMap::new();
        for step in steps {
            let name =
                ProjectPath::below(&self.repository.work_root, &step.path.on_disk(self.root));
            by_name.extend(name.map(|name| (name, *step)));
        }
        let mut staged = self.repository.staged_files()?;
        plan.edits = self.put_back(&by_name)?;
        for edit in &plan.edits {
            staged.files.remove(&edit.in_repository);
        }
        staged.files.retain(|name, _| by_name.contains_key(name));

        let entries = staged.files.values().flat_map(|it| it.committed.iter().chain(&it.staged));
        let blobs = self.blobs(entries)?;
        let mut undecided = Vec::new();
        for (name, entries) in &staged.files {
            let step = by_name[name];
            let need = match (step.from, step.to, &entries.staged) {
                (None, Some(_), None) if !self.has_same_paths => {
                    self.need_of_returning(step, entries, &staged.files, &blobs)?
                }
                (None, None, Some(entry)) => match self.origin(step, &blobs[&entry.id])? {
                    Origin::HalfWay(_) => {
                        Need::Entry(as_it_is(&entries.committed), GitCommand::Unstage)
                    }
                    _ => Need::Nothing,
                },
                (None, ..) | (_, _, None) => Need::Nothing,
                (Some(_), None, Some(entry)) => match self.origin(step, &blobs[&entry.id])? {
                    Origin::Earlier => Need::Nothing,
                    _ => Need::Entry(as_it_is(&entries.committed), GitCommand::Unstage),
                },
                (Some(_), Some(_), Some(entry)) => {
                    self.need_of_edited(step, name, entry, &entries.committed, &blobs)?
                }
            };
            match need {
                Need::Nothing => {}
                Need::Decision => undecided.push(name.clone()),
                Need::Entry(after, by_hand) => plan.edits.push(IndexEdit {
                    path: step.path.clone(),
                    in_repository: name.clone(),
                    before: entries.staged.clone().map(|it| (it.clone(), blobs[&it.id].clone())),
                    after,
                    by_hand,
                }),
            }
        }
        if !matches!(self.operation, Operation::Undo { .. }) {
            plan.leave("only an undo changes it");
        } else if staged.has_conflicts {
            plan.leave("it holds a merge with conflicts");
        }
        if !undecided.is_empty() {
            plan.advise("other staged edits overlap these", GitCommand::PickHunks, &undecided);
        }
        Ok(())
    }

    /// Returns the edits that give back the entries which the undone undos replaced, wherever nothing
    /// has been staged over them since.
    fn put_back(&self, steps: &BTreeMap<ProjectPath, &Step>) -> Result<Vec<IndexEdit>> {
        let mut undone: Vec<_> = self.undone().collect();
        undone
            .sort_by_key(|id| query::get_change(self.snapshot, *id).map(|it| it.last_state()).ok());
        let mut replaced: HashMap<_, Vec<_>> = HashMap::new();
        for id in undone.into_iter().rev() {
            for row in self.snapshot.get(REPLACED_ENTRIES, &id)?.unwrap_or_default() {
                replaced.entry(row.path.clone()).or_default().push(row);
            }
        }
        let names: Vec<_> =
            steps.keys().filter(|name| replaced.contains_key(&steps[*name].path)).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let entries = self.repository.index_entries(&names)?;
        let blobs = self.blobs(names.iter().filter_map(|name| entries.get(name)))?;
        let mut edits = Vec::new();
        for name in names {
            let path = &steps[name].path;
            let mut entry = entries.get(name);
            let mut content = None;
            for row in &replaced[path] {
                if row.after.as_ref() == entry {
                    entry = row.before.as_ref();
                    content = row.content;
                }
            }
            if entry == entries.get(name) {
                continue;
            }
            let after = match (entry, content) {
                (Some(entry), Some(hash)) => {
                    Some((entry.mode, Content::Blob(store::read_blob(self.snapshot, hash)?)))
                }
                _ => as_it_is(&entry.cloned()),
            };
            edits.push(IndexEdit {
                path: path.clone(),
                in_repository: name.clone(),
                before: entries.get(name).map(|it| (it.clone(), blobs[&it.id].clone())),
                after,
                by_hand: GitCommand::StageFile,
            });
        }
        Ok(edits)
    }

    /// A file comes back whose deletion is staged. After a staged rename it gets what was staged
    /// under its other name, and otherwise what is committed.
    fn need_of_returning(
        &self,
        step: &Step,
        entries: &Staged,
        others: &BTreeMap<ProjectPath, Staged>,
        blobs: &HashMap<String, Vec<u8>>,
    ) -> Result<Need> {
        let bytes = (self.read)(step.to)?;
        let is_committed =
            entries.committed.as_ref().is_some_and(|it| is_same(&blobs[&it.id], &bytes));
        let mut added =
            others.values().filter(|it| it.committed.is_none()).flat_map(|it| &it.staged);
        if !is_committed && let Some(moved) = added.find(|it| is_same(&blobs[&it.id], &bytes)) {
            return Ok(Need::Entry(as_it_is(&Some(moved.clone())), GitCommand::StageFile));
        }
        Ok(Need::Entry(as_it_is(&entries.committed), GitCommand::Unstage))
    }

    /// A file is rewritten whose entry differs from the last commit's.
    fn need_of_edited(
        &self,
        step: &Step,
        name: &ProjectPath,
        staged: &IndexEntry,
        committed: &Option<IndexEntry>,
        blobs: &HashMap<String, Vec<u8>>,
    ) -> Result<Need> {
        let blob = &blobs[&staged.id];
        let from = (self.read)(step.from)?;
        let to = (self.read)(step.to)?;
        let has_staged_mode = committed.as_ref().is_none_or(|it| it.mode != staged.mode);
        let mode = match (step.from, step.to) {
            (Some(from), Some(to)) if has_staged_mode && git_mode(from) == staged.mode => {
                git_mode(to)
            }
            _ => staged.mode,
        };

        let start = match self.origin(step, blob)? {
            Origin::Earlier => return Ok(Need::Nothing),
            Origin::HalfWay(before) if !is_same(blob, &from) => {
                like(blob, query::entry_bytes(self.snapshot, before)?)
            }
            _ => blob.clone(),
        };
        let mut undone = take_out(name, &to, &from, &start);
        if !undone.is_whole {
            // Behind a filter, such as LFS, the blob looks nothing like the file.
            if start == *blob && self.repository.filtered_id(name, &from)? == staged.id {
                return Ok(Need::Entry(Some((mode, Content::File(to))), GitCommand::StageFile));
            }
            if start == *blob {
                return Ok(Need::Decision);
            }
        }
        let committed_blob = committed.as_ref().map(|entry| &blobs[&entry.id]);
        if let Some(committed) = committed_blob {
            // Whatever part of the undone edits is committed already stays in the index.
            let without = take_out(name, &to, &from, committed).bytes;
            undone = take_out(name, committed, &without, &undone.bytes);
        }

        let bytes = undone.bytes;
        if bytes == *blob && mode == staged.mode {
            return Ok(Need::Nothing);
        }
        if committed_blob == Some(&bytes) && committed.as_ref().is_some_and(|it| it.mode == mode) {
            return Ok(Need::Entry(as_it_is(committed), GitCommand::Unstage));
        }
        let by_hand =
            if is_same(&bytes, &to) { GitCommand::StageFile } else { GitCommand::PickHunks };
        Ok(Need::Entry(Some((mode, Content::Blob(bytes))), by_hand))
    }

    /// Finds a staged blob among the recorded versions of a step's file.
    fn origin(&self, step: &Step, blob: &[u8]) -> Result<Origin> {
        let hashes = [ContentHash::of(blob), ContentHash::of(&blob.replace("\n", "\r\n"))];
        let is_staged = |entry: Option<Entry>| entry.is_some_and(|it| hashes.contains(&it.hash));
        if is_staged(step.from) {
            return Ok(Origin::Unknown);
        }
        let (wholly_undone, first_state) = match self.operation {
            Operation::Undo { whole, .. } => {
                let changes =
                    self.undone().map(|id| Ok(query::get_change(self.snapshot, id)?.first_state()));
                (&whole[..], changes.collect::<Result<Vec<_>>>()?.into_iter().min())
            }
            Operation::Restore { to, .. } | Operation::Fork { from: to, .. } => {
                (&[][..], Some(to.next()))
            }
        };
        let first_state = first_state.unwrap_or_default();
        if is_staged(
            query::slot_at(self.snapshot, &step.path, StateId(first_state.0.saturating_sub(1)))?
                .entry(),
        ) {
            return Ok(Origin::Earlier);
        }
        let mut origin = Origin::Unknown;
        let edits = query::edits_of(self.snapshot, &step.path, StateId::FIRST, Order::Descending)?;
        for row in edits.take(RECENT_EDITS) {
            let (state, edit) = row?;
            let is_undone = edit.change().is_some_and(|id| wholly_undone.contains(&id));
            match origin {
                Origin::Unknown if state < first_state && is_staged(edit.before.entry()) => {
                    return Ok(Origin::Earlier);
                }
                Origin::Unknown if !is_staged(edit.after.entry()) => {}
                _ if is_undone => origin = Origin::HalfWay(edit.before.entry()),
                _ => break,
            }
        }
        Ok(origin)
    }

    fn undone(&self) -> impl Iterator<Item = ChangeId> {
        let (whole, partly) = match self.operation {
            Operation::Undo { whole, partly } => (&whole[..], &partly[..]),
            _ => (&[][..], &[][..]),
        };
        whole.iter().chain(partly).copied()
    }

    fn blobs<'e>(
        &self,
        entries: impl Iterator<Item = &'e IndexEntry>,
    ) -> Result<HashMap<String, Vec<u8>>> {
        let ids: BTreeSet<_> = entries.map(|entry| entry.id.as_str()).collect();
        if ids.is_empty() { Ok(HashMap::new()) } else { self.repository.read_blobs(&ids) }
    }
}

/// Where a staged version of a file comes from.
enum Origin {
    /// It is older than all that is undone, so it holds none of that.
    Earlier,
    /// An undone change wrote it, starting from this version, and may have gone on since.
    HalfWay(Option<Entry>),
    Unknown,
}

/// A text with an edit taken out, as far as that needs no decision.
struct TakenOut {
    bytes: Vec<u8>,
    is_whole: bool,
}

/// Takes the edit from `before` to `after` out of `blob`.
fn take_out(name: &ProjectPath, before: &[u8], after: &[u8], blob: &[u8]) -> TakenOut {
    if is_same(blob, before) || before == after {
        return TakenOut { bytes: blob.to_vec(), is_whole: true };
    }
    if blob == after {
        return TakenOut { bytes: before.to_vec(), is_whole: true };
    }
    if [before, after, blob].into_iter().any(text::is_binary) {
        return TakenOut { bytes: blob.to_vec(), is_whole: false };
    }
    let merge = text::undo(name, &like(blob, before.to_vec()), &like(blob, after.to_vec()), blob);
    TakenOut { bytes: merge.render(false), is_whole: merge.conflicts().is_empty() }
}

/// Returns a file's text with the line ends that git stores, if `blob` shows that it drops CRs.
fn like(blob: &[u8], file: Vec<u8>) -> Vec<u8> {
    if blob.contains(&b'\r') || text::is_binary(&file) { file } else { file.replace("\r\n", "\n") }
}

/// Returns whether a blob is what git would make of a file, with no filter but that for line ends.
fn is_same(blob: &[u8], file: &[u8]) -> bool {
    blob == file || blob.len() < file.len() && blob == like(blob, file.to_vec())
}

fn as_it_is(entry: &Option<IndexEntry>) -> Option<(u32, Content)> {
    entry.as_ref().map(|entry| (entry.mode, Content::Known(entry.id.clone())))
}

fn git_mode(entry: Entry) -> u32 {
    match entry.kind {
        FileKind::Symlink => 0o120_000,
        FileKind::File { mode } if mode & 0o100 != 0 => 0o100_755,
        FileKind::File { .. } => 0o100_644,
    }
}
