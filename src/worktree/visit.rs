//! Looking at one name in a folder.

use std::io::{self, Read};

use anyhow::{Context, Result};
use bstr::BString;

use super::lazy_dir::LazyDir;
use super::names::is_reserved;
use super::read::is_gone;
use super::rules::Verdict;
use super::scan::{Missed, Site};
use super::{Scan, Scope, database};
use crate::model::{Entry, FileKind, Gap, Item, Refused, Seen, Time};
use crate::platform::{NodeKind, Stat};

pub(super) struct Name<'a> {
    pub name: &'a BString,
    pub known: Option<&'a Item>,
    /// What the folder's listing says.
    pub is_folder: Option<bool>,
    /// The folder also lists a name that would be this file's write-ahead log.
    pub has_wal: bool,
}

impl<'a> Name<'a> {
    pub fn known(item: &'a Item) -> Self {
        Self {
            name: &item.name,
            known: Some(item),
            is_folder: item.seen.is_folder(),
            has_wal: false,
        }
    }
}

/// What a failure to read a path says about it. Running out of handles or memory says nothing.
pub(super) fn gap_for(error: io::Error) -> Result<Missed> {
    if let Some(Refused(gap)) = error.get_ref().and_then(|error| error.downcast_ref()) {
        return Ok(Some(*gap));
    }
    let is_out_of_handles = cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24));
    if is_out_of_handles || error.kind() == io::ErrorKind::OutOfMemory {
        return Err(error).context("cannot scan the project");
    }
    Ok((!is_gone(&error)).then_some(Gap::Unreadable))
}

/// Returns a file's stat, which for a database also changes with its write-ahead log.
fn stat_with_wal(dir: &LazyDir, name: &[u8], has_wal: bool) -> io::Result<Stat> {
    let stat = dir.stat(name)?;
    if !has_wal || stat.kind == NodeKind::Folder {
        return Ok(stat);
    }
    Ok(dir.stat(&[name, database::WAL].concat()).map_or(stat, |wal| stat.joined(wal)))
}

fn is_side_file(dir: &LazyDir, name: &[u8], stat: &Stat) -> bool {
    let start_of = |name: &[u8]| dir.open().map_or(Vec::new(), |it| database::start_of(it, name));
    matches!(stat.kind, NodeKind::File(FileKind::File { .. }))
        && database::is_side_file(name, start_of)
}

impl Scan<'_> {
    pub(super) fn visit(&self, dir: &LazyDir, site: &Site, name: &Name) -> Result<Option<Seen>> {
        let Name { name, known, is_folder, has_wal } = *name;
        let was = known.map(|item| item.seen);
        let scope = site.scope.of(name);
        // Whether a name is a side file's depends on other files, so no verdict on it lasts.
        let may_be_side_file = is_folder != Some(true) && database::database_of(name).is_some();
        let is_judged_anew = site.rejudge || may_be_side_file && scope.is_some();
        let standing = known.filter(|item| item.judged && !is_judged_anew).map(|item| item.seen);
        if let Some(seen) = standing {
            let is_same_kind = seen.is_folder().is_none() || seen.is_folder() == is_folder;
            if is_same_kind && (scope.is_none() || matches!(seen, Seen::Ignored { .. })) {
                return Ok(Some(seen));
            }
        }
        let scope = scope.filter(|_| standing.is_some()).unwrap_or(&Scope::Everything);
        let mut time = site.changed;
        let found = match stat_with_wal(dir, name, has_wal) {
            Err(error) => Err(gap_for(error)?),
            Ok(stat) if may_be_side_file && is_side_file(dir, name, &stat) => {
                Ok(Seen::Ignored { is_folder: false })
            }
            Ok(stat) => match (self.verdict(site, name, &stat, standing), stat.kind) {
                (Verdict::Ignore, kind) => {
                    Ok(Seen::Ignored { is_folder: kind == NodeKind::Folder })
                }
                _ if standing.is_none_or(|seen| seen.is_folder().is_none())
                    && is_reserved(name) =>
                {
                    Err(Some(Gap::ReservedName))
                }
                (verdict, NodeKind::Folder) => {
                    let site = Site {
                        path: site.path.join(name),
                        scope,
                        is_ignored: verdict == Verdict::Enter,
                        unknown: was.map_or(site.unknown, Seen::slot_inside),
                        ..site.clone()
                    };
                    let seen = Seen::Folder { ignored: site.is_ignored };
                    self.folder(&dir.child(name), stat, site)?.map(|()| seen)
                }
                _ if !matches!(was, Some(Seen::File { stamp, .. }) if stamp == Some(stat.stamp))
                    && self.observer.puts_off(&site.path, name, stat.size, was.is_none())
                    && was.is_none_or(|seen| matches!(seen, Seen::File { .. })) =>
                {
                    was.ok_or(None)
                }
                _ => self.file(dir, name, stat, was, has_wal)?.map(|(seen, changed)| {
                    // A file keeps its old times when its folder is moved here.
                    time = if changed > self.since { changed } else { changed.max(site.arrived) };
                    seen
                }),
            },
        };
        let is = found.map_or_else(|missed| missed.map(Seen::Unprotected), Some);
        if is != was {
            self.note(site, name, was, is, time)?;
        }
        Ok(is)
    }

    fn verdict(&self, site: &Site, name: &[u8], stat: &Stat, standing: Option<Seen>) -> Verdict {
        match (standing, stat.kind == NodeKind::Folder) {
            (Some(Seen::File { .. }), false) | (Some(Seen::Folder { ignored: false }), true) => {
                Verdict::Record
            }
            (Some(Seen::Folder { ignored: true }), true) => Verdict::Enter,
            (_, is_folder) => site.rules.judge(
                &site.path.join(name).on_disk(self.root),
                name,
                is_folder,
                site.is_ignored,
            ),
        }
    }

    /// A file as it is, and when it last changed.
    fn file(
        &self,
        dir: &LazyDir,
        name: &[u8],
        mut stat: Stat,
        was: Option<Seen>,
        has_wal: bool,
    ) -> Result<Result<(Seen, Time), Missed>> {
        const READS: usize = 3;
        if let Some(seen @ Seen::File { stamp, .. }) = was
            && stamp == Some(stat.stamp)
        {
            return Ok(Ok((seen, stat.changed)));
        }
        let previous = was.and_then(|seen| seen.slot().entry());
        if let Some(found) = self.database(dir, name, &stat, previous)? {
            return Ok(found.map(|seen| (seen, stat.changed)));
        }
        let mut found = Err(None);
        // Read again if it changed meanwhile, so as not to record half of two versions.
        for _ in 0..READS {
            let read = self.read(dir, name, &stat, previous)?;
            let after = match stat_with_wal(dir, name, has_wal) {
                Ok(after) => after,
                Err(error) => return Ok(Err(gap_for(error)?)),
            };
            let held_still = after.stamp == stat.stamp;
            let stamp = stat.settled_stamp(self.clock).filter(|_| held_still);
            found = read.map(|entry| (Seen::File { entry, stamp }, stat.changed));
            // A file that another has replaced was read whole all the same. The next scan reads that.
            if held_still || found.is_ok() && after.inode != stat.inode {
                break;
            }
            stat = after;
        }
        Ok(found)
    }

    /// Returns a database as it is, with its log folded in, or `None` for any other file.
    fn database(
        &self,
        dir: &LazyDir,
        name: &[u8],
        stat: &Stat,
        previous: Option<Entry>,
    ) -> Result<Option<Result<Seen, Missed>>> {
        let NodeKind::File(kind @ FileKind::File { .. }) = stat.kind else { return Ok(None) };
        if !database::is_paged(stat.size) || stat.size > self.max_file_bytes {
            return Ok(None);
        }
        let Ok(dir) = dir.open() else { return Ok(None) };
        if !database::is_database(&database::start_of(dir, name)) {
            // An encrypted database is of no use without the rows in its log.
            return Ok(database::has_log(dir, name).then_some(Err(Some(Gap::Unreadable))));
        }
        let copy = dir
            .open_file(name)
            .and_then(|file| database::snapshot(dir, name, &file, self.max_file_bytes));
        let copy = match (copy, previous) {
            (Ok(copy), _) => copy,
            // The writer that kept it changing brings on the next scan.
            (Err(error), Some(entry)) if error.kind() == io::ErrorKind::WouldBlock => {
                return Ok(Some(Ok(Seen::File { entry, stamp: None })));
            }
            (Err(error), _) => return Ok(Some(Err(gap_for(error)?))),
        };
        let size = copy.bytes.len() as u64;
        let hash = match self.memory.keep(&mut &copy.bytes[..], size, previous.map(|it| it.hash))? {
            Ok(hash) => hash,
            Err(error) => return Ok(Some(Err(gap_for(error)?))),
        };
        self.observer.stored(size);
        let stamp = if copy.is_provisional { None } else { stat.settled_stamp(self.clock) };
        Ok(Some(Ok(Seen::File { entry: Entry { hash, kind }, stamp })))
    }

    fn read(
        &self,
        dir: &LazyDir,
        name: &[u8],
        stat: &Stat,
        previous: Option<Entry>,
    ) -> Result<Result<Entry, Missed>> {
        let kind = match stat.kind {
            NodeKind::File(_) if stat.size > self.max_file_bytes => {
                return Ok(Err(Some(Gap::TooLarge)));
            }
            NodeKind::File(kind) => kind,
            NodeKind::Special => return Ok(Err(Some(Gap::Special))),
            NodeKind::Folder => return Ok(Err(None)),
        };
        let source = dir.open().and_then(|dir| match kind {
            FileKind::Symlink => {
                dir.read_link(name).map(|target| Box::new(io::Cursor::new(target)) as Box<dyn Read>)
            }
            FileKind::File { .. } => dir.open_file(name).map(|file| Box::new(file) as _),
        });
        let mut source = match source {
            Ok(source) => source.take(self.max_file_bytes.saturating_add(1)),
            Err(error) => return Ok(Err(gap_for(error)?)),
        };
        match self.memory.keep(&mut source, stat.size, previous.map(|entry| entry.hash))? {
            Ok(_) if source.limit() == 0 => Ok(Err(Some(Gap::TooLarge))),
            Ok(hash) => {
                self.observer.stored(stat.size);
                Ok(Ok(Entry { hash, kind }))
            }
            Err(error) => Ok(Err(gap_for(error)?)),
        }
    }
}
