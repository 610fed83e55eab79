//! `gc`.

use fastrand::Rng;
use whydid::engine::record::{self, RecordRequest};
use whydid::engine::{maintenance, query};
use whydid::model::Time;

use super::{assert_sound, present, with_fault};
use crate::random_histories::disturb;
use crate::support::{
    Project, Ran, WHYDID, files_at, files_on_disk, noise, numbered_lines, pack_bytes,
};

#[test]
fn gc_alone_drops_no_change_and_old_snapshots_keep_working() {
    needs!("strace");
    let project = Project::with(&[("a", "1")]);
    let mut states = vec![present(&project)];
    project.write("big", noise(1, 1 << 20));
    with_fault(&project, "fdatasync", "signal=KILL", "checkpoint");
    project.remove("big");
    project.write("a", "2");
    project.checkpoint();
    states.push(present(&project));
    let listed = project.json("list");
    let reader = project.engine().snapshot().unwrap();

    project.ok("gc");
    assert!(pack_bytes(&project) < 1000);
    assert_eq!(project.json("list"), listed);
    assert_sound(&project, &states);
    assert_eq!(files_at(&reader, states[0].0), states[0].1);
}

#[test]
fn pruning_asks_frees_the_space_and_keeps_milestones_and_tips() {
    let project = Project::unwatched(&[("a", &numbered_lines(50))]);
    let mut kept = Vec::new();
    for round in 1..=6 {
        project.turn("aider", "old", &format!("old prompt {round}"), || {
            project.edit("a", &format!("line {round}\n"), "edited\n");
            project.write("big", noise(round, 100_000));
        });
        match round {
            2 => drop(project.ok("milestone 1 good")),
            4 => drop(project.ok("fork 1 other --yes")),
            _ => continue,
        }
        kept.push(present(&project).1);
    }
    project.run("gc --older-than soon").fails(2, "30d");
    assert!(project.ok("gc --older-than 1d").contains("Dropped 0 changes"));
    project.run("gc --older-than 0s").fails(3, "--yes");
    let cut = Time::now();
    project.turn("aider", "new", "new prompt", || project.edit("a", "line 40\n", "new\n"));

    assert_eq!(maintenance::gc(&project.engine(), Some(cut)).unwrap().pruned_changes, 7);
    assert!(pack_bytes(&project) < 310_000, "{}", pack_bytes(&project));
    assert_sound(&project, &[present(&project)]);
    for command in ["list", "timeline", "sessions", "why a", "blame a", "search prompt"] {
        let said = project.ok(command);
        assert!(said.contains("new prompt") && !said.contains("old prompt"), "{command}: {said}");
    }
    project.ok("recap");
    project.ok("undo --yes");
    assert!(project.read("a").contains("line 40\n"));
    for (name, files) in ["good", "main"].into_iter().zip(kept) {
        project.ok(&format!("restore {name} --yes"));
        assert_eq!(files_on_disk(&project.root), files);
    }
}

#[test]
fn pruning_and_thinning_random_histories_changes_no_state_that_stays() {
    for seed in 0..6 {
        let project = Project::with(&[("a", "start")]);
        let mut rng = Rng::with_seed(seed);
        let engine = project.engine();
        let mut states = Vec::new();
        let mut pinned = Vec::new();
        let mut cut = None;
        for step in 0..40 {
            disturb(&project, &mut rng);
            record::record_disk(&engine, &RecordRequest::everything(), &()).unwrap();
            states.push(present(&project));
            let state = states.last().unwrap().0;
            let earlier = rng.choice(&states).unwrap().0;
            match rng.u8(..12) {
                0 => pinned.extend(
                    record::set_milestone(&engine, state, &format!("m{step}")).map(|_| state),
                ),
                1 => drop(project.ok(&format!("restore {earlier} --yes"))),
                2 | 3 => drop(record::checkpoint(&engine, None).unwrap()),
                _ => {}
            }
            cut = cut.or((step == 20).then(Time::now));
        }
        let diffs = || {
            let history = engine.snapshot().unwrap();
            let ends =
                |file: whydid::engine::query::FileChange| (file.before(), file.after(), file.path);
            let files = |change| {
                query::change_files(&history, &change)
                    .unwrap()
                    .into_iter()
                    .map(ends)
                    .collect::<Vec<_>>()
            };
            query::all_changes(&history)
                .unwrap()
                .map(|change| files(change.unwrap()))
                .collect::<Vec<_>>()
        };
        let before = diffs();
        assert!(maintenance::thin_before(&engine, Time::now()).unwrap() > 0);
        assert_eq!(diffs(), before, "seed {seed}");
        maintenance::gc(&engine, cut).unwrap();

        let history = engine.snapshot().unwrap();
        assert!(
            pinned.iter().all(|state| query::get_state(&history, *state).is_ok()),
            "seed {seed}"
        );
        states.retain(|(state, _)| state.0 > 1 && query::get_state(&history, *state).is_ok());
        drop(history);
        assert_sound(&project, &states);
        project.ok("timeline");
    }
}

#[test]
fn thinning_spares_young_states_and_the_one_before_an_undo() {
    let project = Project::with(&[("a", "0")]);
    project.write(".whydid/config.json", r#"{"quiet_ms": 600000}"#);
    let engine = project.engine();
    for version in 1..=5 {
        project.write("a", version.to_string());
        record::catch_up(&engine).unwrap();
    }
    let last = present(&project);
    project.ok("undo --yes");
    assert_eq!(maintenance::make_room(&engine).unwrap(), 0);
    assert_eq!(maintenance::thin_before(&engine, Time::now()).unwrap(), 4);
    assert_sound(&project, &[last]);
}

#[test]
fn thinning_spares_the_state_that_an_unfinished_restore_goes_to() {
    needs!("strace");
    let project = Project::with(&[("a", "0")]);
    project.write(".whydid/config.json", r#"{"quiet_ms": 600000}"#);
    let engine = project.engine();
    let mut states = Vec::new();
    for version in 1..=3 {
        project.write("a", version.to_string());
        record::catch_up(&engine).unwrap();
        states.push(present(&project));
    }
    with_fault(&project, "fchmod", "signal=KILL", &format!("restore {} --yes", states[0].0));
    maintenance::thin_before(&engine, Time::now()).unwrap();
    project.ok("resume --finish --yes");
    assert_sound(&project, &states[..1]);
}

#[test]
fn on_a_nearly_full_disk_gc_stops_harmlessly_and_source_is_still_recorded() {
    let project = Project::bare();
    let script = r#"
        mount -t tmpfs -o size=16m disk "$PWD" && cd "$PWD" || exit 99
        set -e
        head -c 4000000 /dev/urandom > kept; head -c 500000 /dev/urandom > old; echo 1 > source
        "$0" init; rm old; "$0" checkpoint
        head -c "$(( ($(df -k --output=avail . | tail -1) - 2500) * 1024 ))" /dev/zero > filler.pyc
        "$0" gc --older-than 0s --yes; "$0" verify
        head -c 1500000 /dev/urandom > large; echo 2 > source
        "$0" checkpoint; "$0" undo --yes; cat source
        rm filler.pyc; "$0" gc; "$0" --json status; "$0" verify
    "#;
    let ran = Ran::from(project.program("unshare").args(["-rm", "sh", "-c", script, WHYDID]), b"");
    let has_mounted = ran.code != 99 && !ran.stderr.starts_with("unshare:");
    if !crate::support::is_available("a way to mount a small disk", has_mounted) {
        return;
    }
    let ran = ran.ok();
    assert!(
        ran.stderr.contains("too full to finish") && ran.stderr.contains("large is not protected"),
        "{ran:#?}"
    );
    assert!(ran.stdout.contains("\n1\n") && ran.stdout.contains(r#""unprotected":[]"#), "{ran:#?}");
}
