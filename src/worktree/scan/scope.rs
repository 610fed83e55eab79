//! Limiting a scan to the paths that may have changed.

use std::collections::BTreeMap;

use bstr::BString;

use crate::model::ProjectPath;
use crate::worktree::database::database_of;

/// A scope with fewer names than this is not worth waking other threads for.
const MIN_WIDE_NAMES: usize = 8;

/// The part of a directory that a scan must look at.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Everything,
    /// These names, each with its own scope, and any names that are new.
    Names(BTreeMap<BString, Scope>),
}

impl Default for Scope {
    fn default() -> Self {
        Self::Names(BTreeMap::new())
    }
}

impl Scope {
    /// Adds a file, or a directory with all that is in it. A side file brings its database along.
    pub fn add(&mut self, path: &ProjectPath) {
        if let Some(database) = database_of(path.name()) {
            self.add(&path.parent().unwrap_or_default().join(database));
        }
        let mut scope = self;
        for name in path.names() {
            match scope {
                Self::Everything => return,
                Self::Names(names) => scope = names.entry(name.to_owned()).or_default(),
            }
        }
        *scope = Self::Everything;
    }

    /// Returns the scope of one entry in the directory, or `None` if the entry is out of scope.
    pub(super) fn child(&self, name: &BString) -> Option<&Self> {
        match self {
            Self::Everything => Some(self),
            Self::Names(names) => names.get(name),
        }
    }

    /// Returns whether there is enough to do here to be worth waking other threads.
    pub(super) fn is_wide(&self) -> bool {
        match self {
            Self::Everything => true,
            Self::Names(names) => names.len() >= MIN_WIDE_NAMES,
        }
    }
}

impl<'a> FromIterator<&'a ProjectPath> for Scope {
    fn from_iter<I: IntoIterator<Item = &'a ProjectPath>>(paths: I) -> Self {
        let mut scope = Self::default();
        for path in paths {
            scope.add(path);
        }
        scope
    }
}
