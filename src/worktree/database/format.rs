//! SQLite's file formats: the database's header, the write-ahead log and the rollback journal.
//!
//! Folding a log here, and not with SQLite, needs no copy on disk and gives the very bytes that
//! SQLite's own checkpoint will. The formats are those of <https://sqlite.org/fileformat2.html>.

use std::io::{self, Read};
use std::ops::Range;

use crate::model::{Gap, Refused};

pub(super) const HEADER: usize = 100;
pub(super) const WAL_HEADER: usize = 32;
pub(super) const SMALLEST_PAGE: usize = 512;
const LARGEST_PAGE: usize = 65_536;
const FRAME_HEADER: usize = 24;

const MAGIC: &[u8] = b"SQLite format 3\0";
/// The last bit, which is left out here, says that checksums are big-endian.
const WAL_MAGIC: u32 = 0x377f_0682;
const JOURNAL_MAGIC: &[u8] = &[0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];

const PAGE_SIZE: Range<usize> = 16..18;
/// Both bytes are 2 in WAL mode, and 1 otherwise.
const JOURNAL_MODE: Range<usize> = 18..20;
/// The header's fields that SQLite sets for itself when it copies a database: the journal mode, the
/// change counter with the page count, the schema cookie, and the last writer's version.
const BOOKKEEPING: [Range<usize>; 4] = [JOURNAL_MODE, 24..32, 40..44, 92..100];

/// Returns whether these bytes start as a SQLite database does.
pub fn is_database(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER && bytes.starts_with(MAGIC)
}

/// Returns whether these bytes start as a write-ahead log or a rollback journal does.
pub(super) fn is_log(bytes: &[u8]) -> bool {
    number_at(bytes, 0).is_some_and(|magic| magic & !1 == WAL_MAGIC) || is_journal(bytes)
}

/// Returns whether these bytes start as the journal of an unfinished transaction does.
pub(super) fn is_journal(bytes: &[u8]) -> bool {
    bytes.starts_with(JOURNAL_MAGIC)
}

pub(super) fn is_in_wal_mode(database: &[u8]) -> bool {
    database[JOURNAL_MODE] == [2, 2]
}

pub(super) fn have_same_page_size(one: &[u8], other: &[u8]) -> bool {
    one[PAGE_SIZE] == other[PAGE_SIZE]
}

/// Returns a database's header as it would be outside WAL mode, in which SQLite opens no copy in memory.
pub(super) fn header_without_wal_mode(database: &[u8]) -> Vec<u8> {
    let mut header = database[..HEADER].to_vec();
    header[JOURNAL_MODE].fill(1);
    header
}

/// Returns whether two databases are the same, page for page, but for SQLite's own counters.
pub fn has_same_rows(one: &[u8], other: &[u8]) -> bool {
    let is_alike =
        |at: usize| one[at] == other[at] || BOOKKEEPING.iter().any(|it| it.contains(&at));
    is_database(one)
        && is_database(other)
        && (0..HEADER).all(is_alike)
        && one[HEADER..] == other[HEADER..]
}

/// Applies the committed transactions of a write-ahead log to its database. It stops where SQLite's
/// recovery would: at the first frame that is cut short, stale or damaged.
pub fn fold_wal(database: &mut Vec<u8>, mut wal: impl Read, limit: u64) -> io::Result<()> {
    let mut header = [0; WAL_HEADER];
    if !fill(&mut wal, &mut header)? || word(&header, 0) & !1 != WAL_MAGIC {
        return Ok(());
    }
    let page_size = word(&header, 8) as usize;
    let mut checksum = WalChecksum { sums: [0, 0], is_big_endian: word(&header, 0) & 1 == 1 };
    checksum.add(&header[..24]);
    if !is_page_size(page_size) || !checksum.matches(&header[24..]) {
        return Ok(());
    }

    let mut frame = vec![0; FRAME_HEADER + page_size];
    let mut uncommitted = std::collections::BTreeMap::new();
    while fill(&mut wal, &mut frame)? {
        let page = word(&frame, 0);
        let pages_after_commit = word(&frame, 4);
        checksum.add(&frame[..8]);
        checksum.add(&frame[FRAME_HEADER..]);
        let has_same_salt = frame[8..16] == header[16..24];
        if page == 0 || !has_same_salt || !checksum.matches(&frame[16..24]) {
            break;
        }
        size_within(page, page_size, limit)?;
        uncommitted.insert(page, frame[FRAME_HEADER..].to_vec());
        if pages_after_commit != 0 {
            database.resize(size_within(pages_after_commit, page_size, limit)?, 0);
            for (page, bytes) in std::mem::take(&mut uncommitted) {
                put_page(database, page, &bytes);
            }
        }
    }
    Ok(())
}

/// Takes an unfinished transaction back out of a database, by the old pages in its journal. Returns
/// false for a transaction over several databases, whose fate the journal alone does not tell.
pub(super) fn roll_back(database: &mut Vec<u8>, journal: &[u8], limit: u64) -> io::Result<bool> {
    let (Some(pages), Some(sector_size), Some(page_size)) =
        (number_at(journal, 16), number_at(journal, 20), number_at(journal, 24))
    else {
        return Ok(true);
    };
    let sector_size = sector_size as usize;
    let page_size = page_size as usize;
    let is_sector_size =
        sector_size.is_power_of_two() && (32..=LARGEST_PAGE).contains(&sector_size);
    if !is_page_size(page_size) || !is_sector_size || journal.len() < sector_size {
        return Ok(true);
    }
    if journal.ends_with(JOURNAL_MAGIC) {
        return Ok(false);
    }
    database.resize(size_within(pages, page_size, limit)?, 0);

    // Each segment is a sector of header, then records: a page's number, its bytes and a checksum.
    let record_size = 4 + page_size + 4;
    let mut start = 0;
    while let Some(header) = journal.get(start..start + sector_size).filter(|it| is_journal(it)) {
        let records = word(header, 8) as usize;
        let nonce = word(header, 12);
        start += sector_size;
        for record in journal[start..].chunks_exact(record_size).take(records) {
            let page = &record[4..4 + page_size];
            let sampled = (1..=page_size / 200).map(|step| u32::from(page[page_size - 200 * step]));
            let checksum = sampled.fold(nonce, u32::wrapping_add);
            if word(record, 0) == 0 || checksum != word(record, 4 + page_size) {
                return Ok(true);
            }
            put_page(database, word(record, 0), page);
            start += record_size;
        }
        start = start.next_multiple_of(sector_size);
    }
    Ok(true)
}

/// The running checksum of a write-ahead log, which each frame carries on from the one before.
struct WalChecksum {
    sums: [u32; 2],
    is_big_endian: bool,
}

impl WalChecksum {
    fn add(&mut self, bytes: &[u8]) {
        let read = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let [first, second] = &mut self.sums;
        for [even, odd] in bytes.as_chunks().0.as_chunks().0 {
            *first = first.wrapping_add(read(*even)).wrapping_add(*second);
            *second = second.wrapping_add(read(*odd)).wrapping_add(*first);
        }
    }

    fn matches(&self, stored: &[u8]) -> bool {
        self.sums == [word(stored, 0), word(stored, 4)]
    }
}

fn is_page_size(size: usize) -> bool {
    size.is_power_of_two() && (SMALLEST_PAGE..=LARGEST_PAGE).contains(&size)
}

/// Returns the size of so many pages, or refuses a database that large.
fn size_within(pages: u32, page_size: usize, limit: u64) -> io::Result<usize> {
    let size = u64::from(pages) * page_size as u64;
    match usize::try_from(size) {
        Ok(fitting) if size <= limit => Ok(fitting),
        _ => Err(io::Error::other(Refused(Gap::TooLarge))),
    }
}

/// Overwrites a page, counted from 1, unless it lies past the end.
fn put_page(database: &mut [u8], page: u32, bytes: &[u8]) {
    if let Some(place) = database.chunks_exact_mut(bytes.len()).nth(page as usize - 1) {
        place.copy_from_slice(bytes);
    }
}

fn number_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// As [`number_at`], in a buffer that is known to be long enough.
fn word(bytes: &[u8], offset: usize) -> u32 {
    number_at(bytes, offset).unwrap_or(0)
}

/// Reads a whole buffer. Returns false if the file ends first.
fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<bool> {
    match reader.read_exact(buffer) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        result => result.map(|()| true),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rusqlite::Connection;

    use super::*;

    const LIMIT: u64 = 64 << 20;

    fn random_statement(random: &mut fastrand::Rng) -> String {
        match random.u8(..4) {
            0 => format!("DELETE FROM t WHERE rowid % {} = 0", random.u8(1..5)),
            1 => format!("UPDATE t SET b = b || 'x' WHERE rowid % {} = 0", random.u8(1..5)),
            _ => format!(
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) \
                 INSERT INTO t SELECT printf('%.*c', {}, 'r') FROM n",
                random.u8(1..),
                random.u16(1..3000)
            ),
        }
    }

    fn rows_in(connection: &Connection) -> (String, i64, f64) {
        let query = "SELECT (SELECT * FROM pragma_integrity_check), count(*), total(length(b) * rowid) FROM t";
        connection.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?))).unwrap()
    }

    /// Each round leaves a transaction unfinished, with some of its pages spilled to disk.
    #[test]
    fn a_folded_copy_holds_just_what_was_committed() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut rolled_back = 0;
        for round in 0..40 {
            let folder = tempfile::tempdir().unwrap();
            let path = |name| folder.path().join(name);
            let mode = ["wal", "delete", "wal", "persist"][round % 4];
            let connection = Connection::open(path("db")).unwrap();
            let settings = format!(
                "PRAGMA page_size = {}; PRAGMA auto_vacuum = {}; PRAGMA journal_mode = {mode};
                 PRAGMA synchronous = {}; PRAGMA cache_size = 2; PRAGMA wal_autocheckpoint = 200;
                 CREATE TABLE t(b)",
                512 << random.u8(..5),
                random.u8(..2),
                random.u8(..2),
            );
            connection.execute_batch(&settings).unwrap();
            for _ in 0..random.u8(1..12) {
                connection.execute_batch(&random_statement(&mut random)).unwrap();
            }
            let committed = rows_in(&connection);
            connection.execute_batch("BEGIN").unwrap();
            for _ in 0..4 {
                connection.execute_batch(&random_statement(&mut random)).unwrap();
            }

            let mut copy = fs::read(path("db")).unwrap();
            let journal = fs::read(path("db-journal")).unwrap_or_default();
            if mode == "wal" {
                fold_wal(&mut copy, fs::File::open(path("db-wal")).unwrap(), LIMIT).unwrap();
            } else if is_journal(&journal) {
                assert!(roll_back(&mut copy, &journal, LIMIT).unwrap());
                rolled_back += 1;
            }
            fs::write(path("copy"), &copy).unwrap();
            assert_eq!(rows_in(&Connection::open(path("copy")).unwrap()), committed, "{settings}");
            drop(connection);
            assert!(mode != "wal" || fs::read(path("db")).unwrap() == copy, "{settings}");
        }
        assert!(rolled_back > 10);
    }

    #[test]
    fn a_damaged_log_gives_an_earlier_commit_and_a_huge_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let connection = Connection::open(folder.path().join("db")).unwrap();
        connection.execute_batch("PRAGMA journal_mode = wal; CREATE TABLE t(b)").unwrap();
        let read = |name| fs::read(folder.path().join(name)).unwrap();
        let folded = |wal: &[u8], limit| {
            let mut copy = read("db");
            fold_wal(&mut copy, wal, limit).map(|()| copy)
        };
        let earlier = read("db-wal");
        connection.execute_batch("INSERT INTO t VALUES (zeroblob(50000))").unwrap();
        let whole = read("db-wal");
        for at in (earlier.len()..whole.len()).step_by(997) {
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            for wal in [&damaged[..], &whole[..at]] {
                assert_eq!(folded(wal, LIMIT).unwrap(), folded(&earlier, LIMIT).unwrap());
            }
        }
        assert!(folded(&whole, 20_000).is_err());
    }
}
