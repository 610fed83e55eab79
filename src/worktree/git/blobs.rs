//! Reading, storing and naming git's blobs.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use gix_index::hash::{Kind, ObjectId, hasher};

use super::command::{git_in, run, stdin_file};
use super::repository::Repository;
use crate::model::ProjectPath;

/// The id that git gives a file's content, or `None` if the file is not there.
pub type GitBlobId = Option<ObjectId>;

/// Returns the ids that git can have for these bytes: as they are, and as they were before git turned
/// LF into CRLF.
pub fn git_blob_ids(bytes: &[u8]) -> Vec<GitBlobId> {
    let mut ids = vec![sha1_blob_id(bytes)];
    if bytes.contains_str("\r\n") {
        ids.push(sha1_blob_id(&bytes.replace("\r\n", "\n")));
    }
    // Content that cannot be hashed must not pass for a missing file.
    ids.retain(Option::is_some);
    ids
}

fn sha1_blob_id(bytes: &[u8]) -> Option<ObjectId> {
    let mut hasher = hasher(Kind::Sha1);
    hasher.update(format!("blob {}\0", bytes.len()).as_bytes());
    hasher.update(bytes);
    hasher.try_finalize().ok()
}

/// Returns blobs as git stores them, by their ids. It fails if git lacks any of them.
pub fn read_blobs(
    repository: &Repository,
    ids: &BTreeSet<&str>,
) -> Result<HashMap<String, Vec<u8>>> {
    let request: String = ids.iter().flat_map(|id| [*id, "\n"]).collect();
    let mut git = git_in(&repository.work_root)?;
    git.args(["cat-file", "--batch"]).stdin(stdin_file(request.as_bytes())?);
    let output = run(git)?;

    let mut rest = output.as_slice();
    let mut blobs = HashMap::new();
    for &id in ids {
        let (blob, tail) =
            split_first_blob(rest).with_context(|| format!("git does not have the blob {id}"))?;
        blobs.insert(id.to_owned(), blob.to_vec());
        rest = tail;
    }
    Ok(blobs)
}

/// Splits the output of `git cat-file --batch` into its first blob and the rest. Each blob comes as a
/// line "ID blob SIZE", the bytes, and a line end.
fn split_first_blob(output: &[u8]) -> Option<(&[u8], &[u8])> {
    let (header, body) = output.split_once_str("\n")?;
    let (_, size) = header.rsplit_once_str(" ")?;
    let (blob, tail) = body.split_at_checked(size.to_str().ok()?.parse().ok()?)?;
    Some((blob, tail.get(1..).unwrap_or_default()))
}

/// Stores blobs as they are, and returns their ids.
pub fn write_blobs(repository: &Repository, blobs: &[&[u8]]) -> Result<Vec<String>> {
    if blobs.is_empty() {
        return Ok(Vec::new());
    }
    let dir = tempfile::tempdir()?;
    let mut paths = String::new();
    for (number, blob) in blobs.iter().enumerate() {
        let file = dir.path().join(number.to_string());
        fs::write(&file, blob)?;
        paths += &format!("{}\n", file.display());
    }
    let mut git = git_in(&repository.work_root)?;
    git.args(["hash-object", "-w", "--no-filters", "--stdin-paths"]);
    git.stdin(stdin_file(paths.as_bytes())?);
    let ids: Vec<_> = run(git)?.lines().map(|id| id.to_str_lossy().into_owned()).collect();
    ensure!(ids.len() == blobs.len(), "git did not store every blob");
    Ok(ids)
}

/// Returns the id that `git add` would give a file with these bytes, after filters such as LFS.
pub fn filtered_blob_id(
    repository: &Repository,
    path: &ProjectPath,
    bytes: &[u8],
) -> Result<String> {
    hash_filtered(repository, path, bytes, &[])
}

/// Stores the blob that `git add` would store for a file with these bytes, and returns its id.
pub fn write_filtered_blob(
    repository: &Repository,
    path: &ProjectPath,
    bytes: &[u8],
) -> Result<String> {
    hash_filtered(repository, path, bytes, &["-w"])
}

fn hash_filtered(
    repository: &Repository,
    path: &ProjectPath,
    bytes: &[u8],
    options: &[&str],
) -> Result<String> {
    let mut git = git_in(&repository.work_root)?;
    git.arg("hash-object").args(options).args(["--stdin", "--path"]);
    git.arg(path.as_bytes().to_os_str_lossy()).stdin(stdin_file(bytes)?);
    Ok(run(git)?.trim().to_str_lossy().into_owned())
}
