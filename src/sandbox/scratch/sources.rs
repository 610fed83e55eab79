//! Says where each file of a version comes from: the history, or the project as it is today.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::databases;
use crate::model::{Entry, ProjectPath, Tree};

/// A version of the project, as the files in which it differs from the present. `None` stands for a
/// file that it lacks.
pub type TreeDelta = BTreeMap<ProjectPath, Option<Entry>>;

/// Where the content of a file in the copy comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSource {
    /// It is read from the history.
    Recorded(Entry),
    /// It is copied from the project as it is today.
    Disk,
}

/// The files that every version starts from.
pub struct Sources<'a> {
    pub project: &'a Path,
    pub present: &'a Tree,
    /// The files that are not recorded, and are today's in every version.
    pub from_disk: HashSet<ProjectPath>,
}

impl Sources<'_> {
    /// Returns the source of `path` in a version, or `None` if the copy must have no file there.
    /// A side file of SQLite's is left out unless it is from the same moment as its database.
    pub fn of(&self, path: &ProjectPath, version: &TreeDelta) -> Option<FileSource> {
        let source = self.look_up(path, version)?;
        let Some(database) = self.database_of(path, version) else { return Some(source) };
        let is_of_same_moment = match (source, self.look_up(&database, version)?) {
            (FileSource::Disk, FileSource::Disk) => true,
            // An early history holds side files, each beside the database that it belongs to.
            (FileSource::Recorded(_), FileSource::Recorded(_)) => {
                version.contains_key(path) || !version.contains_key(&database)
            }
            _ => false,
        };
        is_of_same_moment.then_some(source)
    }

    /// Returns the source of `path` in a version, without regard to databases.
    fn look_up(&self, path: &ProjectPath, version: &TreeDelta) -> Option<FileSource> {
        let recorded = match version.get(path) {
            Some(entry) => *entry,
            None => self.present.get(path).copied(),
        };
        match recorded {
            Some(entry) => Some(FileSource::Recorded(entry)),
            None if self.from_disk.contains(path) => Some(FileSource::Disk),
            None => None,
        }
    }

    /// Returns the SQLite database that `path` is a side file of.
    fn database_of(&self, path: &ProjectPath, version: &TreeDelta) -> Option<ProjectPath> {
        let database = databases::database_of(path)?;
        let is_known = version.contains_key(&database)
            || self.present.contains_key(&database)
            || self.from_disk.contains(&database);
        (is_known && !databases::is_other_file(&database.on_disk(self.project))).then_some(database)
    }
}
