//! An overlap in a preview: what is in dispute, and the ways on.

use anyhow::Result;
use bstr::ByteSlice;
use ratatui::layout::Rect;

use crate::app::history::LineCounts;
use crate::app::rewind::{self, Choice, Conflict, Overlap};
use crate::app::{App, system};
use crate::model::ProjectPath;
use crate::model::wording::counted;
use crate::tui::canvas::{Canvas, cells, padded, split_bottom};
use crate::tui::describe;
use crate::tui::document::Document;
use crate::tui::jobs::Reply;
use crate::tui::keys::Action;
use crate::tui::pane::Context;
use crate::tui::rich::rich;
use crate::tui::theme::Role;

/// The number key that opens the user's editor.
pub const EDIT_KEY: u8 = 5;

const SHOWN_BLOCKERS: usize = 4;

/// Each version of a conflict is cut to this many lines, and each line to `LONGEST_LINE` bytes.
const SHOWN_LINES: usize = 40;

const LONGEST_LINE: usize = 1000;

/// A column of offers takes at least this many cells.
const OFFER_WIDTH: u16 = 38;

/// Returns the number key of a choice, which is the same at every overlap.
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

/// Returns the key and the label of each way on, in the order of the keys.
fn offers(overlap: &Overlap) -> Vec<(u8, &'static str)> {
    let mut offers = Vec::new();
    for choice in overlap.choices() {
        let label = match choice {
            Choice::Keep => "Keep the file as it is",
            Choice::Partial => "Undo only the free hunks",
            Choice::Cascade if overlap.blockers.len() == 1 => "Also undo the later change",
            Choice::Cascade => "Also undo the later changes",
            Choice::Whole => "Put it back, losing later edits",
            Choice::Edited { .. } | Choice::Proposal => "Take the proposed merge",
        };
        offers.push((key_of(&choice), label));
    }
    if overlap.draft.is_some() {
        offers.push((EDIT_KEY, "Resolve it in your editor"));
    }
    offers.sort();
    offers
}

/// Draws the ways on at the bottom of `area`, and returns the room above them.
pub fn draw_offers(overlap: &Overlap, area: Rect, canvas: &mut Canvas) -> Rect {
    let offers = offers(overlap);
    let columns = usize::from(area.width / OFFER_WIDTH).clamp(1, 3);
    let rows = offers.len().div_ceil(columns);
    let (above, below) = split_bottom(area, cells(rows + 1));
    let question = rich(Role::Warning, format!("What should happen to {}?", overlap.path));
    let below = padded(canvas.rule(below, question));
    let width = below.width / cells(columns);
    let chosen_key = overlap.choice.as_ref().map(key_of);
    for (index, (key, label)) in offers.into_iter().enumerate() {
        let label = if chosen_key == Some(key) {
            rich(Role::Key, key).and(Role::Good, " ● ").and(Role::Strong, label)
        } else {
            rich(Role::Key, key).and(Role::Dim, " ○ ").and(Role::Text, label)
        };
        let x = below.x + width * cells(index / rows);
        let y = below.y + cells(index % rows);
        let mut place = Rect::new(x, y, width, 1).intersection(below);
        canvas.button(&mut place, label, Action::Choose(key));
    }
    above
}

/// Adds why a file cannot simply be undone: the changes in the way, and the lines in dispute.
pub fn explain(document: &mut Document, app: &App, overlap: &Overlap) -> Result<()> {
    describe::add_warning(document, format!("{}: {}", overlap.path, overlap.dispute));
    for id in overlap.blockers.iter().take(SHOWN_BLOCKERS) {
        let change = rewind::describe_change(app, *id)?;
        describe::add_change_link(document, rich(Role::Text, "  "), &change, LineCounts::default());
    }
    if overlap.blockers.len() > SHOWN_BLOCKERS {
        let more = counted(overlap.blockers.len() - SHOWN_BLOCKERS, "more change");
        document.add_line(rich(Role::Dim, format!("  and {more}")));
    }
    for conflict in &overlap.conflicts {
        add_conflict(document, overlap, conflict);
        document.add_gap();
    }
    Ok(())
}

/// One version of the lines in dispute.
struct Version<'a> {
    label: &'a str,
    role: Role,
    text: &'a [u8],
}

fn add_conflict(document: &mut Document, overlap: &Overlap, conflict: &Conflict) {
    let now = format!("now, line {}", conflict.now.start + 1);
    // The first two are coloured as in the change's own diff, here and on the command line.
    let mut versions = vec![
        Version { label: "before", role: Role::Bad, text: &conflict.before },
        Version { label: "this change", role: Role::Good, text: &conflict.after },
        Version { label: &now, role: Role::Warning, text: &conflict.current },
    ];
    if overlap.has_proposal
        && let Some(text) = &conflict.proposal
    {
        versions.push(Version { label: "proposed", role: Role::Accent, text });
    }
    let all_lines = versions.iter().flat_map(|version| version.text.lines());
    let indent = all_lines.filter_map(|line| line.find_not_byteset(b" ")).min().unwrap_or(0);
    for version in &versions {
        add_version(document, version, indent);
    }
}

/// Adds a version's lines less the `indent` that all versions share, with its label beside the first.
fn add_version(document: &mut Document, version: &Version, indent: usize) {
    let mut lines = Vec::new();
    for line in version.text.lines().take(SHOWN_LINES) {
        let shown = line.get(indent..line.len().min(indent + LONGEST_LINE)).unwrap_or_default();
        lines.push(rich(Role::Text, shown.as_bstr()));
    }
    let line_count = version.text.lines().count();
    if line_count == 0 {
        lines.push(rich(Role::Dim, "(nothing)"));
    } else if line_count > SHOWN_LINES {
        let more = counted(line_count - SHOWN_LINES, "more line");
        lines.push(rich(Role::Dim, format!("and {more}")));
    }
    for (index, line) in lines.into_iter().enumerate() {
        let label = if index == 0 { version.label } else { "" };
        let lead = rich(Role::Dim, format!("{label:>15} ")).and(version.role, "▎ ");
        document.add_hanging_line(lead, line);
    }
}

/// Holds what the user has made of an overlap's draft in their editor.
pub struct EditedFile {
    pub path: ProjectPath,
    pub text: Vec<u8>,
}

/// Opens the draft in the user's editor, outside the project, and sends what they made of it.
pub fn edit(overlap: Overlap, reply: Reply<EditedFile>, cx: &mut Context) {
    let Some(draft) = overlap.draft else { return };
    cx.lend_terminal(move || {
        let text = system::edit_copy(&overlap.path, &draft)?;
        reply.send(EditedFile { path: overlap.path, text });
        Ok(())
    });
}
