//! How contents and states are kept.

use std::fs;

use whydid::engine::record::{self, RecordRequest};
use whydid::engine::{maintenance, query};
use whydid::model::StateId;

use crate::support::{Project, files_at, files_on_disk, noise, pack_bytes};

#[test]
fn copies_are_stored_once_and_versions_as_deltas() {
    let project = Project::with(&[]);
    let mut bytes = noise(1, 100_000);
    for name in ["a", "b", "c"].iter() {
        project.write(name, &bytes);
    }
    project.checkpoint();
    assert!(pack_bytes(&project) < 101_000);

    let engine = project.engine();
    let mut versions = Vec::new();
    for round in 0..150 {
        bytes[round * 500] ^= 1;
        project.write("a", &bytes);
        versions.push((
            record::record_disk(&engine, &RecordRequest::everything(), &()).unwrap().state.unwrap(),
            files_on_disk(&project.root),
        ));
    }
    // Two more whole copies end the chains of deltas.
    assert!((300_000..330_000).contains(&pack_bytes(&project)), "{}", pack_bytes(&project));
    let history = engine.snapshot().unwrap();
    assert!(versions.into_iter().all(|(state, files)| files_at(&history, state) == files));
}

#[test]
fn versions_of_a_file_that_looks_like_a_zstd_dictionary_read_back() {
    let project = Project::with(&[]);
    let original = [&[0x37, 0xa4, 0x30, 0xec], &noise(2, 5000)[..]].concat();
    project.write("dictionary", &original);
    project.checkpoint();
    project.write("dictionary", [&original, &b"more"[..]].concat());
    project.ok("undo --yes");
    project.ok("undo --yes");
    assert!(fs::read(project.path("dictionary")).unwrap() == [&original, &b"more"[..]].concat());
}

#[test]
fn a_small_edit_to_a_large_file_costs_little() {
    let project = Project::with(&[]);
    for length in [4 << 20, 8 << 20, (9 << 20) + 1] {
        let mut bytes = noise(length as u64, length);
        project.write("big", &bytes);
        project.checkpoint();
        let stored = pack_bytes(&project);
        let original = bytes.clone();
        bytes[length - 1] ^= 1;
        project.write("big", &bytes);
        project.ok("undo --yes");
        let cost = pack_bytes(&project) - stored;
        assert!(cost < length as u64 / 100, "{cost} bytes for {length}");
        assert!(fs::read(project.path("big")).unwrap() == original, "{length}");
    }
}

#[test]
fn states_on_both_sides_of_a_later_manifest_read_back() {
    let project = Project::with(&[]);
    let mut expected = Vec::new();
    for (round, files) in [10, 2100, 10].into_iter().enumerate() {
        for index in 0..files {
            project.write(format!("{}/{index}", index % 7), format!("{round}"));
        }
        project.checkpoint();
        expected.push(files_on_disk(&project.root));
    }
    let history = project.engine().snapshot().unwrap();
    assert_eq!(history.count(whydid::store::tables::MANIFESTS).unwrap(), 2);
    assert!((2..).zip(expected).all(|(state, files)| files_at(&history, StateId(state)) == files));
}

#[test]
fn a_store_from_a_newer_whydid_is_refused_untouched() {
    let project = Project::with(&[("a", "1")]);
    project.write(".whydid/format", "99\n");
    let before = files_on_disk(&project.path(".whydid"));
    project.run("list").fails(1, "upgrade whydid");
    project.run("init").fails(1, "upgrade whydid");
    assert_eq!(files_on_disk(&project.path(".whydid")), before);
}

#[cfg(unix)]
#[test]
fn the_store_is_owner_only() {
    use std::os::unix::fs::MetadataExt;
    let project = Project::with(&[("a", "1")]);
    for path in [".whydid", ".whydid/history.redb", ".whydid/packs/000000.pack"] {
        assert_eq!(fs::metadata(project.path(path)).unwrap().mode() & 0o077, 0, "{path}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_in_a_cloned_store_cannot_lead_a_write_outside() {
    let project = Project::bare();
    project.write("../precious", "mine");
    project.write(".whydid/config.json", "{}");
    std::os::unix::fs::symlink("../../precious", project.path(".whydid/lock-holder")).unwrap();
    project.run("init").fails(1, "symlink");
    assert_eq!(project.read("../precious"), "mine");
}

#[cfg(unix)]
#[test]
fn a_link_in_a_cloned_store_is_not_read_through() {
    for name in ["config.json", "format"] {
        let project = Project::bare();
        project.write("../secret", r#"{"hunter2": 1}"#);
        fs::create_dir(project.path(".whydid")).unwrap();
        std::os::unix::fs::symlink("../../secret", project.path(".whydid").join(name)).unwrap();
        assert!(!project.run("init").fails(1, "is a symlink").stderr.contains("hunter2"));
    }
}

#[cfg(unix)]
#[test]
fn a_hook_writes_nothing_through_a_link_in_a_cloned_store() {
    let prompt = br#"{"event": "prompt", "text": "Hello"}"#;
    for (link, target) in [(".whydid/logs", "../../outside"), (".whydid", "../outside")] {
        let project = Project::with(&[]);
        match link {
            ".whydid" => fs::rename(project.path(link), project.path("../outside")).unwrap(),
            _ => fs::create_dir(project.path("../outside")).unwrap(),
        }
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
        let names = || project.path("../outside").read_dir().unwrap().count();
        let before = names();
        crate::support::Ran::from(&mut project.command("hook generic"), prompt).ok();
        assert_eq!(names(), before, "through {link}");
    }
}

#[test]
fn writers_queue() {
    let project = Project::with(&[]);
    std::thread::scope(|scope| {
        for index in 0..8 {
            let project = &project;
            scope.spawn(move || {
                project.write(format!("{index}"), "x");
                project.ok("checkpoint");
            });
        }
    });
    assert_eq!(project.recorded_paths().len(), 8);
}

#[test]
fn versions_read_back_when_those_that_they_were_deltas_on_are_forgotten() {
    let project = Project::with(&[]);
    let engine = project.engine();
    let mut bytes = noise(3, 10_000);
    let mut versions = Vec::new();
    for round in 0..40 {
        bytes[round * 100] ^= 1;
        project.write("kept", &bytes);
        // Among them are versions at a stride, which later strides lean on.
        let is_secret = round % 3 == 2 || round == 0;
        if is_secret {
            project.write("secret", &bytes);
        }
        let state =
            record::record_disk(&engine, &RecordRequest::everything(), &()).unwrap().state.unwrap();
        versions.extend((!is_secret).then(|| (state, bytes.clone())));
    }
    project.ok("forget secret --yes");
    project.ok("verify");
    let history = engine.snapshot().unwrap();
    for (state, bytes) in versions {
        let entry = query::slot_at(&history, &"kept".into(), state).unwrap().entry();
        assert!(query::entry_bytes(&history, entry).unwrap() == bytes, "{state}");
    }
}

#[test]
fn an_old_changes_number_is_its_place_in_the_list() {
    let project = Project::with(&[]);
    let engine = project.engine();
    for round in 0..300 {
        project.write("a", round.to_string());
        record::checkpoint(&engine, None).unwrap();
    }
    let cut = query::nth_change(&engine.snapshot().unwrap(), 280).unwrap().unwrap().time;
    let miscount = || {
        let store = whydid::store::Store::open(&engine.location().store_dirs).unwrap();
        let mut writer = store.write().unwrap();
        writer.put(whydid::store::tables::CHANGES_IN_BLOCK, &1, &1000).unwrap();
        writer.commit().unwrap();
    };
    let steps: [&dyn Fn(); 4] =
        [&|| (), &|| _ = maintenance::gc(&engine, Some(cut)).unwrap(), &miscount, &|| {
            maintenance::repair(&engine).unwrap()
        }];
    for step in steps {
        step();
        let history = engine.snapshot().unwrap();
        for (number, change) in (1..).zip(query::all_changes(&history).unwrap().map(Result::unwrap))
        {
            assert_eq!(query::number_of(&history, &change).unwrap(), number);
            assert_eq!(query::nth_change(&history, number).unwrap(), Some(change));
        }
        assert_eq!(
            query::nth_change(&history, query::change_count(&history).unwrap() + 1).unwrap(),
            None
        );
    }
}
