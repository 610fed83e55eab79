//! What is particular to an undo's preview and report: overlaps, cascades and later uses.

use std::io::Write;

use anstyle::Style;
use anyhow::Result;
use bstr::ByteSlice;
use serde_json::{Value, json};

use super::style::{ADDED, DIM, ID, MODIFIED, REMOVED, STRONG, WARNING};
use super::{change, json, plan};
use crate::cli::output::{warn, width};
use crate::engine::query;
use crate::engine::rewind::{Applied, Choice, Dependent, Overlap, UndoPlan};
use crate::model::wording::{counted, one_line, printable};
use crate::model::{Change, ChangeId};
use crate::store::Snapshot;
use crate::text::Conflict;

const SHOWN_CONFLICTS: usize = 5;

const SHOWN_LINES: usize = 8;

const SHOWN_DEPENDENTS: usize = 10;

pub fn heading(
    out: &mut impl Write,
    snapshot: &Snapshot,
    changes: &[Change],
    undo: &UndoPlan,
) -> Result<()> {
    match changes {
        [] => return Ok(()),
        [change] => {
            let number = query::number_of(snapshot, change)?;
            change::heading(out, number, &query::change_row(snapshot, change.clone())?)?;
            note_redo(out, snapshot, change, number)?;
        }
        _ => {
            writeln!(out, "{STRONG}Undo {}:{STRONG:#}", counted(changes.len(), "change"))?;
            for change in changes {
                writeln!(out, "  {}", describe(snapshot, change.id)?)?;
            }
        }
    }
    let inferred: Vec<_> = undo.files.iter().filter(|file| file.inferred).collect();
    if !inferred.is_empty() {
        writeln!(out, "Tied to a prompt only by their timing (leave any out with --except):")?;
        inferred.iter().try_for_each(|file| writeln!(out, "  {}", file.path))?;
    }
    Ok(writeln!(out)?)
}

fn note_redo(
    out: &mut impl Write,
    snapshot: &Snapshot,
    change: &Change,
    number: usize,
) -> Result<()> {
    let undone = change.cause.undone();
    if undone.is_empty() {
        return Ok(());
    }
    writeln!(out, "This is a redo: it brings back what that undo took out.")?;
    for older in query::all_changes(snapshot)?.skip(number) {
        let older = older?;
        let is_next = older.cause.kind() == "edit" && !undone.contains(&older.id);
        if is_next && query::undone_by(snapshot, &older)?.is_none() {
            let older = describe(snapshot, older.id)?;
            return Ok(writeln!(out, "To go further back instead: whydid undo {older}")?);
        }
    }
    Ok(())
}

fn title(snapshot: &Snapshot, id: ChangeId) -> Result<String> {
    Ok(one_line(&query::change_title(snapshot, &query::get_change(snapshot, id)?)?, 80))
}

fn describe(snapshot: &Snapshot, id: ChangeId) -> Result<String> {
    Ok(format!("{ID}{id}{ID:#}  {}", title(snapshot, id)?))
}

pub fn overlap(out: &mut impl Write, snapshot: &Snapshot, overlap: &Overlap) -> Result<()> {
    writeln!(out, "{WARNING}Overlap in {}:{WARNING:#} {}", overlap.path, overlap.dispute)?;
    for id in &overlap.blockers {
        writeln!(out, "  {DIM}in the way:{DIM:#} {}", describe(snapshot, *id)?)?;
    }
    if let Some(choice) = &overlap.choice {
        return Ok(writeln!(out, "  {STRONG}{}:{STRONG:#} {}\n", choice.name(), choice.meaning())?);
    }
    for disputed in overlap.conflicts.iter().take(SHOWN_CONFLICTS) {
        conflict(out, disputed, overlap.has_proposal)?;
    }
    if let Some(more @ 1..) = overlap.conflicts.len().checked_sub(SHOWN_CONFLICTS) {
        writeln!(out, "  {DIM}and {} more{DIM:#}", counted(more, "place"))?;
    }
    Ok(writeln!(out)?)
}

fn conflict(out: &mut impl Write, conflict: &Conflict, has_proposal: bool) -> Result<()> {
    writeln!(out, "  {MODIFIED}at line {}{MODIFIED:#}", conflict.now.start + 1)?;
    let versions = [
        ("before", REMOVED, Some(&conflict.before)),
        ("the change", ADDED, Some(&conflict.after)),
        ("now", Style::new(), Some(&conflict.current)),
        ("proposed", STRONG, conflict.proposal.as_ref().filter(|_| has_proposal)),
    ];
    for (mut label, style, text) in versions {
        let Some(text) = text else { continue };
        let mut lines: Vec<_> = text
            .lines()
            .take(SHOWN_LINES)
            .map(|line| format!("{style}{}{style:#}", printable(&line.to_str_lossy())))
            .collect();
        match text.lines().count() {
            0 => lines.push(format!("{DIM}(nothing){DIM:#}")),
            count if count > SHOWN_LINES => {
                lines.push(format!("{DIM}… {} more{DIM:#}", count - SHOWN_LINES))
            }
            _ => {}
        }
        for line in lines {
            writeln!(out, "  {DIM}{:>10} │{DIM:#} {line}", std::mem::take(&mut label))?;
        }
    }
    Ok(())
}

pub fn cascade(out: &mut impl Write, snapshot: &Snapshot, undo: &UndoPlan) -> Result<()> {
    if undo.cascaded.is_empty() {
        return Ok(());
    }
    let count = counted(undo.cascaded.len(), "later change");
    writeln!(out, "{WARNING}To clear the way, this also undoes {count}:{WARNING:#}")?;
    for id in undo.cascaded.iter().rev() {
        let files = query::change_files(snapshot, &query::get_change(snapshot, *id)?)?;
        writeln!(
            out,
            "  {}\n    {}",
            describe(snapshot, *id)?,
            change::file_line(&files, width() - 4)
        )?;
    }
    Ok(writeln!(out)?)
}

pub fn warnings(snapshot: &Snapshot, undo: &UndoPlan, dependents: &[Dependent]) -> Result<()> {
    for path in &undo.unrecorded {
        warn(format_args!(
            "the agent also edited {path}, which is not recorded and stays as it is"
        ));
    }
    for dependent in dependents.iter().take(SHOWN_DEPENDENTS) {
        let verb = if dependent.is_restored { "removed by" } else { "that use came with" };
        match dependent.change {
            Some(id) => warn(format_args!("{dependent}\n  {verb} {id}  {}", title(snapshot, id)?)),
            None => warn(dependent),
        }
    }
    if let Some(more @ 1..) = dependents.len().checked_sub(SHOWN_DEPENDENTS) {
        warn(format_args!("and {more} more; --dry-run --json lists them all"));
    }
    Ok(())
}

pub fn report(
    out: &mut impl Write,
    snapshot: &Snapshot,
    changes: &[Change],
    undo: &UndoPlan,
    applied: &Applied,
) -> Result<()> {
    let what = match changes {
        [] => {
            return Ok(writeln!(
                out,
                "Nothing to undo: the session has no edits of its own left."
            )?);
        }
        [change] => change.id.to_string(),
        _ => counted(changes.len(), "change"),
    };
    if applied.change.is_some() {
        let part = if undo.is_partial() || !applied.left.is_empty() { "part of " } else { "" };
        let title = if let [change] = changes {
            format!(": {}", title(snapshot, change.id)?)
        } else {
            String::new()
        };
        return plan::report(out, &format!("Undid {part}{what}{title}"), &undo.plan, applied);
    }
    if undo.plan.is_empty() {
        let why = if undo.overlaps.is_empty() {
            "its edits are no longer there"
        } else {
            "what is left of it is kept as it is"
        };
        writeln!(out, "Nothing to undo in {what}: {why}.")?;
    }
    Ok(())
}

pub fn to_json(undo: &UndoPlan, dependents: &[Dependent], applied: &Applied) -> Value {
    let text = |bytes: &Vec<u8>| bytes.to_str_lossy().into_owned();
    let conflict = |conflict: &Conflict| {
        json!({
            "line": conflict.now.start + 1,
            "before": text(&conflict.before),
            "after": text(&conflict.after),
            "now": text(&conflict.current),
            "proposal": conflict.proposal.as_ref().map(text),
        })
    };
    let overlap = |overlap: &Overlap| {
        let fields = json!({
            "blockers": json::ids(&overlap.blockers),
            "reason": overlap.dispute.to_string(),
            "choices": overlap.choices().iter().map(Choice::name).collect::<Vec<_>>(),
            "choice": overlap.choice.as_ref().map(Choice::name),
            "conflicts": overlap.conflicts.iter().map(conflict).collect::<Vec<_>>(),
        });
        json::with_path(&overlap.path, fields)
    };
    let dependent = |found: &Dependent| {
        let fields = json!({ "name": found.name, "line": found.line, "change": json::id(found.change), "restored": found.is_restored });
        json::with_path(&found.path, fields)
    };
    let mut line = plan::to_json(&undo.plan, applied);
    line["overlaps"] = undo.overlaps.iter().map(overlap).collect();
    line["dependents"] = dependents.iter().map(dependent).collect();
    line["cascaded"] = json!(json::ids(&undo.cascaded));
    line["unrecorded"] = undo.unrecorded.iter().map(json::path).collect();
    line
}
