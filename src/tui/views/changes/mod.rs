//! A list of changes beside the selected one's detail. With lanes, it is the timeline.

mod actions;
mod detail;
mod feed;
mod filter;
mod listing;
mod rows;

use anyhow::Result;
use ratatui::layout::Rect;

use self::detail::Detail;
use self::feed::Item;
use self::listing::Listing;
use crate::engine::rewind::UndoRequest;
use crate::reports::Work;
use crate::tui::canvas::Canvas;
use crate::tui::dialogs::{self, Preview, Proposal};
use crate::tui::document::{Document, Link, Pager};
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Target};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::Split;

#[derive(Default)]
pub struct Changes {
    listing: Listing,
    split: Split,
    pager: Pager,
    title: Rich,
    /// What the detail was last asked for, and what it shows.
    wanted: Option<Item>,
    shown: Option<Item>,
    reading: Job<Result<Detail>>,
    /// Where to put the cursor once the detail has been read.
    target: Option<Target>,
    /// Keys that came before what they act on had been read.
    early: Vec<Action>,
}

impl Changes {
    pub fn timeline() -> Self {
        Self { listing: Listing::timeline(), ..Self::default() }
    }

    pub fn reveal(&mut self, target: Target, cx: &mut Context) {
        self.listing.reveal(target.change, cx);
        self.split.leave_detail();
        self.split.is_in_detail = target.file.is_some();
        (self.wanted, self.target) = (None, Some(target));
    }

    pub fn drop_marks(&mut self) {
        self.listing.marked.clear();
        self.pager.drop_marks();
    }

    fn read_detail(&mut self, item: Item, is_first_reading: bool, cx: &Context) {
        self.wanted = Some(item.clone());
        cx.load(&self.reading, move |engine| Detail::read(engine, &item, is_first_reading));
    }

    fn is_shown(&self, item: &Item) -> bool {
        self.shown.as_ref().is_some_and(|shown| shown.anchor() == item.anchor())
    }

    fn show(&mut self, detail: Detail, cx: &Context) {
        let Some(item) = self.wanted.clone() else { return };
        self.pager.take_up(detail.document, self.is_shown(&item));
        (self.title, self.shown) = (detail.title, Some(item.clone()));
        if !detail.is_complete {
            self.read_detail(item, false, cx);
        } else if let Some(Target { file: Some(file), hunk, .. }) = self.target.take() {
            self.pager.go_to_file(&file, hunk);
        }
    }

    /// Whether `action` would act on something that is still being read.
    fn is_early(&self, action: Action) -> bool {
        let needs_detail = self.split.is_in_detail
            || matches!(
                action,
                Action::History | Action::Blame | Action::AgentPrompt | Action::Edit
            );
        self.listing.is_moving()
            || !self.split.is_in_detail && self.listing.would_run_out(action)
            || needs_detail && self.listing.selected().is_some_and(|item| !self.is_shown(item))
    }

    fn undo(&self, action: Action, item: &Item, cx: &mut Context) {
        let mut request = UndoRequest { changes: item.ids(), ..UndoRequest::default() };
        let hunks = self.pager.marked_hunks();
        if action == Action::UndoFile {
            let Some(file) = self.pager.file() else { return cx.say("There is no file here") };
            request.only = vec![file.clone()];
        } else if !hunks.is_empty() && self.is_shown(item) {
            request.hunks = hunks;
        } else if !self.split.is_in_detail && !self.listing.marked.is_empty() {
            request.changes = self.listing.marked.iter().rev().copied().collect();
        }
        Preview::open(Proposal::Undo(request, None), cx);
    }

    /// False for an action that is not about the change as a whole.
    fn act_on(&mut self, item: &Item, action: Action, cx: &mut Context) -> bool {
        match action {
            Action::Undo | Action::UndoFile => self.undo(action, item, cx),
            Action::Restore => actions::restore(item, cx),
            Action::RestoreBefore => actions::restore_before(item, cx),
            Action::Fork => actions::fork(item, cx),
            Action::Milestone => actions::milestone(item, cx),
            Action::History | Action::Blame | Action::AgentPrompt | Action::Edit => {
                let (files, line) = match self.split.is_in_detail {
                    true => (self.pager.file().into_iter().cloned().collect(), self.pager.line()),
                    false => (self.pager.files(), None),
                };
                actions::on_file(action, item.row.change.id, files, line, cx);
            }
            _ => return false,
        }
        true
    }

    fn act_in_detail(&mut self, action: Action, cx: &mut Context) {
        match (action, self.pager.link().cloned()) {
            (Action::Accept, Some(Link::Change(change))) => self.reveal(change.into(), cx),
            (Action::Accept, Some(Link::File(path))) => self.pager.go_to_file(&path, None),
            (Action::Mark, _) if !self.pager.mark() => {
                cx.say("Move onto a hunk first: } goes to the next")
            }
            (Action::Back, _) if !self.pager.dismiss() => self.split.leave_detail(),
            (Action::Left, _) if !self.pager.is_panned() => self.split.leave_detail(),
            _ => drop(self.pager.act(action, cx)),
        }
    }

    fn act_in_list(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Accept => {
                self.split.is_in_detail =
                    !self.listing.unfold(cx) && self.listing.selected().is_some()
            }
            Action::WriteUp if self.listing.marked.is_empty() => {
                cx.open(dialogs::write_up(Work::SinceCommit))
            }
            Action::WriteUp => cx.open(dialogs::write_up(Work::Changes(
                self.listing.marked.iter().copied().collect(),
            ))),
            Action::Filter => self.listing.ask_for_filter(self.pager.file(), cx),
            Action::NextFile
            | Action::PreviousFile
            | Action::NextHunk
            | Action::PreviousHunk
            | Action::SideBySide
            | Action::Wrap => drop(self.pager.act(action, cx)),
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
        let own = match self.split.is_in_detail {
            true => [Scope::Detail, Scope::File, Scope::Diff, Scope::Code, Scope::Change],
            false => [Scope::ChangeList, Scope::Change, Scope::File, Scope::Diff, Scope::Code],
        };
        [&own[..], &[Scope::Search, Scope::Panes, Scope::Moving]].concat()
    }

    fn refresh(&mut self, cx: &mut Context) {
        self.listing.refresh(cx);
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        if !self.early.is_empty() || self.is_early(action) {
            // A search is slower than a held key repeats.
            let is_search = matches!(action, Action::NextMatch | Action::PreviousMatch);
            self.early.extend((!is_search || self.early.last() != Some(&action)).then_some(action));
            return;
        }
        let is_for_detail = self.split.route(action);
        self.pager.has_cursor = self.split.is_in_detail;
        match self.listing.selected().cloned() {
            Some(item) if self.act_on(&item, action, cx) => {}
            _ if is_for_detail => self.act_in_detail(action, cx),
            _ => self.act_in_list(action, cx),
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        match self.split.is_in_detail {
            true => self.pager.search(text, cx),
            false => {
                self.pager.highlight(text);
                self.listing.search(text, cx);
            }
        }
    }

    fn update(&mut self, cx: &mut Context) {
        self.listing.update(cx);
        if let Some(read) = self.reading.take() {
            let failure = |error| Detail {
                title: rich(Role::Bad, "Cannot read this change"),
                document: Document::of_error(&error),
                is_complete: true,
            };
            self.show(read.unwrap_or_else(failure), cx);
        }
        for action in std::mem::take(&mut self.early) {
            self.act(action, cx);
        }
        let is_wanted = |item: &Item| self.wanted.as_ref().is_some_and(|it| it.reads_like(item));
        if let Some(item) = self.listing.selected().filter(|item| !is_wanted(item)) {
            self.read_detail(item.clone(), !self.is_shown(item), cx);
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        if self.listing.is_empty() {
            return self.listing.draw((area, 1), true, canvas, cx);
        }
        let row_height = self.split.arrange(area, self.listing.rows());
        let Split { list, detail, is_in_detail, .. } = self.split;
        self.listing.draw((list, row_height), !is_in_detail, canvas, cx);
        let inside = canvas.panel(detail, self.title.clone(), is_in_detail);
        self.pager.has_cursor = is_in_detail;
        self.pager.draw(inside, canvas, cx);
        if let hunks @ 1.. = self.pager.marked_hunks().values().map(Vec::len).sum() {
            canvas.footnote(
                detail,
                rich(
                    Role::Warning,
                    format!("{} marked", crate::model::wording::counted(hunks, "hunk")),
                ),
            );
        }
    }
}
