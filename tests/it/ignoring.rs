//! What git ignores is not recorded, exported or sent. The real git is the judge.

use crate::support::{Project, Ran};

/// A repository with these files, each holding its own name. `~` in a name is the user's home.
fn repository(files: &[&str], settings: &[(&str, &str)]) -> Project {
    let project = Project::bare();
    project.git("init -q");
    for file in files {
        project.write(file, file);
    }
    for (file, text) in settings {
        let root = project.root.to_str().unwrap();
        project.write(file.replace('~', "../home"), text.replace("ROOT", root));
    }
    project
}

/// The files that `git add -A` would take in `folder`, with `prefix` before each.
fn seen_by_git(project: &Project, folder: &str, prefix: &str) -> Vec<String> {
    let listed = project.git(&format!("-C {folder} ls-files -z -co --exclude-standard"));
    let mut files: Vec<_> =
        listed.split_terminator('\0').map(|file| format!("{prefix}{file}")).collect();
    files.sort();
    files
}

#[test]
fn the_excludes_file_is_found_wherever_git_finds_it() {
    needs!("git");
    const NAMED: &str = "[core]\n\texcludesFile = ~/rules\n";
    let conditional = |condition| format!("[includeIf \"{condition}\"]\n\tpath = work.inc\n");
    let cases: &[(&str, &[(&str, &str)])] = &[
        ("the user's config", &[("~/.gitconfig", NAMED)]),
        ("the XDG config", &[("~/.config/git/config", NAMED)]),
        ("the default file", &[("~/.config/git/ignore", "notes.txt\n")]),
        ("the repository", &[(".git/config", NAMED)]),
        ("a relative path", &[(".git/config", "[core]\nexcludesfile = ../home/rules\n")]),
        (
            "a quoted path and a comment",
            &[
                ("~/.gitconfig", "[CORE]\nExcludesFile=\"~/my rules\" ; mine\n"),
                ("~/my rules", "notes.*"),
            ],
        ),
        (
            "the last of two",
            &[("~/.gitconfig", "[core]\nexcludesFile = ~/other\n"), (".git/config", NAMED)],
        ),
        (
            "an include in an include",
            &[
                ("~/.gitconfig", "[include]\npath = dots/one\n"),
                ("~/dots/one", "[include]\npath = ~/work.inc\n"),
            ],
        ),
        ("gitdir", &[("~/.gitconfig", &conditional("gitdir:ROOT/"))]),
        ("gitdir/i", &[("~/.gitconfig", &conditional("gitdir/i:PROJECT/").to_lowercase())]),
        ("onbranch", &[("~/.gitconfig", &conditional("onbranch:main"))]),
        (
            "hasconfig",
            &[
                ("~/.gitconfig", &conditional("hasconfig:remote.*.url:https://example.com/**")),
                (".git/config", "[remote \"origin\"]\nurl = https://example.com/a/b.git\n"),
            ],
        ),
        (
            "the worktree's config",
            &[
                (
                    ".git/config",
                    "[core]\nrepositoryformatversion = 1\n[extensions]\nworktreeConfig\n",
                ),
                (".git/config.worktree", NAMED),
            ],
        ),
        (
            "a condition that does not hold",
            &[
                ("~/.gitconfig", &format!("{NAMED}{}", conditional("gitdir:/elsewhere/"))),
                ("~/work.inc", "[core]\nexcludesFile = ~/other\n"),
            ],
        ),
    ];
    let mut wrong = Vec::new();
    for (case, settings) in cases {
        let common = [("~/rules", "notes.txt\n"), ("~/other", "app.py\n"), ("~/work.inc", NAMED)];
        let project = repository(&["app.py", "notes.txt"], &[&common[..], settings].concat());
        assert_eq!(seen_by_git(&project, ".", ""), ["app.py"], "{case}");
        project.ok("init");
        if project.recorded_paths() != ["app.py"] {
            wrong.push(case);
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn patterns_mean_what_they_mean_to_git_in_either_case_setting() {
    needs!("git");
    let rules = "secrets/\n*.PEM\n/Local.txt\n!Keep.pem\n{{name}}/\n*.{js,map}\ndump[[:digit:]]\n\
                 [^a]x\ndocs/**/Draft\ntrailing  \nspace\\ \n\\#hash\n\\!bang\nopen[\n";
    let files = [
        "Secrets/a",
        "sub/secrets/b",
        "site.pem",
        "SITE2.PEM",
        "keep.pem",
        "local.txt",
        "sub/Local.txt",
        "{{name}}/c",
        "app.js",
        "odd.{js,map}",
        "dump1",
        "dumpx",
        "ax",
        "bx",
        "docs/a/b/draft",
        "trailing",
        "space ",
        "#hash",
        "!bang",
        "open[",
    ];
    for ignore_case in [true, false] {
        let project = repository(&files, &[(".gitignore", rules)]);
        project.git(&format!("config core.ignorecase {ignore_case}"));
        project.ok("init");
        assert_eq!(project.recorded_paths(), seen_by_git(&project, ".", ""), "{ignore_case}");
        assert_eq!(project.recorded_paths().contains(&"Secrets/a".into()), !ignore_case);
    }
}

#[test]
fn a_tracked_file_stays_recorded_when_its_folder_changes_case() {
    needs!("git");
    let project = repository(&["out/kept", "out/junk"], &[(".gitignore", "out/\n")]);
    project.git("config core.ignorecase true");
    project.git("add -f out/kept");
    std::fs::rename(project.path("out"), project.path("Out")).unwrap();
    project.ok("init");
    assert_eq!(project.recorded_paths(), [".gitignore", "Out/kept"]);
}

#[test]
fn a_nested_repository_has_its_own_settings_even_in_a_project_without_git() {
    needs!("git");
    let project = Project::bare();
    project.git("init -q inner");
    project.git("-C inner config core.ignorecase true");
    project.write("../home/.config/git/ignore", "notes.txt\n");
    project.write("inner/.git/info/exclude", "private/\n");
    for file in ["notes.txt", "inner/NOTES.txt", "inner/Private/a", "inner/app.py"] {
        project.write(file, "");
    }
    project.ok("init");
    assert_eq!(seen_by_git(&project, "inner", "inner/"), ["inner/app.py"]);
    assert_eq!(project.recorded_paths(), ["inner/app.py", "notes.txt"]);
}

#[test]
fn a_linked_worktree_and_a_subfolder_obey_the_repositorys_config() {
    needs!("git");
    let project = repository(&["sub/app.py"], &[("~/rules", "notes.txt\n")]);
    project.git("add -A");
    project.git("commit -qm first");
    project.git("config core.excludesFile ~/rules");
    project.git("config core.ignorecase true");
    project.git("worktree add -q ../linked");
    for folder in ["../linked", "sub"] {
        project.ok(&format!("-C {folder} init"));
        project.write(format!("{folder}/Notes.txt"), "PRIVATE-LINE\n");
        project.write(format!("{folder}/new.txt"), "PUBLIC-LINE\n");
        let export = project.ok(&format!("-C {folder} export --format json -o -"));
        assert!(export.contains("PUBLIC-LINE") && !export.contains("Notes"), "{export}");
    }
}

#[test]
fn what_git_comes_to_ignore_is_withheld_even_if_it_is_gone() {
    needs!("git");
    let project = repository(&[], &[(".gitignore", "secrets/\n"), ("~/rules", "*.dump\n")]);
    project.ok("init");
    project.ok("daemon start");
    project.turn("claude", "s", "Add files", || {
        project.write("Secrets/here.txt", "PRIVATE-LINE 1\n");
        project.write("gone/users.dump", "PRIVATE-LINE 2\n");
        project.write("app.py", "PUBLIC-LINE\n");
    });
    let change = project.json("list")[0]["id"].as_str().unwrap().to_owned();
    project.remove("gone");
    project.checkpoint();
    project.ok("config ai.provider openai");
    let outputs = || {
        let mut request = project.command(&format!("summarize {change} --dry-run"));
        let request = Ran::from(request.env_remove("WHYDID_AI"), b"").ok().stdout;
        [request, project.ok("export --format json -o -")]
    };
    assert!(outputs().iter().all(|text| text.contains("PRIVATE-LINE")));

    project.git("config core.ignorecase true");
    project.git("config core.excludesFile ~/rules");
    for text in outputs() {
        assert!(text.contains("PUBLIC-LINE") && !text.contains("PRIVATE-LINE"), "{text}");
    }
}

#[test]
fn a_config_that_git_cannot_read_stops_no_record_and_spoils_no_other() {
    needs!("git");
    let settings = [
        ("~/.config/git/config", "[core\n"),
        ("~/.gitconfig", "[core]\nexcludesFile = ~/rules\n[include]\npath = ~/.gitconfig\n"),
        ("~/rules", "notes.txt\n"),
    ];
    let project = repository(&["app.py", "notes.txt"], &settings);
    project.ok("init");
    assert_eq!(project.recorded_paths(), ["app.py"]);
}
