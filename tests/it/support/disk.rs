//! A folder's files, read from the disk or from the history, in a form that can be compared.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::BString;
use whydid::engine::query;
use whydid::model::{FileKind, StateId};
use whydid::store::{self, Snapshot};

pub type Files = BTreeMap<PathBuf, (FileKind, BString)>;

/// Every file and symlink below `root`, apart from git's and whydid's own.
pub fn files_on_disk(root: &Path) -> Files {
    let mut files = Files::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = fs::symlink_metadata(&path).unwrap();
            let name = path.strip_prefix(root).unwrap().to_owned();
            if path.ends_with(".git") || path.ends_with(".whydid") {
                continue;
            } else if metadata.is_dir() {
                folders.push(path);
            } else if metadata.is_symlink() {
                let target = fs::read_link(path).unwrap().into_os_string().into_encoded_bytes();
                files.insert(name, (FileKind::Symlink, target.into()));
            } else {
                #[cfg(unix)]
                let mode = std::os::unix::fs::MetadataExt::mode(&metadata) as u16 & 0o7777;
                #[cfg(windows)]
                let mode = if metadata.permissions().readonly() { 0o444 } else { 0o644 };
                files.insert(name, (FileKind::File { mode }, fs::read(path).unwrap().into()));
            }
        }
    }
    files
}

pub fn files_at(history: &Snapshot, state: StateId) -> Files {
    let tree = query::tree_at(history, state).unwrap().into_iter();
    tree.map(|(path, entry)| {
        (
            path.on_disk(Path::new("")),
            (entry.kind, store::read_blob(history, entry.hash).unwrap().into()),
        )
    })
    .collect()
}

#[cfg(unix)]
pub fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
}
