//! The list of changes beside the selected one's detail.

mod detail;
mod feed;
mod listing;
mod rows;

use anyhow::Result;
use ratatui::layout::Rect;

use self::detail::Detail;
use self::feed::{Anchor, Item};
use self::listing::Listing;
use crate::engine::UndoRequest;
use crate::tui::canvas::Canvas;
use crate::tui::dialogs::{Preview, Proposal};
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
}

impl Changes {
    pub fn reveal(&mut self, target: Target, cx: &mut Context) {
        self.listing.go_to(Anchor::At(target.change), cx);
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

    fn show(&mut self, detail: Detail, cx: &Context) {
        let Some(item) = self.wanted.clone() else { return };
        match self.shown.as_ref().is_some_and(|shown| shown.anchor() == item.anchor()) {
            true => self.pager.replace(detail.document),
            false => self.pager.show(detail.document),
        }
        (self.title, self.shown) = (detail.title, Some(item.clone()));
        if !detail.is_complete {
            self.read_detail(item, false, cx);
        } else if let Some(Target { file: Some(file), hunk, .. }) = self.target.take() {
            self.pager.go_to_file(&file, hunk);
        }
    }

    fn undo(&mut self, action: Action, item: &Item, cx: &mut Context) {
        let mut request = UndoRequest { changes: item.ids(), ..UndoRequest::default() };
        if action == Action::UndoFile {
            let Some(file) = self.pager.file() else { return cx.say("There is no file here") };
            request.only = vec![file.clone()];
        } else if !self.split.is_in_detail && !self.listing.marked.is_empty() {
            request.changes = self.listing.marked.iter().copied().collect();
        }
        Preview::open(Proposal::Undo(request), cx);
    }

    fn act_in_detail(&mut self, action: Action, cx: &mut Context) {
        match (action, self.pager.link().cloned()) {
            (Action::Accept, Some(Link::Change(change))) => self.reveal(change.into(), cx),
            (Action::Accept, Some(Link::File(path))) => self.pager.go_to_file(&path, None),
            (Action::Back, _) if !self.pager.dismiss() => self.split.leave_detail(),
            (Action::Copy, _) => {
                self.pager.text_at_cursor().into_iter().for_each(|text| cx.copy(text, "it"));
            }
            _ => drop(self.pager.act(action, cx)),
        }
    }

    fn act_in_list(&mut self, action: Action, item: Option<&Item>, cx: &mut Context) {
        match (action, item) {
            (Action::Accept, _) => self.split.is_in_detail = !self.listing.unfold(cx),
            (Action::Back, _) => self.listing.marked.clear(),
            (Action::Copy, Some(item)) => {
                let id = item.row.change.id.to_string();
                cx.copy(id.clone(), &id);
            }
            (
                Action::NextFile | Action::PreviousFile | Action::NextHunk | Action::PreviousHunk,
                _,
            )
            | (Action::SideBySide | Action::Wrap, _) => drop(self.pager.act(action, cx)),
            _ => self.listing.act(action, cx),
        }
    }
}

impl Pane for Changes {
    fn scopes(&self) -> Vec<Scope> {
        let own = match self.split.is_in_detail {
            true => [Scope::Detail, Scope::Diff, Scope::File, Scope::Change],
            false => [Scope::ChangeList, Scope::Change, Scope::File, Scope::Diff],
        };
        [&own[..], &[Scope::Search, Scope::Panes, Scope::Moving]].concat()
    }

    fn refresh(&mut self, cx: &mut Context) {
        self.listing.refresh(cx);
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        let is_for_detail = self.split.route(action);
        self.pager.has_cursor = self.split.is_in_detail;
        let item = self.listing.selected().cloned();
        match (action, &item) {
            (Action::Undo | Action::UndoFile, Some(item)) => self.undo(action, item, cx),
            _ if is_for_detail => self.act_in_detail(action, cx),
            _ => self.act_in_list(action, item.as_ref(), cx),
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        self.pager.search(text, cx);
    }

    fn update(&mut self, cx: &mut Context) {
        self.listing.update(cx);
        let is_wanted = |item: &Item| self.wanted.as_ref().is_some_and(|it| it.reads_like(item));
        if let Some(item) = self.listing.selected().filter(|item| !is_wanted(item)) {
            let is_new = self.shown.as_ref().is_none_or(|shown| shown.anchor() != item.anchor());
            self.read_detail(item.clone(), is_new, cx);
        }
        if let Some(read) = self.reading.take() {
            let failure = |error: anyhow::Error| Detail {
                title: rich(Role::Bad, "Cannot read this change"),
                document: Document::of_text(&format!("{error:#}")),
                is_complete: true,
            };
            self.show(read.unwrap_or_else(failure), cx);
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let row_height = self.split.arrange(area);
        let Split { list, detail, is_in_detail, .. } = self.split;
        self.listing.draw(
            list,
            row_height,
            rich(Role::Strong, "Changes"),
            !is_in_detail,
            canvas,
            cx,
        );
        let inside = canvas.panel(detail, self.title.clone(), is_in_detail);
        self.pager.has_cursor = is_in_detail;
        self.pager.draw(inside, canvas, cx);
    }
}
