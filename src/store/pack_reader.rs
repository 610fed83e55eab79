//! Reading records from the pack files.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};

use super::dirs::{StoreDirs, ignore_not_found};
use super::layout::{PACKS_DIR, pack_number, pack_path};
use super::pack::{self, MAX_RECORD_BYTES, Record, RecordLocation};
use crate::platform;

const MAX_OPEN_PACKS: usize = 64;

/// Reads a store's packs, and opens each when it is first needed.
pub(super) struct PackReader {
    pub dirs: Arc<StoreDirs>,
    open_packs: Mutex<HashMap<u32, Arc<File>>>,
}

impl PackReader {
    pub fn new(dirs: Arc<StoreDirs>) -> Self {
        Self { dirs, open_packs: Mutex::default() }
    }

    /// Returns the numbers of the packs that are on disk.
    pub fn numbers(&self) -> io::Result<BTreeSet<u32>> {
        let mut numbers = BTreeSet::new();
        for dir in self.dirs.in_use() {
            ignore_not_found(add_pack_numbers(&dir.join(PACKS_DIR), &mut numbers))?;
        }
        Ok(numbers)
    }

    /// Opens a pack for the caller alone.
    pub fn open(&self, pack: u32) -> io::Result<File> {
        self.dirs.open(&pack_path(pack), platform::private_file().read(true))
    }

    /// Returns a pack's length, which is zero for one that is not there.
    pub fn length(&self, pack: u32) -> io::Result<u64> {
        match self.open(pack) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
            file => Ok(file?.metadata()?.len()),
        }
    }

    /// Returns the record at a location. It fails unless that is intact.
    pub fn read(&self, location: RecordLocation) -> Result<Record> {
        let describe_location = || {
            let path = self.dirs.current().join(pack_path(location.pack));
            format!("{} at byte {}", path.display(), location.offset)
        };
        let bytes = self.read_raw(location).with_context(describe_location)?;
        let (record, _) = pack::decode(&bytes)
            .context("the record fails its check")
            .with_context(describe_location)?;
        Ok(record)
    }

    /// Returns the bytes at a location, without checking them.
    pub fn read_raw(&self, location: RecordLocation) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (location.length as usize).min(MAX_RECORD_BYTES)];
        let file = self.open_cached(location.pack)?;
        platform::read_exact_at(&file, &mut bytes, location.offset)?;
        Ok(bytes)
    }

    fn open_cached(&self, pack: u32) -> Result<Arc<File>> {
        let mut open_packs = self.open_packs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = open_packs.get(&pack) {
            return Ok(file.clone());
        }
        if open_packs.len() >= MAX_OPEN_PACKS {
            open_packs.clear();
        }
        let file = Arc::new(self.open(pack)?);
        open_packs.insert(pack, file.clone());
        Ok(file)
    }
}

fn add_pack_numbers(packs_dir: &Path, numbers: &mut BTreeSet<u32>) -> io::Result<()> {
    for entry in fs::read_dir(packs_dir)? {
        if let Some(number) = entry?.file_name().to_str().and_then(pack_number) {
            numbers.insert(number);
        }
    }
    Ok(())
}
