//! What holds for any history.

use fastrand::Rng;
use whydid::engine::project::Engine;
use whydid::engine::rewind::{self, Choice, RestoreRequest, UndoRequest};
use whydid::engine::{query, record};
use whydid::model::{ChangeId, EventKind, EventSource, Tool, WriteScope};
use whydid::text;

use crate::random_histories::disturb;
use crate::support::{Project, files_on_disk, report_event};

/// `None` if there is an overlap, or nothing to do.
fn undo(engine: &Engine, change: ChangeId, otherwise: &[Choice]) -> Option<ChangeId> {
    let request = UndoRequest {
        changes: vec![change],
        otherwise: otherwise.to_vec(),
        ..UndoRequest::default()
    };
    let plan = rewind::plan_undo(&engine.snapshot().unwrap(), &request).unwrap();
    plan.undecided()
        .next()
        .is_none()
        .then(|| rewind::apply_undo(engine, &request, &plan).unwrap().change)?
}

fn random_change(project: &Project, engine: &Engine, rng: &mut Rng) -> Option<ChangeId> {
    for _ in 0..rng.usize(1..4) {
        disturb(project, rng);
        if rng.bool() {
            record::catch_up(engine).unwrap();
        }
    }
    record::checkpoint(engine, None).unwrap().map(|change| change.id)
}

/// A project whose bursts of edits end only at checkpoints, however slow the machine is.
fn start(files: &[(&str, &str)]) -> (Project, Engine) {
    let project = Project::unwatched(files);
    project.write(".whydid/config.json", r#"{"quiet_ms": 3600000}"#);
    let engine = project.engine();
    record::checkpoint(&engine, None).unwrap();
    (project, engine)
}

#[test]
fn undoing_the_newest_change_or_any_undo_gives_the_state_before_it() {
    for seed in 0..6 {
        let (project, engine) = start(&[("a", "start")]);
        let mut rng = Rng::with_seed(seed);
        let mut changes = Vec::new();
        for _ in 0..12 {
            let before = files_on_disk(&project.root);
            let Some(change) = random_change(&project, &engine, &mut rng) else { continue };
            changes.push(change);
            let after = files_on_disk(&project.root);
            let newest = undo(&engine, change, &[]);
            assert_eq!(files_on_disk(&project.root), before, "seed {seed}");
            newest.map(|newest| undo(&engine, newest, &[]));
            assert_eq!(files_on_disk(&project.root), after, "seed {seed}");

            let choice = rng.choice([Choice::Partial, Choice::Cascade, Choice::Whole]).unwrap();
            let any = undo(&engine, *rng.choice(&changes).unwrap(), &[choice, Choice::Keep]);
            any.map(|any| undo(&engine, any, &[]));
            assert_eq!(files_on_disk(&project.root), after, "seed {seed}");
        }
    }
}

#[test]
fn any_state_of_a_branching_history_is_restored_exactly() {
    for seed in 0..6 {
        let (project, engine) = start(&[("a", "start")]);
        let mut rng = Rng::with_seed(seed);
        let mut states = Vec::new();
        for step in 0..30 {
            random_change(&project, &engine, &mut rng);
            states.push((
                query::get_head(&engine.snapshot().unwrap()).unwrap().state,
                files_on_disk(&project.root),
            ));
            let (to, files) = rng.choice(&states).unwrap();
            let request = RestoreRequest { to: *to, ..RestoreRequest::default() };
            let name = format!("line{step}");
            let history = engine.snapshot().unwrap();
            match rng.u8(..4) {
                0 => rewind::apply_restore(
                    &engine,
                    &request,
                    &rewind::plan_restore(&history, &request).unwrap(),
                )
                .unwrap(),
                1 => rewind::apply_fork(
                    &engine,
                    *to,
                    &name,
                    &rewind::plan_fork(&history, *to, &name).unwrap(),
                )
                .unwrap(),
                _ => continue,
            };
            assert_eq!(files_on_disk(&project.root), *files, "seed {seed}, {to}");
        }
    }
}

/// Adds, rewrites, deletes or copies a line. New lines carry `mark`, and some look much like others.
fn scribble(lines: &mut Vec<String>, mark: &str, rng: &mut Rng) {
    let at = rng.usize(..=lines.len());
    let name = format!("{mark}_{}", rng.u32(..));
    let new = match rng.u8(..6) {
        0 => format!("if {name}:\n"),
        1 => format!("    call({name}, same)\n"),
        2 => format!("# {name}\n"),
        3 => ["\n", "}\n", "same()\n"][rng.usize(..3)].into(),
        _ => format!("{name} = 1\n"),
    };
    match rng.u8(..5) {
        0 if at < lines.len() => drop(lines.remove(at)),
        1 if at < lines.len() => lines[at] = new,
        _ => lines.insert(at, new),
    }
}

fn marked<'t>(text: &'t str, mark: &str) -> Vec<&'t str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with(mark))
        .collect()
}

#[test]
fn no_merge_loses_what_later_work_added() {
    let mut automatic = 0;
    for seed in 0..4000 {
        let mut rng = Rng::with_seed(seed);
        let mut lines = Vec::new();
        let [before, after, now] =
            [("old", 14), ("change", 4), ("later", 4)].map(|(mark, most)| {
                (0..rng.usize(1..=most)).for_each(|_| scribble(&mut lines, mark, &mut rng));
                lines.concat()
            });
        let path = ["a.py", "a.ts", "a.yml", "a.md", "a"][rng.usize(..5)].into();
        let merge = text::undo(&path, before.as_bytes(), after.as_bytes(), now.as_bytes());
        let result = String::from_utf8(merge.without_proposals()).unwrap();
        let case = format!("{path}: {before:?}, {after:?}, {now:?} gave {result:?}");
        assert_eq!(marked(&result, "later"), marked(&now, "later"), "{case}");
        if merge.conflicts().is_empty() {
            automatic += 1;
            assert_eq!(marked(&result, "change"), [""; 0], "{case}");
        }
    }
    assert!(automatic > 1500, "only {automatic} were automatic");
}

#[test]
fn an_undo_keeps_what_others_added_in_the_middle_of_its_turn() {
    let mut automatic = 0;
    for seed in 0..16 {
        let mut rng = Rng::with_seed(seed);
        let mut lines: Vec<_> = (0..60).map(|number| format!("old_{number} = 1\n")).collect();
        let (project, engine) = start(&[("a.py", &lines.concat())]);
        let say = |session: &str, kind| {
            report_event(&engine, EventSource::Hook, "agent", session, kind);
        };
        for session in ["first", "second"] {
            say(session, EventKind::Prompt { text: session.into(), record: None });
        }
        for (step, session) in ["first", "second"].into_iter().cycle().take(6).enumerate() {
            let reach = WriteScope::Files(vec![project.path("a.py")]);
            let tool = Tool {
                id: Some(step.to_string()),
                reach,
                lasted: None,
                mentions: Default::default(),
            };
            say(session, EventKind::ToolStarted(tool.clone()));
            lines.insert(rng.usize(..=lines.len()), format!("{session}_{step} = 1\n"));
            scribble(&mut lines, session, &mut rng);
            project.write("a.py", lines.concat());
            say(session, EventKind::ToolEnded(tool));
        }
        let history = engine.snapshot().unwrap();
        let own = query::session_work(&history, &query::find_session(&history, "first").unwrap())
            .unwrap()
            .own;
        assert_eq!(query::change_files(&history, &own[0]).unwrap()[0].runs.len(), 3);
        if undo(&engine, own[0].id, &[]).is_some() {
            automatic += 1;
            let now = lines.concat();
            let result = project.read("a.py");
            let kept = marked(&result, "second");
            assert!(marked(&now, "second").iter().all(|name| kept.contains(name)), "seed {seed}");
            assert_eq!(marked(&result, "first"), [""; 0], "seed {seed}");
        }
    }
    assert!(automatic > 8, "only {automatic} were automatic");
}
