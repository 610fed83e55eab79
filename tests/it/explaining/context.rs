//! The files that tell the next agent of recent decisions.

use super::{assert_holds, column, turn, writes};
use crate::support::{Project, paths_of, wait_until};

fn connected(files: &[(&str, &str)]) -> Project {
    let project = Project::unwatched(files);
    project.ok("init --agents");
    project.ok("checkpoint");
    project
}

fn change_count(project: &Project) -> usize {
    project.json("list --all").len()
}

#[test]
fn init_adds_one_section_and_leaves_the_rest_untouched() {
    let mine = "\u{feff}# Rules\r\nBe kind";
    let project = connected(&[("AGENTS.md", mine)]);
    let first = project.read("AGENTS.md");
    project.ok("init --agents");
    assert_eq!(project.read("AGENTS.md"), first);
    assert!(first.starts_with(mine) && !first.replace("\r\n", "").contains('\n'));
    for file in ["AGENTS.md", "CLAUDE.md", ".cursor/rules/whydid-context.mdc"] {
        assert_holds(&project.read(file), &["WHYDID_SUMMARY.md", "whydid:end"], &[]);
    }
    assert!(project.read(".cursor/rules/whydid-context.mdc").starts_with("---\n"));
    let changes = project.json("list --all");
    assert!(
        changes[..changes.len() - 1].iter().flat_map(paths_of).all(|path| path.ends_with(".json"))
    );

    assert_eq!(project.engine().remove_sections().unwrap().len(), 4);
    assert_eq!(project.read("AGENTS.md"), mine);
    assert!(!project.path("CLAUDE.md").exists() && !project.path(".cursor/rules").exists());
}

#[test]
fn a_forgotten_file_is_not_stored_again_when_it_gets_its_section() {
    let mine = "The password is hunter2\n";
    let project = Project::unwatched(&[("CLAUDE.md", mine)]);
    project.ok("forget CLAUDE.md --yes");
    project.ok("init --agents");
    assert_holds(&project.read("CLAUDE.md"), &[mine, "whydid:end"], &[]);
    let hash = whydid::model::ContentHash::of(mine.as_bytes());
    assert!(project.engine().history().unwrap().content(hash).is_err());
}

#[test]
fn hooks_alone_bring_no_context_files() {
    for command in ["init --agents --no-context", "agents connect codex"] {
        let project = Project::unwatched(&[]);
        project.ok(command);
        writes(&project, "Add a", "src/a", "1\n");
        assert!(project.path(".codex/hooks.json").exists());
        assert!(project.recorded_paths().iter().all(|path| !path.contains(".md")), "{command}");
    }
}

#[test]
fn notes_follow_the_work_and_make_no_change_of_their_own() {
    let project = connected(&[("lib/old", "x\n")]);
    let before = change_count(&project);
    let id = turn(&project, "aider", "Add a cache", "Added an LRU cache of 100 entries.", || {
        project.write("src/cache/lru.rs", "1\n");
        project.write(".github/workflows/ci.yml", "1\n");
    });
    writes(&project, "Tidy the library", "lib/old", "y\n");
    assert_eq!(change_count(&project), before + 2);
    assert_holds(
        &project.read("WHYDID_SUMMARY.md"),
        &["Add a cache", "100 entries", "Tidy the library"],
        &[],
    );
    assert_holds(&project.read("src/cache/CONTEXT.md"), &["Add a cache", &id], &["Tidy"]);
    assert!(!project.path(".github/workflows/CONTEXT.md").exists());

    project.ok(&format!("undo {id} --yes"));
    assert!(!project.path("src").exists());
    assert_holds(&project.read("WHYDID_SUMMARY.md"), &["Tidy the library"], &["cache"]);
    project.ok("undo --yes");
    assert_holds(&project.read("src/cache/CONTEXT.md"), &["Add a cache"], &[]);
    assert_eq!(change_count(&project), before + 4);
}

#[test]
fn what_a_person_writes_there_is_kept_recorded_and_undone_like_any_edit() {
    let project = connected(&[]);
    writes(&project, "Add the first", "src/a", "1\n");
    project.write("src/CONTEXT.md", format!("Above\n{}Below\n", project.read("src/CONTEXT.md")));
    let mine = project.checkpoint();
    assert_eq!(paths_of(&project.json("list -n 1")[0]), ["src/CONTEXT.md"]);
    writes(&project, "Add the second", "src/b", "1\n");
    let notes = project.read("src/CONTEXT.md");
    assert!(
        notes.starts_with("Above\n") && notes.ends_with("Below\n") && notes.contains("the second")
    );
    assert_eq!(column(&project.json("blame src/CONTEXT.md"), "change")[..2], [mine.as_str(), ""]);

    project.ok(&format!("undo {mine} --yes"));
    assert_holds(&project.read("src/CONTEXT.md"), &["the second"], &["Above", "Below"]);
    project.ok("undo --yes");
    assert_holds(&project.read("src/CONTEXT.md"), &["Above\n", "Below\n", "the second"], &[]);
}

#[test]
fn notes_never_block_an_undo() {
    let project = connected(&[("thing", "a file\n")]);
    let created = turn(&project, "aider", "Add docs", "Done.", || {
        project.write("docs/CONTEXT.md", "By the agent\n");
        project.write("docs/a", "1\n");
    });
    let swapped = turn(&project, "aider", "Make it a folder", "Done.", || {
        project.remove("thing");
        project.write("thing/inner", "1\n");
    });
    assert!(
        project.path("thing/CONTEXT.md").exists()
            && project.read("docs/CONTEXT.md").contains("Add docs")
    );
    project.ok(&format!("undo {created} --yes"));
    project.ok(&format!("undo {swapped} --yes"));
    assert!(!project.path("docs").exists());
    assert_eq!(project.read("thing"), "a file\n");
}

#[test]
fn a_restore_drops_the_decisions_that_it_leaves_behind() {
    let project = connected(&[]);
    let kept = writes(&project, "Add the kept part", "src/a", "1\n");
    writes(&project, "Add the lost part", "src/a", "2\n");
    for command in [format!("restore {kept} --yes"), "undo --yes".into()] {
        project.ok(&command);
        for file in ["WHYDID_SUMMARY.md", "src/CONTEXT.md"] {
            assert!(project.read(file).contains("kept part"));
            assert_eq!(project.read(file).contains("lost part"), command.starts_with("undo"));
        }
    }
}

#[test]
fn the_watcher_keeps_the_notes() {
    let project = connected(&[("src/a", "0\n")]);
    project.ok("daemon start");
    let before = change_count(&project);
    writes(&project, "Add the counter", "src/a", "1\n");
    let has_it = |file| {
        std::fs::read_to_string(project.path(file)).is_ok_and(|text| text.contains("counter"))
    };
    wait_until("the notes are written", || has_it("src/CONTEXT.md") && has_it("WHYDID_SUMMARY.md"));
    assert_eq!(change_count(&project), before + 1);
}

#[cfg(unix)]
#[test]
fn no_section_is_written_through_a_link() {
    let project = Project::unwatched(&[("AGENTS.md", "Rules\n"), ("src/a", "0\n")]);
    project.write("../outside", "theirs\n");
    std::os::unix::fs::symlink("AGENTS.md", project.path("CLAUDE.md")).unwrap();
    std::os::unix::fs::symlink("../../outside", project.path("src/CONTEXT.md")).unwrap();
    assert_holds(&project.run("init --agents").ok().stderr, &[], &["CLAUDE.md"]);
    writes(&project, "Change a", "src/a", "1\n");
    assert!(project.path("CLAUDE.md").is_symlink());
    assert_eq!(project.read("CLAUDE.md").matches("whydid:end").count(), 1);
    assert_eq!(project.read("../outside"), "theirs\n");
}
