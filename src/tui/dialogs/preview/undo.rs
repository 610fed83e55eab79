//! The preview of an undo.

use anyhow::Result;
use bstr::ByteSlice;

use super::outlook::{Offer, Outlook};
use crate::engine::{Choice, Engine, History, Overlap, UndoRequest};
use crate::model::Change;
use crate::text::counted;
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

const NAMED_CHANGES: usize = 3;

pub fn outlook(engine: &Engine, request: UndoRequest) -> Result<Outlook> {
    let history = engine.history()?;
    let undo = history.plan_undo(&request)?;
    let changes: Vec<_> =
        request.changes.iter().map(|id| history.change(*id)).collect::<Result<_>>()?;
    let mut outlook = Outlook::default();
    introduce(&mut outlook, &history, &changes)?;
    outlook.add_cautions(engine, &changes.iter().map(Change::last_state).collect::<Vec<_>>())?;
    for file in &undo.files {
        let line = outlook.files.entry(file.path.clone()).or_default();
        (line.is_inferred, line.note) = (file.inferred, rich(Role::Dim, "nothing to write"));
    }
    for overlap in &undo.overlaps {
        outlook.document.gap();
        let line = outlook.files.entry(overlap.path.clone()).or_default();
        line.offers = offers(overlap);
        line.chosen = line
            .offers
            .iter()
            .find(|it| Some(&it.choice) == overlap.choice.as_ref())
            .map(|it| it.key);
        if line.chosen.is_none() {
            line.row = Some(outlook.document.len());
            explain(&mut outlook.document, &history, overlap)?;
        }
    }
    outlook.add_plan(&history, &undo.plan)?;
    if !undo.plan.steps().is_empty() || undo.plan.intent.graft.is_some() {
        outlook.apply = Some(Box::new(move |engine| engine.undo(&request, &undo)));
    }
    Ok(outlook)
}

fn introduce(outlook: &mut Outlook, history: &History, changes: &[Change]) -> Result<()> {
    for change in changes.iter().take(NAMED_CHANGES) {
        describe::add_link(
            &mut outlook.summary,
            Rich::default(),
            &history.row(change.clone())?,
            (0, 0),
        );
    }
    if changes.len() > NAMED_CHANGES {
        outlook
            .summary
            .line(rich(Role::Dim, format!("and {} more", changes.len() - NAMED_CHANGES)));
    }
    let (verb, done, what) = match changes {
        [undo] if !undo.cause.undone().is_empty() => {
            ("Redo", "Redid", "what that undo took out".to_owned())
        }
        [change] => ("Undo", "Undid", change.id.to_string()),
        _ => ("Undo", "Undid", counted(changes.len(), "change")),
    };
    (outlook.title, outlook.done) = (format!("{verb} {what}?"), format!("{done} {what}"));
    outlook.summary.line(rich(Role::Dim, "All other work stays, and this can be taken back."));
    Ok(())
}

fn offers(overlap: &Overlap) -> Vec<Offer> {
    let mut offers =
        vec![Offer { key: 1, label: "Keep the file as it is".into(), choice: Choice::Keep }];
    if overlap.obstacle.is_none() {
        offers.push(Offer {
            key: 4,
            label: "Put it back whole, without later edits".into(),
            choice: Choice::Whole,
        });
    }
    offers
}

fn explain(document: &mut Document, history: &History, overlap: &Overlap) -> Result<()> {
    match &overlap.obstacle {
        Some(obstacle) => describe::add_warning(
            document,
            format!("{} cannot be written: {obstacle}", overlap.path),
        ),
        None => describe::add_warning(
            document,
            format!("Later work changed the same part of {}:", overlap.path),
        ),
    }
    for id in &overlap.blockers {
        describe::add_link(
            document,
            rich(Role::Text, "  "),
            &history.row(history.change(*id)?)?,
            (0, 0),
        );
    }
    for conflict in &overlap.conflicts {
        let now = format!("now, line {}", conflict.now.start + 1);
        for (label, role, text) in [
            ("before it", Role::Good, &conflict.before),
            ("it wrote", Role::Bad, &conflict.after),
            (&now, Role::Warning, &conflict.current),
        ] {
            let mut label = label;
            for line in text.lines().chain(text.is_empty().then_some(&b"(nothing)"[..])) {
                let lead =
                    rich(Role::Dim, format!("{:>16} ", std::mem::take(&mut label))).and(role, "▎ ");
                document.entry(lead.and(Role::Text, line.as_bstr()), Rich::default(), None);
            }
        }
        document.gap();
    }
    Ok(())
}
