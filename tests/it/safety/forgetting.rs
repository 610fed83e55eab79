//! `forget` and `deinit`.

use std::fs;

use bstr::ByteSlice;

use super::{assert_sound, with_fault};
use crate::support::{Project, Ran, files_on_disk, noise, packs};

/// Noise is stored as it is, so a search of the raw files finds it.
fn is_in_whydids_files(project: &Project, secret: &[u8]) -> bool {
    let mut find = project.program("find");
    let files =
        Ran::from(find.arg(".whydid").arg(&project.home).args(["-type", "f"]), b"").ok().stdout;
    files.lines().any(|file| {
        fs::read(project.path(file)).is_ok_and(|bytes| bytes.contains_str(&secret[500..540]))
    })
}

#[test]
fn a_secret_goes_under_every_name_and_stays_out() {
    let project = Project::bare();
    let [old, new] = [1, 2].map(|seed| noise(seed, 2000));
    project.write("first name", &old);
    project.write("code", "1");
    project.write("empty", "");
    project.ok("init");
    project.write("first name", &new);
    project.checkpoint();
    fs::rename(project.path("first name"), project.path(".env")).unwrap();
    project.write("code", "2");
    let both = project.checkpoint();
    project.write(".env", "");
    project.checkpoint();
    project.ok("undo --yes");
    project.write("copy", &new);
    project.ok("daemon start");
    let changes = project.json("list").len();
    assert!(is_in_whydids_files(&project, &old) && is_in_whydids_files(&project, &new));

    let asked = project.run("forget .env").fails(3, "--yes").stderr;
    assert!(
        asked.contains("first name") && asked.contains("copy") && !asked.contains("empty"),
        "{asked}"
    );
    project.ok("forget .env --yes");
    assert_eq!(fs::read(project.path(".env")).unwrap(), new);
    project.write("another copy", &old);
    project.write(".env", [&new[..], b"MORE=1"].concat());
    assert_eq!(project.json("status")[0]["unprotected"].as_array().unwrap().len(), 2);
    assert!(!is_in_whydids_files(&project, &old) && !is_in_whydids_files(&project, &new));

    assert_eq!(project.json("list").len(), changes);
    assert_eq!(project.recorded_paths(), ["code", "empty"]);
    assert_sound(&project, &[]);
    project.ok(&format!("undo {both} --yes"));
    assert_eq!(project.read("code"), "1");
    project.ok("restore s1 --yes");
    assert!(project.path(".env").exists() && project.path("copy").exists());
}

#[test]
fn it_stays_in_no_delta_and_what_was_built_on_it_survives() {
    needs!("strace");
    let secret = noise(1, 2000);
    let rest = noise(2, 20_000);
    let project = Project::with(&[]);
    for name in ["secret[1]", "other"] {
        project.write(name, [&secret[..], &rest].concat());
    }
    project.checkpoint();
    project.write("other", &rest);
    project.write(".gitignore", "secret*\n");
    project.checkpoint();

    // Cut short once the records are rewritten, and run again.
    with_fault(&project, "statfs", "signal=KILL", "forget 'secret[1]' --yes");
    assert!(is_in_whydids_files(&project, &secret));
    project.ok("forget 'secret[1]' --yes");
    assert!(!is_in_whydids_files(&project, &secret));
    project.write(".gitignore", "");
    project.write("secret[1]", "changed");
    project.write("secret1", "no relation");
    project.remove("other");
    project.ok("undo --yes --only other");
    assert_eq!(fs::read(project.path("other")).unwrap(), rest);
    assert_eq!(project.recorded_paths(), [".gitignore", "other", "secret1"]);
    assert_sound(&project, &[]);
}

#[test]
fn a_rename_with_an_edit_is_followed_and_search_finds_nothing() {
    let project = Project::with(&[("draft", "A=1\nB=2\nC=3\nKEY=hunter2\n")]);
    project.remove("draft");
    project.write("config/.env", "A=1\nB=2\nC=3\nKEY=hunter3\n");
    project.checkpoint();
    assert!(!project.json("search --code hunter").is_empty());
    assert_eq!(project.json("forget config --yes")[0]["other_names"][0], "draft");
    assert!(project.json("search --code hunter").is_empty());
    assert!(project.ok("forget typo").contains("Nothing to forget"));
}

#[test]
fn deinit_leaves_the_project_as_it_found_it() {
    let project = Project::bare();
    project.write("CLAUDE.md", "Be brief.\n");
    project.write(".claude/settings.local.json", "{\n  \"model\": \"x\"\n}\n");
    project.write("src/a", "1");
    let before = files_on_disk(&project.root);
    project.ok("init --agents");
    project.ok("daemon start");
    project.turn("aider", "s", "Add a file", || project.write("src/b", "2"));
    project.remove("src/b");
    assert_ne!(files_on_disk(&project.root), before);

    project.run("deinit").fails(3, "--yes");
    project.ok("deinit --yes");
    assert_eq!(files_on_disk(&project.root), before);
    assert!(!project.path(".whydid").exists());
    assert_eq!(fs::read_dir(project.home.join(".local/state/whydid/spares")).unwrap().count(), 0);
    project.run("recover").fails(1, "no history");
}

#[test]
fn a_secret_that_is_written_to_a_displaced_file_stays_out() {
    let project = Project::with(&[("log", "old")]);
    let secret = noise(1, 2000);
    project.write("key", &secret);
    project.checkpoint();
    project.ok("forget key --yes");
    project.write("log", "new");
    let mut open = fs::File::options().write(true).open(project.path("log")).unwrap();
    project.ok("undo --yes");
    std::io::Write::write_all(&mut open, &secret).unwrap();
    project.ok("checkpoint");
    assert!(
        packs(&project)
            .iter()
            .all(|pack| { !fs::read(pack).unwrap().contains_str(&secret[500..540]) })
    );
}

#[test]
fn forgetting_a_text_can_be_killed_or_run_out_of_room_and_be_run_again() {
    needs!("strace");
    let secret = "pale heron lantern";
    let faults = [
        ("rename,renameat,renameat2", "signal=KILL"),
        ("link,linkat", "signal=KILL"),
        ("unlink,unlinkat", "signal=KILL"),
        ("fdatasync", "signal=KILL"),
        ("fdatasync", "error=ENOSPC"),
    ];
    for (calls, fault) in faults {
        for when in [1, 3, 9, 14] {
            let project = Project::unwatched(&[("a", "1")]);
            project.turn("aider", "s", &format!("Use {secret}"), || project.write("a", "2"));
            let states = [super::present(&project)];
            let command = format!("forget --text '{secret}' --yes");
            let first = with_fault(&project, calls, &format!("{fault}:when={when}"), &command);
            assert_sound(&project, &states);
            if first.code != 0 {
                project.ok(&command);
            }
            let mut search = project.program("grep");
            search.args(["-rl", "heron", ".whydid"]).arg(&project.home);
            assert_eq!(Ran::from(&mut search, b"").stdout, "", "{calls} {fault} {when}");
            assert_eq!(project.json("list")[0]["prompt"], "Use [redacted]");
        }
    }
}
