//! What an undo keeps that is no file's bytes: folders' modes, empty folders, attributes and owners.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::{Project, chmod};

fn mode_of(project: &Project, path: &str) -> u32 {
    project.path(path).metadata().unwrap().mode() & 0o7777
}

fn with_folders(files: &[&str], folders: &[(&str, u32)]) -> Project {
    let project = Project::bare();
    for path in files.iter() {
        project.write(path, path);
    }
    for (path, mode) in folders {
        fs::create_dir_all(project.path(path)).unwrap();
        chmod(&project.path(path), *mode);
    }
    project.ok("init");
    project.ok("daemon stop");
    project
}

#[test]
fn deleted_folders_come_back_with_their_modes_and_their_empty_folders() {
    let folders = [
        ("private/spool/in", 0o1770),
        ("private/shared", 0o2775),
        ("private/fixed", 0o555),
        ("private", 0o700),
    ];
    for command in ["undo --yes", "restore s1 --yes"] {
        let project =
            with_folders(&["private/key", "private/shared/a", "private/fixed/b"], &folders);
        chmod(&project.path("private/fixed"), 0o755);
        project.turn("bot", "s", "tidy", || project.remove("private"));
        project.ok(command);
        assert_eq!(mode_of(&project, "private"), 0o700, "{command}");
        assert_eq!(mode_of(&project, "private/shared"), 0o2775);
        assert_eq!(mode_of(&project, "private/spool/in"), 0o1770);
        assert_eq!(mode_of(&project, "private/fixed"), 0o755);
    }
    let project = with_folders(&["private/fixed/b"], &folders);
    project.ok("fork s1 --into ../copy");
    assert_eq!(mode_of(&project, "../copy/private"), 0o700);
    assert_eq!(mode_of(&project, "../copy/private/fixed"), 0o555);
}

#[test]
fn a_folder_gets_the_mode_that_it_had_then_and_not_that_of_a_later_namesake() {
    let project = with_folders(&["private/key"], &[("private", 0o700)]);
    project.remove("private");
    let id = project.checkpoint();
    project.write("private/other", "x");
    project.checkpoint();
    project.remove("private");
    project.checkpoint();
    project.ok(&format!("undo {id} --yes"));
    assert_eq!(mode_of(&project, "private"), 0o700);
}

#[test]
fn a_folder_that_stood_empty_stays_and_one_that_came_with_its_files_goes() {
    for is_watched in [false, true] {
        let project = with_folders(&[], &[("uploads", 0o755), ("var/tmp", 0o755)]);
        if is_watched {
            project.ok("daemon start");
        }
        fs::create_dir(project.path("by hand")).unwrap();
        project.turn("bot", "s", "add", || {
            fs::create_dir(project.path("new")).unwrap();
            project.ok("status");
            for path in ["uploads/a", "var/tmp/b", "by hand/c", "new/d", "uploads/2027/e"] {
                project.write(path, "x");
            }
        });
        project.ok("undo --yes");
        let stays = |path| project.path(path).exists();
        assert_eq!(["uploads", "var/tmp", "by hand"].map(stays), [true; 3]);
        assert_eq!(["new", "uploads/2027"].map(stays), [false; 2]);
        project.ok("undo --yes");
        project.ok("restore s1 --yes");
        assert_eq!(["uploads", "var/tmp", "new"].map(stays), [true, true, false]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_rewritten_file_keeps_its_attributes_and_its_owner() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    let project = Project::unwatched(&[("a", "old")]);
    let file = project.path("a");
    let has_attributes = setxattr(&file, "user.tag", b"red", XattrFlags::empty()).is_ok();
    if !crate::support::is_available("a filesystem with extended attributes", has_attributes) {
        return;
    }
    // Only root may give a file away.
    let _ = std::os::unix::fs::chown(&file, Some(1234), Some(4321));
    let owner = || file.metadata().map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = owner();
    project.write("a", "new");
    project.ok("undo --yes");
    let mut value = [0; 3];
    getxattr(&file, "user.tag", &mut value[..]).unwrap();
    assert_eq!((project.read("a").as_str(), &value, owner()), ("old", b"red", before));
}
