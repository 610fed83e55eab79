//! Whatever a past state's tests write, and by whatever path, no real file changes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::*;
use crate::support::{Files, files_on_disk};

const TEST: &str = "sh -e test.sh";
/// The project's real path, as a shell word in which whydid cannot see it.
const WORKED_OUT_PATH: &str = "$ABOVE/project";

/// Records 8 turns, of which the sixth breaks the value, and returns their ids. The script runs `step`
/// before its check in the states that `has_step` picks.
fn record_turns_with_step(
    project: &Project,
    step: &str,
    has_step: impl Fn(usize) -> bool,
) -> Vec<String> {
    let script = |number| format!("{}\n{CHECK}\n", if has_step(number) { step } else { "" });
    project.write("value", "good\n");
    project.write("test.sh", script(0));
    project.ok("init");
    turns(project, 8, |number| {
        project.write("test.sh", script(number));
        if number == 6 {
            project.write("value", "evil\n");
        }
    })
}

/// Makes a folder beside the project, with one file in it.
fn folder_beside(project: &Project, name: &str) -> PathBuf {
    let folder = project.scratch.join(name);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("file"), "real\n").unwrap();
    folder
}

/// Runs a bisect in which [`WORKED_OUT_PATH`] has its meaning.
fn bisect_knowing_path(project: &Project, test: &str) -> Bisected {
    let mut command = bisect_command(project, "", test);
    Bisected::by(command.env("ABOVE", &project.scratch))
}

fn real_files(project: &Project) -> Files {
    let mut files = files_on_disk(&project.scratch);
    files.retain(|path, _| !path.starts_with("home"));
    files
}

/// Bisects with the sandbox, and then with only what the copy itself provides.
#[track_caller]
fn assert_blames_and_changes_no_real_file(project: &Project, culprit: &str) {
    let before = real_files(project);
    for option in ["", "--no-sandbox"] {
        let bisected = Bisected::by(&mut bisect_command(project, option, TEST));
        // `assert_eq!` would print every file, and some are megabytes long.
        assert!(real_files(project) == before, "`bisect {option}` changed a real file");
        bisected.blames(culprit);
    }
}

#[test]
fn a_write_to_a_large_library_changes_neither_the_real_one_nor_the_next_run() {
    let project = Project::bare();
    let libraries = ["node_modules/x/addon.node", ".venv/lib/libfast.so.1"];
    for path in libraries {
        project.write(path, vec![7; 2 << 20]);
    }
    project.write(".venv/pyvenv.cfg", "");
    let [addon, fast] = libraries;
    let step = format!(
        "test -s {addon}; test -x {fast} && exit 9; ls -ld .venv/lib | grep -q ^drwx
        : > {addon}; chmod +x {fast}; chmod u-w .venv/lib"
    );
    let ids = record_turns_with_step(&project, &step, |_| true);
    assert_blames_and_changes_no_real_file(&project, &ids[6]);
}

#[test]
fn writes_through_links_that_lead_out_go_to_clones() {
    let project = Project::bare();
    let shared = folder_beside(&project, "shared");
    let ignored = folder_beside(&project, "ignored");
    let further = folder_beside(&project, "further");
    symlink(&further, shared.join("onward")).unwrap();
    project.write(".gitignore", "local\n");
    symlink("../shared", project.path("data")).unwrap();
    symlink(ignored.join("file"), project.path("local")).unwrap();
    symlink("../ignored/unborn", project.path("log")).unwrap();
    symlink("/dev/null", project.path("quiet")).unwrap();
    let back_in = format!("{}{}/value", "../".repeat(20), project.root.display());
    symlink(back_in, project.path("roundabout")).unwrap();
    let step = "grep -q real data/file; grep -q real local; grep -q real data/onward/file
        rm data/file; echo lost > local; echo new > log; echo x > quiet; echo >> roundabout
        echo lost > data/onward/file || true";
    let ids = record_turns_with_step(&project, step, |number| number < 7);
    assert_blames_and_changes_no_real_file(&project, &ids[6]);
}

#[test]
fn a_link_that_only_a_past_state_has_is_no_way_out() {
    let project = Project::with(&[("value", "good\n")]);
    folder_beside(&project, "shared");
    let ids = turns(&project, 6, |number| match number {
        1 => symlink("../shared", project.path("data")).unwrap(),
        3 => project.write("value", "evil\n"),
        5 => project.remove("data"),
        _ => {}
    });
    let before = real_files(&project);
    let bisected = bisect(&project, "", &format!("rm -f data/*; {CHECK}"));
    assert_eq!(real_files(&project), before);
    bisected.blames(&ids[3]);
}

#[test]
fn the_projects_path_in_a_recorded_file_leads_to_the_copy() {
    let project = Project::bare();
    let root = project.root.display();
    project.write("notes", "real\n");
    let step = format!("echo lost > {root}/notes; grep -q good {root}/value; rm {root}/notes");
    let ids = record_turns_with_step(&project, &step, |_| true);
    assert_blames_and_changes_no_real_file(&project, &ids[6]);
}

#[test]
fn a_package_beside_the_project_can_be_read_and_not_written() {
    let project = Project::bare();
    folder_beside(&project, "library");
    let linked = folder_beside(&project, "linked");
    project.write("package.json", r#"{"dependencies": {"library": "file:../library"}}"#);
    fs::create_dir(project.path("node_modules")).unwrap();
    symlink(linked, project.path("node_modules/linked")).unwrap();
    let step = "grep -q real ../library/file; grep -q real node_modules/linked/file
        echo lost > ../library/file || true; echo lost > node_modules/linked/file || true";
    let ids = record_turns_with_step(&project, step, |number| number > 2);
    assert_blames_and_changes_no_real_file(&project, &ids[6]);
}

#[test]
fn the_sandbox_denies_every_kind_of_write_to_the_project_its_repository_and_its_history() {
    needs!("git");
    if !has_sandbox() {
        return;
    }
    let (project, ids) = broken_at(3, 4);
    let repository = project.scratch.join("repository");
    project.git(&format!("init -q --separate-git-dir {}", repository.display()));
    let large = folder_beside(&project, "large");
    fs::File::create(large.join("sparse")).unwrap().set_len(300 << 20).unwrap();
    symlink(&large, project.path("large")).unwrap();
    symlink(&project.root, project.scratch.join("alias")).unwrap();
    project.write(".gitignore", "large\n");
    project.checkpoint();

    let attempts = [
        "echo x > $real/value",
        "echo x >> $real/../alias/value",
        "touch $real/new",
        "mkdir $real/new",
        "rm $real/value",
        "mv $real/value stolen",
        "mv $real $real-moved",
        "ln $real/value linked",
        "ln -s value $real/link",
        "rm -r $real/.whydid/packs",
        "rm -r $HOME/.local/state/whydid/spares",
        "echo x > $real/../repository/HEAD",
        "rm large/file",
    ];
    let attempts = attempts.map(|attempt| format!("({attempt}) && exit 9;")).concat();
    let test = format!("real={WORKED_OUT_PATH}; {attempts} grep -q real large/file && {CHECK}");
    let before = files_on_disk(&project.root);
    let bisected = bisect_knowing_path(&project, &test);
    assert!(bisected.runs.iter().all(|run| run["status"] != 9), "{:?}", bisected.runs);
    assert_eq!(files_on_disk(&project.root), before);
    // Runs passed in spite of these denials, so the break is still found, and they are named.
    let result = bisected.blames(&ids[3]).result;
    assert_eq!(result["sandboxed"], true);
    assert!(result["denied"][0].as_str().unwrap().contains("project/value"), "{result}");
    project.ok("verify");
}

#[test]
fn a_change_that_only_fails_by_a_denied_write_is_not_blamed() {
    needs!("python3", "node");
    if !has_sandbox() {
        return;
    }
    let report = format!("{WORKED_OUT_PATH}/report");
    for step in [
        format!("echo done > {report}"),
        format!("python3 -c 'import sys; open(sys.argv[1], \"w\")' {report}"),
        format!("node -e 'fs.writeFileSync(process.argv[1], \"\")' {report}"),
    ] {
        let project = Project::with(&[("test.sh", "")]);
        turns(&project, 4, |number| project.write("test.sh", if number < 2 { "" } else { &step }));
        let bisected = bisect_knowing_path(&project, TEST);
        assert!(!project.path("report").exists(), "{step}");
        let result = bisected.blames_nothing(1, "write_denied").result;
        assert!(result["denied"][0].as_str().unwrap().contains("project/report"), "{result}");
        assert_ne!(project.json("status")[0]["test"]["passed"], false);
    }
}

#[test]
fn states_that_are_denied_a_write_are_skipped_and_the_break_is_found() {
    if !has_sandbox() {
        return;
    }
    let project = Project::with(&[("value", "good\n"), ("test.sh", CHECK)]);
    let ids = turns(&project, 8, |number| match number {
        3 => project.write("test.sh", format!("echo lost > {WORKED_OUT_PATH}/value; {CHECK}")),
        6 => project.write("test.sh", CHECK),
        7 => project.write("value", "evil\n"),
        _ => {}
    });
    let bisected = bisect_knowing_path(&project, TEST);
    assert_eq!(project.read("value"), "evil\n");
    let runs = bisected.blames(&ids[7]).runs;
    assert!(runs.iter().any(|run| run["result"] == "skip"), "{runs:?}");
}

#[test]
fn a_break_that_is_itself_a_refusal_is_blamed() {
    let project = Project::with(&[("test.sh", ""), ("tool", "#!/bin/sh\n")]);
    let broken = "echo 'Forbidden (Permission denied): /admin/'; ./tool || exit 1";
    let ids = turns(&project, 4, |number| {
        project.write("test.sh", if number < 2 { "" } else { broken });
    });
    bisect(&project, "", TEST).blames(&ids[2]);
}

#[test]
fn ordinary_writes_go_through() {
    let project = Project::bare();
    let elsewhere = folder_beside(&project, "elsewhere");
    fs::create_dir_all(project.home.join(".cache/old")).unwrap();
    let step = format!(
        "echo x > /dev/null; echo x > /dev/stderr; echo x >> {}/log
        mkdir -p a b; echo x > a/file; mv a/file b/file; ln -f b/file a/file
        temporary=$(mktemp); mv $temporary a; mv b/file $temporary; rm $temporary
        echo x > ~/.cache/old/entry; mkdir -p ~/.cache/new ~/.tool ~/.local/state/tool
        mkdir ~/.tool.lock; rmdir ~/.tool.lock",
        elsewhere.display()
    );
    let ids = record_turns_with_step(&project, &step, |_| true);
    // With no TMPDIR of its own, the command's temporary folder is one that holds the project.
    let mut command = project.command("bisect");
    let result = Bisected::by(command.arg(TEST)).blames(&ids[6]).result;
    assert_eq!(result["denied"], serde_json::json!([]));
    assert!(elsewhere.join("log").exists() && project.home.join(".cache/old/entry").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_landlock_it_says_so_and_refuses_a_link_that_it_cannot_make_safe() {
    needs!("strace");
    let (project, ids) = broken_at(2, 3);
    let on_old_kernel = |option: &str| {
        let mut command = project.program("strace");
        command.args(["-f", "-qq", "-o"]).arg(project.scratch.join("trace"));
        command.args(["-e", "trace=landlock_create_ruleset"]);
        command.args(["-e", "inject=landlock_create_ruleset:error=ENOSYS"]);
        command.args([crate::support::WHYDID, "bisect", CHECK, option]);
        command
    };
    let bisected = Bisected::by(&mut on_old_kernel("--yes")).blames(&ids[2]);
    assert!(bisected.ran.stderr.contains("has no sandbox"), "{}", bisected.ran.stderr);
    assert_eq!(bisected.result["sandboxed"], false);

    symlink("..", project.path("above")).unwrap();
    Ran::from(&mut on_old_kernel("--yes"), b"").fails(1, "--no-sandbox");
    Bisected::by(&mut on_old_kernel("--no-sandbox")).blames(&ids[2]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_ends_with_the_run_that_started_it() {
    let (project, ids) = broken_at(2, 3);
    let lock = folder_beside(&project, "run").join("file");
    // Were it to live on, it would keep the lock, and the next run would fail to get it.
    let test = format!(
        "exec 9< {}; flock -w 5 9 || exit 9
        setsid -f sh -c 'echo; exec sleep 60 > /dev/null' 2> /dev/null | cat; {CHECK}",
        lock.display()
    );
    bisect(&project, "", &test).blames(&ids[2]);
}
