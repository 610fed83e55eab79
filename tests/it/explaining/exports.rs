use serde_json::Value;

use super::privacy::{assert_no_secret, with_planted_secrets};
use super::{assert_holds, column, turn, writes};
use crate::support::Project;

#[test]
fn an_export_holds_the_whole_history_with_its_diffs() {
    let project = Project::unwatched(&[("a.txt", "one\ntwo\n")]);
    let id = writes(&project, "Count on", "a.txt", "one\ntwo\nthree\u{7f}\n");
    project.write("logo.png", b"\x89PNG\0");
    project.checkpoint();
    project.ok(&format!("undo {id} --yes"));
    let export: Value = serde_json::from_str(&project.ok("export --format json")).unwrap();
    let changes = export["changes"].as_array().unwrap();
    let listed = project.json("list --all");
    for field in ["id", "kind", "time", "agent", "session", "prompt", "reply", "undone_by", "risk"]
    {
        assert_eq!(column(changes, field), column(&listed, field), "{field}");
    }
    assert_eq!(changes[2]["files"][0]["diff"], "@@ -1,2 +1,3 @@\n one\n two\n+three\u{7f}\n");
    assert_eq!(changes[1]["files"][0]["withheld"], "binary");
    assert_eq!(project.json("export"), *changes);

    project.ok("export --output ../history.md");
    assert_holds(&project.read("../history.md"), &["## 3. Count on", "```diff", "undone by"], &[]);
    project.run("export --output ../history.md").fails(1, "exists already");
    project.ok("export --output ../history.md --force --format html");
    assert!(project.read("../history.md").starts_with("<!doctype html>"));
    project.run("export --output ../no/such/folder.json").fails(1, "cannot write");
}

#[test]
fn markup_in_a_prompt_a_reply_a_name_or_a_file_stays_text() {
    let project = Project::unwatched(&[]);
    let markup = "</dd></pre><b id=x>bold</b> ![i](pic.png) &amp;";
    let name = if cfg!(unix) { "<b id=x>`.txt" } else { "`.txt" };
    turn(&project, "<b id=x>", markup, &format!("```\n{markup}"), || {
        project.write(name, format!("```\n{markup}\n"))
    });
    let wanted = ["&lt;/pre&gt;&lt;b id=x&gt;bold", "&amp;amp;", "default-src 'none'"];
    assert_holds(&project.ok("export --format html"), &wanted, &["<b id", "<script", "://"]);
    let markdown = project.ok("export --format markdown");
    let wanted =
        [r"&lt;b id=x>bold&lt;/b> !\[i\](pic.png)", "````text\n```\n", "````diff\n", "`.txt ``"];
    assert_holds(&markdown, &wanted, &[]);
}

#[test]
fn no_secret_reaches_an_export_a_write_up_or_a_context_file() {
    let project = with_planted_secrets();
    for command in [
        "export --format json",
        "export --format markdown",
        "export --format html",
        "summary",
        "summary --markdown",
        "prompt src/app.py",
        "prompt .env",
        "prompt local/notes.txt",
    ] {
        assert_no_secret(&project.ok(command), command);
    }
    assert_holds(
        &project.ok("export"),
        &["CHANGED-LINE", "PROMPT-WORDS", "[redacted]"],
        &["local/notes"],
    );
    assert_holds(&project.ok("context"), &["PROMPT-WORDS"], &[]);
    assert_no_secret(&project.ok("context"), "context");
    project.ok("context --write src");
    for file in ["WHYDID_SUMMARY.md", "src/CONTEXT.md"] {
        assert_holds(&project.read(file), &["src/app.py"], &["PROMPT-WORDS"]);
        assert_no_secret(&project.read(file), file);
    }
}

#[test]
fn a_file_that_has_left_the_record_or_a_value_that_has_left_env_stays_secret() {
    let project = Project::unwatched(&[(".env", "DB=first-Old-Value\n")]);
    writes(&project, "Connect with first-Old-Value", "data.txt", "private words\n");
    project.remove(".env");
    project.write(".gitignore", "data.txt\n");
    assert_holds(&project.ok("export"), &["Connect with"], &["first-Old-Value", "private words"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_given_as_the_output_is_written_to_and_not_replaced() {
    let project = Project::unwatched(&[]);
    let pipe = project.scratch.join("pipe");
    assert!(project.program("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(|| std::fs::read_to_string(pipe).unwrap());
    project.ok("export --output ../pipe --force");
    assert!(!project.scratch.join("pipe").is_file());
    assert_holds(&reader.join().unwrap(), &["first snapshot"], &[]);
}
