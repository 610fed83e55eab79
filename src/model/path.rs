use std::fmt;
use std::path::{Component, Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};

/// The folder in a project's root that holds its history.
pub const STORE_FOLDER: &str = ".whydid";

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

    /// Where an absolute `path` lies below `root`, by its names alone. `None` if it lies outside.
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
        match self.is_root() {
            true => Self::new(name),
            false => Self::new([self.as_bytes(), b"/", name].concat()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &BStr> {
        self.0.split_str("/").filter(|_| !self.is_root()).map(BStr::new)
    }

    pub fn name(&self) -> &BStr {
        BStr::new(self.0.rsplit_once_str("/").map_or(self.as_bytes(), |(_, name)| name))
    }

    pub fn extension(&self) -> Option<&str> {
        self.name().rsplit_once_str(".")?.1.to_str().ok()
    }

    pub fn parent(&self) -> Option<Self> {
        let folder = self.0.rsplit_once_str("/").map_or(&b""[..], |(folder, _)| folder);
        (!self.is_root()).then(|| Self::new(folder))
    }

    /// The folders that hold this path, from the nearest to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// Whether this is `folder` itself or lies anywhere in it.
    pub fn is_within(&self, folder: &Self) -> bool {
        let rest = self.0.strip_prefix(folder.as_bytes());
        folder.is_root() || rest.is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
    }

    /// Whether a list of files and folders picks this path. An empty list picks everything.
    pub fn is_picked_by(&self, picks: &[Self]) -> bool {
        picks.is_empty() || picks.iter().any(|pick| self.is_within(pick))
    }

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
            for letter in chunk.valid().chars() {
                let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
                match letter.is_control() || reorders {
                    true => shown.extend(letter.escape_default()),
                    false => shown.push(letter),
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
