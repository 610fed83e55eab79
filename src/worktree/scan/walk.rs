//! Walking the project's directories, and deciding what to do with each entry.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use bstr::BString;
use rayon::prelude::*;

use super::dir_context::DirContext;
use super::edits::report_edits;
use super::entries::{PendingEntry, kind_of};
use super::file_reader::{FileReader, Found};
use super::ignore_file::IgnoreFileReader;
use super::lazy_dir::LazyDir;
use super::missed::{Missed, Scanned};
use super::observer::{ChangedFile, ScanObserver};
use super::scope::Scope;
use super::store::{RowChange, ScanStore};
use crate::model::{
    DirItem, DirRow, IGNORE_FILE, ProjectPath, STORE_DIR, ScanEntry, SkipReason, Slot, Time,
    UserDirs,
};
use crate::platform::{Dir, DirEntry, PathKind, Stat};
use crate::worktree::database;
use crate::worktree::git::Repository;
use crate::worktree::ignore::{Patterns, Rules, Verdict};
use crate::worktree::reserved_names::{GIT_DIR, is_internal, is_reserved};

/// A directory with more entries than this is worth opening, even if it has not changed.
const MAX_ENTRIES_UNOPENED: usize = 8;
/// A directory with more entries than this is worth sharing among threads.
const MAX_ENTRIES_SEQUENTIAL: usize = 32;

/// Holds the settings of one scan, and where its findings go.
pub struct Scan<'a> {
    pub root: &'a Path,
    pub patterns: &'a Arc<Patterns>,
    pub user: &'a UserDirs,
    pub max_file_bytes: u64,
    /// The filesystem's clock before the scan began.
    pub clock: Time,
    /// When the disk was last recorded.
    pub last_recorded: Time,
    /// Whether to forget the rules of ignore files that have vanished.
    pub drop_lost_rules: bool,
    pub store: &'a dyn ScanStore,
    pub observer: &'a dyn ScanObserver,
}

impl Scan<'_> {
    /// Compares `scope` of the project with the stored rows, and reports each difference to the store.
    pub fn run(&self, scope: &Scope) -> Result<()> {
        let failure = || format!("cannot read the project's folder, {}", self.root.display());
        let context = DirContext {
            path: ProjectPath::root(),
            scope,
            rules: &Rules::above_root(self.patterns, self.user),
            verdict: Verdict::Record,
            must_rejudge: false,
            unseen_slot: Slot::Absent,
            changed: Time::default(),
            arrived: Time::default(),
        };
        let root = Dir::open(self.root).with_context(failure)?;
        let stat = root.own_stat().with_context(failure)?;
        self.scan_dir(&LazyDir::new(&root), stat, context)?.map_err(|_| anyhow!(failure()))
    }

    /// Scans a directory and all that is in scope below it. `stat` is its own, from just now.
    fn scan_dir(&self, dir: &LazyDir, stat: Stat, context: DirContext) -> Result<Scanned<()>> {
        let mut state = DirState::new(self.store.dir_row(&context.path)?, stat, context.scope);
        let is_newly_watched = state.is_whole && self.observer.sets_watches();
        if is_newly_watched {
            self.observer.on_enter_dir(&context.path.on_disk(self.root));
        }
        // A stat from before the watch was set is taken again, or a change in between would be missed.
        let must_open = is_newly_watched
            || state.needs_listing()
            || state.known.items.len() > MAX_ENTRIES_UNOPENED;
        if must_open && let Err(error) = state.refresh(dir) {
            return Ok(Err(Missed::from_error(error)?));
        }

        let has_git = state.has_git();
        let repository =
            if has_git { Repository::at(&context.path.on_disk(self.root)) } else { None };
        let is_worktree = repository.as_ref().is_some_and(Repository::is_linked_worktree);
        if !context.path.is_root() && (is_worktree || state.lists(STORE_DIR.as_bytes())) {
            return Ok(Err(Missed::Skipped(SkipReason::OtherProject)));
        }

        let stamp = state.stat.settled_stamp(self.clock);
        let mut row = DirRow { stamp, has_git, ..DirRow::default() };
        let rules = self.load_rules(dir, &context, &state, repository, &mut row)?;

        let DirState { known, is_new, stat, mut listing, .. } = state;
        let must_rejudge = context.must_rejudge || have_rules_changed(&known, &row);
        let context = DirContext {
            scope: if must_rejudge { &Scope::Everything } else { context.scope },
            rules: &rules,
            must_rejudge,
            changed: stat.changed,
            arrived: if is_new { context.arrived.max(stat.changed) } else { context.arrived },
            ..context
        };
        if let Some(listing) = &mut listing {
            sort_listing(listing);
            self.report_removed_entries(&context, &known, listing)?;
        }
        let entries = PendingEntry::all(&known, listing.as_deref());
        let items = self.scan_entries(dir, &context, entries)?;
        // A directory cannot lose a name and keep its stamp, so one above it was moved meanwhile.
        if listing.is_none() && items.len() != known.items.len() {
            row.stamp = None;
        }
        if is_new || !row.equals_with_items(&items, &known) {
            row.items = items
                .into_iter()
                .map(|(name, seen)| DirItem { name: name.clone(), seen, judged: true })
                .collect();
            let difference = if is_new { RowChange::Added } else { RowChange::Changed };
            self.store.report_dir_row(context.path, Some(&row), difference)?;
        }
        Ok(Ok(()))
    }

    /// Returns the rules inside a directory: those from above, those of a `repository` that starts
    /// here, and its ignore file. What they were made from goes into the directory's new `row`.
    fn load_rules<'r>(
        &self,
        dir: &LazyDir,
        context: &DirContext<'r>,
        state: &DirState,
        repository: Option<Repository>,
        row: &mut DirRow,
    ) -> Result<Cow<'r, Rules>> {
        let known = &state.known;
        let mut rules = Cow::Borrowed(context.rules);
        let owns_index = repository.is_some() || context.path.is_root();
        if let Some(repository) = repository {
            rules.to_mut().add_repository(repository);
        }
        if owns_index && let Some(tracked) = &rules.tracked {
            let has_gained_git = row.has_git && !known.has_git;
            if state.is_whole || has_gained_git {
                self.observer.on_enter_dir(&tracked.repository.git_dir);
            }
            row.git_index = tracked.fingerprint(known.git_index);
        }

        let had_ignore_file = known.ignore_file.is_some() || known.get(IGNORE_FILE).is_some();
        if !context.is_ignored() && (had_ignore_file || state.lists(IGNORE_FILE)) {
            let reader = self.ignore_file_reader();
            row.ignore_file = reader.load(dir, &context.path, known.ignore_file.as_ref())?;
        }
        if let Some(file) = &row.ignore_file {
            rules.to_mut().add_text(&context.path.on_disk(self.root), &file.text);
        }
        row.rules = rules.digest ^ u64::from(context.is_ignored());
        Ok(rules)
    }

    /// Reports the entries of the `known` row that a sorted `listing` no longer has.
    fn report_removed_entries(
        &self,
        context: &DirContext,
        known: &DirRow,
        listing: &[DirEntry],
    ) -> Result<()> {
        for DirItem { name, seen, .. } in &known.items {
            if listing.binary_search_by(|(listed, _)| listed.cmp(name)).is_err() {
                report_edits(self.store, context, name, Some(*seen), None, context.changed)?;
            }
        }
        Ok(())
    }

    /// Scans a directory's entries, in parallel if that pays. Returns those that are there, in order.
    fn scan_entries<'n>(
        &self,
        dir: &LazyDir,
        context: &DirContext,
        entries: Vec<PendingEntry<'n>>,
    ) -> Result<Vec<(&'n BString, ScanEntry)>> {
        let scan = |entry: &PendingEntry<'n>| {
            let seen = self.scan_entry(dir, context, entry).transpose()?;
            Some(seen.map(|seen| (entry.name, seen)))
        };
        let is_worth_threads = context.scope.is_wide()
            && (entries.len() > MAX_ENTRIES_SEQUENTIAL
                || entries.iter().filter(|entry| entry.may_be_costly()).count() > 1);
        if is_worth_threads {
            entries.par_iter().filter_map(scan).collect()
        } else {
            entries.iter().filter_map(scan).collect()
        }
    }

    /// Scans one entry and reports how it has changed. Returns `None` if nothing is there.
    fn scan_entry(
        &self,
        dir: &LazyDir,
        context: &DirContext,
        entry: &PendingEntry,
    ) -> Result<Option<ScanEntry>> {
        let scope = context.scope.child(entry.name);
        // Whether a file is a side file depends on other files, so no verdict on it lasts.
        let may_be_side_file =
            entry.kind != Some(PathKind::Dir) && database::database_of(entry.name).is_some();
        let must_rejudge = context.must_rejudge || (may_be_side_file && scope.is_some());
        // This is what the last scan saw, if its verdict still holds.
        let cached = entry.known.filter(|item| item.judged && !must_rejudge).map(|item| item.seen);
        if let Some(seen) = cached {
            let is_same_kind = kind_of(seen).is_none() || kind_of(seen) == entry.kind;
            if is_same_kind && (scope.is_none() || matches!(seen, ScanEntry::Ignored { .. })) {
                return Ok(Some(seen));
            }
        }
        let scope = match scope {
            Some(scope) if cached.is_some() => scope,
            _ => &Scope::Everything,
        };

        let scanned = match entry.stat(dir) {
            Err(error) => Err(Missed::from_error(error)?),
            Ok(stat) if may_be_side_file && is_side_file(dir, entry.name, &stat) => {
                Ok(Found { seen: ScanEntry::Ignored { is_dir: false }, changed: context.changed })
            }
            Ok(stat) => self.judge_and_scan(dir, context, entry, stat, cached, scope)?,
        };
        let time = scanned.map_or(context.changed, |found| found.changed);
        let seen = match scanned {
            Ok(found) => Some(found.seen),
            Err(Missed::Skipped(reason)) => Some(ScanEntry::Unprotected(reason)),
            Err(Missed::Absent) => None,
        };
        if seen != entry.last_seen() {
            report_edits(self.store, context, entry.name, entry.last_seen(), seen, time)?;
        }
        Ok(seen)
    }

    /// Applies the ignore rules to an entry that exists, and then enters or reads it.
    fn judge_and_scan(
        &self,
        dir: &LazyDir,
        context: &DirContext,
        entry: &PendingEntry,
        stat: Stat,
        cached: Option<ScanEntry>,
        scope: &Scope,
    ) -> Result<Scanned<Found>> {
        let kind = stat.kind.path_kind();
        let verdict = self.verdict(context, entry.name, kind, cached);
        if verdict == Verdict::Ignore {
            let seen = ScanEntry::Ignored { is_dir: kind == PathKind::Dir };
            return Ok(Ok(Found { seen, changed: context.changed }));
        }
        let is_name_checked = cached.and_then(kind_of).is_some();
        if !is_name_checked && is_reserved(entry.name) {
            return Ok(Err(Missed::Skipped(SkipReason::ReservedName)));
        }
        if kind == PathKind::File {
            return self.scan_file(dir, context, entry, stat);
        }
        let child = DirContext {
            path: context.path.join(entry.name),
            scope,
            verdict,
            unseen_slot: entry.last_seen().map_or(context.unseen_slot, ScanEntry::slot_inside),
            ..*context
        };
        let seen = ScanEntry::Dir { ignored: child.is_ignored() };
        let scanned = self.scan_dir(&dir.child(entry.name), stat, child)?;
        Ok(scanned.map(|()| Found { seen, changed: context.changed }))
    }

    /// Returns the verdict on an entry: the one that `cached` implies, or else the rules'.
    fn verdict(
        &self,
        context: &DirContext,
        name: &[u8],
        kind: PathKind,
        cached: Option<ScanEntry>,
    ) -> Verdict {
        match (cached, kind) {
            (Some(ScanEntry::File { .. }), PathKind::File)
            | (Some(ScanEntry::Dir { ignored: false }), PathKind::Dir) => Verdict::Record,
            (Some(ScanEntry::Dir { ignored: true }), PathKind::Dir) => Verdict::EnterIgnored,
            _ => {
                let on_disk = context.path.join(name).on_disk(self.root);
                context.rules.judge(&on_disk, name, kind, context.verdict)
            }
        }
    }

    /// Scans a file that is to be recorded, unless the observer leaves it to a later scan.
    fn scan_file(
        &self,
        dir: &LazyDir,
        context: &DirContext,
        entry: &PendingEntry,
        stat: Stat,
    ) -> Result<Scanned<Found>> {
        let is_new = entry.known.is_none();
        let file = ChangedFile { dir: &context.path, name: entry.name, size: stat.size, is_new };
        if !entry.is_unchanged_file(&stat) && self.observer.should_defer(&file) {
            match entry.last_seen() {
                None => return Ok(Err(Missed::Absent)),
                Some(seen @ ScanEntry::File { .. }) => {
                    return Ok(Ok(Found { seen, changed: context.changed }));
                }
                // There is no recorded version to keep, so the file is read all the same.
                Some(_) => {}
            }
        }
        let mut scanned = self.file_reader().scan(dir, entry, stat)?;
        // A file keeps its old times when its directory is moved here.
        if let Ok(found) = &mut scanned
            && found.changed <= self.last_recorded
        {
            found.changed = found.changed.max(context.arrived);
        }
        Ok(scanned)
    }

    fn file_reader(&self) -> FileReader<'_> {
        FileReader {
            store: self.store,
            observer: self.observer,
            max_file_bytes: self.max_file_bytes,
            clock: self.clock,
        }
    }

    fn ignore_file_reader(&self) -> IgnoreFileReader<'_> {
        IgnoreFileReader {
            root: self.root,
            store: self.store,
            max_file_bytes: self.max_file_bytes,
            clock: self.clock,
            drop_lost_rules: self.drop_lost_rules,
        }
    }
}

/// Holds one directory as the last scan left it, beside what the disk says of it.
struct DirState {
    /// The directory's last row, which is empty if it is new.
    known: DirRow,
    is_new: bool,
    /// Whether every entry must be looked at, and not only some.
    is_whole: bool,
    stat: Stat,
    /// The directory's entries, if they may differ from those of `known`.
    listing: Option<Vec<DirEntry>>,
}

impl DirState {
    fn new(known: Option<DirRow>, stat: Stat, scope: &Scope) -> Self {
        let is_new = known.is_none();
        let is_whole = is_new || *scope == Scope::Everything;
        Self { known: known.unwrap_or_default(), is_new, is_whole, stat, listing: None }
    }

    /// Returns whether the directory's names may have changed since its last row.
    fn needs_listing(&self) -> bool {
        self.known.stamp != Some(self.stat.stamp) || (self.is_whole && !Dir::HAS_RELIABLE_STAMPS)
    }

    /// Opens the directory, takes its stat again, and lists it if that stat calls for it.
    fn refresh(&mut self, dir: &LazyDir) -> io::Result<()> {
        let dir = dir.open()?;
        self.stat = dir.own_stat()?;
        if self.needs_listing() {
            self.listing = Some(dir.list()?);
        }
        Ok(())
    }

    /// Returns whether the directory has been listed, and `name` is in the listing.
    fn lists(&self, name: &[u8]) -> bool {
        self.listing.iter().flatten().any(|(listed, _)| listed == name)
    }

    fn has_git(&self) -> bool {
        if self.listing.is_some() { self.lists(GIT_DIR) } else { self.known.has_git }
    }
}

/// Returns whether two rows of a directory were made under different rules or tracked paths.
fn have_rules_changed(old: &DirRow, new: &DirRow) -> bool {
    let tracked_paths = |row: &DirRow| row.git_index.map(|index| index.paths);
    old.rules != new.rules || tracked_paths(old) != tracked_paths(new)
}

/// Sorts a listing by name, and drops from it repeated names and whydid's and git's own.
fn sort_listing(listing: &mut Vec<DirEntry>) {
    listing.retain(|(name, _)| !is_internal(name));
    listing.sort_unstable();
    listing.dedup_by(|(name, _), (previous, _)| name == previous);
}

/// Returns whether an entry is a database's side file, and not just named like one.
fn is_side_file(dir: &LazyDir, name: &[u8], stat: &Stat) -> bool {
    stat.kind.is_regular_file()
        && database::is_side_file(name, |name| {
            dir.open().map_or(Vec::new(), |dir| database::read_header(dir, name))
        })
}
