//! The scratch copy holds exactly the past, and nothing done in it reaches the project.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use super::*;
use crate::support::{chmod, files_on_disk, wait_until};

#[test]
fn every_run_sees_its_state_exactly_whatever_the_run_before_did() {
    let listing = r"find . \( -type f -exec cksum {} + -o -type l -print \) | sort; find . -type f -perm -100";
    let project = Project::with(&[
        ("number", "0"),
        ("thing", "file"),
        ("tool", "#!/bin/sh"),
        ("same", "same"),
    ]);
    let expect = |number: usize| {
        let listed = Ran::from(
            project.program("sh").args(["-c", &format!("({listing}) | grep -v whydid")]),
            b"",
        );
        fs::write(project.scratch.join(number.to_string()), listed.stdout).unwrap();
    };
    expect(0);
    let ids = turns(&project, 24, |number| {
        project.remove("thing");
        match number % 3 {
            0 => project.write("thing", "x".repeat(number)),
            1 => project.write(format!("thing/deep/{number}"), ""),
            _ => symlink("same", project.path("thing")).unwrap(),
        }
        project.write("shrinking", "y".repeat(100 - number));
        chmod(&project.path("tool"), if number % 4 == 0 { 0o755 } else { 0o644 });
        expect(number);
    });
    let test = format!(
        "n=$(cat number); ({listing}) | diff - {}/$n || exit 9; \
         echo SAM > same; rm -rf thing tool; test $n -lt 5",
        project.scratch.display()
    );
    let runs = bisect(&project, "", &test).runs;
    let searched: Vec<_> = runs
        .iter()
        .filter(|run| run["purpose"] != "narrow" && run["purpose"] != "try undo")
        .collect();
    assert!(searched.iter().all(|run| run["status"] != 9), "{searched:#?}");
    assert!(searched.iter().any(|run| run["purpose"] == "confirm" && run["change"] == ids[5]));
}

#[test]
fn ignored_files_are_copied_and_named_and_build_output_is_not() {
    let (project, ids) = broken_at(3, 6);
    project.write(".gitignore", ".env\ndata/\nlink\n");
    project.write(".env", format!("DB={}/data/db", project.root.display()));
    project.write("data/db", "rows");
    project.write("dist/app", "today's");
    project.write("web/node_modules/dep/index.js", "installed");
    project.write("web/node_modules/.cache/app", "today's");
    symlink(project.path("value"), project.path("link")).unwrap();
    fs::create_dir(project.path("empty")).unwrap();
    project.checkpoint();
    let before = files_on_disk(&project.root);
    let test = ". ./.env; test $(cat $DB) = rows && echo more >> $DB && echo more >> web/node_modules/dep/index.js \
        && ! test -e dist && ! test -e web/node_modules/.cache && test -d empty && grep -q good link";
    let said = bisect(&project, "", test).blames(&ids[3]).ran.stderr;
    assert!(
        said.contains("will see: .env, data, link\n") && said.contains("brings one in): dist\n"),
        "{said}"
    );
    assert_eq!(files_on_disk(&project.root), before);
}

#[test]
fn paths_in_the_command_and_the_environment_lead_to_the_copy() {
    let (project, ids) = broken_at(3, 6);
    let alias = project.scratch.join("alias");
    symlink(&project.root, &alias).unwrap();
    let test = format!("grep -q good {}/value && grep -q good $FILE", project.root.display());
    Bisected::by(
        bisect_command(&project, "", &test).env("PWD", &alias).env("FILE", alias.join("value")),
    )
    .blames(&ids[3]);

    let mut inside = bisect_command(&project, "", "true");
    Ran::from(inside.env("TMPDIR", &project.root), b"").fails(1, "inside the project");
}

#[test]
fn git_works_in_the_copy_and_never_touches_the_real_repository() {
    needs!("git");
    let (project, ids) = broken_at(3, 6);
    for arguments in ["init -q", "add -A", "commit -qm work", "tag v1"] {
        project.git(arguments);
    }
    let before = files_on_disk(&project.path(".git"));
    let test = "git describe --tags && git add -A && git branch -f extra && grep -q good $(git rev-parse --show-toplevel)/value";
    let mut command = bisect_command(&project, "", test);
    Bisected::by(command.env("GIT_DIR", project.path(".git")).env("GIT_INDEX_FILE", ".git/index"))
        .blames(&ids[3]);
    assert_eq!(files_on_disk(&project.path(".git")), before);
}

#[test]
fn what_an_earlier_run_built_cannot_hide_the_break() {
    let project = Project::with(&[("src/a", ""), ("src/b", "")]);
    let ids = turns(&project, 6, |number| {
        if number == 2 {
            project.remove("src/a")
        }
    });
    bisect(&project, "", "mkdir -p dist; cp src/* dist; test -e dist/a").blames(&ids[2]);
}

#[test]
fn a_watcher_records_nothing_of_a_bisect() {
    let (project, ids) = broken_at(3, 6);
    project.ok("daemon start");
    let state = project.json("status")[0]["state"].clone();
    bisect(&project, "", &format!("echo 1 >> number; {CHECK}")).blames(&ids[3]);
    assert_eq!(project.json("status")[0]["state"], state);
}

#[test]
fn a_signal_leaves_no_process_and_no_scratch_copy() {
    needs!("ps");
    let (project, _) = broken_at(1, 2);
    let signal = |name: &str, id: &str| {
        Ran::from(project.program("sh").args(["-c", &format!("kill -{name} {id}")]), b"")
    };
    for name in ["INT", "TERM", "HUP", "KILL"] {
        let mut command =
            bisect_command(&project, "--verbose", "trap '' INT; sleep 600 & echo pid $!; wait");
        let mut whydid = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(whydid.stderr.take().unwrap()).lines();
        let sleeper =
            lines.find_map(|line| line.unwrap().strip_prefix("pid ").map(str::to_owned)).unwrap();
        signal(name, &whydid.id().to_string()).ok();
        let status = whydid.wait().unwrap();
        if name == "KILL" {
            // Nothing can be done at the time. The next bisect removes the copy.
            signal(name, &sleeper).ok();
            bisect(&project, "", "true");
        } else {
            assert_eq!(status.code(), Some(130));
        }
        assert_no_scratch_copy(&project);
        wait_until("the test's process has gone", || {
            let state =
                Ran::from(project.program("ps").args(["-o", "stat=", "-p", &sleeper]), b"").stdout;
            matches!(state.trim().chars().next(), None | Some('Z'))
        });
    }
}
