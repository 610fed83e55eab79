//! The history outlives its folder.

use std::fs;

use crate::support::{Project, Ran, files_on_disk, wait_until};
use crate::watching::wait_until_recorded;

/// A repository with one tracked file, and work on top that git does not hold.
fn busy_repository(project: Project) -> (Project, String) {
    project.write("tracked", "1\n");
    project.git("init -q");
    project.git("add .");
    project.git("commit -qm start");
    project.ok("init");
    project.write("notes/new", "precious\n");
    let id = project.checkpoint();
    (project, id)
}

fn from_outside(project: &Project, arguments: &str) -> Ran {
    Ran::from(project.command(arguments).current_dir(&project.scratch), b"")
}

fn spares(project: &Project) -> Vec<std::path::PathBuf> {
    let homes = fs::read_dir(project.home.join(".local/state/whydid/spares")).unwrap();
    homes.map(|home| home.unwrap().path()).collect()
}

#[test]
fn git_clean_takes_neither_the_history_nor_the_files_for_good() {
    needs!("git");
    for is_watched in [false, true] {
        let (project, id) = busy_repository(Project::bare());
        is_watched.then(|| project.ok("daemon start"));
        project.git("clean -fdxq");
        project.write("tracked", "edited since\n");
        is_watched.then(|| wait_until_recorded(&project));
        for command in ["list", "status", "checkpoint", "daemon status", &format!("diff {id}")] {
            assert!(project.run(command).ok().stderr.contains("whydid recover"), "{command}");
        }
        assert!(!project.path(".whydid").exists());

        assert!(project.ok("recover").contains("--files"));
        assert!(!project.path("notes/new").exists());
        project.run("recover --files").fails(3, "--yes");
        project.ok("recover --files --yes");
        assert_eq!(project.read("notes/new"), "precious\n");
        assert_eq!(project.read("tracked"), "edited since\n");
        assert_eq!(project.run("list").ok().stderr, "");
        assert_eq!(project.git("status --porcelain"), " M tracked\n?? notes/\n");
        project.write("tracked", "and again\n");
        is_watched.then(|| wait_until_recorded(&project));
    }
}

#[test]
fn a_deleted_project_comes_back_whole() {
    for is_watched in [false, true] {
        let project = Project::with(&[("obsolete", "x")]);
        for index in 0..300 {
            project.write(format!("{}/{index}", index % 9), "text");
        }
        project.remove("obsolete");
        project.checkpoint();
        is_watched.then(|| project.ok("daemon start"));
        let files = files_on_disk(&project.root);
        // As a slow `rm -rf` would: some deletions are recorded before the history goes.
        project.remove("3");
        is_watched.then(|| wait_until_recorded(&project));
        fs::remove_dir_all(&project.root).unwrap();

        from_outside(&project, "recover").fails(1, "there is one of");
        from_outside(&project, "recover project --files --yes").ok();
        assert_eq!(files_on_disk(&project.root), files);
    }
}

#[test]
fn a_stale_copy_from_the_stash_costs_no_history() {
    needs!("git");
    let (project, first) = busy_repository(Project::bare());
    project.git("stash --all -q");
    project.write("tracked", "2\n");
    let second = project.checkpoint();
    project.git("stash pop -q");
    assert!(project.run("list").ok().stderr.contains("outdated copy"));
    project.run("forget notes --yes").fails(1, "whydid recover");
    assert_eq!(project.run("recover").ok().stderr, "");
    for id in [first, second] {
        assert_eq!(project.run(&format!("diff {id}")).ok().stderr, "");
    }
}

#[test]
fn a_copy_that_missed_nothing_just_takes_over() {
    needs!("git");
    let (project, id) = busy_repository(Project::bare());
    project.git("stash --all -q");
    project.git("stash pop -q");
    assert_eq!(project.run(&format!("diff {id}")).ok().stderr, "");
}

#[test]
fn a_copy_with_history_of_its_own_is_kept() {
    needs!("git");
    let (project, _) = busy_repository(Project::bare());
    Ran::from(project.program("cp").args(["-a", ".", "../copy"]), b"").ok();
    project.write("../copy/theirs", "only in the copy\n");
    let theirs = project.json("-C ../copy checkpoint")[0]["id"].as_str().unwrap().to_owned();
    project.write("ours", "x");
    project.checkpoint();
    project.remove(".whydid");
    Ran::from(project.program("cp").args(["-a", "../copy/.whydid", "."]), b"").ok();

    let said = project.run("recover").ok().stderr;
    let kept = said.trim().rsplit_once(" in ").unwrap().1.strip_suffix("/.whydid").unwrap();
    assert!(project.ok(&format!("-C {kept} diff {theirs}")).contains("only in the copy"));
    assert!(project.recorded_paths().contains(&"ours".into()));
}

#[test]
fn moved_and_copied_projects_go_on_separately() {
    let project = Project::with(&[("a", "1")]);
    project.write("a", "2");
    project.checkpoint();
    Ran::from(project.program("cp").args(["-a", ".", "../copy"]), b"").ok();
    fs::rename(&project.root, project.scratch.join("moved")).unwrap();
    fs::create_dir(&project.root).unwrap();
    project.run("list").fails(1, "no whydid history");

    for place in ["copy", "moved"] {
        project.write(format!("../{place}/{place}"), "x");
        project.ok(&format!("-C ../{place} checkpoint"));
    }
    assert_eq!(spares(&project).len(), 2);
    for place in ["copy", "moved"] {
        project.remove(format!("../{place}/.whydid"));
        let changes = project.json(&format!("-C ../{place} list"));
        assert_eq!((changes.len(), crate::support::paths_of(&changes[0])), (3, vec![place]));
    }
}

#[test]
fn a_spare_expires_two_weeks_after_its_project() {
    let project = Project::with(&[]);
    let begin = |name: &str| {
        project.write(format!("../{name}/a"), "1");
        project.ok(&format!("-C ../{name} init"));
        project.write(format!("../{name}/a"), "2");
        project.ok(&format!("-C ../{name} checkpoint"));
    };
    begin("doomed");
    let marker = spares(&project)[0].join("gone");
    project.remove("../doomed");
    begin("second");
    for (days, name, remains) in [(13, "third", true), (15, "fourth", false)] {
        let then = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 86_400);
        fs::File::open(&marker).unwrap().set_modified(then).unwrap();
        begin(name);
        assert_eq!(marker.parent().unwrap().exists(), remains);
    }
    assert_eq!(spares(&project).len(), 3);
}

#[test]
fn across_filesystems_the_watcher_writes_the_spare() {
    needs!("git");
    let mut project = Project::bare();
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    project.home = elsewhere.path().to_owned();
    let (project, id) = busy_repository(project);
    assert!(project.ok("status").contains("only while the watcher is running"));
    project.ok("daemon start");
    project.git("clean -fdxq");
    wait_until("the spare is written", || project.run("daemon status").code == 0);
    project.write("tracked", "2\n");
    wait_until_recorded(&project);

    project.ok("recover --files --yes");
    assert_eq!(project.read("notes/new"), "precious\n");
    assert!(project.ok(&format!("diff {id}")).contains("precious"));
    project.write("tracked", "3\n");
    wait_until_recorded(&project);
    assert_eq!(project.json("status")[0]["watching"], true);
    project.ok("daemon stop");
}

#[test]
fn init_puts_a_lost_history_back() {
    needs!("git");
    let (project, id) = busy_repository(Project::bare());
    project.remove(".whydid");
    assert!(project.run("init").ok().stderr.contains("whydid reset"));
    assert_eq!(project.run(&format!("diff {id}")).ok().stderr, "");
}

#[test]
fn reset_stops_the_watcher_and_keeps_the_old_history() {
    needs!("git");
    let (project, id) = busy_repository(Project::bare());
    project.write(".whydid/config.json", r#"{"exclude": ["secret"]}"#);
    project.write("secret", "x");
    let pid = project.json("daemon start")[0]["pid"].clone();
    let backup = project.json("reset")[0]["backup"].as_str().unwrap().to_owned();
    assert!(!backup.starts_with(project.root.to_str().unwrap()));
    assert_eq!(project.json("list").len(), 1);
    assert_eq!(project.recorded_paths(), ["notes/new", "tracked"]);
    assert_ne!(project.json("daemon status")[0]["pid"], pid);
    project.ok("daemon stop");
    let old = format!("{backup}/..");
    project.write(format!("{backup}/daemon"), "stopped");
    assert!(project.ok(&format!("-C {old} diff {id}")).contains("precious"));
}

#[test]
fn reset_works_on_what_cannot_be_opened() {
    needs!("git");
    for (file, bytes) in [("history.redb", "junk"), ("format", "?"), ("config.json", "{")] {
        let (project, _) = busy_repository(Project::bare());
        project.write(format!(".whydid/{file}"), bytes);
        project.run("list").fails(1, ".whydid");
        let backup = project.json("reset")[0]["backup"].as_str().unwrap().to_owned();
        assert_eq!(project.read(format!("{backup}/{file}")), bytes);
        assert_eq!(project.json("list").len(), 1);
    }
}

#[test]
fn ai_that_was_off_in_the_node_whydid_stays_off() {
    let configs = [
        (r#"{"port": 1, "ai": {"provider": "none", "model": ""}}"#, "off"),
        (r#"{"ai": {"provider": "anthropic", "includeDiff": false}}"#, "off"),
        (r#"{"ai": {"provider": "anthropic", "model": ""}}"#, "auto"),
    ];
    for (config, provider) in configs {
        let project = Project::bare();
        project.write(".whydid/whydid.db", "SQLite format 3\0");
        project.write(".whydid/config.json", config);
        project.ok("reset");
        let ran = Ran::from(project.command("config ai.provider").env_remove("WHYDID_AI"), b"");
        assert_eq!(ran.stdout.trim(), provider, "{config}");
    }
}

#[test]
fn the_node_whydids_folder_is_left_intact_and_moved_intact() {
    let mut project = Project::bare();
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    project.home = elsewhere.path().to_owned();
    project.write(".whydid/whydid.db", "SQLite format 3\0");
    project.write(".whydid/objects/ab/cdef", "blob");
    project.write("../outside/file", "mine");
    std::os::unix::fs::symlink("../../outside", project.path(".whydid/link")).unwrap();
    let before = files_on_disk(&project.path(".whydid"));
    for command in ["list", "init", "daemon start"] {
        project.run(command).fails(1, "whydid reset");
    }
    assert_eq!(files_on_disk(&project.path(".whydid")), before);

    let backup = project.json("reset")[0]["backup"].as_str().unwrap().to_owned();
    assert_eq!(files_on_disk(backup.as_ref()), before);
    assert_eq!(project.read("../outside/file"), "mine");
    assert_eq!(project.json("list").len(), 1);
}
