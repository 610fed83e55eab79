//! How HEAD has moved, by its reflog, and which files each move changed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Command;

use bstr::{BString, ByteSlice};
use gix_index::hash::{Kind, ObjectId, hasher};

use super::Repository;
use super::git_program::{GitHung, run_git, run_git_briefly};
use crate::model::{ReflogCursor, Time, digest};

/// No more of the log than this is read at once, which is some hundreds of entries.
const TAIL_BYTES: u64 = 64 << 10;
/// Git knows this tree without storing it.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

#[derive(Clone, Debug, PartialEq)]
pub struct HeadMove {
    old: String,
    new: String,
    message: String,
    /// In whole seconds since the Unix epoch.
    second: u64,
}

/// A file's content as git names it. `None` if the file is not there.
pub type Blob = Option<ObjectId>;

/// One file that differs between two commits.
pub struct BlobChange {
    /// From the repository's top folder.
    pub path: BString,
    pub old: Blob,
    pub new: Blob,
}

impl Repository {
    pub fn reflog(&self) -> PathBuf {
        self.git_dir.join("logs").join("HEAD")
    }

    /// The entries after the cursor, oldest first.
    pub fn head_moves(&self, cursor: &mut ReflogCursor) -> Vec<HeadMove> {
        let Some((start, tail)) = self.reflog_tail(cursor.length) else { return Vec::new() };
        let mut end = start;
        let lines = tail.lines_with_terminator().filter(|line| line.ends_with(b"\n"));
        let lines: Vec<_> = lines
            .map(|line| {
                end += line.len() as u64;
                (ReflogCursor { length: end, last_line: digest(&[line]) }, line)
            })
            .collect();
        let exact = lines.iter().position(|(after, _)| after == cursor);
        let known = exact
            .or_else(|| lines.iter().rposition(|(after, _)| after.last_line == cursor.last_line));
        let first = match known {
            Some(index) => index + 1,
            None if start >= cursor.length => 0,
            None => lines.len(),
        };
        *cursor = lines.last().map_or_else(ReflogCursor::default, |(after, _)| *after);
        lines[first..]
            .iter()
            .filter_map(|(_, line)| HeadMove::parse(&line.to_str_lossy()))
            .collect()
    }

    /// Returns the entries since HEAD was last at `commit`, oldest first, as far back as is read.
    pub fn head_moves_since(&self, commit: Option<&str>) -> Vec<HeadMove> {
        let mut moves = self.head_moves(&mut ReflogCursor::default());
        let last = moves.iter().rposition(|step| Some(step.new.as_str()) == commit);
        moves.split_off(last.map_or(0, |index| index + 1))
    }

    /// The end of the log and where that starts, unless its length is the `known` one.
    fn reflog_tail(&self, known: u64) -> Option<(u64, Vec<u8>)> {
        let path = self.reflog();
        let length =
            path.metadata().ok().filter(|file| file.is_file() && file.len() != known)?.len();
        let (mut file, mut tail) = (File::open(path).ok()?, Vec::new());
        let start = file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES))).ok()?;
        file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
        Some((start, tail))
    }

    /// Nothing if git cannot be run. It compares two trees only: no filter, hook or fetch runs.
    pub fn blobs_changed_by(&self, step: &HeadMove) -> Vec<BlobChange> {
        parse_raw_diff(run_git(|git| self.diff_tree(git, &step.trees())))
    }

    /// As [`Self::blobs_changed_by`], for a caller that holds the history's lock and cannot wait long.
    pub fn blobs_changed_in_time(&self, step: &HeadMove) -> Result<Vec<BlobChange>, GitHung> {
        run_git_briefly(|git| self.diff_tree(git, &step.trees())).map(parse_raw_diff)
    }

    /// Returns the files that a branch has changed since it parted from HEAD.
    pub fn blobs_changed_on(&self, branch: &str) -> Vec<BlobChange> {
        let commits = ["--merge-base", "--end-of-options", "HEAD", branch];
        parse_raw_diff(run_git(|git| self.diff_tree(git, &commits)))
    }

    /// Returns the few latest branches, local or remote, that have commits which HEAD lacks.
    pub fn unmerged_branches(&self) -> Vec<String> {
        let listing = run_git(|git| {
            git.env("GIT_DIR", &self.git_dir).current_dir(&self.work_root);
            git.args(["for-each-ref", "--no-merged=HEAD", "--sort=-committerdate", "--count=8"]);
            git.args(["--format=%(refname:short)", "refs/heads", "refs/remotes"])
        });
        let listing = listing.unwrap_or_default();
        let mut branches: Vec<_> =
            listing.lines().map(|it| it.to_str_lossy().into_owned()).collect();
        if self.git_dir.join("MERGE_HEAD").exists() {
            branches.push("MERGE_HEAD".to_owned());
        }
        branches
    }

    fn diff_tree<'g>(&self, git: &'g mut Command, commits: &[&str]) -> &'g mut Command {
        git.env("GIT_DIR", &self.git_dir).current_dir(&self.work_root);
        git.args(["diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-abbrev"]);
        git.args(commits).arg("--")
    }
}

fn parse_raw_diff(output: Option<Vec<u8>>) -> Vec<BlobChange> {
    let output = output.unwrap_or_default();
    let fields: Vec<_> = output.split_str("\0").collect();
    let change = |entry: &[&[u8]]| {
        // ":old-mode new-mode old-id new-id status"
        let mut ids = entry[0].fields().skip(2).map(|hex| ObjectId::from_hex(hex).ok());
        let mut blob = || Some(Some(ids.next()??).filter(|id| !id.is_null()));
        Some(BlobChange { old: blob()?, new: blob()?, path: entry[1].into() })
    };
    fields.chunks_exact(2).filter_map(change).collect()
}

impl HeadMove {
    /// Returns the names of the trees before and after the move.
    fn trees(&self) -> [&str; 2] {
        let is_first = self.old.bytes().all(|digit| digit == b'0');
        [if is_first { EMPTY_TREE } else { &self.old }, &self.new]
    }

    fn parse(line: &str) -> Option<Self> {
        let (ids, message) = line.split_once('\t').unwrap_or((line, ""));
        let is_id = |text: &&str| ObjectId::from_hex(text.as_bytes()).is_ok();
        // The line ends with the time and its zone.
        let second = ids.rsplit(' ').nth(1).and_then(|it| it.parse().ok()).unwrap_or(0);
        let mut ids = ids.split(' ').take_while(is_id).map(str::to_owned);
        Some(Self {
            old: ids.next()?,
            new: ids.next()?,
            message: message.trim().to_owned(),
            second,
        })
    }

    /// A commit follows the files. Any other move, a merge included, makes the files follow it.
    pub fn is_commit(&self) -> bool {
        self.message.starts_with("commit") && !self.message.starts_with("commit (merge)")
    }

    /// Returns whether it brings in work from elsewhere, as a pull, a merge or a switch does. Taking
    /// back one's own commits does not.
    pub fn brings_work(&self) -> bool {
        match self.message.strip_prefix("reset: moving to ") {
            Some(target) => ["/", "FETCH_HEAD", "@{u"].iter().any(|sign| target.contains(sign)),
            None => !self.is_commit() && !self.message.starts_with("revert"),
        }
    }

    /// Returns whether it surely came before `time`.
    pub fn is_before(&self, time: Time) -> bool {
        self.second < time.0 / 1_000_000
    }

    pub fn goes_anywhere(&self) -> bool {
        self.old != self.new
    }

    /// Git's account of it, the same for every step of a rebase. A pull's arguments are left out, since
    /// they can hold a password.
    pub fn action(&self) -> String {
        let (command, detail) = self.message.split_once(": ").unwrap_or((&self.message, ""));
        match command.split(' ').next().unwrap_or_default() {
            "" => "moved HEAD".into(),
            "commit" => "merge".into(),
            verb if command.ends_with(')') || detail.is_empty() => verb.into(),
            "pull" => format!("pull: {detail}"),
            _ => self.message.clone(),
        }
    }
}

/// The names that git can have for these bytes: as they are, and before it turned LF into CRLF.
pub fn blobs_of(bytes: &[u8]) -> Vec<Blob> {
    let id = |bytes: &[u8]| {
        let mut hasher = hasher(Kind::Sha1);
        hasher.update(format!("blob {}\0", bytes.len()).as_bytes());
        hasher.update(bytes);
        hasher.try_finalize().ok()
    };
    let plain = bytes.contains_str("\r\n").then(|| bytes.replace("\r\n", "\n"));
    [Some(bytes), plain.as_deref()].into_iter().flatten().filter_map(id).map(Some).collect()
}
