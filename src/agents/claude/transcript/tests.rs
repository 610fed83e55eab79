//! Tests of finding and reading transcripts, on captures from the real client.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Transcripts;
use super::location::{dirs, files, may_belong, projects_dir};
use super::reader::{LINE_LIMIT, read};
use crate::agents::log::{Log, LogChange, LogFile};
use crate::model::{Event, EventKind, Time, TranscriptCursor, UserDirs, WriteScope};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/agents/{name}.jsonl"))
}

fn events(path: &Path) -> Vec<Event> {
    read(path, &mut TranscriptCursor::default(), &|cwd| cwd == Path::new("/home/dev/project"))
        .unwrap()
        .events
}

/// Returns a line for each turn, with what it said and what it could write.
fn outline(events: &[Event]) -> Vec<String> {
    let step = |event: &Event| match &event.kind {
        EventKind::Prompt { text, .. } => Some(format!("> {text}")),
        EventKind::ToolEnded(tool) => match &tool.reach {
            WriteScope::Files(paths) => Some(paths.first()?.file_name()?.to_str()?.to_owned()),
            WriteScope::Anything => Some("$".to_owned()),
        },
        EventKind::Reply { text } => Some(format!("< {}", text.as_ref()?)),
        EventKind::Interrupted => Some("cut short".to_owned()),
        _ => None,
    };
    let turns = events.chunk_by(|one, next| one.turn == next.turn);
    turns.map(|turn| turn.iter().filter_map(step).collect::<Vec<_>>().join(" | ")).collect()
}

#[test]
fn an_interactive_session_reads_as_its_turns() {
    assert_eq!(
        outline(&events(&fixture("claude-interactive"))),
        [
            "> Create a.txt | a.txt | < Created the first file.",
            "> Start slow work | b.txt | $ | cut short",
            "> Think for long",
            "> Work in two steps | c.txt | d.txt | > Also keep it short | d2.txt | < Both steps are done.",
            "> Answer slowly | e.txt | < Slow answer given.",
            "> Queued for afterwards | f.txt | < Queued work is done.",
            "> /tidy a.txt | a.txt | < Tidied it.",
            "> !echo hand > hand.txt | < Nothing more to do.",
            "> Use a background subagent | < The subagent is running.",
            "> [background task] finished | < Nothing more to do.",
        ]
    );
    assert_eq!(
        outline(&events(&fixture("claude-interactive-cleared"))),
        ["> After the clear | < Fresh session here.", "> Fail now | cut short"]
    );
}

#[test]
fn a_fork_reports_only_its_own_turns() {
    assert_eq!(
        outline(&events(&fixture("claude-print-fork"))),
        ["> Add a licence in a fork | LICENSE | < Added LICENSE."]
    );
}

#[test]
fn a_subagent_reports_only_tools_under_its_parents_turn() {
    let parent = events(&fixture("claude-print"));
    let child = events(&fixture("claude-print-subagent"));
    assert_eq!(outline(&child), ["README.md"]);
    assert!(child.iter().all(|event| event.subagent.is_some()));
    let turn: Vec<_> = parent.into_iter().filter(|event| event.turn == child[0].turn).collect();
    assert!(outline(&turn)[0].starts_with("> Have a subagent write the README"));
}

#[test]
fn reading_in_pieces_among_junk_gives_the_same_events() {
    let mut bytes = b"\xff\x00junk\n[1]\n{\"type\":\"new-kind\",\"message\":7}\n".to_vec();
    bytes.extend(fs::read(fixture("claude-interactive")).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut cursor = TranscriptCursor::default();
    let mut seen = Vec::new();
    for piece in bytes.chunks(331) {
        file.as_file().write_all(piece).unwrap();
        seen.extend(read(file.path(), &mut cursor, &|_| true).unwrap().events);
        cursor = postcard::from_bytes(&postcard::to_stdvec(&cursor).unwrap()).unwrap();
    }
    assert_eq!(seen, events(&fixture("claude-interactive")));

    fs::copy(fixture("claude-print-fork"), file.path()).unwrap();
    let after_shrinking = read(file.path(), &mut cursor, &|_| true).unwrap().events;
    assert_eq!(after_shrinking, events(&fixture("claude-print-fork")));
}

#[test]
fn an_overlong_line_or_a_split_emoji_loses_no_other_record() {
    let prompt = r#"{"type":"user","cwd":"/home/dev/project","sessionId":"s","uuid":"u",
        "timestamp":"2027-01-02T09:00:00Z","message":{"content":"Fix <pasted_content id=\"1\">it\ud83d</pasted_content>"}}"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    let long = "x".repeat(LINE_LIMIT as usize + 5);
    fs::write(file.path(), format!("{long}\n{}\n", prompt.replace('\n', ""))).unwrap();
    assert_eq!(outline(&events(file.path()))[0].trim_end_matches('\u{fffd}'), "> Fix it");
}

#[test]
fn another_projects_session_is_not_read_again() {
    let path = fixture("claude-print");
    let mut cursor = TranscriptCursor::default();
    assert_eq!(read(&path, &mut cursor, &|_| false).unwrap().events, []);
    assert!(!cursor.is_behind(u64::MAX));
}

#[test]
fn directories_are_matched_by_their_encoded_names() {
    let belongs = |name: &str, root: &str| may_belong(Path::new(name), Path::new(root));
    assert!(belongs("-a-my-app", "/a/my_app") && belongs("-a-my-app-src", "/a/my_app"));
    assert!(!belongs("-a-my-apple", "/a/my_app") && !belongs("-a", "/a/my_app"));
    assert!(belongs("-a---x", "/a/😀x") && belongs("c--a-b", r"C:\a\b"));
    let long = "x".repeat(300);
    assert!(belongs(&format!("-{}-1a2b3c", &long[..199]), &format!("/{long}")));
}

#[test]
fn a_sessions_transcript_is_listed_before_its_subagents() {
    let home = tempfile::tempdir().unwrap();
    let user = UserDirs::under(home.path());
    let dir = projects_dir(&user).join("-p");
    let session = dir.join("s.jsonl");
    let subagent = dir.join("s/subagents/agent-1.jsonl");
    fs::create_dir_all(subagent.parent().unwrap()).unwrap();
    fs::write(&subagent, "12").unwrap();
    fs::write(subagent.with_extension("meta.json"), "{}").unwrap();
    fs::write(&session, "1").unwrap();
    assert_eq!(dirs(&user, &["/p".into()]), std::slice::from_ref(&dir));
    assert_eq!(
        files(&dir, Time(0)),
        [LogFile { path: session, length: 1 }, LogFile { path: subagent, length: 2 }]
    );
    assert_eq!(files(&dir, Time(u64::MAX)), []);
}

#[test]
fn only_the_projects_own_transcripts_and_directories_count_as_changes() {
    let home = tempfile::tempdir().unwrap();
    let root = Transcripts.root(&UserDirs::under(home.path()));
    fs::create_dir_all(root.join("-p")).unwrap();
    fs::create_dir_all(root.join("-q")).unwrap();
    let cases = [
        ("", LogChange::Directory),
        ("-p", LogChange::Directory),
        ("-p/s.jsonl", LogChange::Transcript),
        ("-p/s.meta.json", LogChange::Unrelated),
        ("-q", LogChange::Unrelated),
        ("-q/s.jsonl", LogChange::Unrelated),
    ];
    for (path, expected) in cases {
        assert_eq!(
            Transcripts.classify(&root, &root.join(path), &["/p".into()]),
            expected,
            "{path}"
        );
    }
}
