//! An overlap in a preview: what is in dispute, and the ways on.

use anyhow::Result;
use bstr::ByteSlice;
use ratatui::layout::Rect;

use crate::engine::query;
use crate::engine::rewind::{Choice, Overlap};
use crate::model::ProjectPath;
use crate::model::wording::counted;
use crate::platform;
use crate::store::Snapshot;
use crate::tui::canvas::{Canvas, cells, padded, split_bottom};
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::jobs::Reply;
use crate::tui::keys::Action;
use crate::tui::pane::Context;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

pub const EDIT_KEY: u8 = 5;

/// Each way on has the same key at every overlap.
pub fn key_of(choice: &Choice) -> u8 {
    match choice {
        Choice::Keep => 1,
        Choice::Partial => 2,
        Choice::Cascade => 3,
        Choice::Whole => 4,
        Choice::Edited { .. } => EDIT_KEY,
        Choice::Proposal => 6,
    }
}

pub fn touches_later_work(choice: &Choice) -> bool {
    !matches!(choice, Choice::Keep | Choice::Partial)
}

fn offers(overlap: &Overlap) -> Vec<(u8, String)> {
    let label = |choice: &Choice| match choice {
        Choice::Keep => "Keep the file as it is".to_owned(),
        Choice::Partial => "Undo only the free hunks".to_owned(),
        Choice::Cascade => format!(
            "Also undo the later {}",
            if overlap.blockers.len() == 1 { "change" } else { "changes" }
        ),
        Choice::Whole => "Put it back, losing later edits".to_owned(),
        Choice::Edited { .. } | Choice::Proposal => "Take the proposed merge".to_owned(),
    };
    let mut offers: Vec<_> =
        overlap.choices().iter().map(|choice| (key_of(choice), label(choice))).collect();
    offers
        .extend(overlap.draft.as_ref().map(|_| (EDIT_KEY, "Resolve it in your editor".to_owned())));
    offers.sort();
    offers
}

/// Draws at the bottom of `area`, and returns the room above.
pub fn draw_offers(overlap: &Overlap, area: Rect, canvas: &mut Canvas) -> Rect {
    let (offers, columns) = (offers(overlap), usize::from(area.width / 38).clamp(1, 3));
    let rows = offers.len().div_ceil(columns);
    let (above, below) = split_bottom(area, cells(rows + 1));
    let question = rich(Role::Warning, format!("What should happen to {}?", overlap.path));
    let below = padded(canvas.rule(below, question));
    let width = below.width / cells(columns);
    for (index, (key, label)) in offers.into_iter().enumerate() {
        let (x, y) = (below.x + width * cells(index / rows), below.y + cells(index % rows));
        let label = match overlap.choice.as_ref().map(key_of) == Some(key) {
            true => rich(Role::Key, key).and(Role::Good, " ● ").and(Role::Strong, label),
            false => rich(Role::Key, key).and(Role::Dim, " ○ ").and(Role::Text, label),
        };
        canvas.button(
            &mut Rect::new(x, y, width, 1).intersection(below),
            label,
            Action::Choose(key),
        );
    }
    above
}

pub fn explain(document: &mut Document, snapshot: &Snapshot, overlap: &Overlap) -> Result<()> {
    const SHOWN_BLOCKERS: usize = 4;
    const SHOWN_LINES: usize = 40;
    describe::add_warning(document, format!("{}: {}", overlap.path, overlap.dispute));
    for id in overlap.blockers.iter().take(SHOWN_BLOCKERS) {
        describe::add_link(
            document,
            rich(Role::Text, "  "),
            &query::change_row(snapshot, query::get_change(snapshot, *id)?)?,
            (0, 0),
        );
    }
    if let more @ 1.. = overlap.blockers.len().saturating_sub(SHOWN_BLOCKERS) {
        document.line(rich(Role::Dim, format!("  and {}", counted(more, "more change"))));
    }
    for conflict in &overlap.conflicts {
        let now = format!("now, line {}", conflict.now.start + 1);
        let versions = [
            ("before", Role::Good, Some(&conflict.before)),
            ("this change", Role::Bad, Some(&conflict.after)),
            (&now, Role::Warning, Some(&conflict.current)),
            ("proposed", Role::Accent, conflict.proposal.as_ref().filter(|_| overlap.has_proposal)),
        ];
        let all_lines =
            versions.iter().filter_map(|(.., text)| *text).flat_map(|text| text.lines());
        let indent = all_lines.filter_map(|line| line.find_not_byteset(b" ")).min().unwrap_or(0);
        let shown = |line: &[u8]| {
            rich(
                Role::Text,
                line.get(indent..line.len().min(indent + 1000)).unwrap_or_default().as_bstr(),
            )
        };
        for (mut label, role, text) in versions {
            let Some(text) = text else { continue };
            let mut lines: Vec<_> = text.lines().take(SHOWN_LINES).map(shown).collect();
            match text.lines().count() {
                0 => lines.push(rich(Role::Dim, "(nothing)")),
                1..=SHOWN_LINES => {}
                all => lines.push(rich(
                    Role::Dim,
                    format!("and {}", counted(all - SHOWN_LINES, "more line")),
                )),
            }
            for line in lines {
                let lead =
                    rich(Role::Dim, format!("{:>15} ", std::mem::take(&mut label))).and(role, "▎ ");
                document.hanging(lead, line);
            }
        }
        document.gap();
    }
    Ok(())
}

/// Opens the draft in the user's editor, outside the project, and sends what they made of it.
pub fn edit(overlap: Overlap, reply: Reply<(ProjectPath, Vec<u8>)>, cx: &mut Context) {
    let Some(draft) = overlap.draft else { return };
    cx.lend_terminal(move || {
        let text = platform::edit_copy(&overlap.path, &draft)?;
        reply.send((overlap.path, text));
        Ok(())
    });
}
