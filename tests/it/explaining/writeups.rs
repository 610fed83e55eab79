//! `summary` and `list --since-commit`.

use super::{assert_holds, column, in_git, turn, writes};
use crate::support::{Project, Ran, numbered_lines};

fn uncommitted(project: &Project) -> Vec<String> {
    column(&project.json("list --since-commit"), "title")
}

#[test]
fn a_summary_is_a_commit_message_for_what_still_stands() {
    needs!("git");
    let project = in_git(&[("app.js", &numbered_lines(20))]);
    writes(&project, "Add a licence", "LICENSE", "MIT\n");
    project.git("add -A");
    project.git("commit -qm licence");
    let reply = "Done! I added three retries to `fetch()`, with backoff.\n\nWant tests too?";
    turn(&project, "aider", "Can you add retries to fetch(), please?", reply, || {
        project.edit("app.js", "line 2\n", "retry\n")
    });
    let mistake = turn(&project, "aider", "Add telemetry", "Done.", || {
        project.edit("app.js", "line 9\n", "spy\n")
    });
    turn(&project, "aider", "yes", "I've removed the dead code.", || {
        project.edit("app.js", "line 19\n", "")
    });
    project.ok(&format!("undo {mistake} --yes"));
    project.write("notes.txt", "mine\n");

    let message = project.ok("summary");
    let expected = "Add retries to fetch(); remove the dead code\n\n\
        - Add retries to fetch()\n  I added three retries to fetch(), with backoff.\n\
        - Remove the dead code\n\
        - Add notes.txt\n";
    assert_eq!(message, expected);
    assert_eq!(uncommitted(&project).len(), 3);
    let wanted = ["# Add retries", "## Files", "- `app.js` (modified, +1 -2)"];
    assert_holds(&project.ok("summary --markdown"), &wanted, &["telemetry", "LICENSE"]);

    project.git("add -A");
    project.write("../message", &message);
    project.git("commit -q -F ../message");
    assert_eq!(project.git("log -1 --format=%B").trim(), message.trim());
    assert_eq!(project.run("summary").fails(0, "Nothing to write up").stdout, "");
    let session = project.ok("summary --session s1");
    assert_holds(&session, &["Add a licence", "Add retries"], &["telemetry", "notes.txt"]);
}

#[test]
fn what_is_uncommitted_follows_content_and_not_time() {
    needs!("git");
    let project = in_git(&[("a", "1\n"), ("b", "1\n")]);
    writes(&project, "Change a", "a", "2\n");
    let b = writes(&project, "Change b", "b", "2\n");
    project.git("commit -qm only-b b");
    assert_eq!(uncommitted(&project), ["Change a"]);
    project.git("reset -q --soft HEAD~");
    assert_eq!(uncommitted(&project), ["Change b", "Change a"]);
    for step in ["stash -q", "stash pop -q"] {
        project.git(step);
        project.ok("checkpoint");
    }
    assert_eq!(uncommitted(&project), ["Change b", "Change a"]);
    project.git("commit -qam both");
    project.ok(&format!("undo {b} --yes"));
    assert_eq!(project.ok("summary"), "Revert \"Change b\"\n");
}

#[test]
fn a_summary_leaves_git_untouched_and_works_without_it() {
    needs!("git");
    let project = in_git(&[("a", "1\n")]);
    writes(&project, "Change a", "a", "2\n");
    project.git("commit -qam a");
    writes(&project, "Add the b file", "b", "2\n");
    project.write("a", "2\n");
    let index = std::fs::read(project.path(".git/index")).unwrap();
    assert_eq!(project.ok("summary"), "Add the b file\n");
    assert_eq!(std::fs::read(project.path(".git/index")).unwrap(), index);
    let without_git = Ran::from(project.command("summary").env("PATH", &project.home), b"").ok();
    assert_eq!(without_git.stdout, "Add the b file\n");
    project.remove(".git");
    assert_eq!(uncommitted(&project), ["Add the b file", "Change a"]);
}

#[test]
fn a_project_in_a_subfolder_of_a_repository_reports_only_its_own_work() {
    needs!("git");
    let project = Project::bare();
    project.write("a", "1\n");
    for step in ["init -q ..", "add .", "commit -qm start"] {
        project.git(step);
    }
    project.ok("init");
    project.ok("daemon stop");
    project.write("../outside", "x");
    writes(&project, "Change a", "a", "2\n");
    assert_eq!(uncommitted(&project), ["Change a"]);
}

#[test]
fn a_long_prompt_gives_a_short_subject_and_a_wrapped_body() {
    let project = Project::unwatched(&[]);
    let prompt = "Replace the hand-written parser with serde, because it keeps failing on \
        nested arrays and nobody understands it any more. The password is hunter22.";
    writes(&project, prompt, "a", "1\n");
    let message = project.ok("summary");
    assert_eq!(message.lines().next(), Some("Replace the hand-written parser with serde"));
    assert!(message.lines().all(|line| line.len() <= 72), "{message}");
    assert_holds(&message, &["nested arrays"], &["hunter22"]);
}
