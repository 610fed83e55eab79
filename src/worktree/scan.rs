//! Comparing the disk with the folders as last scanned. This file walks folders; `visit` looks at
//! each name in one.
//!
//! An unchanged folder costs one stat of itself and one of each file in it: no listing, no ignore
//! matching and no write.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use bstr::BString;
use rayon::prelude::*;

use super::database::WAL;
use super::lazy_dir::LazyDir;
use super::names::{GIT, is_machinery};
use super::rules::Rules;
use super::visit::{Name, gap_for};
use super::{Patterns, Repository, Scope};
use crate::model::{
    ContentHash, Edit, Folder, Gap, IGNORE_FILE, Item, ProjectPath, STORE_FOLDER, Seen, Slot, Time,
    UserDirs,
};
use crate::platform::{Dir, Stat};

/// A folder with more names than this is worth opening.
const FEW_NAMES: usize = 8;
/// One with more than this is worth sharing among threads.
const MANY_NAMES: usize = 32;

/// What a scan needs of the store, and where its findings go.
pub trait Memory: Sync {
    fn folder(&self, path: &ProjectPath) -> Result<Option<Folder>>;

    /// Stores all that `source` gives. The inner error is the source's own.
    fn keep(
        &self,
        source: &mut dyn Read,
        size: u64,
        previous: Option<ContentHash>,
    ) -> Result<io::Result<ContentHash>>;

    fn note_edit(&self, edit: Edit);

    /// A row that is not as it was; `None` for a folder that is gone or out of view.
    fn note_folder(&self, path: ProjectPath, row: Option<&Folder>, how: Difference) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    NewFolder,
    Content,
}

/// Hears of a scan's progress, from several threads.
pub trait Observer: Sync {
    /// Without watches, a scan saves itself [`Self::entering`] each folder and looking at it again.
    fn sets_watches(&self) -> bool {
        false
    }

    /// Called before a whole folder, or git's own, is looked at: a watch set here misses nothing.
    fn entering(&self, _folder: &Path) {}

    /// What a first snapshot is about to read.
    fn surveyed(&self, _files: u64, _bytes: u64) {}

    fn stored(&self, _bytes: u64) {}

    /// Whether to leave a changed file as it was last recorded, for now.
    fn puts_off(&self, _folder: &ProjectPath, _name: &[u8], _size: u64, _is_new: bool) -> bool {
        false
    }
}

impl Observer for () {}

pub struct Scan<'a> {
    pub root: &'a Path,
    pub patterns: &'a Arc<Patterns>,
    pub user: &'a UserDirs,
    pub max_file_bytes: u64,
    /// The filesystem's clock before the scan began.
    pub clock: Time,
    /// When the disk was last recorded.
    pub since: Time,
    /// Forget the rules of ignore files that have vanished.
    pub drop_lost_rules: bool,
    pub memory: &'a dyn Memory,
    pub observer: &'a dyn Observer,
}

/// One folder in the course of a scan.
#[derive(Clone)]
pub(super) struct Site<'a> {
    pub path: ProjectPath,
    pub scope: &'a Scope,
    pub rules: &'a Rules,
    pub is_ignored: bool,
    /// Earlier verdicts on its names no longer hold.
    pub rejudge: bool,
    /// What a name with no row was before: absent, unless this folder has just come into view.
    pub unknown: Slot,
    /// When the folder last changed, and the latest such time of it and any new folder above it.
    pub changed: Time,
    pub arrived: Time,
}

/// A name, and whether it is a folder if the listing tells.
type Listed = (BString, Option<bool>);

/// Why a folder or file has no row or entry. `None` if it is gone.
pub(super) type Missed = Option<Gap>;

impl Scan<'_> {
    pub fn run(&self, scope: &Scope) -> Result<()> {
        let cannot = || format!("cannot read the project's folder, {}", self.root.display());
        let site = Site {
            path: ProjectPath::root(),
            scope,
            rules: &Rules::outside(self.patterns, self.user),
            is_ignored: false,
            rejudge: false,
            unknown: Slot::Absent,
            changed: Time::default(),
            arrived: Time::default(),
        };
        let root = Dir::open(self.root).with_context(cannot)?;
        let stat = root.own_stat().with_context(cannot)?;
        self.folder(&LazyDir::of(&root), stat, site)?.map_err(|_| anyhow!(cannot()))
    }

    /// `stat` is the folder's own, from just now.
    pub(super) fn folder(
        &self,
        dir: &LazyDir,
        stat: Stat,
        site: Site,
    ) -> Result<Result<(), Missed>> {
        let known = self.memory.folder(&site.path)?;
        let disk = || site.path.on_disk(self.root);
        let is_whole = known.is_none() || *site.scope == Scope::Everything;
        let is_watched_anew = is_whole && self.observer.sets_watches();
        if is_watched_anew {
            self.observer.entering(&disk());
        }
        let is_new = known.is_none();
        let known = known.unwrap_or_default();
        let is_stale =
            |stat: &Stat| known.stamp != Some(stat.stamp) || is_whole && !Dir::STAMPS_ARE_SURE;
        let look = || {
            if !is_watched_anew && !is_stale(&stat) && known.items.len() <= FEW_NAMES {
                return Ok((stat, None));
            }
            let dir = dir.open()?;
            let stat = dir.own_stat()?;
            Ok((stat, is_stale(&stat).then(|| dir.list()).transpose()?))
        };
        let (stat, listing) = match look() {
            Ok(looked) => looked,
            Err(error) => return Ok(Err(gap_for(error)?)),
        };
        let lists = |name: &[u8]| listing.iter().flatten().any(|(listed, _)| listed == name);

        let has_git = if listing.is_some() { lists(GIT) } else { known.has_git };
        let repository = has_git.then(|| Repository::at(&disk())).flatten();
        let is_worktree = repository.as_ref().is_some_and(Repository::is_linked_worktree);
        if !site.path.is_root() && (is_worktree || lists(STORE_FOLDER.as_bytes())) {
            return Ok(Err(Some(Gap::OtherProject)));
        }

        let mut row =
            Folder { stamp: stat.settled_stamp(self.clock), has_git, ..Folder::default() };
        let mut rules = Cow::Borrowed(site.rules);
        let owns_index = repository.is_some() || site.path.is_root();
        if let Some(repository) = repository {
            rules.to_mut().enter(repository);
        }
        if let Some(tracked) = rules.tracked.as_ref().filter(|_| owns_index) {
            if is_whole || !known.has_git && has_git {
                self.observer.entering(&tracked.repository.git_dir);
            }
            row.git_index = tracked.fingerprint(known.git_index);
        }
        let had_ignore_file = known.ignore_file.is_some() || known.get(IGNORE_FILE).is_some();
        if !site.is_ignored && (had_ignore_file || lists(IGNORE_FILE)) {
            row.ignore_file = self.ignore_file(dir, &site.path, known.ignore_file.as_ref())?;
        }
        if let Some(file) = &row.ignore_file {
            rules.to_mut().add(&disk(), &file.text);
        }
        row.rules = rules.digest ^ u64::from(site.is_ignored);

        let tracked_paths = |row: &Folder| row.git_index.map(|index| index.paths);
        let rejudge = site.rejudge
            || row.rules != known.rules
            || tracked_paths(&row) != tracked_paths(&known);
        let site = Site {
            scope: if rejudge { &Scope::Everything } else { site.scope },
            rules: &rules,
            rejudge,
            changed: stat.changed,
            arrived: if is_new { site.arrived.max(stat.changed) } else { site.arrived },
            ..site
        };
        let is_listed = listing.is_some();
        let listing = listing.map(|listing| self.sift(&site, &known, listing)).transpose()?;
        let items = self.items(dir, &site, &known, listing.as_deref())?;
        // A folder cannot lose a name and keep its stamp, so one above it was moved meanwhile.
        row.stamp = row.stamp.filter(|_| is_listed || items.len() == known.items.len());
        if is_new || !row.with_items_is(&items, &known) {
            let item =
                |(name, seen): (&BString, _)| Item { name: name.clone(), seen, judged: true };
            row.items = items.into_iter().map(item).collect();
            let how = if is_new { Difference::NewFolder } else { Difference::Content };
            self.memory.note_folder(site.path, Some(&row), how)?;
        }
        Ok(Ok(()))
    }

    /// Sorts a listing without whydid's and git's own names, and notes what has gone from it.
    fn sift(&self, site: &Site, known: &Folder, mut listing: Vec<Listed>) -> Result<Vec<Listed>> {
        listing.retain(|(name, _)| !is_machinery(name));
        listing.sort_unstable();
        listing.dedup_by(|a, b| a.0 == b.0);
        let is_gone =
            |item: &&Item| listing.binary_search_by(|(name, _)| name.cmp(&item.name)).is_err();
        for item in known.items.iter().filter(is_gone) {
            self.note(site, &item.name, Some(item.seen), None, site.changed)?;
        }
        Ok(listing)
    }

    fn items<'n>(
        &self,
        dir: &LazyDir,
        site: &Site,
        known: &'n Folder,
        listing: Option<&'n [Listed]>,
    ) -> Result<Vec<(&'n BString, Seen)>> {
        let with_row = |(name, is_folder): &'n Listed| Name {
            name,
            known: known.position(name).ok().map(|index| &known.items[index]),
            is_folder: *is_folder,
            has_wal: false,
        };
        let mut names: Vec<Name> = match listing {
            None => known.items.iter().map(Name::known).collect(),
            Some(listing) => listing.iter().map(with_row).collect(),
        };
        for index in 0..names.len() {
            if let Some(database) = names[index].name.strip_suffix(WAL)
                && let Ok(found) = names.binary_search_by(|it| it.name.as_slice().cmp(database))
            {
                names[found].has_wal = true;
            }
        }
        let visit = |name: &Name<'n>| {
            let seen = self.visit(dir, site, name).transpose()?;
            Some(seen.map(|seen| (name.name, seen)))
        };
        // A folder or a new file can be much work. A known file is most often one stat.
        let heavy =
            names.iter().filter(|name| name.known.is_none() || name.is_folder != Some(false));
        match site.scope.is_wide() && (names.len() > MANY_NAMES || heavy.count() > 1) {
            true => names.par_iter().filter_map(visit).collect(),
            false => names.iter().filter_map(visit).collect(),
        }
    }

    /// Notes the edits implied by what was and is at one name.
    pub(super) fn note(
        &self,
        site: &Site,
        name: &[u8],
        was: Option<Seen>,
        is: Option<Seen>,
        time: Time,
    ) -> Result<()> {
        if matches!(was, Some(Seen::Folder { .. })) && !matches!(is, Some(Seen::Folder { .. })) {
            self.lose_folder(
                site,
                site.path.join(name),
                is.map_or(Slot::Absent, Seen::slot_inside),
            )?;
        }
        let (before, after) =
            (was.map_or(site.unknown, Seen::slot), is.map_or(Slot::Absent, Seen::slot));
        if before != after && (before.entry().is_some() || after.entry().is_some()) {
            self.memory.note_edit(Edit::new(site.path.join(name), before, after, time));
        }
        Ok(())
    }

    fn lose_folder(&self, site: &Site, path: ProjectPath, fate: Slot) -> Result<()> {
        for item in self.memory.folder(&path)?.unwrap_or_default().items {
            let path = path.join(&item.name);
            match item.seen {
                Seen::Folder { .. } => self.lose_folder(site, path, fate)?,
                Seen::File { entry, .. } => {
                    self.memory.note_edit(Edit::new(path, Slot::Present(entry), fate, site.changed))
                }
                Seen::Ignored { .. } | Seen::Unprotected(_) => {}
            }
        }
        self.memory.note_folder(path, None, Difference::Content)
    }
}
