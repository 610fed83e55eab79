use std::fs;
use std::path::{Path, PathBuf};

use super::*;
use crate::model::{EventKind, Reach, Time, UserDirs};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/agents/{name}.jsonl"))
}

fn events(path: &Path) -> Vec<Event> {
    read(path, &mut TranscriptCursor::default(), &|cwd| cwd == Path::new("/home/dev/project"))
        .unwrap()
        .events
}

/// One line per turn, with what it said and what it could write.
fn outline(events: &[Event]) -> Vec<String> {
    let step = |event: &Event| match &event.kind {
        EventKind::Prompt { text, .. } => Some(format!("> {text}")),
        EventKind::ToolEnded(tool) => match &tool.reach {
            Reach::Files(paths) => Some(paths.first()?.file_name()?.to_str()?.to_owned()),
            Reach::Anything => Some("$".to_owned()),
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
    let (parent, child) = (fixture("claude-print"), fixture("claude-print-subagent"));
    let (parent, child) = (events(&parent), events(&child));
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
    let (mut cursor, mut seen) = (TranscriptCursor::default(), Vec::new());
    for piece in bytes.chunks(331) {
        io::Write::write_all(&mut file.as_file(), piece).unwrap();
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
    let (path, mut cursor) = (fixture("claude-print"), TranscriptCursor::default());
    assert_eq!(read(&path, &mut cursor, &|_| false).unwrap().events, []);
    assert!(!cursor.is_behind(u64::MAX));
}

#[test]
fn folders_are_matched_by_their_encoded_names() {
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
    let folder = projects_folder(&user).join("-p");
    let (session, subagent) = (folder.join("s.jsonl"), folder.join("s/subagents/agent-1.jsonl"));
    fs::create_dir_all(subagent.parent().unwrap()).unwrap();
    fs::write(&subagent, "12").unwrap();
    fs::write(subagent.with_extension("meta.json"), "{}").unwrap();
    fs::write(&session, "1").unwrap();
    assert_eq!(folders(&user, &["/p".into()]), std::slice::from_ref(&folder));
    assert_eq!(files(&folder, Time(0)), [(session, 1), (subagent, 2)]);
    assert_eq!(files(&folder, Time(u64::MAX)), []);
}
