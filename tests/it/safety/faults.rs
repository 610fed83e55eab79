//! Failing each I/O call in turn, and checking what is left against a simple model: every file is
//! wholly old or wholly new, success means that it was done, and no earlier state is harmed.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::symlink;
use std::panic::{AssertUnwindSafe, catch_unwind};

use whydid::engine::{maintenance, query, record};
use whydid::model::StateId;
use whydid::store;

use super::{assert_sound, is_temporary, present, traced, with_fault};
use crate::support::{Files, Project, Ran, chmod, files_on_disk, noise, numbered_lines};

/// Not `fcntl`: if the release of a range lock were to fail, redb would wait for itself.
const READS: &str = "read,pread64,statx,newfstatat,fstat,getdents64,readlinkat,flock";

const WRITES: &str = "open,openat,write,pwrite64,ftruncate,fsync,fdatasync,mkdir,mkdirat,rename,\
                      renameat,renameat2,linkat,symlinkat,unlink,unlinkat,rmdir,fchmod";

/// Of each scenario's faults, this many are tried unless all are asked for.
const SAMPLE: usize = 20;

struct Scenario {
    project: Project,
    command: String,
    /// The states that must read back afterwards.
    states: Vec<(StateId, Files)>,
    old: Files,
    new: Files,
}

/// A history whose second change does every kind of thing to a file, with later work on top.
fn scenario(name: &str) -> Scenario {
    let lines = numbered_lines(40);
    let files = [("edited", &*lines), ("deep/er/deleted", "x"), ("script", "y"), ("swap", "file")];
    let project = Project::unwatched(&files);
    let mut states = vec![present(&project)];
    project.edit("edited", "line 2\n", "second\n");
    project.write("new/created", noise(1, 3000));
    project.remove("deep");
    chmod(&project.path("script"), 0o755);
    project.remove("swap");
    project.write("swap/inside", "folder");
    symlink("edited", project.path("link")).unwrap();
    let id = project.checkpoint();
    states.push(present(&project));
    project.edit("edited", "line 30\n", "later\n");
    project.checkpoint();
    states.push(present(&project));
    let command = match name {
        "record" => {
            project.edit("edited", "line 20\n", "pending\n");
            project.write("more/pending", noise(2, 300_000));
            project.remove("script");
            "checkpoint".into()
        }
        "undo" => format!("undo {id} --yes"),
        "restore" => "restore s1 --yes".into(),
        _ => {
            states.drain(..2);
            "gc --older-than 0s --yes".into()
        }
    };
    let old = files_on_disk(&project.root);
    let mut scenario = Scenario { project, command, states, new: old.clone(), old };
    scenario.copy(&["project", "home"], "template");
    scenario.project.ok(&scenario.command);
    scenario.new = files_on_disk(&scenario.project.root);
    scenario
}

impl Scenario {
    /// In one go, so that the spare stays linked.
    fn copy(&self, folders: &[&str], to: &str) {
        fs::create_dir_all(self.project.scratch.join(to)).unwrap();
        let mut copy = self.project.program("cp");
        Ran::from(copy.current_dir(&self.project.scratch).arg("-a").args(folders).arg(to), b"")
            .ok();
    }

    fn rewind(&self) {
        for folder in [&self.project.root, &self.project.home] {
            fs::remove_dir_all(folder).unwrap();
        }
        self.copy(&["template/project", "template/home"], ".");
    }

    /// Each call that touches the project or the store, with each fault that can strike it.
    fn faults(&self) -> Vec<(String, String)> {
        self.rewind();
        let options = format!("-y -e trace={READS},{WRITES}").replace(",open,", ",?open,");
        Ran::from(&mut traced(&self.project, &options, &self.command), b"").ok();
        let trace = fs::read(self.project.scratch.join("trace")).unwrap();
        let mut counts = HashMap::new();
        let mut faults = Vec::new();
        for line in String::from_utf8_lossy(&trace).lines() {
            let (thread, rest) = line.split_once(' ').unwrap();
            let Some((call, details)) =
                rest.trim().split_once('(').filter(|_| !rest.contains("<..."))
            else {
                continue;
            };
            let count = counts.entry((thread.to_owned(), call.to_owned())).or_insert(0);
            *count += 1;
            let writes = WRITES.split(',').any(|name| name == call)
                && (!call.starts_with("open") || details.contains("O_CREAT"));
            let kinds = ["error=EIO", "error=ENOSPC", "signal=KILL"];
            if details.contains(self.project.scratch.to_str().unwrap()) {
                let kinds = &kinds[..if writes { 3 } else { 1 }];
                faults.extend(
                    kinds.iter().map(|kind| (call.to_owned(), format!("{kind}:when={count}"))),
                );
            }
        }
        faults.sort();
        faults.dedup();
        faults
    }

    fn check(&self, ran: &Ran, finishes: bool) {
        let project = &self.project;
        assert!(matches!(ran.code, -1 | 0 | 1 | 3), "it crashed");
        assert!(ran.code <= 0 || !ran.stderr.is_empty(), "it failed in silence");
        let mut left = files_on_disk(&project.root);
        left.retain(|path, _| !is_temporary(path));
        for path in left.keys().chain(self.old.keys()) {
            let file = left.get(path);
            assert!(file == self.old.get(path) || file == self.new.get(path), "{path:?} is torn");
        }
        // A file that could not be read is named, and the rest goes ahead.
        let names_a_gap = ran.stderr.contains("left alone") || ran.stderr.contains("not protected");
        if ran.code == 0 && !names_a_gap {
            assert_eq!(left, self.new, "it reported success");
            if self.command == "checkpoint" {
                present(project);
            }
        }
        if ran.stderr.contains("no file was changed") {
            assert_eq!(left, self.old);
        }

        let next = project.run("list").ok();
        assert_eq!(present(project).1, left, "the next command wrote, or left temporary files");
        let is_reported = next.stderr.contains("cut short");
        assert!(
            is_reported || names_a_gap || left == self.old || left == self.new,
            "half done, in silence"
        );
        if is_reported && !names_a_gap {
            project.ok(if finishes { "resume --finish --yes" } else { "resume --take-back --yes" });
            assert_eq!(&present(project).1, if finishes { &self.new } else { &self.old });
        }
        assert_sound(project, &self.states);
    }
}

fn survives(name: &str, most: usize) {
    let scenario = scenario(name);
    let mut faults = scenario.faults();
    assert!(faults.len() > 100, "the trace was misread");
    fastrand::Rng::with_seed(8).shuffle(&mut faults);
    let mut codes = BTreeMap::new();
    let mut failures = Vec::new();
    for (index, (call, fault)) in faults.iter().take(most).enumerate() {
        scenario.rewind();
        let ran = with_fault(&scenario.project, call, fault, &scenario.command);
        // The same count was reached in another thread, before whydid's own code ran.
        if ran.stderr.contains("error while loading shared libraries") {
            continue;
        }
        *codes.entry(ran.code).or_insert(0) += 1;
        if catch_unwind(AssertUnwindSafe(|| scenario.check(&ran, index % 2 == 0))).is_err() {
            println!("that was {name} with {call}:{fault}: {ran:?}");
            failures.push(format!("{call}:{fault}"));
        }
    }
    println!(
        "{name}: {} faults; runs by exit code (-1: killed): {codes:?}",
        codes.values().sum::<usize>()
    );
    assert_eq!(failures, [""; 0]);
    assert!(codes.keys().any(|code| *code != 0), "no fault struck");
}

#[test]
fn record_survives_faults() {
    needs!("strace");
    survives("record", SAMPLE);
}

#[test]
fn undo_survives_faults() {
    needs!("strace");
    survives("undo", SAMPLE);
}

#[test]
fn restore_survives_faults() {
    needs!("strace");
    survives("restore", SAMPLE);
}

#[test]
fn gc_survives_faults() {
    needs!("strace");
    survives("gc", SAMPLE);
}

#[test]
#[ignore = "takes minutes"]
fn every_fault_in_turn() {
    needs!("strace");
    std::thread::scope(|scope| {
        for name in ["record", "undo", "restore", "gc"] {
            scope.spawn(move || survives(name, usize::MAX));
        }
    });
}

fn three_new_files() -> Project {
    let project = Project::unwatched(&[("a", "old"), ("b", "old"), ("c", "old")]);
    for name in ["a", "b", "c"] {
        project.write(name, "new");
    }
    project.checkpoint();
    project
}

/// With just the first of the three files written.
fn kill_undo(project: &Project) {
    Ran::from(&mut traced(project, "-P b -e inject=renameat2:signal=KILL", "undo --yes"), b"");
    assert_eq!(["a", "b", "c"].map(|name| project.read(name)), ["old", "new", "new"]);
}

fn killed_undo() -> Project {
    let project = three_new_files();
    kill_undo(&project);
    project
}

#[test]
fn after_a_kill_newer_content_is_never_overwritten() {
    needs!("strace");
    let project = killed_undo();
    project.write("b", "newer");
    assert!(project.run("status").ok().stderr.contains("whydid resume"));
    assert_eq!(["a", "b", "c"].map(|name| project.read(name)), ["old", "newer", "new"]);
    assert!(project.run("resume --finish --yes").ok().stderr.contains("b is left alone"));
    assert_eq!(["a", "b", "c"].map(|name| project.read(name)), ["old", "newer", "old"]);
}

#[test]
fn a_killed_undo_stays_on_offer_through_other_operations() {
    needs!("strace");
    for other in ["undo OTHER --yes", "restore s1 --only d --yes"] {
        let project = Project::unwatched(&[("a", "old"), ("b", "old"), ("c", "old"), ("d", "old")]);
        project.write("d", "new");
        let id = project.checkpoint();
        for name in ["a", "b", "c"] {
            project.write(name, "new");
        }
        project.checkpoint();
        kill_undo(&project);
        project.ok(&other.replace("OTHER", &id));
        assert!(project.run("list").ok().stderr.contains("cut short"), "{other}");
        project.ok("resume --finish --yes");
        assert_eq!(["a", "b", "c", "d"].map(|name| project.read(name)), ["old"; 4]);
        assert_eq!(project.run("list").ok().stderr, "");
    }
}

#[test]
fn two_killed_undos_are_each_finished_in_turn() {
    needs!("strace");
    let names = ["a", "b", "c", "x", "y"];
    let project = Project::unwatched(&names.map(|name| (name, "old")));
    for name in ["x", "y"] {
        project.write(name, "new");
    }
    let undo = format!("undo {} --yes", project.checkpoint());
    for name in ["a", "b", "c"] {
        project.write(name, "new");
    }
    project.checkpoint();
    kill_undo(&project);
    Ran::from(&mut traced(&project, "-P y -e inject=renameat2:signal=KILL", &undo), b"");
    project.ok("gc");
    project.ok("resume --finish --yes");
    assert_eq!(names.map(|name| project.read(name)), ["old", "new", "new", "old", "old"]);
    project.ok("resume --finish --yes");
    assert_eq!(names.map(|name| project.read(name)), ["old"; 5]);
    assert!(project.ok("resume").contains("Nothing is unfinished"));
}

#[test]
fn a_killed_undo_is_settled_by_whatever_leaves_none_of_it() {
    needs!("strace");
    for command in ["undo --yes", "restore s2 --yes", "undo 2 --yes"] {
        let project = killed_undo();
        project.ok("list");
        project.ok(command);
        assert!(project.ok("resume").contains("Nothing is unfinished"), "{command}");
    }
}

#[test]
fn a_killed_undo_keeps_its_merged_files_through_any_next_writer() {
    needs!("strace");
    let lines = numbered_lines(30);
    for next in ["gc", "verify --repair", "milestone 1 good"] {
        let project = Project::unwatched(&[("a", &lines), ("b", &(lines.clone() + "b\n"))]);
        let edit = |old, new| {
            for name in ["a", "b"] {
                project.edit(name, old, new);
            }
            project.checkpoint()
        };
        let undo = format!("undo {} --yes", edit("line 2\n", "two\n"));
        edit("line 29\n", "later\n");
        Ran::from(&mut traced(&project, "-P b -e inject=renameat2:signal=KILL", &undo), b"");
        // A writer that knows nothing of operations comes first.
        let first = query::get_head(&project.engine().snapshot().unwrap()).unwrap().first_change;
        record::put_summary(&project.engine(), first, None).unwrap();
        project.run(next);
        project.ok("resume --finish --yes");
        assert_eq!(project.read("b"), lines.replace("line 29\n", "later\n") + "b\n", "{next}");
        assert_sound(&project, &[present(&project)]);
    }
}

#[test]
fn no_file_is_replaced_before_the_journal_and_the_new_files_are_synced() {
    needs!("strace");
    let project = Project::unwatched(&[("a", &numbered_lines(30)), ("b", "old")]);
    project.edit("a", "line 2\n", "two\n");
    project.write("b", "new");
    let undo = format!("undo {} --yes", project.checkpoint());
    project.edit("a", "line 29\n", "later\n");
    project.checkpoint();
    Ran::from(&mut traced(&project, "-y -e trace=fsync,fdatasync,renameat2", &undo), b"").ok();
    let trace = fs::read_to_string(project.scratch.join("trace")).unwrap();
    let (before, after) = trace.split_once("RENAME_EXCHANGE").unwrap();
    for name in ["/history.redb>", ".pack>", "-0-draft>", "-1-draft>"] {
        assert!(before.lines().any(|it| it.contains("sync(") && it.contains(name)), "{name}");
    }
    assert_eq!(before.matches("<unfinished").count(), before.matches("resumed>").count());
    let folder_sync = after.find("/project>)").unwrap();
    assert!(after.find("history.redb>").is_some_and(|commit| folder_sync < commit), "{after}");
}

#[test]
fn a_journal_counts_only_in_the_history_that_wrote_it() {
    let journal = fs::read(super::formats::fixtures().join("1/history/journal")).unwrap();
    let other = Project::unwatched(&[("a", "old"), ("b", "old"), ("c", "old")]);
    other.write(".whydid/journal", &journal);
    let engine = other.engine();
    let revision = || engine.snapshot().unwrap().revision().unwrap().to_be_bytes();
    while revision()[..] < journal[..8] {
        other.write("a", revision());
        other.checkpoint();
    }
    assert_eq!(revision(), journal[..8]);
    assert_eq!(store::read_journal(&engine.snapshot().unwrap()).unwrap(), None);
}

#[test]
fn a_killed_undo_is_reported_though_the_folder_is_deleted_or_its_copy_comes_back() {
    needs!("strace");
    let project = killed_undo();
    project.remove(".whydid");
    assert!(project.run("list").ok().stderr.contains("cut short"));

    let project = three_new_files();
    Ran::from(project.program("cp").args(["-a", ".whydid", "../copy"]), b"").ok();
    project.remove(".whydid");
    kill_undo(&project);
    fs::rename(project.scratch.join("copy"), project.path(".whydid")).unwrap();
    assert!(project.run("list").ok().stderr.contains("cut short"));
}

#[test]
fn an_undo_that_changed_nothing_is_not_reported_as_cut_short() {
    needs!("strace");
    let project = three_new_files();
    with_fault(&project, "pwrite64", "error=EIO", "undo --yes").fails(1, "no file was changed");
    assert_eq!(project.run("list").ok().stderr, "");
}

#[test]
fn a_resume_that_fails_leaves_the_operation_unfinished() {
    needs!("strace");
    let project = killed_undo();
    project.ok("list");
    with_fault(&project, "fchmod", "error=EIO", "resume --finish --yes")
        .fails(1, "no file was changed");
    project.ok("resume --finish --yes");
    assert_eq!(project.read("c"), "old");
}

#[test]
fn a_full_disk_is_named_and_truncates_nothing() {
    needs!("strace");
    let project = Project::unwatched(&[("a", "old")]);
    project.write("a", "new");
    with_fault(&project, "pwrite64", "error=ENOSPC", "checkpoint").fails(1, "No space left");
    project.checkpoint();
    with_fault(&project, "fchmod", "error=ENOSPC", "undo --yes").fails(1, "No space left");
    assert_eq!(files_on_disk(&project.root).len(), 1);
    assert_eq!(project.read("a"), "new");
}

#[test]
fn an_undo_works_where_files_cannot_be_swapped() {
    needs!("strace");
    let scenario = scenario("undo");
    scenario.rewind();
    with_fault(&scenario.project, "renameat2", "error=EINVAL", &scenario.command).ok();
    assert_eq!(present(&scenario.project).1, scenario.new);
}

#[test]
fn a_commit_killed_beside_a_live_process_is_built_on_or_dropped_whole() {
    needs!("strace");
    let project = Project::unwatched(&[("one/a", "0"), ("two/b", "0")]);
    // With a writing handle open here, the next command finds nothing to repair.
    let peer = project.engine();
    project.write("one/a", "peer");
    record::catch_up(&peer).unwrap();
    for call in ["fdatasync", "pwrite64"] {
        for count in 1.. {
            let text = format!("{call} {count}");
            project.write("one/a", &text);
            let ran =
                with_fault(&project, call, &format!("signal=KILL:when={count}"), "checkpoint");
            project.write("two/b", &text);
            project.ok("checkpoint");
            assert_eq!(
                maintenance::verify_snapshot(&peer.snapshot().unwrap()).unwrap().broken_links,
                [""; 0],
                "{text}"
            );
            if ran.code == 0 {
                break;
            }
        }
    }
    present(&project);
}
