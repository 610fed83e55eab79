//! What a bisect found, as text and as JSON.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::diff::Versions;
use super::style::{DIM, GOOD, HINT, STRONG, WARNING};
use super::{change, json};
use crate::bisect::{Blur, Culprit, Excerpt, Fix, Outcome, Part, Protection, Report, Run};
use crate::engine::query;
use crate::model::wording::{counted, printable};
use crate::model::{ChangeId, ProjectPath};
use crate::sandbox::failure_lines;
use crate::store::Snapshot;
use crate::text::{self};

const FAILURE_LINES: usize = 12;

const LISTED: usize = 20;

const LISTED_DENIALS: usize = 3;

const DIFF_LINES: usize = 60;

/// `folder` is where the user will type the undo.
pub fn write(
    out: &mut impl Write,
    snapshot: &Snapshot,
    report: &Report,
    folder: &ProjectPath,
) -> Result<()> {
    writeln!(out, "\n{STRONG}{}{STRONG:#}", report.outcome.headline())?;
    match &report.outcome {
        Outcome::Culprit(culprit) => write_culprit(out, snapshot, culprit, folder)?,
        Outcome::Range { changes, failure, .. } => {
            changes.iter().rev().take(LISTED).try_for_each(|id| write_row(out, snapshot, *id))?;
            if changes.len() > LISTED {
                writeln!(out, "and {} older ones", changes.len() - LISTED)?;
            }
            write_failure(out, failure)?;
        }
        Outcome::GoodFails(run)
        | Outcome::NothingPassed(run)
        | Outcome::Flaky(run)
        | Outcome::WriteDenied(run) => {
            write_row(out, snapshot, run.step.point.change)?;
            write_failure(out, run)?;
        }
        Outcome::PresentPasses | Outcome::PresentSkipped => {}
    }
    for denial in report.denied.iter().take(LISTED_DENIALS) {
        let message = crate::model::wording::one_line(&denial.message, 240);
        writeln!(out, "{WARNING}warning:{WARNING:#} the sandbox denied a write: {message}")?;
    }
    for hint in hint(&report.outcome).into_iter().flat_map(str::lines) {
        writeln!(out, "{HINT}hint:{HINT:#} {hint}")?;
    }
    if report.saw_project {
        writeln!(
            out,
            "{WARNING}warning:{WARNING:#} the tests named files in the real project, so they may have read today's code"
        )?;
    }
    let extra = match report.extra_runs {
        0 => String::new(),
        runs => format!(", and {runs} more to narrow it down and check the undo"),
    };
    Ok(writeln!(out, "{DIM}{}{extra}.{DIM:#}", counted(report.runs, "run"))?)
}

fn hint(outcome: &Outcome) -> Option<&'static str> {
    Some(match outcome {
        Outcome::PresentPasses => {
            "if they fail in the project itself, the cause may be a stale build or cache there"
        }
        Outcome::GoodFails(_) => "give an older one, or leave out --good",
        Outcome::NothingPassed(_) => {
            "for a new test, add --with and its file; if older states fail for other reasons, run only the test that fails today\n\
             if the tests need a build or the dependencies of their day, put the build or the install in the command\n\
             if they write outside the project and do not say that it was denied, try --no-sandbox"
        }
        Outcome::Flaky(_) => {
            "run only the test that matters, or repeat it in the command until the failure is certain"
        }
        Outcome::WriteDenied(_) => {
            "leave a global install out of the command, or run it in a virtual environment; other files can go in $TMPDIR\n\
             --no-sandbox lets the write through, to the real file"
        }
        _ => return None,
    })
}

fn write_row(out: &mut impl Write, snapshot: &Snapshot, id: ChangeId) -> Result<()> {
    let found = query::get_change(snapshot, id)?;
    change::row(
        out,
        snapshot,
        &query::number_of(snapshot, &found)?.to_string(),
        &query::change_row(snapshot, found)?,
    )
}

fn write_failure(out: &mut impl Write, run: &Run) -> Result<()> {
    let how =
        run.ran.status.map_or("it timed out".into(), |status| format!("exit status {status}"));
    writeln!(out, "\n{STRONG}How it failed{STRONG:#} {DIM}({how}){DIM:#}")?;
    for line in failure_lines(&run.ran.output, FAILURE_LINES) {
        writeln!(out, "  {}", printable(&line.chars().take(240).collect::<String>()))?;
    }
    Ok(writeln!(out)?)
}

fn write_culprit(
    out: &mut impl Write,
    snapshot: &Snapshot,
    culprit: &Culprit,
    folder: &ProjectPath,
) -> Result<()> {
    let found = query::get_change(snapshot, culprit.change)?;
    let files = query::change_files(snapshot, &found)?;
    change::heading(
        out,
        query::number_of(snapshot, &found)?,
        &query::change_row(snapshot, found)?,
    )?;
    if let Some(id) = culprit.brought_by {
        let title = query::change_title(snapshot, &query::get_change(snapshot, id)?)?;
        change::labelled(
            out,
            "Note",
            &format!("made on another branch, and brought here by {id}: {title}"),
        )?;
    }
    write_failure(out, &culprit.failure)?;

    let extent = match culprit.is_whole {
        true => "all of the change".into(),
        false => format!("in {} of its {}", culprit.parts.len(), counted(files.len(), "file")),
    };
    let limit = if culprit.is_minimal { "" } else { "; it may be less" };
    writeln!(out, "{STRONG}What broke it{STRONG:#} {DIM}({extent}{limit}){DIM:#}")?;
    let (mut diff, mut stats) = (Vec::new(), Vec::new());
    for Excerpt { path, before, after, old, new } in culprit.excerpts(snapshot)? {
        let versions = Versions { path: &path, before, after, old, new };
        versions.write(&mut diff)?;
        versions.write_stat(&mut stats)?;
    }
    if text::lines(&diff).len() <= DIFF_LINES {
        out.write_all(&diff)?;
    } else {
        text::lines(&stats).iter().take(LISTED).try_for_each(|line| out.write_all(line))?;
        writeln!(out, "{DIM}Too long to show here: whydid diff {}{DIM:#}", culprit.change)?;
    }

    if culprit.fails_differently_today {
        writeln!(
            out,
            "\n{WARNING}Today's failure looks different, so it may have a later cause as well.{WARNING:#}"
        )?;
    }
    let style = if matches!(culprit.fix, Fix::Passes { .. }) { GOOD } else { WARNING };
    writeln!(out, "\n{style}{}{style:#}", culprit.fix.headline())?;
    if let Some(command) = undo_command(culprit, folder) {
        writeln!(out, "  {}", printable(&command))?;
    }
    Ok(())
}

fn undo_command(culprit: &Culprit, folder: &ProjectPath) -> Option<String> {
    Some(Part::undo_command(culprit.change, culprit.parts_to_undo()?, folder))
}

pub fn to_json(snapshot: &Snapshot, report: &Report, folder: &ProjectPath) -> Result<Value> {
    let (outcome, failure) = match &report.outcome {
        Outcome::Culprit(culprit) => ("culprit", Some(&culprit.failure)),
        Outcome::PresentPasses => ("present_passes", None),
        Outcome::PresentSkipped => ("present_skipped", None),
        Outcome::GoodFails(run) => ("good_fails", Some(run)),
        Outcome::NothingPassed(run) => ("nothing_passed", Some(run)),
        Outcome::Flaky(run) => ("flaky", Some(run)),
        Outcome::WriteDenied(run) => ("write_denied", Some(run)),
        Outcome::Range { reason: Blur::Skips, failure, .. } => ("skipped_range", Some(failure)),
        Outcome::Range { failure, .. } => ("range", Some(failure)),
    };
    let mut line = json!({
        "outcome": outcome,
        "message": report.outcome.headline(),
        "culprit": null,
        "files": [],
        "runs": report.runs,
        "extra_runs": report.extra_runs,
        "failure": failure.map(|run| failure_lines(&run.ran.output, FAILURE_LINES).join("\n")),
        "setup_seconds": report.setup_time.as_secs_f64(),
        "saw_project": report.saw_project,
        "sandboxed": report.protection == Protection::Sandbox,
        "denied": report.denied.iter().map(|denial| &denial.message).collect::<Vec<_>>(),
    });
    if let Outcome::Range { changes, .. } = &report.outcome {
        line["range"] = json!(json::ids(changes));
    }
    if let Outcome::Culprit(culprit) = &report.outcome {
        let row = query::change_row(snapshot, query::get_change(snapshot, culprit.change)?)?;
        let part = |part: &Part| {
            let hunks = part
                .hunks
                .as_ref()
                .map(|hunks| hunks.iter().map(|hunk| hunk + 1).collect::<Vec<_>>());
            json::with_path(&part.path, json!({ "hunks": hunks }))
        };
        line["culprit"] = json!(culprit.change.to_string());
        line["brought_by"] = json!(json::id(culprit.brought_by));
        line["prompt"] = json!(row.turn.as_ref().and_then(|turn| turn.prompt()));
        line["reply"] = json!(row.reply());
        line["files"] = culprit.parts.iter().map(part).collect();
        line["undo_command"] = json!(undo_command(culprit, folder));
        line["undo"] = json!(match culprit.fix {
            Fix::Passes { .. } => "passes",
            Fix::StillFails(_) => "still_fails",
            Fix::Overlaps(_) => "overlaps",
            Fix::NothingToUndo => "nothing_to_undo",
        });
    }
    Ok(line)
}
