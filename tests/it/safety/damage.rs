//! A damaged store is named as such, mended where it can be, and never misread.

use std::fs::{self, File};

use bstr::ByteSlice;
use whydid::engine::query;
use whydid::store::{Order, Store, tables};

use super::{assert_sound, present};
use crate::support::{Project, files_on_disk, noise, pack_bytes, packs};

/// Noise is stored as it is, so its record can be found.
fn spoil(project: &Project, content: &[u8]) {
    let pack = packs(project).remove(0);
    let mut bytes = fs::read(&pack).unwrap();
    let at = bytes.find(&content[100..200]).unwrap();
    bytes[at] ^= 1;
    fs::write(pack, bytes).unwrap();
}

fn two_versions() -> (Project, String, String) {
    let project = Project::bare();
    project.write("a", noise(1, 5000));
    project.write("b", "1");
    project.ok("init");
    project.write("a", noise(2, 5000));
    let first = project.checkpoint();
    project.write("b", "2");
    // Or the next scan would heal whatever a test damages.
    project.let_the_clock_tick();
    let second = project.checkpoint();
    (project, first, second)
}

#[test]
fn missing_history_fails_before_any_write_and_blocks_nothing_else() {
    let (project, first, second) = two_versions();
    assert!(project.ok("verify").contains("sound"));
    spoil(&project, &noise(1, 5000));
    let before = files_on_disk(&project.root);
    project.run(&format!("undo {first} --yes")).fails(1, "damaged");
    project.run("restore s1 --yes").fails(1, "damaged");
    assert_eq!(files_on_disk(&project.root), before);

    let said = project.run("verify").fails(1, "--repair").stdout;
    assert!(
        said.contains("a version of a\n") && said.contains(&first) && !said.contains(&second),
        "{said}"
    );
    project.run("verify --repair").fails(1, "no copy");
    project.ok(&format!("undo {second} --yes"));
    project.ok("gc");
    assert_eq!(project.run("--json verify").json()[0]["damaged"].as_array().unwrap().len(), 1);
}

#[test]
fn repair_heals_from_the_working_files() {
    let (project, ..) = two_versions();
    let state = present(&project);
    spoil(&project, &noise(2, 5000));
    project.run("verify").fails(1, "damaged in 1 place");
    assert!(project.ok("verify --repair").contains("Repaired 1 problem"));
    assert_sound(&project, &[state]);
}

#[test]
fn repair_rebuilds_the_indexes_and_gc_never_drops_what_it_could() {
    for command in ["verify --repair", "gc"] {
        let (project, first, _) = two_versions();
        let store = Store::open(&project.engine().location().store_dirs).unwrap();
        let mut writer = store.write().unwrap();
        writer.retain(whydid::store::tables::BLOB_INDEX, |_, _| false).unwrap();
        if command != "gc" {
            writer.retain(tables::FILE_STATES, |_, ()| false).unwrap();
            let row =
                writer.snapshot().rows(tables::CHANGE_ORDER, .., Order::Descending).unwrap().next();
            writer.remove(tables::CHANGE_ORDER, &row.unwrap().unwrap().0);
        }
        writer.commit().unwrap();
        drop(writer);
        project.run("verify").fails(1, "damaged");
        project.ok(command);
        project.ok("verify");
        project.ok(&format!("undo {first} --yes"));
        assert_eq!(fs::read(project.path("a")).unwrap(), noise(1, 5000));
    }
}

#[test]
fn a_torn_tail_is_named_and_older_history_and_recording_go_on() {
    let (project, first, second) = two_versions();
    let pack = File::options().write(true).open(&packs(&project)[0]).unwrap();
    pack.set_len(pack_bytes(&project) - 5).unwrap();
    let listed = project.run("list").ok();
    assert!(listed.stderr.contains("damaged") && listed.stdout.contains(&first), "{listed:?}");
    assert!(project.run("verify").stdout.contains(&second));

    project.write("c", "more");
    project.checkpoint();
    project.ok(&format!("undo {first} --yes"));
    project.ok("verify --repair");
}

#[test]
fn a_pack_deleted_from_the_project_comes_back_from_the_spare() {
    let (project, first, _) = two_versions();
    project.remove(".whydid/packs");
    project.ok(&format!("undo {first} --yes"));
    project.ok("verify --repair");
    assert_eq!(packs(&project).len(), 1);
}

#[test]
fn a_damaged_database_gives_an_error_and_the_way_out() {
    let (project, ..) = two_versions();
    let file = project.path(".whydid/history.redb");
    let sound = fs::read(&file).unwrap();
    let files = files_on_disk(&project.root);
    let pages =
        sound.chunks(4096).enumerate().filter(|(_, page)| page.iter().any(|byte| *byte != 0));
    let mut spoilt: Vec<_> = pages
        .step_by(3)
        .map(|(page, _)| {
            [&sound[..page * 4096], &noise(1, 4096), &sound[(page + 1) * 4096..]].concat()
        })
        .collect();
    spoilt.extend(
        [0, 100, sound.len() / 2, sound.len() - 100].map(|length| sound[..length].to_vec()),
    );
    for (index, bytes) in spoilt.iter().enumerate() {
        for command in ["list", "verify"] {
            fs::write(&file, bytes).unwrap();
            let ran = project.run(command);
            assert!(
                ran.code == 0 || ran.code == 1 && ran.stderr.contains("hint:"),
                "{index}, {command}: {ran:?}"
            );
        }
    }
    assert_eq!(files_on_disk(&project.root), files);
}

#[test]
fn a_database_that_lost_its_end_is_rebuilt() {
    let (project, first, _) = two_versions();
    let state = present(&project);
    let file = File::options().write(true).open(project.path(".whydid/history.redb")).unwrap();
    file.set_len(file.metadata().unwrap().len() - 100).unwrap();
    project.run("verify").fails(1, "--repair");
    project.ok("verify --repair");
    assert_sound(&project, &[state]);
    project.remove(".whydid");
    project.ok(&format!("undo {first} --yes"));
}

#[test]
fn a_wild_count_of_changes_cannot_hang_the_search_for_an_id() {
    let (project, first, _) = two_versions();
    let store = Store::open(&project.engine().location().store_dirs).unwrap();
    let mut writer = store.write().unwrap();
    let mut head = query::get_head(writer.snapshot()).unwrap();
    head.next_change.0 = u64::MAX;
    writer.set(tables::HEAD, &head).unwrap();
    assert_eq!(query::resolve_change(writer.snapshot(), &first).unwrap().id.to_string(), first);
}
