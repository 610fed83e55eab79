//! What is on the wire.

use super::model::{APIS, WithModel};
use super::{assert_holds, turn, writes};
use crate::support::Project;

/// In every planted secret, so that even a part of one is noticed.
const MARK: &str = "Zq7Lk";

/// Made-up values in the shapes that real secrets have. `§` is a run of letters and digits.
const SECRETS: [&str; 26] = [
    "sk-ant-api03-§",
    "sk-proj-§",
    "ghp_§",
    "github_pat_§",
    "glpat-§",
    "xoxb-1234567890-§",
    "https://hooks.slack.com/services/T0000/B0000/§",
    "sk_live_§",
    "AKIAZQ7LKZQ7LKZQ7LKZ",
    "aws_secret_access_key = §/+x",
    "AIza§",
    "npm_§",
    "pypi-§",
    "hf_§",
    "SG.§.§",
    "eyJ§.eyJ§.§",
    "postgres://app:Zq7Lk@db.example.com/app",
    "https://§@git.example.com/repo.git",
    "Authorization: Bearer §",
    "Authorization: Basic §==",
    "AccountName=x;AccountKey=§==",
    "db_password = \"two Zq7Lk words\"",
    "https://api.example.com/v1?access_token=§",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n§\n§\n-----END OPENSSH PRIVATE KEY-----",
    // These two have no shape at all. They are known from `.env` files, one recorded and one ignored.
    "recorded-Zq7Lk",
    "ignored-Zq7Lk",
];

pub fn assert_no_secret(text: &str, place: &str) {
    let leak = text.lines().find(|line| line.to_lowercase().contains(&MARK.to_lowercase()));
    assert_eq!(leak, None, "in {place}");
}

/// Its latest change has every secret in its prompt, its reply and its diff.
pub fn with_planted_secrets() -> Project {
    let filler = MARK.repeat(8);
    let secrets = SECRETS.join("\n").replace('§', &filler);
    let key = |middle: &str| {
        let lines = format!("{filler}\n").repeat(6);
        format!(
            "KEY = '''\n-----BEGIN PRIVATE KEY-----\n{lines}{middle}\n{lines}-----END PRIVATE KEY-----'''\n"
        )
    };
    let project = Project::unwatched(&[
        (".gitignore", ".env.local\nlocal/\n"),
        ("api/.env.local", "THING=ignored-Zq7Lk\n"),
        ("src/app.py", "UNCHANGED-LINE\n"),
        ("src/keys.py", &key(&filler)),
    ]);
    project.ok("config include local/");
    turn(
        &project,
        "claude",
        &format!("PROMPT-WORDS {secrets}"),
        &format!("REPLY-WORDS {secrets}"),
        || {
            project.write("src/app.py", format!("UNCHANGED-LINE\nCHANGED-LINE\n{secrets}\n"));
            project.write("src/keys.py", key(&format!("{filler}other")));
            project.write(".env", "OTHER=recorded-Zq7Lk\nSHORT=Zq7Lk\n");
            project.write("tls/site.key", MARK);
            project.write("local/notes.txt", MARK);
        },
    );
    project
}

/// Checks one request against the switches.
pub fn assert_allowed(body: &str, prompt: bool, diff: bool, place: &str) {
    assert_no_secret(body, place);
    let has = ["PROMPT-WORDS", "REPLY-WORDS", "+CHANGED-LINE", "UNCHANGED-LINE", "local/notes"]
        .map(|part| body.contains(part));
    assert_eq!(has, [prompt, prompt, diff, false, false], "{place}: {body}");
}

#[test]
fn the_wire_holds_no_secret_and_nothing_that_is_switched_off() {
    let project = with_planted_secrets();
    for api in APIS {
        let model = WithModel::working(&project, api);
        for (prompt, diff) in [(true, true), (true, false), (false, true), (false, false)] {
            project.ok(&format!("config ai.send_prompt {prompt}"));
            project.ok(&format!("config ai.send_diff {diff}"));
            for command in [
                "summarize 1",
                "why src/app.py --ask 'Is ignored-Zq7Lk right?'",
                "summary --ai",
                "prompt src/app.py --instruction 'Keep recorded-Zq7Lk'",
            ] {
                let before = model.sent();
                model.run(command).ok();
                assert_eq!(model.sent(), before + 1);
                assert_allowed(&model.last_body(), prompt, diff, &format!("{api} {command}"));
            }
        }
    }
}

#[test]
fn a_dry_run_prints_exactly_what_is_sent_and_sends_nothing() {
    let project = with_planted_secrets();
    let model = WithModel::working(&project, "openai");
    let text = model.run("summarize --dry-run").ok();
    let shown = model.run("summarize 1 --dry-run --json").json();
    assert_eq!(model.sent(), 0);
    model.run("summarize 1").ok();
    let sent = model.server.requests()[0].json();
    assert_eq!(
        (&shown[0]["input"], &shown[0]["instructions"]),
        (&sent["input"], &sent["instructions"])
    );
    assert_eq!(shown[0]["schema"], sent["text"]["format"]["schema"]);
    assert!(text.stdout.ends_with(sent["input"].as_str().unwrap()));
}

#[test]
fn a_large_diff_is_cut_to_the_budget() {
    let project = Project::unwatched(&[]);
    turn(&project, "aider", "Regenerate", "Done.", || {
        project.write("a.lock", "generated line\n".repeat(20_000));
        project.write("z.rs", "the real edit\n");
    });
    project.ok("config ai.diff_budget_kib 2");
    let model = WithModel::working(&project, "anthropic");
    model.run("summarize").ok();
    assert!(model.last_body().len() < 4000);
    assert_holds(&model.last_body(), &["+20000", "the rest is cut", "+the real edit"], &[]);
}

#[test]
fn by_default_a_client_is_shown_only_its_own_work_and_no_api_is_asked() {
    let project = Project::unwatched(&[]);
    writes(&project, "Aider's prompt", "a", "by aider\n");
    project.write("a", "by aider\nby hand\n");
    project.checkpoint();
    let model = WithModel::working(&project, "auto");
    model.run("summarize").fails(0, "Nothing to summarise");
    model.run("summarize 1 --dry-run").fails(1, "only their own changes");
    model.run("summary --ai").fails(1, "ai.provider");
    assert_holds(&model.run("prompt a").ok().stdout, &["+by hand"], &[]);
    assert_eq!(model.sent(), 0);
}

#[test]
fn a_moved_file_is_sent_as_its_changed_lines() {
    let text = format!("{}old line\n", "UNCHANGED-LINE\n".repeat(5));
    let project = Project::unwatched(&[
        ("old.rs", &text),
        ("a/twin", "UNCHANGED\n"),
        ("b/twin", "UNCHANGED\n"),
    ]);
    turn(&project, "aider", "Move them", "Done.", || {
        project.write("new.rs", text.replace("old", "new"));
        for path in ["c/twin", "d/twin"].iter() {
            project.write(path, "UNCHANGED\n");
        }
        for path in ["old.rs", "a", "b"].iter() {
            project.remove(path);
        }
    });
    let model = WithModel::working(&project, "openai");
    for command in ["summarize 1", "why new.rs --ask", "summary --ai"] {
        model.run(command).ok();
        assert_holds(&model.last_body(), &["renamed from old.rs", "+new line"], &["UNCHANGED"]);
    }
}

/// Returns the request for the latest change's summary, the export, the context and the write-up.
fn all_that_leaves(project: &Project) -> [String; 4] {
    let model = WithModel::working(project, "openai");
    let [export, context, write_up] =
        ["export", "context", "summary"].map(|it| project.run(it).stdout);
    model.run("summarize 1").ok();
    [model.last_body(), export, context, write_up]
}

#[test]
fn a_value_is_masked_by_a_name_on_lines_that_did_not_change() {
    let filler = "  other: x\n".repeat(40);
    let files = [
        ("pod.yaml", "env:\n- name: DB_PASSWORD\n  value: §\n".to_owned()),
        ("secret.yaml", format!("kind: Secret\nstringData:\n{filler}  last: §\n")),
        ("settings.py", "KEY = os.environ.get(\n    \"SECRET_KEY\",\n    \"§\",\n)\n".to_owned()),
        ("users.csv", format!("name,password\n{}zoe,§\n", "x,y\n".repeat(40))),
        (
            "seed.sql",
            format!("INSERT INTO u (id, pwd) VALUES\n{}(2, '§');\n", "(1, ''),\n".repeat(40)),
        ),
    ];
    let project = Project::bare();
    for (path, text) in files.iter() {
        project.write(path, text.replace('§', "oldheron"));
    }
    project.ok("init");
    project.ok("daemon stop");
    turn(&project, "aider", "Rotate them", "Done.", || {
        for (path, text) in files.iter() {
            project.write(path, text.replace('§', "newheron"));
        }
    });
    let outputs = all_that_leaves(&project);
    for output in &outputs {
        assert_holds(output, &["Rotate them"], &["heron"]);
    }
    assert_holds(&outputs[0], &["-  value: [redacted]", "+zoe,[redacted]"], &[]);
}

#[test]
fn a_secret_that_is_named_in_one_place_is_masked_where_it_is_not() {
    let project =
        Project::unwatched(&[(".gitignore", ".npmrc\n"), (".npmrc", "_authToken=egret5521\n")]);
    turn(
        &project,
        "aider",
        "Try heron4417 or egret5521. The password is crane9083.",
        "Took heron4417.",
        || {
            project.write("settings.py", "PASSWORD = \"heron4417\"\n");
            project.write("main.py", "run(\"crane9083\", \"sha256sum\")\n");
        },
    );
    for output in all_that_leaves(&project) {
        assert_holds(&output, &["Try"], &["heron", "egret", "crane"]);
    }
}
