//! The preview of an undo.

use anyhow::Result;

use super::outlook::Outlook;
use super::overlap;
use crate::app::App;
use crate::engine::query;
use crate::engine::rewind::{self, UndoPlan, UndoRequest};
use crate::model::wording::counted;
use crate::model::{Change, ChangeId};
use crate::store::Snapshot;
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

/// The summary names this many of a kind, and the document below it all of them.
const NAMED: usize = 2;

pub fn outlook(engine: &App, request: UndoRequest, note: Option<String>) -> Result<Outlook> {
    let snapshot = engine.snapshot()?;
    let undo = rewind::plan_undo(&snapshot, &request)?;
    let changes: Vec<_> = request
        .changes
        .iter()
        .map(|id| query::get_change(&snapshot, *id))
        .collect::<Result<_>>()?;
    let mut outlook = Outlook::default();
    (outlook.title, outlook.done) = headings(&request, &changes, &undo);
    add_changes(&mut outlook, &snapshot, Rich::default(), &request.changes)?;
    add_changes(
        &mut outlook,
        &snapshot,
        rich(Role::Warning, "and, to clear the way, "),
        &undo.cascaded,
    )?;
    let takes_later_work =
        undo.overlaps.iter().any(|it| it.choice.as_ref().is_none_or(overlap::touches_later_work));
    let promise = if takes_later_work {
        "This can be taken back."
    } else {
        "All other work stays, and this can be taken back."
    };
    outlook.summary.line(rich(Role::Dim, promise));
    note.into_iter().for_each(|note| outlook.warn(note));
    let states: Vec<_> = changes.iter().map(Change::last_state).collect();
    outlook.add_cautions(rewind::find_cautions(engine, &states)?);
    outlook.add_rehearsal(engine, &snapshot, &undo.plan)?;

    let mut warnings: Vec<_> = undo
        .unrecorded
        .iter()
        .map(|path| format!("{path} is not recorded, so its edits stay"))
        .collect();
    // A history too damaged to give this warning may still allow the undo.
    let dependents = rewind::find_dependents(&snapshot, &undo).unwrap_or_else(|error| {
        warnings.push(format!("cannot tell whether later work needs this change: {error:#}"));
        Vec::new()
    });
    for dependent in dependents {
        warnings.push(
            dependent.change.map_or(dependent.to_string(), |id| format!("{dependent} (see {id})")),
        );
    }
    warnings.iter().take(NAMED).for_each(|warning| outlook.warn(warning));
    warnings
        .iter()
        .skip(NAMED)
        .for_each(|warning| describe::add_warning(&mut outlook.document, warning));

    for file in &undo.files {
        let line = outlook.files.entry(file.path.clone()).or_default();
        (line.is_inferred, line.note) = (file.inferred, rich(Role::Dim, "stays as it is"));
    }
    for found in &undo.overlaps {
        let line = outlook.files.entry(found.path.clone()).or_default();
        line.overlap = Some(found.clone());
        if found.choice.is_none() {
            outlook.document.gap();
            line.row = Some(outlook.document.len());
            overlap::explain(&mut outlook.document, &snapshot, found)?;
        }
    }
    outlook.add_plan(&snapshot, &undo.plan)?;
    outlook.offer(undo.plan.clone(), move |engine, _| rewind::apply_undo(engine, &request, &undo));
    Ok(outlook)
}

/// The question, and what to say afterwards.
fn headings(request: &UndoRequest, changes: &[Change], undo: &UndoPlan) -> (String, String) {
    let cascaded = undo.cascaded.len();
    let keeps_some = undo
        .overlaps
        .iter()
        .any(|it| it.choice.as_ref().is_some_and(|it| !overlap::touches_later_work(it)));
    let is_whole = request.only.is_empty() && request.except.is_empty() && request.hunks.is_empty();
    let part = if is_whole && !keeps_some { "" } else { "part of " };
    let (verb, done, what) = match (changes, cascaded) {
        ([undo], 0) if !undo.cause.undone().is_empty() => {
            ("Redo", "Brought back", "what that undo took out".to_owned())
        }
        ([change], 0) => ("Undo", "Undid", change.id.to_string()),
        _ => ("Undo", "Undid", counted(changes.len() + cascaded, "change")),
    };
    (format!("{verb} {part}{what}?"), format!("{done} {part}{what}"))
}

fn add_changes(
    outlook: &mut Outlook,
    snapshot: &Snapshot,
    lead: Rich,
    ids: &[ChangeId],
) -> Result<()> {
    let add = |document: &mut Document, id: &ChangeId| {
        describe::add_link(
            document,
            lead.clone(),
            &query::change_row(snapshot, query::get_change(snapshot, *id)?)?,
            (0, 0),
        );
        anyhow::Ok(())
    };
    let (named, rest) = ids.split_at(if ids.len() > NAMED + 1 { NAMED } else { ids.len() });
    named.iter().try_for_each(|id| add(&mut outlook.summary, id))?;
    if !rest.is_empty() {
        outlook.summary.line(rich(Role::Text, format!("and {} more, listed below", rest.len())));
    }
    rest.iter().try_for_each(|id| add(&mut outlook.document, id))
}
