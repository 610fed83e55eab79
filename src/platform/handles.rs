//! Listing other processes' open files on Unix: from `/proc` on Linux, and elsewhere with `lsof`.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use bstr::{ByteSlice, ByteVec};

use super::Identity;

const LSOF_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Handles {
    /// By the files' own names. Going by the name first means that nothing on a dead network mount
    /// is ever looked at.
    by_name: HashMap<OsString, Vec<Handle>>,
    /// The folders in `/proc` of the processes that could not be inspected.
    unseen: Vec<PathBuf>,
}

pub struct Handle {
    /// The path that the file has, or had.
    path: PathBuf,
    source: Source,
}

enum Source {
    /// The handle's link in `/proc`.
    Proc(PathBuf),
    Lsof {
        can_write: bool,
    },
}

impl Handle {
    pub fn can_write(&self) -> bool {
        match &self.source {
            // The link is writable if its handle is.
            Source::Proc(link) => {
                link.symlink_metadata().is_ok_and(|it| it.permissions().mode() & 0o200 != 0)
            }
            Source::Lsof { can_write } => *can_write,
        }
    }

    fn identity(&self) -> Option<Identity> {
        match &self.source {
            Source::Proc(link) => Identity::of(link).ok(),
            Source::Lsof { .. } => Identity::of(&self.path).ok(),
        }
    }
}

impl Handles {
    /// Returns `None` if the system will not say.
    pub fn list() -> Option<Self> {
        if cfg!(target_os = "linux") { Self::from_proc() } else { Self::from_lsof() }
    }

    /// Returns the handles on a file.
    pub fn to(&self, file: &Path) -> impl Iterator<Item = &Handle> {
        let is_same = |handle: &&Handle| {
            handle.identity().is_some_and(|it| Identity::of(file).is_ok_and(|file| it.is(&file)))
        };
        self.named_as(file).iter().filter(is_same)
    }

    /// Returns the handles that were opened by a path at which nothing is now.
    pub fn to_deleted(&self, file: &Path) -> impl Iterator<Item = &Handle> {
        self.named_as(file).iter().filter(move |handle| handle.path == file)
    }

    /// Returns whether a process that cannot be inspected has a mount of its own that holds `file`.
    pub fn is_mounted_unseen(&self, file: &Path) -> bool {
        let mounts_of = |process: &Path| fs::read_to_string(process.join("mountinfo")).ok();
        let own = mounts_of(Path::new("/proc/self")).unwrap_or_default();
        let own: HashSet<_> = writable_mounts(&own).collect();
        self.unseen.iter().filter_map(|process| mounts_of(process)).any(|mounts| {
            writable_mounts(&mounts).any(|mount| !own.contains(&mount) && holds(mount.0, file))
        })
    }

    fn named_as(&self, file: &Path) -> &[Handle] {
        file.file_name().and_then(|name| self.by_name.get(name)).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, path: &[u8], source: Source) {
        let path = Path::new(OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)));
        if let Some(name) = path.file_name() {
            let handle = Handle { path: path.to_owned(), source };
            self.by_name.entry(name.to_owned()).or_default().push(handle);
        }
    }

    fn from_proc() -> Option<Self> {
        let mut handles = Self::default();
        for process in fs::read_dir("/proc").ok()?.flatten() {
            let id = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
            if id.is_none_or(|id| id == std::process::id()) {
                continue;
            }
            let Ok(links) = fs::read_dir(process.path().join("fd")) else {
                handles.unseen.push(process.path());
                continue;
            };
            for link in links.flatten().map(|link| link.path()) {
                if let Ok(file) = fs::read_link(&link) {
                    handles.add(file.as_os_str().as_bytes(), Source::Proc(link));
                }
            }
        }
        Some(handles)
    }

    fn from_lsof() -> Option<Self> {
        let places = ["/usr/sbin/lsof", "/usr/bin/lsof"];
        let mut lsof = Command::new(places.into_iter().find(|it| Path::new(it).exists())?);
        // No name look-ups and no warnings; each handle's access mode and name, a field to a line.
        lsof.args(["-n", "-P", "-l", "-w", "-F", "fan", "-p", &format!("^{}", std::process::id())]);
        lsof.env("LC_ALL", "C").stdin(Stdio::null()).stderr(Stdio::null());
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(lsof.output()));
        let listing = receiver.recv_timeout(LSOF_PATIENCE).ok()?.ok()?.stdout;

        let mut handles = Self::default();
        let mut can_write = false;
        for line in listing.lines() {
            match line {
                [b'f', ..] => can_write = false,
                [b'a', b'w' | b'u'] => can_write = true,
                // Bytes outside ASCII are written as `\xNN`.
                [b'n', name @ ..] => {
                    handles
                        .add(&Vec::unescape_bytes(name.to_str_lossy()), Source::Lsof { can_write });
                }
                _ => {}
            }
        }
        (!listing.is_empty()).then_some(handles)
    }
}

/// Returns each writable mount in a `mountinfo` file: its root within its filesystem, and its place.
fn writable_mounts(mountinfo: &str) -> impl Iterator<Item = (&str, &str)> {
    mountinfo.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, _, _, root, place, options, ..] if options.starts_with("rw") => Some((root, place)),
        _ => None,
    })
}

/// Returns whether a mount's root may be `file` or a folder above it. The root is a path within its
/// filesystem, which may itself be mounted anywhere, so only its last two names are compared.
fn holds(root: &str, file: &Path) -> bool {
    let root = root.replace("\\040", " ");
    let mut names: Vec<_> = root.rsplit('/').filter(|name| !name.is_empty()).take(2).collect();
    names.reverse();
    let end = PathBuf::from_iter(&names);
    !names.is_empty() && file.ancestors().any(|above| above.ends_with(&end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_processes_handles_are_found_with_what_they_may_do() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| dunce::canonicalize(folder.path()).unwrap().join(name);
        fs::write(path("read"), "").unwrap();
        let mut holder = Command::new("cat")
            .stdin(Stdio::piped())
            .stdout(fs::File::create(path("caf\u{e9} log")).unwrap())
            .stderr(fs::File::open(path("read")).unwrap())
            .spawn()
            .unwrap();
        fs::write(path("closed"), "").unwrap();
        let listings = || [Handles::list(), Handles::from_lsof()].into_iter().flatten();
        assert!(listings().next().is_some());
        for handles in listings() {
            let can_write = |name| handles.to(&path(name)).next().map(Handle::can_write);
            assert_eq!(
                ["caf\u{e9} log", "read", "closed"].map(can_write),
                [Some(true), Some(false), None]
            );
        }
        fs::remove_file(path("caf\u{e9} log")).unwrap();
        assert!(listings().all(|handles| handles.to_deleted(&path("caf\u{e9} log")).count() > 0));
        drop(holder.stdin.take());
        holder.wait().unwrap();
    }

    #[test]
    fn a_containers_mount_of_the_project_holds_its_files() {
        let mounts = "90 70 0:51 / / rw,relatime - overlay overlay rw\n\
            91 90 8:2 /@home/me/my\\040shop /app rw,relatime - btrfs /dev/sda2 rw\n\
            92 90 8:2 /@home/me/docs /docs ro,relatime - btrfs /dev/sda2 rw\n";
        let is_held = |file| writable_mounts(mounts).any(|(root, _)| holds(root, Path::new(file)));
        assert!(is_held("/home/me/my shop/db.sqlite3"));
        assert!(!is_held("/home/me/docs/db.sqlite3") && !is_held("/srv/my shop/db.sqlite3"));
    }
}
