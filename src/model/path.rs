//! Paths inside a project.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::wording::reorders_text;

/// The directory in a project's root that holds its history.
pub const STORE_DIR: &str = ".whydid";

/// A path below the project's root: the raw bytes of its names, joined by `/`. Empty for the root.
///
/// One read from the store is untrusted: `worktree` checks each name before it touches the disk.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProjectPath(BString);

impl ProjectPath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn new(bytes: impl Into<BString>) -> Self {
        Self(bytes.into())
    }

    /// Returns where an absolute `path` lies below `root`, by its names alone, or `None` if it lies
    /// outside.
    pub fn below(root: &Path, path: &Path) -> Option<Self> {
        let mut plain = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir => drop(plain.pop()),
                other => plain.push(other),
            }
        }
        let names = plain.strip_prefix(root).ok()?.iter();
        Some(names.fold(Self::root(), |path, name| path.join(name.as_encoded_bytes())))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, name: &[u8]) -> Self {
        if self.is_root() {
            return Self::new(name);
        }
        Self::new([self.as_bytes(), b"/", name].concat())
    }

    /// Returns the path's components. The root has none.
    pub fn names(&self) -> impl Iterator<Item = &BStr> {
        // Splitting an empty string yields one empty part.
        self.0.split_str("/").skip(usize::from(self.is_root())).map(BStr::new)
    }

    /// Returns the last component.
    pub fn name(&self) -> &BStr {
        BStr::new(self.0.rsplit_once_str("/").map_or(self.as_bytes(), |(_, name)| name))
    }

    pub fn extension(&self) -> Option<&str> {
        self.name().rsplit_once_str(".")?.1.to_str().ok()
    }

    pub fn parent(&self) -> Option<Self> {
        if self.is_root() {
            return None;
        }
        Some(self.0.rsplit_once_str("/").map_or_else(Self::root, |(dir, _)| Self::new(dir)))
    }

    /// Returns the directories that hold this path, from the nearest to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// Returns whether this is `dir` itself or lies anywhere in it.
    pub fn is_within(&self, dir: &Self) -> bool {
        let rest = self.0.strip_prefix(dir.as_bytes());
        dir.is_root() || rest.is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
    }

    /// Returns whether a list of files and directories picks this path. An empty list picks all.
    pub fn is_picked_by(&self, picks: &[Self]) -> bool {
        picks.is_empty() || picks.iter().any(|pick| self.is_within(pick))
    }

    /// Returns the absolute path, given the project's root.
    pub fn on_disk(&self, root: &Path) -> PathBuf {
        let mut path = root.to_owned();
        path.extend(self.names().map(|name| name.to_os_str_lossy()));
        path
    }
}

impl From<&str> for ProjectPath {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

/// Safe on a terminal: control characters and bytes that are not UTF-8 are written as escapes.
impl fmt::Display for ProjectPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::from(if self.is_root() { "." } else { "" });
        for chunk in self.as_bytes().utf8_chunks() {
            for character in chunk.valid().chars() {
                if character.is_control() || reorders_text(character) {
                    shown.extend(character.escape_default());
                } else {
                    shown.push(character);
                }
            }
            shown.push_str(&chunk.invalid().escape_ascii().to_string());
        }
        f.pad(&shown)
    }
}

impl fmt::Debug for ProjectPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_within_whole_names_only() {
        let path = ProjectPath::from("src/main.rs");
        assert!(path.is_within(&"src".into()) && path.is_within(&path));
        assert!(path.is_within(&ProjectPath::root()));
        assert!(!path.is_within(&"sr".into()));
    }

    #[test]
    fn dots_cannot_lead_out_of_the_root() {
        let below = |path| ProjectPath::below(Path::new("/p"), Path::new(path));
        assert_eq!(below("/p/a/../b/./c"), Some("b/c".into()));
        assert_eq!(below("/p/../q/c"), None);
    }

    #[test]
    fn display_escapes_what_a_terminal_would_obey() {
        let path = ProjectPath::new(&b"caf\xc3\xa9\n\x1b\xff"[..]);
        assert_eq!(path.to_string(), r"café\n\u{1b}\xff");
        assert_eq!(ProjectPath::from("a\u{202e}txt.sh").to_string(), r"a\u{202e}txt.sh");
    }
}
