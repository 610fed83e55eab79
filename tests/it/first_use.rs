//! What people type before they have read the manual.

use crate::support::Project;

#[test]
fn paths_may_be_listed_with_commas_unless_a_file_has_that_name() {
    let project = Project::with(&[("a", "1"), ("b", "1"), ("c", "1"), ("a,c", "1")]);
    project.remove("b");
    for path in ["a", "c", "a,c"] {
        project.write(path, "2");
    }
    let id = project.checkpoint();
    let files = || ["a", "c", "a,c"].map(|path| project.read(path)).concat();

    project.run(&format!("undo {id} --yes --only a,")).fails(1, "did not touch");
    project.ok(&format!("undo {id} --yes --only a,c"));
    assert_eq!(files(), "221");
    project.ok(&format!("undo {id} --yes --only a,b"));
    assert_eq!((files().as_str(), project.read("b").as_str()), ("121", "1"));
    project.ok(&format!("restore {id} --yes --only 'a, b'"));
    assert!(files() == "221" && !project.path("b").exists());
}

#[test]
fn a_file_in_place_of_a_change_gets_the_way_to_undo_it() {
    let project = Project::with(&[("src/kept.py", "1"), ("src/gone.py", "1"), ("9", "1")]);
    project.remove("src/gone.py");
    project.run("-C src restore gone.py").fails(1, "--only gone.py");
    project.run("undo src/kept.py").fails(1, "list --file src/kept.py");
    project.run("undo never.py").fails(1, "no change, state");
    project.run("undo 9").fails(1, "there is no change 9");
}

#[test]
fn log_is_list() {
    let project = Project::with(&[("a", "1")]);
    assert_eq!(project.json("log"), project.json("list"));
}

#[test]
fn init_names_a_history_of_the_node_whydid_whatever_its_config_holds() {
    let project = Project::bare();
    project.write(".whydid/objects/ab/cdef", "blob");
    project.write(".whydid/config.json", r#"{"aKeyOfItsOwn": true}"#);
    project.run("init").fails(1, "whydid reset");
}
