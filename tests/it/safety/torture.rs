//! Killing whydid at random moments, and racing it, while a writer edits.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use fastrand::Rng;
use whydid::engine::rewind::{self, RestoreRequest};
use whydid::engine::{query, record};
use whydid::model::{ContentHash, StateId};
use whydid::store;

use super::{assert_sound, is_temporary, present};
use crate::support::{Project, files_at, files_on_disk};

/// Ends the writer's thread, also when a check fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A text that starts with the hash of the rest, so that a torn one shows.
fn sealed(rng: &mut Rng) -> String {
    let body: String =
        (0..rng.usize(1..400)).map(|line| format!("{}\n", line * rng.usize(1..3))).collect();
    let body = format!("{}\n{body}", rng.u64(..));
    format!("{}\n{body}", ContentHash::of(body.as_bytes()))
}

fn is_sealed(bytes: &[u8]) -> bool {
    bytes
        .split_once_str("\n")
        .is_some_and(|(seal, body)| seal == ContentHash::of(body).to_string().as_bytes())
}

/// As an editor saves, so that any torn file is whydid's doing.
fn save(project: &Project, name: &str, text: &str) {
    let draft = project.scratch.join(format!("draft-{name}"));
    fs::write(&draft, text).unwrap();
    fs::rename(draft, project.path(name)).unwrap();
}

fn start(project: &Project, arguments: &str) -> Child {
    project.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Whether it was still running.
fn kill(mut child: Child) -> bool {
    child.kill().unwrap();
    let code = child.wait().unwrap().code();
    assert_ne!(code, Some(101), "it panicked");
    code.is_none()
}

fn torture(kills: usize) {
    let project = Project::with(&[]);
    let mut rng = Rng::with_seed(1);
    let is_over = AtomicBool::new(false);
    let mut acknowledged = Vec::new();
    let mut killed = BTreeMap::new();
    let mut cut_short = 0;
    let mut watcher = None;
    std::thread::scope(|scope| {
        let _stop = Stop(&is_over);
        scope.spawn(|| {
            let mut rng = Rng::with_seed(2);
            while !is_over.load(Ordering::Relaxed) {
                save(&project, &format!("busy{}", rng.u8(..3)), &sealed(&mut rng));
                sleep(Duration::from_millis(rng.u64(..200)));
            }
        });
        while killed.values().sum::<usize>() < kills {
            let text = sealed(&mut rng);
            save(&project, "acknowledged", &text);
            for _ in 0..8 {
                save(&project, &format!("calm{}", rng.u8(..12)), &sealed(&mut rng));
            }
            let began = Instant::now();
            let said = project.run("checkpoint").ok().stderr;
            let pace = began.elapsed();
            cut_short += usize::from(said.contains("cut short"));
            {
                let history = project.engine().snapshot().unwrap();
                let state = query::get_head(&history).unwrap().state;
                let files = files_at(&history, state);
                assert_eq!(files[std::path::Path::new("acknowledged")].1, text);
                assert!(
                    files.values().all(|(_, bytes)| is_sealed(bytes)),
                    "{state} has a torn file"
                );
                acknowledged.push((state, files));
            }
            if said.contains("cut short") {
                project.ok("resume --dismiss");
            }

            let restore = format!("restore {} --yes --force", rng.choice(&acknowledged).unwrap().0);
            let undo = "undo --yes --force";
            let commands = ["checkpoint", undo, undo, &restore, &restore, "gc", "verify --repair"];
            let command = rng.choice(commands).unwrap();
            let child = start(&project, command);
            // The random moment itself, not a wait for something.
            sleep(pace.mul_f64(rng.f64() * 2.0));
            let mut victims = vec![(command.split(' ').next().unwrap().to_owned(), child)];
            match (rng.u8(..3), watcher.take()) {
                (0, Some(running)) => victims.insert(0, ("watcher".into(), running)),
                (0 | 1, None) => watcher = Some(start(&project, "--serve")),
                (_, unchanged) => watcher = unchanged,
            }
            for (name, victim) in victims {
                *killed.entry(name).or_insert(0) += usize::from(kill(victim));
            }
            for name in (0..12).map(|index| format!("calm{index}")).chain(["busy0".into()]) {
                assert!(
                    fs::read(project.path(&name)).ok().is_none_or(|bytes| is_sealed(&bytes)),
                    "{name} is torn"
                );
            }
        }
    });
    watcher.map(kill);
    project.ok("checkpoint");
    assert!(!files_on_disk(&project.root).keys().any(|path| is_temporary(path)));
    assert!(present(&project).1.values().all(|(_, bytes)| is_sealed(bytes)));
    assert_sound(&project, &acknowledged);
    println!(
        "killed: {killed:?}; {cut_short} operations cut short; {} acknowledged states",
        acknowledged.len()
    );
}

#[test]
fn nothing_acknowledged_is_lost_to_kills() {
    torture(25);
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_kills() {
    torture(1000);
}

/// Every line that any recorded version of any file has.
fn recorded_lines(project: &Project) -> HashSet<String> {
    let history = project.engine().snapshot().unwrap();
    let states =
        query::states_between(&history, StateId::FIRST, query::get_head(&history).unwrap().state)
            .unwrap();
    let versions =
        states.flat_map(|state| state.unwrap().edits).filter_map(|edit| edit.after.entry());
    let texts = versions
        .map(|entry| String::from_utf8(store::read_blob(&history, entry.hash).unwrap()).unwrap());
    texts.flat_map(|text| text.lines().map(str::to_owned).collect::<Vec<_>>()).collect()
}

/// Each write adds a line, and each restore takes all such lines away.
fn race(attempts: usize) {
    let names = ["appended", "rewritten", "renamed"];
    let project = Project::with(&names.map(|name| (name, "start\n")));
    let engine = project.engine();
    let is_over = AtomicBool::new(false);
    let mut done = 0;
    let mut refused = 0;
    let writes = std::thread::scope(|scope| {
        let stop = Stop(&is_over);
        let writer = scope.spawn(|| {
            let mut rng = Rng::with_seed(3);
            let mut count = 0;
            while !is_over.load(Ordering::Relaxed) {
                let name = rng.choice(names).unwrap();
                let line = format!("{count}\n");
                let text = project.read(name) + &line;
                let path = project.path(name);
                let opened = match name {
                    "appended" => Some((File::options().append(true).open(path), &line)),
                    "rewritten" => Some((File::options().write(true).open(path), &text)),
                    _ => None,
                };
                // Caught between opening and writing, as on a busy machine.
                sleep(Duration::from_micros(rng.u64(..15_000)));
                match opened {
                    Some((file, text)) => file.unwrap().write_all(text.as_bytes()).unwrap(),
                    None => save(&project, name, &text),
                }
                count += 1;
                sleep(Duration::from_micros(1 << rng.u32(8..19)));
            }
            count
        });
        let request = RestoreRequest { to: StateId::FIRST, ..RestoreRequest::default() };
        while done + refused < attempts || done == 0 {
            record::catch_up(&engine).unwrap();
            let plan = rewind::plan_restore(&engine.snapshot().unwrap(), &request).unwrap();
            match rewind::apply_restore(&engine, &request, &plan) {
                Ok(applied) => done += usize::from(applied.change.is_some()),
                Err(_) => refused += 1,
            }
        }
        drop(stop);
        writer.join().unwrap()
    });
    record::catch_up(&engine).unwrap();
    let lines = recorded_lines(&project);
    let lost: Vec<_> =
        (0..writes).filter(|write: &usize| !lines.contains(&write.to_string())).collect();
    assert_eq!(lost, [0; 0]);
    assert_sound(&project, &[present(&project)]);
    let history = engine.snapshot().unwrap();
    let rescued = query::all_changes(&history)
        .unwrap()
        .filter(|change| change.as_ref().unwrap().message.is_some())
        .count();
    println!(
        "{writes} writes; {done} restores done, {refused} backed off; {rescued} writes rescued"
    );
}

#[test]
fn a_racing_writer_loses_no_write() {
    race(60);
}

#[test]
#[ignore = "takes minutes"]
fn a_long_race() {
    race(2000);
}

#[test]
fn a_write_through_a_handle_opened_before_the_undo_is_recorded() {
    let project = Project::with(&[("a", "one\ntwo\n")]);
    project.write("a", "changed\n");
    project.checkpoint();
    let mut handle = File::create(project.path("a")).unwrap();
    project.checkpoint();
    project.ok("restore s1 --yes");
    // The start of what whydid wrote, and so like a half-written copy of its own.
    handle.write_all(b"one\n").unwrap();

    let changes = project.json("list");
    assert_eq!(project.read("a"), "one\ntwo\n");
    assert_eq!(changes[0]["message"], "written to a as whydid replaced it");
    project.ok(&format!("restore {} --yes", changes[0]["id"].as_str().unwrap()));
    assert_eq!(project.read("a"), "one\n");
}
