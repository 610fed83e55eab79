//! The file beside a spare that says which project it is for.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use crate::platform::{self, FileId};

const NOTE: &str = "project";

/// The project that a spare is for.
pub(super) struct Note {
    /// The number that its filesystem knows its folder by.
    pub folder: u64,
    pub root: PathBuf,
}

impl Note {
    pub fn read(spare: &Path) -> Option<Self> {
        let text = fs::read(spare.with_file_name(NOTE)).ok()?;
        let (dir, root) = text.split_once_str(" ")?;
        Some(Self { folder: dir.to_str().ok()?.parse().ok()?, root: root.to_path().ok()?.into() })
    }

    pub fn write(spare: &Path, root: &Path) -> io::Result<()> {
        let dir = format!("{} ", FileId::of(root).map_or(0, |dir| dir.file));
        let text = [dir.as_bytes(), root.as_os_str().as_encoded_bytes()].concat();
        platform::replace_private_file(&spare.with_file_name(NOTE), &text)
    }
}
