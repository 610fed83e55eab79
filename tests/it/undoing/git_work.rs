//! Restoring to before a pull, a merge or a switch.

use crate::support::Project;

/// A project on `main` at the milestone `good`, beside a teammate's branch `team`.
fn beside_a_teammate() -> Project {
    let project = Project::bare();
    project.write("app.py", "1\n");
    project.write("shared.py", "1\n");
    for step in ["init -q", "add -A", "commit -qm start", "checkout -qb team"] {
        project.git(step);
    }
    project.write("theirs.py", "1\n");
    project.write("shared.py", "theirs\n");
    for step in ["add -A", "commit -qm theirs", "checkout -q main"] {
        project.git(step);
    }
    project.ok("init");
    project.ok("daemon stop");
    project.ok("milestone s1 good");
    project
}

fn prompt(project: &Project, path: &str) {
    project.turn("bot", "s", "work", || project.write(path, "agent\n"));
}

#[test]
fn a_restore_over_what_git_brought_is_a_decision_that_offers_the_prompts() {
    needs!("git");
    let moves = [
        "merge -q team",
        "pull -q --no-rebase --no-ff . team",
        "checkout -q team",
        "rebase -q --autostash team",
    ];
    for git_move in moves {
        let project = beside_a_teammate();
        prompt(&project, "app.py");
        project.git(git_move);
        prompt(&project, "later.py");
        for command in ["restore good", "restore good --only shared.py", "fork good other"] {
            project
                .run(&format!("{command} --yes"))
                .fails(3, "what git has brought into shared.py");
        }
        let refusal = project.run("--json restore good --yes").fails(3, "undo only the 2 prompts");
        assert_eq!(project.read("theirs.py"), "1\n");
        let offered = refusal.json().remove(0)["undo_instead"].clone();
        let ids: Vec<_> =
            offered.as_array().unwrap().iter().map(|id| id.as_str().unwrap()).collect();
        assert!(refusal.stderr.contains(&format!("whydid undo {}", ids.join(" "))));

        project.ok(&format!("undo {} --yes --force", ids.join(" ")));
        assert_eq!(project.git("status --porcelain"), "", "{git_move}");
        project.ok("restore good --yes --force");
        assert!(!project.path("theirs.py").exists());
    }
}

#[test]
fn so_is_one_over_a_merge_that_moved_no_head_or_that_of_a_nested_repository() {
    needs!("git");
    let merges: [&[&str]; 2] = [
        &["merge -q --squash team", "commit -qm squashed"],
        &["merge -q --no-commit --no-ff team"],
    ];
    for steps in merges {
        let project = beside_a_teammate();
        steps.iter().for_each(|step| drop(project.git(step)));
        project.run("restore good --yes").fails(3, "what git has brought into shared.py");
    }

    let project = Project::bare();
    project.write("lib/shared.py", "1\n");
    for step in ["init -q", "add -A", "commit -qm start", "checkout -qb team"] {
        project.git(&format!("-C lib {step}"));
    }
    project.write("lib/shared.py", "theirs\n");
    for step in ["commit -qam theirs", "checkout -q main"] {
        project.git(&format!("-C lib {step}"));
    }
    project.ok("init");
    project.git("-C lib merge -q team");
    project.run("restore s1 --yes").fails(3, "what git has brought into lib/shared.py");
}

#[cfg(unix)]
#[test]
fn a_terminal_and_the_dashboard_offer_to_undo_the_prompts_instead() {
    use crate::tui::terminal::Terminal;
    use crate::tui::{ENTER, SMALL, open};

    needs!("git");
    for is_dashboard in [false, true] {
        let project = beside_a_teammate();
        prompt(&project, "app.py");
        project.git("merge -q team");
        if is_dashboard {
            project.ok("list");
            let mut screen = open(&project, SMALL);
            screen.see("first snapshot").press("Gr").see("what git has brought");
            screen.see("undoes only the 1 prompt since").press("u").see("Undo ").see("1 file");
            screen.press(ENTER).see("Undid ");
        } else {
            let mut terminal = Terminal::start(&project.command("restore good"), (100, 100));
            terminal.see("what git has brought").see("[u]ndo").press("u\r");
            terminal.see("Undo it?").press("y\r");
            assert!(terminal.end().success());
        }
        assert_eq!(project.git("status --porcelain"), "");
    }
}

#[test]
fn a_restore_that_takes_nothing_of_gits_needs_no_decision() {
    needs!("git");
    let project = beside_a_teammate();
    for step in ["checkout -q team", "checkout -q main"] {
        project.git(step);
        project.ok("list");
    }
    prompt(&project, "shared.py");
    project.git("commit -qam mine");
    project.ok("restore good --yes");

    // What an agent has reset away is the user's to bring back.
    project.git("checkout -q .");
    let before = project.checkpoint();
    project.git("reset -q --hard HEAD~1");
    project.ok(&format!("restore {before} --yes"));

    project.git("checkout -q .");
    prompt(&project, "app.py");
    project.git("merge -q team");
    project.ok("restore good --only app.py --yes");
}
