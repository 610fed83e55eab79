//! Where Claude Code keeps a project's transcripts.

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::{Time, UserDirs};

/// Claude Code cuts a longer folder name here and appends a hash.
const NAME_LIMIT: usize = 200;
/// How long a background subagent may go on writing after its session last did.
const SUBAGENT_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

pub fn projects_folder(user: &UserDirs) -> PathBuf {
    user.claude.join("projects")
}

/// The folders that can hold transcripts of sessions started in or below any of `roots`.
pub fn folders(user: &UserDirs, roots: &[PathBuf]) -> Vec<PathBuf> {
    let names: Vec<_> = roots.iter().map(|root| folder_name(root)).collect();
    entries(&projects_folder(user))
        .filter(|entry| {
            names.iter().any(|name| extends(entry.file_name().as_encoded_bytes(), name))
        })
        .map(|entry| entry.path())
        .collect()
}

/// Whether a folder directly in [`projects_folder`] is one of [`folders`], by its name.
pub fn may_belong(folder: &Path, root: &Path) -> bool {
    folder.file_name().is_some_and(|name| extends(name.as_encoded_bytes(), &folder_name(root)))
}

/// The transcripts modified at or after `since`, with their lengths. Sessions come oldest first, so
/// that an original precedes its forks, and each is followed by its subagents.
pub fn files(folder: &Path, since: Time) -> Vec<(PathBuf, u64)> {
    let mut sessions: Vec<_> =
        entries(folder).filter_map(|entry| Found::at(&entry, since - SUBAGENT_LIFETIME)).collect();
    sessions.sort();
    let mut found = Vec::new();
    for session in sessions {
        let subagents = session.path.with_extension("").join("subagents");
        found.extend((session.modified >= since).then_some(session));
        add_subagents(&subagents, since, &mut found);
    }
    found.into_iter().map(|file| (file.path, file.length)).collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    created: Time,
    modified: Time,
    path: PathBuf,
    length: u64,
}

impl Found {
    fn at(entry: &DirEntry, since: Time) -> Option<Self> {
        let path = Some(entry.path()).filter(|path| path.extension() == Some("jsonl".as_ref()))?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let modified = Time::from(metadata.modified().ok()?);
        let created = metadata.created().map_or(modified, Time::from);
        (modified >= since).then_some(Self { created, modified, path, length: metadata.len() })
    }
}

fn add_subagents(folder: &Path, since: Time, found: &mut Vec<Found>) {
    for entry in entries(folder) {
        match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            true => add_subagents(&entry.path(), since, found),
            false => found.extend(Found::at(&entry, since)),
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// A start folder's name among the transcripts, without the hash that follows a cut.
fn folder_name(start: &Path) -> Vec<u8> {
    let mut name = Vec::new();
    for unit in start.to_string_lossy().encode_utf16() {
        // On macOS the client first joins each accent to its letter.
        if cfg!(target_os = "macos") && (0x300..0x370).contains(&unit) {
            name.pop();
        }
        name.push(u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).unwrap_or(b'-'));
    }
    name.truncate(NAME_LIMIT);
    name
}

/// Case is ignored because a Windows drive letter comes in either.
fn extends(name: &[u8], root_name: &[u8]) -> bool {
    name.split_at_checked(root_name.len()).is_some_and(|(start, rest)| {
        let ends_a_name = rest.is_empty() || rest[0] == b'-' || start.ends_with(b"-");
        ends_a_name && start.eq_ignore_ascii_case(root_name)
    })
}
