//! Joins the list and the detail, and sends each key to the one that it is for.

use std::collections::BTreeMap;

use anyhow::Result;
use ratatui::layout::Rect;

use super::actions;
use super::detail::{Detail, Extent};
use super::listing::Listing;
use crate::app::explain::Work;
use crate::app::history::page::PageRow;
use crate::app::rewind::{Operation, Undo};
use crate::model::wording::counted;
use crate::tui::canvas::Canvas;
use crate::tui::dialogs::{self, Preview};
use crate::tui::document::{Link, Pager};
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Target};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::Split;

/// The Changes view, and the Timeline view.
#[derive(Default)]
pub struct Changes {
    listing: Listing,
    split: Split,
    pager: Pager,
    /// The title of the detail.
    title: Rich,
    /// The row whose detail was last asked for.
    requested: Option<PageRow>,
    /// The row whose detail is in the pager.
    shown: Option<PageRow>,
    reading: Job<Result<Detail>>,
    /// Where to put the cursor once the detail has been read.
    target: Option<Target>,
    /// The keys that came before what they act on had been read.
    queued: Vec<Action>,
}

impl Changes {
    /// Returns the view with the graph of branches beside its rows.
    pub fn timeline() -> Self {
        Self { listing: Listing::timeline(), ..Self::default() }
    }

    /// Selects a change, and puts the cursor on the target's file and hunk if it names them.
    pub fn reveal(&mut self, target: Target, cx: &mut Context) {
        self.listing.reveal(target.change, cx);
        self.split.leave_detail();
        self.split.is_in_detail = target.file.is_some();
        self.requested = None;
        self.target = Some(target);
    }

    /// Unmarks every change and every hunk.
    pub fn drop_marks(&mut self) {
        self.listing.marked.clear();
        self.pager.drop_marks();
    }

    fn request_detail(&mut self, row: PageRow, extent: Extent, cx: &Context) {
        self.requested = Some(row.clone());
        cx.load(&self.reading, move |app| Detail::read(app, &row, extent));
    }

    /// Returns whether the pager has this row's detail, or an earlier form of it.
    fn is_shown(&self, row: &PageRow) -> bool {
        self.shown.as_ref().is_some_and(|shown| shown.anchor() == row.anchor())
    }

    /// Shows the detail that was asked for, and asks for the rest if it left files out.
    fn show_detail(&mut self, detail: Detail, cx: &Context) {
        let Some(row) = self.requested.clone() else { return };
        if self.is_shown(&row) {
            self.pager.show_newer(detail.document);
        } else {
            self.pager.show(detail.document);
        }
        self.title = detail.title;
        self.shown = Some(row.clone());
        if !detail.is_complete {
            self.request_detail(row, Extent::AllFiles, cx);
        } else if let Some(Target { file: Some(file), hunk, .. }) = self.target.take() {
            self.pager.go_to_file(&file, hunk);
        }
    }

    /// Asks for the selected row's detail, unless it has been asked for as the row now is.
    fn follow_selection(&mut self, cx: &Context) {
        let Some(row) = self.listing.selected() else { return };
        if self.requested.as_ref().is_some_and(|requested| requested.has_same_content(row)) {
            return;
        }
        let extent = if self.is_shown(row) { Extent::AllFiles } else { Extent::FirstFiles };
        self.request_detail(row.clone(), extent, cx);
    }

    /// Returns whether `action` would act on something that is still being read.
    fn must_wait(&self, action: Action) -> bool {
        let is_in_detail = self.split.is_in_detail;
        let needs_detail = is_in_detail || is_file_action(action);
        self.listing.is_moving()
            || (!is_in_detail && self.listing.would_run_out(action))
            || (needs_detail && self.listing.selected().is_some_and(|row| !self.is_shown(row)))
    }

    fn queue(&mut self, action: Action) {
        // A search is slower than a held key repeats, so its repeats are dropped.
        let is_search = matches!(action, Action::NextMatch | Action::PreviousMatch);
        if !is_search || self.queued.last() != Some(&action) {
            self.queued.push(action);
        }
    }

    /// Previews the undo of the marked hunks, or else of the marked changes, or else of `row`.
    fn undo(&self, row: &PageRow, cx: &mut Context) {
        let hunks = if self.is_shown(row) { self.pager.marked_hunks() } else { BTreeMap::new() };
        let undo = if !hunks.is_empty() {
            Undo { hunks, ..Undo::of(row.ids()) }
        } else if !self.split.is_in_detail && !self.listing.marked.is_empty() {
            Undo::of(self.listing.marked.iter().rev().copied().collect())
        } else {
            Undo::of(row.ids())
        };
        Preview::open(Operation::Undo(undo), cx);
    }

    /// Previews the undo of `row` in the file at the cursor.
    fn undo_file(&self, row: &PageRow, cx: &mut Context) {
        let Some(file) = self.pager.file() else { return cx.say("There is no file here") };
        Preview::open(
            Operation::Undo(Undo { only: vec![file.clone()], ..Undo::of(row.ids()) }),
            cx,
        );
    }

    /// Carries out an action on the selected change or its files. Returns false for any other action.
    fn act_on_change(&mut self, row: &PageRow, action: Action, cx: &mut Context) -> bool {
        match action {
            Action::Undo => self.undo(row, cx),
            Action::UndoFile => self.undo_file(row, cx),
            Action::Restore => actions::restore(row, cx),
            Action::RestoreBefore => actions::restore_before(row, cx),
            Action::Fork => actions::fork(row, cx),
            Action::Milestone => actions::milestone(row, cx),
            _ if !is_file_action(action) => return false,
            _ if self.split.is_in_detail => {
                let files = self.pager.file().into_iter().cloned().collect();
                actions::on_one_of_files(action, row.info.id, files, self.pager.line(), cx);
            }
            _ => actions::on_one_of_files(action, row.info.id, self.pager.files(), None, cx),
        }
        true
    }

    fn act_in_detail(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Accept => match self.pager.link().cloned() {
                Some(Link::Change(change)) => self.reveal(change.into(), cx),
                Some(Link::File(path)) => self.pager.go_to_file(&path, None),
                None => {}
            },
            Action::Mark => {
                if !self.pager.toggle_mark() {
                    cx.say("Move onto a hunk first: } goes to the next");
                }
            }
            Action::Back => {
                if !self.pager.dismiss() {
                    self.split.leave_detail();
                }
            }
            Action::Left if !self.pager.is_panned() => self.split.leave_detail(),
            _ => {
                self.pager.act(action, cx);
            }
        }
    }

    fn act_in_list(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Accept => {
                let was_fold = self.listing.unfold(cx);
                self.split.is_in_detail = !was_fold && self.listing.selected().is_some();
            }
            Action::WriteUp => {
                let work = if self.listing.marked.is_empty() {
                    Work::SinceCommit
                } else {
                    Work::Changes(self.listing.marked.iter().copied().collect())
                };
                cx.open(dialogs::write_up(work));
            }
            Action::Filter => self.listing.ask_for_filter(self.pager.file(), cx),
            Action::NextFile
            | Action::PreviousFile
            | Action::NextHunk
            | Action::PreviousHunk
            | Action::SideBySide
            | Action::Wrap => {
                self.pager.act(action, cx);
            }
            Action::Back => {
                self.pager.dismiss();
                self.listing.act(action, cx);
            }
            _ => self.listing.act(action, cx),
        }
    }
}

impl Pane for Changes {
    fn scopes(&self) -> Vec<Scope> {
        let own = if self.split.is_in_detail {
            [Scope::Detail, Scope::File, Scope::Diff, Scope::Code, Scope::Change]
        } else {
            [Scope::ChangeList, Scope::Change, Scope::File, Scope::Diff, Scope::Code]
        };
        [&own[..], &[Scope::Search, Scope::Panes, Scope::Moving]].concat()
    }

    fn refresh(&mut self, cx: &mut Context) {
        self.listing.refresh(cx);
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        if !self.queued.is_empty() || self.must_wait(action) {
            return self.queue(action);
        }
        let is_for_detail = self.split.route(action);
        self.pager.has_cursor = self.split.is_in_detail;
        if let Some(row) = self.listing.selected().cloned()
            && self.act_on_change(&row, action, cx)
        {
            return;
        }
        if is_for_detail {
            self.act_in_detail(action, cx);
        } else {
            self.act_in_list(action, cx);
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        if self.split.is_in_detail {
            self.pager.search(text, cx);
        } else {
            self.pager.highlight(text);
            self.listing.search(text, cx);
        }
    }

    fn update(&mut self, cx: &mut Context) {
        self.listing.update(cx);
        if let Some(detail) = self.reading.take() {
            self.show_detail(detail.unwrap_or_else(|error| Detail::of_error(&error)), cx);
        }
        for action in std::mem::take(&mut self.queued) {
            self.act(action, cx);
        }
        self.follow_selection(cx);
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        if self.listing.is_empty() {
            return self.listing.draw_no_match(area, canvas);
        }
        let row_height = self.split.arrange(area, self.listing.row_count());
        self.listing.draw(&self.split, row_height, canvas, cx);

        let Split { detail, is_in_detail, .. } = self.split;
        let inside = canvas.panel(detail, self.title.clone(), self.split.detail_focus());
        self.pager.has_cursor = is_in_detail;
        self.pager.draw(inside, canvas, cx);
        let marked: usize = self.pager.marked_hunks().values().map(Vec::len).sum();
        if marked > 0 {
            let note = format!("{} marked", counted(marked, "hunk"));
            canvas.footnote(detail, rich(Role::Warning, note));
        }
    }
}

/// Returns whether an action is about one of the change's files, which the detail must name.
fn is_file_action(action: Action) -> bool {
    matches!(action, Action::History | Action::Blame | Action::AgentPrompt | Action::Edit)
}
