//! SQLite's file formats: the database's header, the write-ahead log and the rollback journal.
//!
//! Folding a log here, and not with SQLite, needs no copy on disk and gives the very bytes that
//! SQLite's own checkpoint will. The formats are those of <https://sqlite.org/fileformat2.html>.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;

use crate::model::{Refused, SkipReason};

pub(super) const HEADER_BYTES: usize = 100;
pub(super) const WAL_HEADER_BYTES: usize = 32;
const MIN_PAGE_BYTES: usize = 512;
const MAX_PAGE_BYTES: usize = 65_536;
const FRAME_HEADER_BYTES: usize = 24;

const MAGIC: &[u8] = b"SQLite format 3\0";
/// Starts a write-ahead log. With its last bit set, the log's checksums are big-endian.
const WAL_MAGIC: u32 = 0x377f_0682;
const JOURNAL_MAGIC: &[u8] = &[0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];

const PAGE_SIZE_FIELD: Range<usize> = 16..18;
/// The two bytes of the header that are 2 in WAL mode, and 1 otherwise.
const JOURNAL_MODE_FIELD: Range<usize> = 18..20;
/// The header's fields that SQLite sets for itself when it copies a database: the journal mode, the
/// change counter with the page count, the schema cookie, and the last writer's version.
const VOLATILE_FIELDS: [Range<usize>; 4] = [JOURNAL_MODE_FIELD, 24..32, 40..44, 92..100];

/// Returns whether these bytes start as a SQLite database does.
pub fn is_database(bytes: &[u8]) -> bool {
    bytes.len() >= HEADER_BYTES && bytes.starts_with(MAGIC)
}

/// Returns whether a file of this size can be made of a database's pages, SQLite's or another's.
pub fn is_paged(size: u64) -> bool {
    size > 0 && size.is_multiple_of(MIN_PAGE_BYTES as u64)
}

/// Returns whether these bytes start as a write-ahead log or a rollback journal does.
pub(super) fn is_log(bytes: &[u8]) -> bool {
    checked_u32_at(bytes, 0).is_some_and(|magic| magic & !1 == WAL_MAGIC) || is_journal(bytes)
}

/// Returns whether these bytes start as the journal of an unfinished transaction does.
pub(super) fn is_journal(bytes: &[u8]) -> bool {
    bytes.starts_with(JOURNAL_MAGIC)
}

/// Returns whether a database's header says that it uses a write-ahead log.
pub(super) fn is_in_wal_mode(database: &[u8]) -> bool {
    database[JOURNAL_MODE_FIELD] == [2, 2]
}

/// Returns whether the headers of two databases give the same page size.
pub(super) fn have_same_page_size(one: &[u8], other: &[u8]) -> bool {
    one[PAGE_SIZE_FIELD] == other[PAGE_SIZE_FIELD]
}

/// Returns a database's header as it would be outside WAL mode. SQLite will not open a database in
/// memory whose header says WAL mode.
pub(super) fn header_without_wal_mode(database: &[u8]) -> Vec<u8> {
    let mut header = database[..HEADER_BYTES].to_vec();
    header[JOURNAL_MODE_FIELD].fill(1);
    header
}

/// Returns whether two databases are the same, page for page, but for SQLite's own counters.
pub fn has_same_rows(one: &[u8], other: &[u8]) -> bool {
    if !is_database(one) || !is_database(other) {
        return false;
    }
    let headers_match = (0..HEADER_BYTES).all(|offset| {
        one[offset] == other[offset] || VOLATILE_FIELDS.iter().any(|field| field.contains(&offset))
    });
    headers_match && one[HEADER_BYTES..] == other[HEADER_BYTES..]
}

/// Applies the committed transactions of a write-ahead log to its database. It stops where SQLite's
/// recovery would: at the first frame that is cut short, stale or damaged.
pub fn fold_wal(database: &mut Vec<u8>, mut wal: impl Read, limit: u64) -> io::Result<()> {
    let mut header = [0; WAL_HEADER_BYTES];
    if !read_exact_or_end(&mut wal, &mut header)? || u32_at(&header, 0) & !1 != WAL_MAGIC {
        return Ok(());
    }
    let page_size = u32_at(&header, 8) as usize;
    let mut checksum = WalChecksum { sums: [0, 0], is_big_endian: u32_at(&header, 0) & 1 == 1 };
    checksum.add(&header[..24]);
    if !is_page_size(page_size) || !checksum.matches(&header[24..]) {
        return Ok(());
    }

    let mut frame = vec![0; FRAME_HEADER_BYTES + page_size];
    let mut uncommitted = BTreeMap::new();
    while read_exact_or_end(&mut wal, &mut frame)? {
        let page = u32_at(&frame, 0);
        let pages_after_commit = u32_at(&frame, 4);
        checksum.add(&frame[..8]);
        checksum.add(&frame[FRAME_HEADER_BYTES..]);
        let has_same_salt = frame[8..16] == header[16..24];
        if page == 0 || !has_same_salt || !checksum.matches(&frame[16..24]) {
            break;
        }
        checked_size(page, page_size, limit)?;
        uncommitted.insert(page, frame[FRAME_HEADER_BYTES..].to_vec());
        if pages_after_commit != 0 {
            database.resize(checked_size(pages_after_commit, page_size, limit)?, 0);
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
    // A journal with no valid header holds nothing to take back.
    let Some(pages) = checked_u32_at(journal, 16) else { return Ok(true) };
    let Some(sector_size) = checked_u32_at(journal, 20) else { return Ok(true) };
    let Some(page_size) = checked_u32_at(journal, 24) else { return Ok(true) };
    let sector_size = sector_size as usize;
    let page_size = page_size as usize;
    let is_sector_size =
        sector_size.is_power_of_two() && (32..=MAX_PAGE_BYTES).contains(&sector_size);
    if !is_page_size(page_size) || !is_sector_size || journal.len() < sector_size {
        return Ok(true);
    }
    if journal.ends_with(JOURNAL_MAGIC) {
        return Ok(false);
    }
    database.resize(checked_size(pages, page_size, limit)?, 0);

    // Each segment is a sector of header, then records: a page's number, its bytes and a checksum.
    let record_size = 4 + page_size + 4;
    let mut start = 0;
    while let Some(header) = journal.get(start..start + sector_size)
        && is_journal(header)
    {
        let records = u32_at(header, 8) as usize;
        let nonce = u32_at(header, 12);
        start += sector_size;
        for record in journal[start..].chunks_exact(record_size).take(records) {
            let page_number = u32_at(record, 0);
            let page = &record[4..4 + page_size];
            let sampled = (1..=page_size / 200).map(|step| u32::from(page[page_size - 200 * step]));
            let checksum = sampled.fold(nonce, u32::wrapping_add);
            if page_number == 0 || checksum != u32_at(record, 4 + page_size) {
                return Ok(true);
            }
            put_page(database, page_number, page);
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
        let (words, _) = bytes.as_chunks();
        let (pairs, _) = words.as_chunks();
        for [even, odd] in pairs {
            *first = first.wrapping_add(read(*even)).wrapping_add(*second);
            *second = second.wrapping_add(read(*odd)).wrapping_add(*first);
        }
    }

    fn matches(&self, stored: &[u8]) -> bool {
        self.sums == [u32_at(stored, 0), u32_at(stored, 4)]
    }
}

fn is_page_size(size: usize) -> bool {
    size.is_power_of_two() && (MIN_PAGE_BYTES..=MAX_PAGE_BYTES).contains(&size)
}

/// Returns the size of so many pages, or refuses the database if that is over `limit`.
fn checked_size(pages: u32, page_size: usize, limit: u64) -> io::Result<usize> {
    let size = u64::from(pages) * page_size as u64;
    match usize::try_from(size) {
        Ok(fitting) if size <= limit => Ok(fitting),
        _ => Err(io::Error::other(Refused(SkipReason::TooLarge))),
    }
}

/// Overwrites a page, counted from 1, unless it lies past the end.
fn put_page(database: &mut [u8], page: u32, bytes: &[u8]) {
    if let Some(destination) = database.chunks_exact_mut(bytes.len()).nth(page as usize - 1) {
        destination.copy_from_slice(bytes);
    }
}

/// Returns the big-endian number at `offset`, or `None` if the bytes end first.
fn checked_u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Returns the big-endian number at `offset`, in a buffer that is known to be long enough.
fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    checked_u32_at(bytes, offset).unwrap_or(0)
}

/// Reads a whole buffer. Returns false if the file ends first.
fn read_exact_or_end(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<bool> {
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
            let dir = tempfile::tempdir().unwrap();
            let path = |name| dir.path().join(name);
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
        let dir = tempfile::tempdir().unwrap();
        let connection = Connection::open(dir.path().join("db")).unwrap();
        connection.execute_batch("PRAGMA journal_mode = wal; CREATE TABLE t(b)").unwrap();
        let read = |name| fs::read(dir.path().join(name)).unwrap();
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
