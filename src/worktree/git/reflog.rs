//! How HEAD has moved, read from its reflog file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use bstr::ByteSlice;
use gix_index::hash::ObjectId;

use super::repository::Repository;
use crate::model::{ReflogCursor, Time, digest};

/// The most that is read from the end of the reflog, which is some hundreds of entries.
const TAIL_BYTES: u64 = 64 << 10;
/// The id of the empty tree, which git knows without storing it.
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// One entry of HEAD's reflog.
#[derive(Clone, Debug, PartialEq)]
pub struct HeadMove {
    /// The commit that HEAD left, or zeros if there was none.
    old_id: String,
    new_id: String,
    message: String,
    /// When HEAD moved, in whole seconds since the Unix epoch.
    unix_time: u64,
}

impl HeadMove {
    /// Parses a line of the reflog: "OLD_ID NEW_ID NAME <EMAIL> TIME ZONE", a tab and the message.
    fn parse(line: &str) -> Option<Self> {
        let (header, message) = line.split_once('\t').unwrap_or((line, ""));
        let unix_time = header.rsplit(' ').nth(1).and_then(|time| time.parse().ok()).unwrap_or(0);
        let mut ids = header
            .split(' ')
            .take_while(|field| ObjectId::from_hex(field.as_bytes()).is_ok())
            .map(str::to_owned);
        Some(Self {
            old_id: ids.next()?,
            new_id: ids.next()?,
            message: message.trim().to_owned(),
            unix_time,
        })
    }

    /// Returns git's names for the trees before and after the move.
    pub(super) fn trees(&self) -> [&str; 2] {
        let is_first = self.old_id.bytes().all(|digit| digit == b'0');
        [if is_first { EMPTY_TREE } else { &self.old_id }, &self.new_id]
    }

    /// Returns whether this is a plain commit, which records the files as they are. Any other move, a
    /// merge included, may change the files.
    pub fn is_commit(&self) -> bool {
        self.message.starts_with("commit") && !self.message.starts_with("commit (merge)")
    }

    /// Returns whether the move brings in work from elsewhere, as a pull, a merge or a switch does.
    /// Taking back one's own commits does not.
    pub fn brings_work(&self) -> bool {
        const REMOTE_MARKERS: [&str; 3] = ["/", "FETCH_HEAD", "@{u"];
        match self.message.strip_prefix("reset: moving to ") {
            Some(target) => REMOTE_MARKERS.iter().any(|marker| target.contains(marker)),
            None => !self.is_commit() && !self.message.starts_with("revert"),
        }
    }

    /// Returns whether the move surely came before `time`.
    pub fn is_before(&self, time: Time) -> bool {
        self.unix_time < time.0 / 1_000_000
    }

    /// Returns whether HEAD came to another commit than it was at.
    pub fn changes_commit(&self) -> bool {
        self.old_id != self.new_id
    }

    /// Returns git's account of the move, which is the same for every step of a rebase. A pull's args
    /// are left out, since they can hold a password.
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

/// Returns the reflog's entries after `cursor`, oldest first, and moves the cursor past them.
pub fn head_moves(repository: &Repository, cursor: &mut ReflogCursor) -> Vec<HeadMove> {
    let Some((tail_start, tail)) = read_tail(repository, cursor.length) else { return Vec::new() };
    let lines = whole_lines(&tail, tail_start);

    // If git has rewritten the log, the cursor's line may stand at another offset.
    let last_read = lines
        .iter()
        .position(|line| line.cursor == *cursor)
        .or_else(|| lines.iter().rposition(|line| line.cursor.last_line == cursor.last_line));
    let first_unread = match last_read {
        Some(index) => index + 1,
        // The whole tail was written after the cursor.
        None if tail_start >= cursor.length => 0,
        // The cursor's line is gone, so no line is known to be new.
        None => lines.len(),
    };
    *cursor = lines.last().map_or_else(ReflogCursor::default, |line| line.cursor);
    let unread = lines[first_unread..].iter();
    unread.filter_map(|line| HeadMove::parse(&line.text.to_str_lossy())).collect()
}

/// Returns the entries since HEAD was last at `commit`, oldest first, as far back as is read.
pub fn head_moves_since(repository: &Repository, commit: Option<&str>) -> Vec<HeadMove> {
    let mut moves = head_moves(repository, &mut ReflogCursor::default());
    let arrival = moves.iter().rposition(|head_move| Some(head_move.new_id.as_str()) == commit);
    moves.split_off(arrival.map_or(0, |index| index + 1))
}

/// One line of the reflog.
struct ReflogLine<'a> {
    text: &'a [u8],
    /// The cursor of a reader that has just read this line.
    cursor: ReflogCursor,
}

/// Splits the reflog's tail, which starts at the offset `start`, into lines. A last line that has
/// no line end yet is left out.
fn whole_lines(tail: &[u8], start: u64) -> Vec<ReflogLine<'_>> {
    let mut lines = Vec::new();
    let mut length = start;
    for text in tail.lines_with_terminator().filter(|line| line.ends_with(b"\n")) {
        length += text.len() as u64;
        let cursor = ReflogCursor { length, last_line: digest(&[text]) };
        lines.push(ReflogLine { text, cursor });
    }
    lines
}

/// Returns the offset of the reflog's tail and its bytes. Returns `None` if the reflog cannot be
/// read, or still has its `known_length`.
fn read_tail(repository: &Repository, known_length: u64) -> Option<(u64, Vec<u8>)> {
    let path = repository.reflog_path();
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() == known_length {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let start = file.seek(SeekFrom::Start(metadata.len().saturating_sub(TAIL_BYTES))).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    Some((start, tail))
}
