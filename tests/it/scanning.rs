//! What a scan records, and what it names instead.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use whydid::engine::record;

use crate::support::{Project, Ran, chmod, files_on_disk, paths_of};

#[test]
fn ignore_files_and_built_in_excludes_apply_without_git() {
    let project = Project::with(&[
        (".gitignore", "\u{feff}*.log\r\n!keep.log\r\n/top\r\n!dist/"),
        ("sub/.gitignore", "secret/\n"),
        ("a.log", ""),
        ("keep.log", ""),
        ("top", ""),
        ("sub/top", ""),
        ("sub/secret/x", ""),
        ("dist/kept", ""),
        ("sub/node_modules/x", ""),
        (".hidden", ""),
    ]);
    assert_eq!(
        project.recorded_paths(),
        [".gitignore", ".hidden", "dist/kept", "keep.log", "sub/.gitignore", "sub/top"]
    );
}

#[test]
fn a_folder_named_like_build_output_is_source_unless_it_is_at_the_top_of_a_package() {
    let project = Project::with(&[
        ("build/a", ""),
        ("web/package.json", ""),
        ("web/dist/b", ""),
        ("src/build/c", ""),
    ]);
    assert_eq!(project.recorded_paths(), ["src/build/c", "web/package.json"]);
}

#[test]
fn what_git_tracks_is_recorded_under_any_ignore_rule() {
    needs!("git");
    let project = Project::with(&[
        (".gitignore", "*.gen\n"),
        ("a.gen", ""),
        ("b.gen", ""),
        ("build/x/keep", ""),
        ("build/x/junk", ""),
    ]);
    project.git("init");
    project.git("add -f a.gen build/x/keep");
    assert_eq!(project.json("list").len(), 1, "coming into view is not a change");
    assert_eq!(project.recorded_paths(), [".gitignore", "a.gen", "build/x/keep"]);
    project.write("build/x/keep", "edited");
    assert_eq!(paths_of(&project.json("list")[0]), ["build/x/keep"]);
}

#[test]
fn every_kind_of_git_index_is_read() {
    needs!("git");
    for (init, update) in
        [("--object-format=sha256", "--refresh"), ("", "--index-version 4"), ("", "--split-index")]
    {
        let project = Project::with(&[("build/a", ""), ("build/b", ""), ("build/untracked", "")]);
        project.git(&format!("init {init}"));
        project.git("add build/a build/b");
        project.git(&format!("update-index {update}"));
        project.ok("list");
        assert_eq!(project.recorded_paths(), ["build/a", "build/b"], "{init} {update}");
    }
}

#[test]
fn a_project_in_a_subfolder_obeys_its_repository_unless_that_ignores_it_all() {
    needs!("git");
    let project = Project::bare();
    project.git("init ..");
    project.write("../.gitignore", "*.log\n");
    project.write("a", "");
    project.write("a.log", "");
    project.ok("init");
    assert_eq!(project.recorded_paths(), ["a"]);
    project.write("../.gitignore", "*\n");
    project.ok("list");
    assert_eq!(project.recorded_paths(), ["a", "a.log"]);
}

#[test]
fn nested_repositories_are_recorded_but_other_projects_are_not() {
    needs!("git");
    let project = Project::with(&[("inner/a", ""), ("other/b", "")]);
    project.git("init inner");
    project.git("-C inner commit --allow-empty -m first");
    project.git("-C inner worktree add ../linked");
    project.write("linked/c", "");
    project.ok("-C other init");
    project.write("inner/new", "");
    assert_eq!(paths_of(&project.json("list")[0]), ["inner/new"]);
    assert_eq!(project.recorded_paths(), ["inner/a", "inner/new"]);
    project.run("-C linked list").fails(1, "no whydid history");
}

#[test]
fn the_config_includes_and_excludes() {
    let project = Project::with(&[
        (".gitignore", ".env\n"),
        (".env", ""),
        ("build/src/a", ""),
        ("build/b", ""),
        ("notes", ""),
    ]);
    assert!(project.run("init").stderr.contains("\"include\": [\".env\"]"));
    project.write(
        ".whydid/config.json",
        r#"{"include": [".env", "build/src/"], "exclude": ["notes"]}"#,
    );
    assert_eq!(project.json("list").len(), 1);
    assert_eq!(project.recorded_paths(), [".env", ".gitignore", "build/src/a"]);
}

#[test]
fn a_vanished_ignore_file_exposes_nothing_until_the_user_accepts() {
    let project = Project::with(&[
        (".gitignore", ".env\n"),
        ("sub/.env", "secret"),
        ("sub/.gitignore", "unused\n"),
    ]);
    project.remove(".gitignore");
    project.remove("sub/.gitignore");
    let unprotected = project.json("status")[0]["unprotected"].clone();
    assert_eq!(
        (unprotected.as_array().unwrap().len(), &unprotected[0]["path"]),
        (1, &".gitignore".into())
    );
    assert!(project.recorded_paths().is_empty());
    project.ok("checkpoint --drop-lost-rules");
    assert_eq!(project.recorded_paths(), ["sub/.env"]);
}

#[test]
fn rules_caught_half_way_through_a_save_expose_nothing() {
    for (file, rules) in
        [(".gitignore", ".env\n"), (".whydid/config.json", r#"{"exclude": [".env"]}"#)]
    {
        let project = Project::with(&[]);
        project.write(file, rules);
        project.write(".env", "secret");
        let engine = project.engine();
        record::catch_up(&engine).unwrap();
        let holder = project.path(".whydid/lock-holder");
        fs::write(&holder, "").unwrap();
        project.write(file, "");
        std::thread::scope(|scope| {
            let scan = scope.spawn(|| record::catch_up(&engine).unwrap());
            // The editor finishes some time after the scan has begun.
            crate::support::wait_until("the lock is taken", || {
                fs::metadata(&holder).unwrap().len() > 0
            });
            let begun = std::time::Instant::now();
            crate::support::wait_until("the scan has had time", || {
                scan.is_finished() || begun.elapsed().as_millis() > 30
            });
            project.write(file, rules);
        });
        assert!(!project.recorded_paths().contains(&".env".into()), "{file}");
    }
}

#[test]
fn large_and_special_files_are_named_and_never_look_deleted() {
    let project = Project::with(&[("grows", "small"), ("a", "1")]);
    File::create(project.path("grows")).unwrap().set_len(10 << 30).unwrap();
    Ran::from(project.program("mkfifo").arg("pipe"), b"").ok();
    project.write("a", "2");
    assert!(project.run("checkpoint").ok().stderr.contains("grows is not protected"));
    assert_eq!(paths_of(&project.json("list")[0]), ["a"]);
    let status = project.ok("status");
    assert!(status.contains("grows  too large") && status.contains("pipe  special"), "{status}");

    project.remove("grows");
    project.remove("pipe");
    assert_eq!(project.json("status")[0]["unprotected"], serde_json::json!([]));
}

#[test]
fn the_size_limit_can_be_changed() {
    let project = Project::with(&[]);
    project.write(".whydid/config.json", r#"{"max_file_mib": 1}"#);
    project.write("at", vec![1; 1 << 20]);
    project.write("over", vec![1; (1 << 20) + 1]);
    assert_eq!(project.json("status")[0]["unprotected"][0]["path"], "over");
    assert_eq!(project.recorded_paths(), ["at"]);
}

#[test]
fn an_edit_that_keeps_size_and_modification_time_is_recorded() {
    let project = Project::with(&[("a", "0000")]);
    let engine = project.engine();
    let modified = fs::metadata(project.path("a")).unwrap().modified().unwrap();
    // In one process and back to back, so that many rounds fall within one tick of the clock.
    for round in 1..=200 {
        project.write("a", format!("{round:04}"));
        File::open(project.path("a")).unwrap().set_modified(modified).unwrap();
        assert_eq!(
            record::record_disk(&engine, &whydid::engine::record::RecordRequest::everything(), &())
                .unwrap()
                .files,
            1,
            "round {round}"
        );
    }
}

#[test]
fn odd_names_bytes_links_and_modes_come_back_exactly() {
    let project = Project::bare();
    let mut names = vec![
        OsStr::new("日本語 🎉"),
        OsStr::new("two\nlines"),
        OsStr::new("-rf"),
        OsStr::new("nul"),
    ];
    names.extend(cfg!(target_os = "linux").then(|| OsStr::from_bytes(b"latin-\xe9")));
    for name in names.iter() {
        project.write(name, b"\xff\xfeh\0i\0\r\n");
    }
    project.write("d/run", "#!/bin/sh\n");
    chmod(&project.path("d/run"), 0o755);
    project.write("private", "key");
    chmod(&project.path("private"), 0o600);
    symlink("..", project.path("d/loop")).unwrap();
    symlink("nowhere", project.path("dangling")).unwrap();
    project.ok("init");
    let before = files_on_disk(&project.root);

    for name in names.iter() {
        project.write(name, "plain");
    }
    project.remove("d");
    project.remove("dangling");
    project.write("dangling", "a file now");
    chmod(&project.path("private"), 0o666);
    project.ok("undo --yes");
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn nothing_is_written_through_a_link() {
    let project = Project::with(&[("d/a", "ours")]);
    project.remove("d/a");
    let change = project.checkpoint();
    project.write("../outside/b", "theirs");
    project.remove("d");
    symlink("../outside", project.path("d")).unwrap();
    project.run(&format!("undo {change} --yes")).fails(3, "d/a");
    assert!(!project.path("../outside/a").exists());
}

#[test]
fn a_folder_that_becomes_a_link_to_its_own_files_is_not_read_through() {
    let project = Project::with(&[("a/b/c/file", "1")]);
    project.ok("checkpoint");
    fs::rename(project.path("a/b"), project.path("../elsewhere")).unwrap();
    symlink(project.path("../elsewhere"), project.path("a/b")).unwrap();
    project.checkpoint();
    assert_eq!(project.recorded_paths(), ["a/b"]);
}

#[test]
fn an_edit_below_many_small_folders_with_long_names_is_recorded() {
    let project = Project::with(&[]);
    // Together they pass the system's limit on a path, so each is made from within the last.
    let deepest = || {
        let descend = |dir: whydid::platform::Dir, _| {
            let _ = dir.create_dir(&[b'x'; 200]);
            dir.child(&[b'x'; 200]).unwrap()
        };
        (0..25).fold(whydid::platform::Dir::open(&project.root).unwrap(), descend)
    };
    deepest().create_file(b"file", b"1", 0o644).unwrap();
    project.checkpoint();
    project.ok("checkpoint");
    std::io::Write::write_all(&mut deepest().open_for_overwrite(b"file").unwrap(), b"2").unwrap();
    assert!(project.ok("diff").contains("-1\n\\ No newline at end of file\n+2"));
}
