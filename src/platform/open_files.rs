//! Which files other processes have open for writing.

use std::path::Path;

/// The files that other processes have open for writing, listed once, when first asked about. Only
/// the processes that this user may inspect are seen: not root's, nor those in a virtual machine.
#[derive(Default)]
pub struct OpenFiles {
    #[cfg(unix)]
    handles: std::sync::OnceLock<Option<unix::Handles>>,
}

impl OpenFiles {
    /// Returns whether another process has this file open for writing. If the system will not say,
    /// the answer is the safe one: yes.
    #[cfg(unix)]
    pub fn is_open_for_writing(&self, file: &Path) -> bool {
        let list = if cfg!(target_os = "linux") { unix::from_proc } else { unix::from_lsof };
        self.handles.get_or_init(list).as_ref().is_none_or(|handles| handles.include(file))
    }

    /// Returns whether another process has this file open for writing.
    #[cfg(windows)]
    pub fn is_open_for_writing(&self, file: &Path) -> bool {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARE_READ_AND_DELETE: u32 = 0x1 | 0x4;
        const SHARING_VIOLATION: i32 = 32;
        let opened =
            std::fs::File::options().read(true).share_mode(SHARE_READ_AND_DELETE).open(file);
        opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
    }
}

#[cfg(unix)]
mod unix {
    use std::collections::HashMap;
    use std::ffi::{OsStr, OsString};
    use std::fs;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};
    use std::sync::mpsc;
    use std::time::Duration;

    use bstr::{ByteSlice, ByteVec};

    use crate::platform::Identity;

    const LSOF_PATIENCE: Duration = Duration::from_secs(5);

    /// Paths that lead to the open files, by the files' own names. Going by the name first means
    /// that nothing on a dead network mount is ever looked at.
    #[derive(Default)]
    pub struct Handles(HashMap<OsString, Vec<PathBuf>>);

    impl Handles {
        fn add(&mut self, file: &Path, way_to_it: PathBuf) {
            if let Some(name) = file.file_name() {
                self.0.entry(name.to_owned()).or_default().push(way_to_it);
            }
        }

        pub fn include(&self, file: &Path) -> bool {
            let Some(ways) = file.file_name().and_then(|name| self.0.get(name)) else {
                return false;
            };
            let Ok(wanted) = Identity::of(file) else { return false };
            // A link in `/proc` is writable if its handle is.
            let can_write = |way: &Path| {
                !way.starts_with("/proc")
                    || way.symlink_metadata().is_ok_and(|it| it.permissions().mode() & 0o200 != 0)
            };
            ways.iter()
                .any(|way| can_write(way) && Identity::of(way).is_ok_and(|it| it.is(&wanted)))
        }
    }

    pub fn from_proc() -> Option<Handles> {
        let mut handles = Handles::default();
        for process in fs::read_dir("/proc").ok()?.flatten() {
            let id = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
            if id.is_none_or(|id| id == std::process::id()) {
                continue;
            }
            for handle in fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
                if let Ok(file) = fs::read_link(handle.path()) {
                    handles.add(&file, handle.path());
                }
            }
        }
        Some(handles)
    }

    pub fn from_lsof() -> Option<Handles> {
        let program =
            ["/usr/sbin/lsof", "/usr/bin/lsof"].into_iter().find(|it| Path::new(it).exists());
        let mut lsof = Command::new(program?);
        // No name look-ups and no warnings; each handle's access mode and name, a field to a line.
        lsof.args(["-n", "-P", "-l", "-w", "-F", "fan", "-p", &format!("^{}", std::process::id())]);
        lsof.env("LC_ALL", "C").stdin(Stdio::null()).stderr(Stdio::null());
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(lsof.output()));
        let listing = receiver.recv_timeout(LSOF_PATIENCE).ok()?.ok()?.stdout;

        let mut handles = Handles::default();
        let mut can_write = false;
        for line in listing.lines() {
            match line {
                [b'f', ..] => can_write = false,
                [b'a', b'w' | b'u'] => can_write = true,
                [b'n', name @ ..] if can_write => {
                    // Bytes outside ASCII are written as `\xNN`.
                    let name = Vec::unescape_bytes(name.to_str_lossy());
                    let file = Path::new(OsStr::from_bytes(&name));
                    handles.add(file, file.to_owned());
                }
                _ => {}
            }
        }
        (!listing.is_empty()).then_some(handles)
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn only_another_process_that_can_write_counts() {
            let folder = tempfile::tempdir().unwrap();
            let path = |name| dunce::canonicalize(folder.path()).unwrap().join(name);
            let _own = fs::File::create(path("own")).unwrap();
            fs::write(path("read"), "").unwrap();
            let mut holder = Command::new("cat")
                .stdin(Stdio::piped())
                .stdout(fs::File::create(path("caf\u{e9} log")).unwrap())
                .stderr(fs::File::open(path("read")).unwrap())
                .spawn()
                .unwrap();
            let mut listings = Vec::from_iter(from_lsof());
            if cfg!(target_os = "linux") {
                listings.push(from_proc().unwrap());
            }
            assert!(!listings.is_empty());
            for handles in listings {
                let found =
                    ["caf\u{e9} log", "read", "own"].map(|name| handles.include(&path(name)));
                assert_eq!(found, [true, false, false]);
            }
            drop(holder.stdin.take());
            holder.wait().unwrap();
        }
    }
}
