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

use super::identity::FileId;

const LSOF_TIMEOUT: Duration = Duration::from_secs(5);

/// Holds the file handles that other processes had open at one moment.
#[derive(Default)]
pub struct Handles {
    /// The handles by file name. Matching the name first means that nothing on a dead network mount
    /// is ever looked at.
    by_name: HashMap<OsString, Vec<Handle>>,
    /// The directories in `/proc` of the processes that could not be inspected.
    hidden_processes: Vec<PathBuf>,
}

/// One file that another process has open.
pub struct Handle {
    /// The path that the file has, or had before it was deleted.
    path: PathBuf,
    found_in: FoundIn,
}

/// Where a handle was listed.
enum FoundIn {
    Proc {
        /// The handle's symlink in `/proc`.
        link: PathBuf,
    },
    Lsof {
        can_write: bool,
    },
}

impl Handle {
    /// Returns whether the handle was opened for writing.
    pub fn can_write(&self) -> bool {
        match &self.found_in {
            // The link is writable if its handle is.
            FoundIn::Proc { link } => link
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.permissions().mode() & 0o200 != 0),
            FoundIn::Lsof { can_write } => *can_write,
        }
    }

    /// Returns whether the handle is on the very file that is at `path`.
    fn is_on(&self, path: &Path) -> bool {
        let opened = match &self.found_in {
            FoundIn::Proc { link } => link,
            FoundIn::Lsof { .. } => &self.path,
        };
        let Ok(opened) = FileId::of(opened) else { return false };
        FileId::of(path).is_ok_and(|file| opened.is_same_file(&file))
    }
}

impl Handles {
    /// Lists the handles of all other processes. Returns `None` if the system will not say.
    pub fn list() -> Option<Self> {
        if cfg!(target_os = "linux") { Self::from_proc() } else { Self::from_lsof() }
    }

    /// Returns the handles on a file.
    pub fn on_file(&self, file: &Path) -> impl Iterator<Item = &Handle> {
        self.with_same_name(file).iter().filter(move |handle| handle.is_on(file))
    }

    /// Returns the handles on a file that had this path and has been deleted.
    pub fn on_deleted_file(&self, file: &Path) -> impl Iterator<Item = &Handle> {
        self.with_same_name(file).iter().filter(move |handle| handle.path == file)
    }

    /// Returns whether a process that cannot be inspected has a mount of its own that holds `file`.
    pub fn is_mounted_by_hidden_process(&self, file: &Path) -> bool {
        let own_mountinfo = read_mountinfo(Path::new("/proc/self")).unwrap_or_default();
        let own_mounts: HashSet<_> = writable_mounts(&own_mountinfo).collect();
        for process in &self.hidden_processes {
            let Some(mountinfo) = read_mountinfo(process) else { continue };
            let mut mounts = writable_mounts(&mountinfo);
            if mounts.any(|mount| !own_mounts.contains(&mount) && mount.may_hold(file)) {
                return true;
            }
        }
        false
    }

    fn with_same_name(&self, file: &Path) -> &[Handle] {
        file.file_name().and_then(|name| self.by_name.get(name)).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, path: &[u8], found_in: FoundIn) {
        let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
        let path = Path::new(OsStr::from_bytes(path));
        if let Some(name) = path.file_name() {
            let handle = Handle { path: path.to_owned(), found_in };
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
            let Ok(descriptors) = fs::read_dir(process.path().join("fd")) else {
                handles.hidden_processes.push(process.path());
                continue;
            };
            for descriptor in descriptors.flatten() {
                let link = descriptor.path();
                if let Ok(file) = fs::read_link(&link) {
                    handles.add(file.as_os_str().as_bytes(), FoundIn::Proc { link });
                }
            }
        }
        Some(handles)
    }

    fn from_lsof() -> Option<Self> {
        let listing = run_lsof()?;
        if listing.is_empty() {
            return None;
        }
        let mut handles = Self::default();
        let mut can_write = false;
        // A line's first letter names its field: the descriptor, its access mode, or the file's name.
        for line in listing.lines() {
            match line {
                [b'f', ..] => can_write = false,
                [b'a', b'w' | b'u'] => can_write = true,
                [b'n', name @ ..] => {
                    // Bytes outside ASCII are written as `\xNN`.
                    let path = Vec::unescape_bytes(name.to_str_lossy());
                    handles.add(&path, FoundIn::Lsof { can_write });
                }
                _ => {}
            }
        }
        Some(handles)
    }
}

/// Returns what `lsof` prints of all other processes, or `None` if it is missing or too slow.
fn run_lsof() -> Option<Vec<u8>> {
    let candidates = ["/usr/sbin/lsof", "/usr/bin/lsof"];
    let mut lsof = Command::new(candidates.into_iter().find(|path| Path::new(path).exists())?);
    // No name look-ups and no warnings; each handle's access mode and name, a field to a line.
    lsof.args(["-n", "-P", "-l", "-w", "-F", "fan", "-p", &format!("^{}", std::process::id())]);
    lsof.env("LC_ALL", "C").stdin(Stdio::null()).stderr(Stdio::null());
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(lsof.output()));
    let output = receiver.recv_timeout(LSOF_TIMEOUT).ok()?;
    Some(output.ok()?.stdout)
}

/// One line of a process's `mountinfo` file.
#[derive(PartialEq, Eq, Hash)]
struct Mount<'a> {
    /// The directory that is mounted, as a path within its filesystem.
    root: &'a str,
    mount_point: &'a str,
}

impl Mount<'_> {
    /// Returns whether the mount's root may be `file` or a directory above it. The root's filesystem
    /// may itself be mounted anywhere, so only the root's last two names are compared.
    fn may_hold(&self, file: &Path) -> bool {
        let root = self.root.replace("\\040", " ");
        let mut names: Vec<_> = root.rsplit('/').filter(|name| !name.is_empty()).take(2).collect();
        names.reverse();
        let suffix = PathBuf::from_iter(&names);
        !names.is_empty() && file.ancestors().any(|ancestor| ancestor.ends_with(&suffix))
    }
}

fn read_mountinfo(process_dir: &Path) -> Option<String> {
    fs::read_to_string(process_dir.join("mountinfo")).ok()
}

/// Returns the writable mounts in the text of a `mountinfo` file.
fn writable_mounts(mountinfo: &str) -> impl Iterator<Item = Mount<'_>> {
    mountinfo.lines().filter_map(|line| {
        let fields: Vec<_> = line.split(' ').collect();
        let [_, _, _, root, mount_point, options, ..] = fields[..] else { return None };
        options.starts_with("rw").then_some(Mount { root, mount_point })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_processes_handles_are_found_with_what_they_may_do() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name| dunce::canonicalize(dir.path()).unwrap().join(name);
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
            let can_write = |name| handles.on_file(&path(name)).next().map(Handle::can_write);
            assert_eq!(
                ["caf\u{e9} log", "read", "closed"].map(can_write),
                [Some(true), Some(false), None]
            );
        }
        fs::remove_file(path("caf\u{e9} log")).unwrap();
        assert!(
            listings().all(|handles| handles.on_deleted_file(&path("caf\u{e9} log")).count() > 0)
        );
        drop(holder.stdin.take());
        holder.wait().unwrap();
    }

    #[test]
    fn a_containers_mount_of_the_project_holds_its_files() {
        let mounts = "90 70 0:51 / / rw,relatime - overlay overlay rw\n\
            91 90 8:2 /@home/me/my\\040shop /app rw,relatime - btrfs /dev/sda2 rw\n\
            92 90 8:2 /@home/me/docs /docs ro,relatime - btrfs /dev/sda2 rw\n";
        let is_held = |file| writable_mounts(mounts).any(|mount| mount.may_hold(Path::new(file)));
        assert!(is_held("/home/me/my shop/db.sqlite3"));
        assert!(!is_held("/home/me/docs/db.sqlite3") && !is_held("/srv/my shop/db.sqlite3"));
    }
}
