//! Keeping the spare, and putting a history back from it.
//!
//! ```text
//! spares/KEY/project    which project it is for
//! spares/KEY/gone       appears once that project is found to be gone
//! spares/KEY/.whydid/   the links
//! ```

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::blob_index::retired_packs;
use super::dirs::{Standing, StoreDirs, ignore_not_found};
use super::layout::{DATABASE, FORMAT_FILE, PACKS_DIR, pack_path};
use super::snapshot::Snapshot;
use super::spare_note::Note;
use crate::model::{STORE_DIR, Time};
use crate::platform::{self, Dir, FileId, Stat};

pub const SPARE_LIFE: Duration = Duration::from_secs(14 * 86_400);

const GONE: &str = "gone";

/// The files that make up the store in `dir`. The database is last, so that a store that is built
/// in this order is whole or not there.
fn file_names(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for folder in ["", PACKS_DIR] {
        for entry in fs::read_dir(dir.join(folder))? {
            let entry = entry?;
            let name = entry.file_name();
            if entry.file_type()?.is_file() && !name.as_encoded_bytes().starts_with(b".tmp") {
                names.push(Path::new(folder).join(name));
            }
        }
    }
    names.sort_by_key(|name| name == Path::new(DATABASE));
    Ok(names)
}

fn sync_names(dir: &Path) -> io::Result<()> {
    [&dir.join(PACKS_DIR), dir].into_iter().try_for_each(|dir| Dir::open(dir)?.sync())
}

/// Gives each file of the store in `from` its name in `to` as well.
fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    let mut has_linked = false;
    for name in file_names(from)? {
        let (source, target) = (from.join(&name), to.join(&name));
        match (FileId::of(&source), FileId::of(&target)) {
            (Ok(source), Ok(target)) if source.is_same_file(&target) => continue,
            // By way of another name: the source may be deleted before it is linked.
            (_, Ok(_)) => {
                let draft = target.with_file_name(".tmp-link");
                ignore_not_found(fs::remove_file(&draft))?;
                fs::hard_link(&source, &draft)?;
                fs::rename(draft, target)?;
            }
            _ => fs::hard_link(source, target)?,
        }
        has_linked = true;
    }
    if has_linked { sync_names(to) } else { Ok(()) }
}

/// Writes a store's files out, and leaves the originals open.
fn write_all<'f>(files: impl Iterator<Item = (&'f Path, &'f File)>, to: &Path) -> io::Result<()> {
    let mut files: Vec<_> = files.collect();
    files.sort_by_key(|(name, _)| *name == Path::new(DATABASE));
    platform::create_private_dir(&to.join(PACKS_DIR))?;
    for (name, mut file) in files {
        let mut copy = tempfile::NamedTempFile::new_in(to)?;
        file.rewind()?;
        io::copy(&mut file, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        copy.persist(to.join(name))?;
    }
    sync_names(to)
}

/// The spare with its notes.
fn spare_home(dirs: &StoreDirs) -> &Path {
    dirs.spare.parent().unwrap_or(&dirs.spare)
}

fn all_spares(dirs: &StoreDirs) -> &Path {
    spare_home(dirs).parent().unwrap_or(&dirs.spare)
}

/// Makes the spare, or links what is new. Fails with `CrossesDevices` on another filesystem.
pub fn update_spare(dirs: &StoreDirs) -> io::Result<()> {
    // Two callers that both found no spare would each delete what the other had linked. The
    // directory cannot be opened if it is lost, nor ever on Windows.
    let _lock = File::open(&dirs.own).and_then(|dir| dir.lock().map(|()| dir));
    match dirs.standing() {
        Standing::Lost | Standing::Copied => return Ok(()),
        Standing::Linked => return link_all(&dirs.own, &dirs.spare),
        Standing::Alone => {}
    }
    let own = FileId::of(&dirs.own.join(DATABASE))?;
    let nearest = dirs.spare.ancestors().find_map(|dir| FileId::of(dir).ok());
    if nearest.is_some_and(|dir| dir.device != own.device) {
        return Err(io::ErrorKind::CrossesDevices.into());
    }
    make_room_for_spare(dirs)?;
    link_all(&dirs.own, &dirs.spare).inspect_err(|_| {
        // Unless `.whydid/` went just then, and this is all that is left of it.
        if dirs.standing() == Standing::Alone {
            let _ = drop_spare(dirs);
        }
    })?;
    expire_spares_in(all_spares(dirs));
    Ok(())
}

/// Puts aside the spare of another history that was at this path, and drops any that this one
/// had at another.
fn make_room_for_spare(dirs: &StoreDirs) -> io::Result<()> {
    let own = FileId::of(&dirs.own.join(DATABASE));
    for home in fs::read_dir(all_spares(dirs)).into_iter().flatten().flatten() {
        let database = FileId::of(&home.path().join(STORE_DIR).join(DATABASE));
        if matches!((&own, &database), (Ok(own), Ok(database)) if own.is_same_file(database)) {
            fs::remove_dir_all(home.path())?;
        }
    }
    if dirs.spare.join(DATABASE).try_exists()? {
        let aside = spare_home(dirs).with_extension(Time::now().0.to_string());
        fs::rename(spare_home(dirs), aside)?;
    }
    drop_spare(dirs)?;
    platform::create_private_dir(&dirs.spare.join(PACKS_DIR))?;
    Note::write(&dirs.spare, dirs.root())
}

/// Makes the spare that of the folder which is now at the project's path.
pub fn claim_spare(dirs: &StoreDirs) -> io::Result<()> {
    ignore_not_found(fs::remove_file(dirs.spare.with_file_name(GONE)))?;
    Note::write(&dirs.spare, dirs.root())
}

/// Gives `.whydid/` back any pack that has only its name in the spare left.
pub fn mend_from_spare(dirs: &StoreDirs) -> io::Result<()> {
    if dirs.standing() == Standing::Linked {
        platform::create_private_dir(&dirs.own.join(PACKS_DIR))?;
        for name in file_names(&dirs.spare)? {
            if name.starts_with(PACKS_DIR) && !dirs.own.join(&name).try_exists()? {
                fs::hard_link(dirs.spare.join(&name), dirs.own.join(&name))?;
            }
        }
    }
    Ok(())
}

pub fn drop_spare(dirs: &StoreDirs) -> io::Result<()> {
    // First, so that what is left after a kill is not taken for a store.
    ignore_not_found(fs::remove_file(dirs.spare.join(DATABASE)))?;
    ignore_not_found(fs::remove_dir_all(spare_home(dirs)))
}

/// Gives the store in the spare its name in the project again. `.whydid/` must hold no history.
pub fn put_back_from_spare(dirs: &StoreDirs) -> io::Result<()> {
    // Links would tie it to a backup, or to the project as it lives on elsewhere.
    let is_shared = FileId::of(&dirs.spare.join(DATABASE))?.links > 1;
    platform::create_private_dir(&dirs.own.join(PACKS_DIR))?;
    platform::make_dir_private(&dirs.own)?;
    if !is_shared && link_all(&dirs.spare, &dirs.own).is_ok() {
        return claim_spare(dirs);
    }
    let mut held = Held::default();
    held.add(&dirs.spare)?;
    write_all(held.files(), &dirs.own)?;
    drop_spare(dirs)
}

/// When `.whydid/` was deleted: that changed the link count of a file that is never written.
pub fn lost_at(dirs: &StoreDirs) -> io::Result<Time> {
    Ok(Stat::of_file(&File::open(dirs.spare.join(FORMAT_FILE))?)?.changed)
}

pub fn expire_spares(dirs: &StoreDirs) {
    expire_spares_in(all_spares(dirs));
}

/// The projects whose history is only in a spare in `spares`.
pub fn orphans(spares: &Path) -> Vec<PathBuf> {
    let homes = fs::read_dir(spares).into_iter().flatten().flatten();
    let orphan = |spare: PathBuf| {
        let root = Note::read(&spare)?.root;
        let standing = StoreDirs { own: root.join(STORE_DIR), spare }.standing();
        matches!(standing, Standing::Lost | Standing::Copied).then_some(root)
    };
    let homes = homes.map(|home| home.path()).filter(|home| home.extension().is_none());
    homes.filter_map(|home| orphan(home.join(STORE_DIR))).collect()
}

/// A spare's days are counted from when its project is first found to be gone. Failures can wait.
pub fn expire_spares_in(spares: &Path) {
    for home in fs::read_dir(spares).into_iter().flatten().flatten().map(|home| home.path()) {
        let Some(note) = Note::read(&home.join(STORE_DIR)) else { continue };
        let is_gone = home.extension().is_some() || matches!(note.root.try_exists(), Ok(false));
        let since = fs::metadata(home.join(GONE)).and_then(|file| file.modified());
        let _ = match (is_gone, since) {
            (false, _) => fs::remove_file(home.join(GONE)),
            (true, Err(_)) => File::create_new(home.join(GONE)).map(drop),
            (true, Ok(since)) if since + SPARE_LIFE < SystemTime::now() => fs::remove_dir_all(home),
            (true, Ok(_)) => Ok(()),
        };
    }
}

/// Where no hard link can be made, the watcher holds the store's files open instead.
#[derive(Default)]
pub struct Held(BTreeMap<PathBuf, File>);

impl Held {
    fn files(&self) -> impl Iterator<Item = (&Path, &File)> {
        self.0.iter().map(|(name, file)| (name.as_path(), file))
    }

    fn add(&mut self, dir: &Path) -> io::Result<()> {
        for name in file_names(dir)? {
            let file = platform::private_file().read(true).open(dir.join(&name))?;
            self.0.insert(name, file);
        }
        Ok(())
    }

    /// Takes hold of any new files or, if `.whydid/` has been deleted, writes them all to the spare.
    pub fn refresh(&mut self, dirs: &StoreDirs, snapshot: &Snapshot) -> Result<()> {
        if dirs.standing() != Standing::Alone {
            self.0.clear();
            return Ok(());
        }
        for pack in retired_packs(snapshot)? {
            self.0.remove(&pack_path(pack));
        }
        if dirs.own.join(DATABASE).try_exists()? {
            return Ok(ignore_not_found(self.add(&dirs.own))?);
        }
        let database = self.0.get(Path::new(DATABASE)).map(FileId::of_file).transpose()?;
        if database.is_some_and(|database| database.links == 0) {
            drop_spare(dirs)?;
            platform::create_private_dir(&dirs.spare)?;
            Note::write(&dirs.spare, dirs.root())?;
            write_all(self.files(), &dirs.spare)?;
        }
        Ok(())
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::store::Store;

    /// The dashboard's header and its watcher both ask for the spare as they start.
    #[test]
    fn threads_that_make_the_spare_together_leave_it_whole() {
        for _ in 0..50 {
            let scratch = tempfile::tempdir().unwrap();
            let spare = scratch.path().join("spares/key").join(STORE_DIR);
            let dirs = StoreDirs { own: scratch.path().join(STORE_DIR), spare };
            let _store = Store::create(&dirs).unwrap();
            std::thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| update_spare(&dirs).unwrap());
                }
            });
            assert_eq!(dirs.standing(), Standing::Linked);
            assert_eq!(
                file_names(&dirs.spare).unwrap().len(),
                file_names(&dirs.own).unwrap().len()
            );
        }
    }
}
