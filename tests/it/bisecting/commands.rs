//! `whydid test`, and where its command comes from.

use super::*;

#[test]
fn test_streams_the_output_exits_with_the_status_and_notes_the_result() {
    let (project, _) = broken_at(0, 1);
    let failed =
        project.run(r#"test "printf '\033[2Jout'; echo err >&2; exit 7""#).fails(7, "\nerr\n");
    assert_eq!(failed.stdout, "out");
    assert!(project.ok("list").contains("[tests failed]"));

    project.write("sub/file name", "");
    assert_eq!(project.json("-C sub test -- ls 'file name'")[0]["passed"], true);
    let rows = project.json("list");
    let results: Vec<_> = rows.iter().map(|row| row["test"]["status"].as_i64()).collect();
    assert_eq!(results, [Some(0), Some(7), None]);
    assert!(project.ok("status").contains("passed"));
    project.write("value", "later");
    assert!(project.ok("status").contains("files have changed since"));

    project.run("test no-such-program").fails(127, "no result was noted");
    project.run("test 'sleep 600' --timeout 1").fails(124, "timed out");
    project.run("test ' '").fails(1, "empty");
    project.run("test").fails(1, "found no tests");
}

#[test]
fn a_command_that_only_the_config_names_never_runs_unasked() {
    let project = Project::with(&[("sub/a", "")]);
    let configure = |name: &str| {
        let command = format!("touch {}", project.scratch.join(name).display());
        project.write(
            ".whydid/config.json",
            serde_json::json!({ "test_command": command }).to_string(),
        );
    };
    configure("first");
    project.run("test").fails(3, "touch");
    project.run("bisect").fails(3, "touch");
    assert!(!project.scratch.join("first").exists());
    project.ok("test --yes");
    project.ok("-C sub test");
    assert!(project.scratch.join("first").exists());

    configure("second");
    project.run("test").fails(3, "--yes");
    assert!(!project.scratch.join("second").exists());
}
