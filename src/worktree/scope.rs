use std::collections::BTreeMap;

use bstr::BString;

use super::database::database_of;
use crate::model::ProjectPath;

/// The part of a folder that a scan must look at.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Everything,
    /// These names, and any that are new.
    Names(BTreeMap<BString, Scope>),
}

impl Default for Scope {
    fn default() -> Self {
        Self::Names(BTreeMap::new())
    }
}

impl Scope {
    /// Adds a file, or a folder with all that is in it. A side file brings its database along.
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

    pub(super) fn of(&self, name: &BString) -> Option<&Self> {
        match self {
            Self::Everything => Some(self),
            Self::Names(names) => names.get(name),
        }
    }

    /// Whether there is enough to do here to be worth waking other threads.
    pub(super) fn is_wide(&self) -> bool {
        !matches!(self, Self::Names(names) if names.len() < 8)
    }
}

impl<'a> FromIterator<&'a ProjectPath> for Scope {
    fn from_iter<I: IntoIterator<Item = &'a ProjectPath>>(paths: I) -> Self {
        let mut scope = Self::default();
        paths.into_iter().for_each(|path| scope.add(path));
        scope
    }
}
