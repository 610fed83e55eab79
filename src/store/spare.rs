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
use bstr::ByteSlice;

use super::folders::unless_missing;
use super::{DATABASE, Folders, History, Standing, format, pack};
use crate::model::{STORE_FOLDER, Time};
use crate::platform::{self, Dir, Identity, Stat};

pub const SPARE_LIFE: Duration = Duration::from_secs(14 * 86_400);
const NOTE: &str = "project";
const GONE: &str = "gone";

/// The project that a spare is for.
pub(super) struct Note {
    /// The number that its filesystem knows its folder by.
    pub folder: u64,
    pub root: PathBuf,
}

impl Note {
    pub fn read(spare: &Path) -> Option<Self> {
        let text = fs::read(spare.with_file_name(NOTE)).ok()?;
        let (folder, root) = text.split_once_str(" ")?;
        Some(Self {
            folder: folder.to_str().ok()?.parse().ok()?,
            root: root.to_path().ok()?.into(),
        })
    }

    fn write(spare: &Path, root: &Path) -> io::Result<()> {
        let folder = format!("{} ", Identity::of(root).map_or(0, |folder| folder.file));
        let text = [folder.as_bytes(), root.as_os_str().as_encoded_bytes()].concat();
        platform::replace_private_file(&spare.with_file_name(NOTE), &text)
    }
}

/// The files that make up the store in `dir`. The database is last, so that a store that is built
/// in this order is whole or not there.
fn file_names(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for folder in ["", pack::FOLDER] {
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
    [&dir.join(pack::FOLDER), dir].into_iter().try_for_each(|dir| Dir::open(dir)?.sync())
}

/// Gives each file of the store in `from` its name in `to` as well.
fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    let mut has_linked = false;
    for name in file_names(from)? {
        let (source, target) = (from.join(&name), to.join(&name));
        match (Identity::of(&source), Identity::of(&target)) {
            (Ok(source), Ok(target)) if source.is(&target) => continue,
            // By way of another name: the source may be deleted before it is linked.
            (_, Ok(_)) => {
                let draft = target.with_file_name(".tmp-link");
                unless_missing(fs::remove_file(&draft))?;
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
    platform::create_private_folder(&to.join(pack::FOLDER))?;
    for (name, mut file) in files {
        let mut copy = tempfile::NamedTempFile::new_in(to)?;
        file.rewind()?;
        io::copy(&mut file, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        copy.persist(to.join(name))?;
    }
    sync_names(to)
}

impl Folders {
    /// The spare with its notes.
    fn spare_home(&self) -> &Path {
        self.spare.parent().unwrap_or(&self.spare)
    }

    fn all_spares(&self) -> &Path {
        self.spare_home().parent().unwrap_or(&self.spare)
    }

    /// Makes the spare, or links what is new. Fails with `CrossesDevices` on another filesystem.
    pub fn keep_spare(&self) -> io::Result<()> {
        match self.standing() {
            Standing::Lost | Standing::Copied => return Ok(()),
            Standing::Linked => return link_all(&self.own, &self.spare),
            Standing::Alone => {}
        }
        let own = Identity::of(&self.own.join(DATABASE))?;
        let nearest = self.spare.ancestors().find_map(|folder| Identity::of(folder).ok());
        if nearest.is_some_and(|folder| folder.device != own.device) {
            return Err(io::ErrorKind::CrossesDevices.into());
        }
        self.make_room_for_spare()?;
        link_all(&self.own, &self.spare).inspect_err(|_| {
            // Unless `.whydid/` went just then, and this is all that is left of it.
            if self.standing() == Standing::Alone {
                let _ = self.drop_spare();
            }
        })?;
        expire_spares(self.all_spares());
        Ok(())
    }

    /// Puts aside the spare of another history that was at this path, and drops any that this one
    /// had at another.
    fn make_room_for_spare(&self) -> io::Result<()> {
        let own = Identity::of(&self.own.join(DATABASE));
        for home in fs::read_dir(self.all_spares()).into_iter().flatten().flatten() {
            let database = Identity::of(&home.path().join(STORE_FOLDER).join(DATABASE));
            if matches!((&own, &database), (Ok(own), Ok(database)) if own.is(database)) {
                fs::remove_dir_all(home.path())?;
            }
        }
        if self.spare.join(DATABASE).try_exists()? {
            let aside = self.spare_home().with_extension(Time::now().0.to_string());
            fs::rename(self.spare_home(), aside)?;
        }
        self.drop_spare()?;
        platform::create_private_folder(&self.spare.join(pack::FOLDER))?;
        Note::write(&self.spare, self.root())
    }

    /// Makes the spare that of the folder which is now at the project's path.
    pub fn claim_spare(&self) -> io::Result<()> {
        unless_missing(fs::remove_file(self.spare.with_file_name(GONE)))?;
        Note::write(&self.spare, self.root())
    }

    /// Gives `.whydid/` back any pack that has only its name in the spare left.
    pub fn mend_from_spare(&self) -> io::Result<()> {
        if self.standing() == Standing::Linked {
            platform::create_private_folder(&self.own.join(pack::FOLDER))?;
            for name in file_names(&self.spare)? {
                if name.starts_with(pack::FOLDER) && !self.own.join(&name).try_exists()? {
                    fs::hard_link(self.spare.join(&name), self.own.join(&name))?;
                }
            }
        }
        Ok(())
    }

    pub fn drop_spare(&self) -> io::Result<()> {
        // First, so that what is left after a kill is not taken for a store.
        unless_missing(fs::remove_file(self.spare.join(DATABASE)))?;
        unless_missing(fs::remove_dir_all(self.spare_home()))
    }

    /// Gives the store in the spare its name in the project again. `.whydid/` must hold no history.
    pub fn put_back(&self) -> io::Result<()> {
        // Links would tie it to a backup, or to the project as it lives on elsewhere.
        let is_shared = Identity::of(&self.spare.join(DATABASE))?.links > 1;
        platform::create_private_folder(&self.own.join(pack::FOLDER))?;
        platform::make_folder_private(&self.own)?;
        if !is_shared && link_all(&self.spare, &self.own).is_ok() {
            return self.claim_spare();
        }
        let mut held = Held::default();
        held.add(&self.spare)?;
        write_all(held.files(), &self.own)?;
        self.drop_spare()
    }

    /// When `.whydid/` was deleted: that changed the link count of a file that is never written.
    pub fn lost_at(&self) -> io::Result<Time> {
        Ok(Stat::of_file(&File::open(self.spare.join(format::FILE))?)?.changed)
    }

    pub fn expire_spares(&self) {
        expire_spares(self.all_spares());
    }
}

/// The projects whose history is only in a spare in `spares`.
pub fn orphans(spares: &Path) -> Vec<PathBuf> {
    let homes = fs::read_dir(spares).into_iter().flatten().flatten();
    let orphan = |spare: PathBuf| {
        let root = Note::read(&spare)?.root;
        let standing = Folders { own: root.join(STORE_FOLDER), spare }.standing();
        matches!(standing, Standing::Lost | Standing::Copied).then_some(root)
    };
    let homes = homes.map(|home| home.path()).filter(|home| home.extension().is_none());
    homes.filter_map(|home| orphan(home.join(STORE_FOLDER))).collect()
}

/// A spare's days are counted from when its project is first found to be gone. Failures can wait.
fn expire_spares(spares: &Path) {
    for home in fs::read_dir(spares).into_iter().flatten().flatten().map(|home| home.path()) {
        let Some(note) = Note::read(&home.join(STORE_FOLDER)) else { continue };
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
    pub fn refresh(&mut self, folders: &Folders, history: &History) -> Result<()> {
        if folders.standing() != Standing::Alone {
            self.0.clear();
            return Ok(());
        }
        for pack in history.retired_packs()? {
            self.0.remove(&pack::name(pack));
        }
        if folders.own.join(DATABASE).try_exists()? {
            return Ok(unless_missing(self.add(&folders.own))?);
        }
        let database = self.0.get(Path::new(DATABASE)).map(Identity::of_file).transpose()?;
        if database.is_some_and(|database| database.links == 0) {
            folders.drop_spare()?;
            platform::create_private_folder(&folders.spare)?;
            Note::write(&folders.spare, folders.root())?;
            write_all(self.files(), &folders.spare)?;
        }
        Ok(())
    }
}
