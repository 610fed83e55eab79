//! `whydid context`, and the instructions that tell agents of it.

use std::fs;
use std::path::Path;

use whydid::engine::query;
use whydid::store;

use super::{assert_holds, column, turn, writes};
use crate::support::{Project, paths_of, wait_until};

const OLD_SECTION: &str = "<!-- whydid:begin (whydid rewrites this section; write outside it) -->\n\
    - Asked: the secret plan\n<!-- whydid:end -->\n";

fn connected(files: &[(&str, &str)]) -> Project {
    let project = Project::unwatched(files);
    project.ok("init --agents");
    project
}

/// Returns whether any file below `folder`, outside whydid's own, holds `text`.
fn is_anywhere_in(folder: &Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        if path.is_dir() {
            return !path.ends_with(".whydid") && is_anywhere_in(&path, text);
        }
        String::from_utf8_lossy(&fs::read(path).unwrap()).to_lowercase().contains(text)
    })
}

#[test]
fn no_prompt_reaches_the_project_unasked() {
    let project = connected(&[("public/robots.txt", "0\n")]);
    // As `init --agents` used to leave it.
    project.write(".whydid/config.json", r#"{"context_files": true}"#);
    let before = project.recorded_paths();
    let id = writes(&project, "secret plan", "public/robots.txt", "1\n");
    project.ok(&format!("undo {id} --yes"));
    project.ok("undo --yes");
    assert!(!is_anywhere_in(&project.root, "secret plan"));

    project.ok("daemon start");
    writes(&project, "second secret plan", "public/robots.txt", "2\n");
    project.write("public/robots.txt", "3\n");
    wait_until("the watcher has recorded again", || {
        query::change_count(&project.engine().snapshot().unwrap()).unwrap() == 7
    });
    project.ok("daemon stop");
    assert!(!is_anywhere_in(&project.root, "secret plan"));
    assert_eq!(project.recorded_paths(), before);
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
        let wanted = ["run `whydid context`", "WHYDID_SUMMARY.md", "whydid:end"];
        assert_holds(&project.read(file), &wanted, &[]);
    }
    assert!(project.read(".cursor/rules/whydid-context.mdc").starts_with("---\n"));

    assert_eq!(project.json("context --remove")[0]["edited"].as_array().unwrap().len(), 3);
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
    assert!(store::read_blob(&project.engine().snapshot().unwrap(), hash).is_err());
}

#[test]
fn hooks_alone_bring_no_instructions() {
    for command in ["init --agents --no-context", "agents connect codex"] {
        let project = Project::unwatched(&[]);
        project.ok(command);
        writes(&project, "Add a", "src/a", "1\n");
        assert!(project.path(".codex/hooks.json").exists());
        assert!(project.recorded_paths().iter().all(|path| !path.contains(".md")), "{command}");
    }
}

#[test]
fn context_prints_the_decisions_that_stand() {
    let project = connected(&[("lib/old", "x\n")]);
    assert_holds(&project.ok("context"), &["None yet"], &[]);
    let id = turn(&project, "aider", "Add a cache", "Added an LRU cache of 100 entries.", || {
        project.write("src/cache/lru.rs", "1\n");
    });
    writes(&project, "Tidy the library", "lib/old", "y\n");
    assert_holds(&project.ok("context"), &["Add a cache", "100 entries", "Tidy the library"], &[]);
    assert_holds(&project.ok("context src"), &["Add a cache", &id], &["Tidy"]);
    assert_eq!(column(&project.json("context lib/old"), "title"), ["Tidy the library"]);
    project.run("context scr").fails(1, "scr is neither in the project nor in its history");

    project.ok(&format!("undo {id} --yes"));
    assert_holds(&project.ok("context"), &["Tidy the library"], &["cache"]);
    project.ok("undo --yes");
    assert_holds(&project.ok("context src/cache"), &["Add a cache"], &[]);
}

#[test]
fn a_restore_drops_the_decisions_that_it_leaves_behind() {
    let project = Project::unwatched(&[]);
    let kept = writes(&project, "Add the kept part", "src/a", "1\n");
    writes(&project, "Add the lost part", "src/a", "1\n2\n");
    project.ok(&format!("restore {kept} --yes"));
    assert_holds(&project.ok("context"), &["kept part"], &["lost part"]);
    project.ok("undo --yes");
    assert_holds(&project.ok("context"), &["kept part", "lost part"], &[]);
}

#[test]
fn work_that_git_or_a_partial_undo_took_out_is_no_decision() {
    needs!("git");
    let project = super::in_git(&[("a.py", "a\n"), ("b.py", "b\n")]);
    let titles = |path| column(&project.json(&format!("context {path}")), "title");
    writes(&project, "Drop auth", "a.py", "a\nnoauth\n");
    writes(&project, "Drop more", "a.py", "a\nnoauth\nnothing\n");
    project.git("reset -q --hard");
    assert_eq!(titles("."), [""; 0]);

    turn(&project, "aider", "Add both", "Done.", || {
        project.write("a.py", "a\nx = 'one'\n");
        project.write("b.py", "b\ntwo\n");
    });
    project.ok("undo --only b.py --yes");
    project.write("a.py", "a\nx = \"one\"\nmine\n");
    assert_eq!((titles("a.py").len(), titles("b.py").len()), (1, 0));
    project.git("mv a.py c.py");
    assert_eq!(titles("."), ["Add both"]);
}

#[test]
fn written_files_give_decisions_and_quote_no_prompt() {
    let project = Project::unwatched(&[("lib/old", "x\n")]);
    let plan = "We buy Acme in March, and nobody outside the board may know";
    turn(&project, "aider", plan, "Shall I add a flag?", || ());
    let reply = "You said nobody outside the board may know. Added a flag, off by default.";
    turn(&project, "aider", "do it", reply, || project.write("src/flags.rs", "1\n"));
    let orders = "Fire the intern. Tell no one.";
    project.turn("aider", "s1", orders, || project.write("lib/old", "y\n"));

    project.ok("context --write");
    assert!(!project.path("src/CONTEXT.md").exists());
    project.ok("context --write src");
    let summary = project.read("WHYDID_SUMMARY.md");
    assert_holds(&summary, &["Added a flag, off by default", "Update lib/old"], &[]);
    assert_holds(&project.read("src/CONTEXT.md"), &["Added a flag"], &["lib/old"]);
    for words in ["acme", "board", "intern", "no one", "do it"] {
        assert!(!is_anywhere_in(&project.root, words), "{words}");
    }

    writes(&project, "Add more", "src/more.rs", "1\n");
    assert_eq!(project.read("WHYDID_SUMMARY.md"), summary);
    project.run("context --write src/flags.rs").fails(1, "src/flags.rs is not a folder");
    assert_eq!(project.read("WHYDID_SUMMARY.md"), summary);
}

#[test]
fn saving_decisions_is_a_change_like_any_other() {
    let project = Project::unwatched(&[("src/CONTEXT.md", "Mine\n")]);
    writes(&project, "Add the first", "src/a", "1\n");
    project.ok("context --write src");
    assert!(project.read("src/CONTEXT.md").starts_with("Mine\n"));
    assert_eq!(paths_of(&project.json("list -n 1")[0]), ["WHYDID_SUMMARY.md", "src/CONTEXT.md"]);
    assert_holds(&project.ok("context --write src"), &["up to date"], &[]);
    project.ok("undo --yes");
    assert_eq!(project.read("src/CONTEXT.md"), "Mine\n");
    assert!(!project.path("WHYDID_SUMMARY.md").exists());
}

#[test]
fn doctor_names_the_sections_that_quote_prompts_until_they_are_removed() {
    let project = Project::unwatched(&[
        (".gitignore", "WHYDID_SUMMARY.md\n"),
        ("WHYDID_SUMMARY.md", OLD_SECTION),
        ("public/CONTEXT.md", &format!("Mine\n\n{OLD_SECTION}").replace('\n', "\r\n")),
        ("docs/CONTEXT.md", "All mine\n"),
    ]);
    let wanted = ["WHYDID_SUMMARY.md, public/CONTEXT.md", "whydid context --remove"];
    assert_holds(&project.ok("doctor"), &wanted, &["docs/"]);
    project.ok("context --remove");
    assert!(!is_anywhere_in(&project.root, "secret plan"));
    assert_eq!(project.read("public/CONTEXT.md"), "Mine\r\n");
    assert_eq!(project.read("docs/CONTEXT.md"), "All mine\n");

    project.ok("context --write public");
    assert_holds(&project.ok("doctor"), &[], &["context --remove"]);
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
    project.run("context --write src").fails(1, "src/CONTEXT.md: it is a symlink");
    assert!(project.path("CLAUDE.md").is_symlink());
    assert_eq!(project.read("CLAUDE.md").matches("whydid:end").count(), 1);
    assert_eq!(project.read("../outside"), "theirs\n");
}
