//! A change's files in the form in which they may leave the store.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use anyhow::Result;
use rayon::prelude::*;

use super::explainer::Explainer;
use super::provider;
use super::redact::{self, Excerpt, KnownSecrets, Redactor, TextKind};
use crate::engine::query::{self, CurrentFiles, FileChange, FileStatus, Run};
use crate::engine::record;
use crate::model::{Cause, Change, Entry, MASK, ProjectPath, Slot};
use crate::store::{self, Snapshot};
use crate::text::{self, LineKind};
use crate::worktree::IgnoreCheck;

const LARGEST_SHOWN: u64 = 2 << 20;

/// Secrets are carried over to other texts from this many of a change's files, of up to this size.
const MOST_LEARNED_FROM: usize = 50;

const LARGEST_LEARNED_FROM: u64 = 128 << 10;

const MOST_RENAMES: usize = 2000;

const SECRET_FILE: &str = "withheld as a file of secrets";

const OUT_OF_VIEW: &str = "withheld as it is no longer recorded";

/// Its lines are redacted. Its path is not.
pub struct SharedFile {
    pub path: ProjectPath,
    pub renamed_from: Option<ProjectPath>,
    pub status: FileStatus,
    pub inferred: bool,
    pub body: Body,
}

pub enum Body {
    Lines(Vec<SharedHunk>),
    /// Why there are none.
    Withheld(&'static str),
}

pub struct SharedHunk {
    pub header: String,
    pub lines: Vec<SharedLine>,
}

pub struct SharedLine {
    pub sign: char,
    /// Redacted, and without its line end.
    pub text: String,
}

impl SharedFile {
    /// Lines added and removed.
    pub fn counts(&self) -> (usize, usize) {
        let Body::Lines(hunks) = &self.body else { return (0, 0) };
        let count =
            |sign| hunks.iter().flat_map(|hunk| &hunk.lines).filter(|l| l.sign == sign).count();
        (count('+'), count('-'))
    }

    /// What happened to it, in a few words.
    pub fn outline(&self) -> String {
        let status = self
            .renamed_from
            .as_ref()
            .map_or(self.status.name().into(), |old| format!("renamed from {old}"));
        let (added, removed) = self.counts();
        match self.body {
            Body::Lines(_) => format!("{status}, +{added} -{removed}"),
            Body::Withheld(reason) => format!("{status}, {reason}"),
        }
    }
}

pub struct Sharing<'h> {
    pub snapshot: &'h Snapshot,
    pub redactor: Redactor,
    is_included: Box<dyn Fn(&ProjectPath) -> bool>,
    present: CurrentFiles<'h>,
    ignore_check: IgnoreCheck,
}

pub fn new_sharing<'h>(explainer: &Explainer, snapshot: &'h Snapshot) -> Result<Sharing<'h>> {
    let mut known = provider::exported_secrets(&explainer.outside);
    for path in record::current_files_named(snapshot, redact::is_secret_file)? {
        // Most are ignored, so only the disk has them. Opening a pipe would hang.
        let file = path.on_disk(explainer.engine.root());
        let mut text = Vec::new();
        if file.is_file()
            && let Ok(file) = std::fs::File::open(file)
        {
            file.take(LARGEST_SHOWN).read_to_end(&mut text)?;
        }
        if redact::is_env_file(&path) {
            known.add_env_file(&text);
        } else if text.len() as u64 <= LARGEST_LEARNED_FROM && !text::is_binary(&text) {
            known.add_found_in(&Excerpt::whole(&text, TextKind::Config));
        }
    }
    for entry in env_versions(snapshot)? {
        // One that has been forgotten has no values left to learn.
        known.add_env_file(&store::read_blob(snapshot, entry.hash).unwrap_or_default());
    }
    Ok(Sharing {
        snapshot,
        redactor: Redactor::new(&known)?.with_forgotten(record::forgotten_texts(snapshot)?),
        is_included: Box::new(explainer.engine.private_files()),
        present: query::current_files(snapshot),
        ignore_check: explainer.engine.ignore_check(),
    })
}

/// Returns the secrets in those of `contents` that are versions of `.env` files.
pub fn secrets_in_env_versions(
    snapshot: &Snapshot,
    contents: &HashSet<crate::model::ContentHash>,
) -> Result<std::collections::BTreeSet<String>> {
    let mut versions = env_versions(snapshot)?;
    for path in record::current_files_named(snapshot, redact::is_env_file)? {
        versions.extend(query::current_files(snapshot).slot(&path)?.entry());
    }
    let mut secrets = std::collections::BTreeSet::new();
    for entry in versions.into_iter().filter(|entry| contents.contains(&entry.hash)) {
        // A damaged version has no secrets left to read.
        let text = store::read_blob(snapshot, entry.hash).unwrap_or_default();
        secrets.extend(redact::secrets_in_env_file(&text));
    }
    Ok(secrets)
}

/// Returns every version that an edit has shown of a `.env` file.
pub fn env_versions(snapshot: &Snapshot) -> Result<Vec<Entry>> {
    let hint = regex::bytes::Regex::new(r"(?i-u)\.(?:env|dev\.vars|flaskenv)")?;
    Ok(query::versions_named(snapshot, &hint, redact::is_env_file)?.into_iter().collect())
}

impl Sharing<'_> {
    /// Has the secrets that these changes declare masked wherever else they stand. A password that
    /// is bare in a prompt is often beside its name in the file that the agent then wrote.
    pub fn learn_from(&mut self, changes: &[Change]) -> Result<()> {
        let snapshot = self.snapshot;
        let found = changes.par_iter().map(|change| secrets_of(snapshot, change));
        let found = found.try_reduce(KnownSecrets::default, |all, more| Ok(all.merged(more)))?;
        self.redactor.learn(found)
    }

    /// Without those that were recorded only because of the `include` setting, not even their names.
    pub fn files_of(&self, change: &Change) -> Result<Vec<FileChange>> {
        Ok(self.public(query::change_files(self.snapshot, change)?))
    }

    pub fn public(&self, mut files: Vec<FileChange>) -> Vec<FileChange> {
        files.retain(|file| !(self.is_included)(&file.path));
        files
    }

    /// With `context` unchanged lines around each hunk.
    pub fn share(&mut self, cause: &Cause, file: FileChange, context: usize) -> Result<SharedFile> {
        let body = match cause {
            Cause::Init { .. } => Body::Withheld("in the first snapshot"),
            _ => self.body(&file, context)?,
        };
        Ok(SharedFile {
            status: file.status(),
            path: file.path,
            renamed_from: None,
            inferred: file.inferred,
            body,
        })
    }

    /// At most `most` of the files that `only` picks, and how many more there are. A moved file
    /// stands once, with the lines that changed and not all of them.
    pub fn share_changed_lines(
        &mut self,
        cause: &Cause,
        files: &[FileChange],
        only: &[ProjectPath],
        most: usize,
    ) -> Result<(Vec<SharedFile>, usize)> {
        let with_status = |status| files.iter().filter(move |file| file.status() == status);
        let picked: Vec<_> = files.iter().filter(|file| file.path.is_picked_by(only)).collect();
        let new = with_status(FileStatus::Added)
            .filter_map(|file| Some((file.path.clone(), file.after()?)));
        let gone = with_status(FileStatus::Deleted)
            .filter_map(|file| Some((file.path.clone(), file.before()?, file.runs[0].state)));
        let new: Vec<_> = new.take(MOST_RENAMES).collect();
        let sources = query::rename_sources(self.snapshot, &new, gone.collect());
        let moves: HashMap<_, _> = new
            .into_iter()
            .zip(sources)
            .filter_map(|((path, _), old)| Some((path, old?.0)))
            .collect();
        let moved: HashSet<_> = moves.values().collect();

        let has_twin = |old: &FileChange| {
            old.after().is_none()
                && with_status(FileStatus::Added).any(|new| new.after() == old.before())
        };

        let mut shared = Vec::new();
        // An old name stands only where the new one is not asked about.
        let is_shown_as_move = |old: &ProjectPath| {
            moved.contains(old)
                && moves.iter().any(|(new, from)| from == old && new.is_picked_by(only))
        };
        let picked: Vec<_> =
            picked.into_iter().filter(|file| !is_shown_as_move(&file.path)).collect();
        for &file in picked.iter().take(most) {
            let old =
                moves.get(&file.path).and_then(|old| files.iter().find(|file| file.path == *old));
            let run = Run {
                before: old.and_then(FileChange::before),
                after: file.after(),
                ..file.runs[0]
            };
            let runs = if old.is_some() { vec![run] } else { file.runs.clone() };
            let mut one = self.share(cause, FileChange { runs, ..file.clone() }, 0)?;
            if old.is_some_and(|old| redact::is_secret_file(&old.path)) {
                one.body = Body::Withheld(SECRET_FILE);
            } else if let Some(old) = old
                && self.is_out_of_view(&old.path)?
            {
                one.body = Body::Withheld(OUT_OF_VIEW);
            } else if moved.contains(&file.path) || has_twin(file) {
                one.body = Body::Withheld("moved elsewhere");
            }
            shared.push(SharedFile { renamed_from: old.map(|old| old.path.clone()), ..one });
        }
        Ok((shared, picked.len().saturating_sub(most)))
    }

    /// Whether the file is ignored or excluded now, or would be if it still existed.
    fn is_out_of_view(&mut self, path: &ProjectPath) -> Result<bool> {
        Ok((self.is_included)(path)
            || self.present.slot(path)? == Slot::Unobserved
            || self.ignore_check.ignores(path))
    }

    pub fn body(&mut self, file: &FileChange, context: usize) -> Result<Body> {
        if redact::is_secret_file(&file.path) {
            return Ok(Body::Withheld(SECRET_FILE));
        }
        if self.is_out_of_view(&file.path)? {
            return Ok(Body::Withheld(OUT_OF_VIEW));
        }
        let mut hunks = Vec::new();
        for &Run { before, after, .. } in &file.runs {
            let mut sizes = [before, after]
                .into_iter()
                .flatten()
                .map(|e| store::blob_size(self.snapshot, e.hash));
            if sizes.any(|size| size.is_ok_and(|size| size > LARGEST_SHOWN)) {
                return Ok(Body::Withheld("too large to show"));
            }
            // One damaged or pruned version must not cost the user the rest of the history.
            let (Ok(new), Ok(old)) = (
                query::entry_bytes(self.snapshot, after),
                query::entry_bytes(self.snapshot, before),
            ) else {
                return Ok(Body::Withheld("its stored content is missing or damaged"));
            };
            if text::is_binary(&old) || text::is_binary(&new) {
                return Ok(Body::Withheld("binary"));
            }
            hunks.extend(self.hunks_between(&old, &new, TextKind::of(&file.path), context));
        }
        Ok(Body::Lines(hunks))
    }

    /// The real versions are compared, so that a changed secret still shows as a changed line. Each
    /// is redacted as a whole, since a secret's name may stand on a line that is not shown.
    fn hunks_between(
        &self,
        old: &[u8],
        new: &[u8],
        kind: TextKind,
        context: usize,
    ) -> Vec<SharedHunk> {
        let hunks = text::diff(old, new, context);
        let [safe_old, safe_new] =
            excerpts(old, new, kind, &hunks).map(|excerpt| self.redactor.redact_excerpt(&excerpt));
        let old_lines: Vec<_> = safe_old.lines().collect();
        let new_lines: Vec<_> = safe_new.lines().collect();
        let masks = |line: &str| line.matches(MASK).count();
        let share = |hunk: &text::Hunk| {
            let mut olds = hunk.old.clone().map(|at| old_lines.get(at).copied());
            let mut news = hunk.new.clone().map(|at| new_lines.get(at).copied());
            let line = |line: &text::Line| {
                let (sign, text) = match line.kind {
                    LineKind::Removed => ('-', olds.next().flatten()),
                    LineKind::Added => ('+', news.next().flatten()),
                    // The edit may have taken away the name that marks an unchanged line as a secret.
                    LineKind::Context => match (olds.next().flatten(), news.next().flatten()) {
                        (Some(old), Some(new)) if masks(old) > masks(new) => (' ', Some(old)),
                        (_, new) => (' ', new),
                    },
                };
                SharedLine { sign, text: text.unwrap_or_default().to_owned() }
            };
            SharedHunk { header: hunk.header(), lines: hunk.lines.iter().map(line).collect() }
        };
        hunks.iter().map(share).collect()
    }
}

/// Returns the parts of the old and of the new version that the hunks show.
fn excerpts<'t>(
    old: &'t [u8],
    new: &'t [u8],
    kind: TextKind,
    hunks: &[text::Hunk],
) -> [Excerpt<'t>; 2] {
    [
        Excerpt::of_lines(old, kind, hunks.iter().map(|hunk| hunk.old.clone())),
        Excerpt::of_lines(new, kind, hunks.iter().map(|hunk| hunk.new.clone())),
    ]
}

/// Returns the secrets in a change's words, and around the changed lines of its first small files.
fn secrets_of(snapshot: &Snapshot, change: &Change) -> Result<KnownSecrets> {
    let mut secrets = KnownSecrets::default();
    for id in change.cause.turns() {
        let turn = query::get_turn(snapshot, *id)?;
        for words in turn.prompts.iter().chain(&turn.reply) {
            secrets.add_found_in(&Excerpt::whole(words.as_bytes(), TextKind::Prose));
        }
    }
    if matches!(change.cause, Cause::Init { .. }) {
        return Ok(secrets);
    }
    let small_text = |entry: Option<Entry>| {
        let size = entry.map_or(Ok(0), |entry| store::blob_size(snapshot, entry.hash)).ok()?;
        let bytes =
            (size <= LARGEST_LEARNED_FROM).then(|| query::entry_bytes(snapshot, entry).ok())??;
        (!text::is_binary(&bytes)).then_some(bytes)
    };
    for file in query::change_files(snapshot, change)?.iter().take(MOST_LEARNED_FROM) {
        let kind = TextKind::of(&file.path);
        if kind == TextKind::Labels {
            continue;
        }
        for run in &file.runs {
            if let (Some(old), Some(new)) = (small_text(run.before), small_text(run.after)) {
                let hunks = text::diff(&old, &new, 0);
                for excerpt in excerpts(&old, &new, kind, &hunks) {
                    secrets.add_found_in(&excerpt);
                }
            }
        }
    }
    Ok(secrets)
}
