//! Says where each file of a version comes from: the history, or the project as it is today.

use std::collections::HashSet;
use std::path::Path;

use super::mirror::Source;
use super::{Version, databases};
use crate::model::{ProjectPath, Tree};

pub struct Sources<'a> {
    pub project: &'a Path,
    pub present: &'a Tree,
    /// The files that are not recorded, and are today's in every version.
    pub from_disk: HashSet<ProjectPath>,
}

impl Sources<'_> {
    /// Returns `None` if the copy must have no file at `path`.
    pub fn of(&self, path: &ProjectPath, version: &Version) -> Option<Source> {
        let source = self.by_itself(path, version)?;
        let Some(database) = self.database_of(path, version) else { return Some(source) };
        let is_of_same_moment = match (source, self.by_itself(&database, version)?) {
            (Source::Disk, Source::Disk) => true,
            // An early history holds side files, each beside the database that it belongs to.
            (Source::Recorded(_), Source::Recorded(_)) => {
                version.contains_key(path) || !version.contains_key(&database)
            }
            _ => false,
        };
        is_of_same_moment.then_some(source)
    }

    fn by_itself(&self, path: &ProjectPath, version: &Version) -> Option<Source> {
        let entry = version.get(path).copied().unwrap_or_else(|| self.present.get(path).copied());
        entry
            .map(Source::Recorded)
            .or_else(|| self.from_disk.contains(path).then_some(Source::Disk))
    }

    /// Returns the SQLite database that `path` is a side file of.
    fn database_of(&self, path: &ProjectPath, version: &Version) -> Option<ProjectPath> {
        let database = ProjectPath::new(databases::database_name(path.as_bytes())?);
        let is_known = version.contains_key(&database)
            || self.present.contains_key(&database)
            || self.from_disk.contains(&database);
        (is_known && !databases::is_other_file(&database.on_disk(self.project))).then_some(database)
    }
}
