//! The list of changes: which part of the history is loaded, what is selected and what is marked.

use std::collections::BTreeSet;

use anyhow::Result;
use ratatui::layout::Rect;

use super::feed::{Anchor, Feed, Item, Query};
use super::filter::Criteria;
use super::rows::Columns;
use crate::model::{ChangeId, ProjectPath, StateId};
use crate::store::Order;
use crate::tui::canvas::Canvas;
use crate::tui::describe::Size;
use crate::tui::jobs::{Job, Reply};
use crate::tui::keys::{Action, Motion};
use crate::tui::pane::Context;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Lazy, List};

/// Tells apart the versions of a row, since a running turn and a fold both grow.
type Version = (ChangeId, StateId, usize);

fn version(item: &Item) -> Version {
    (item.row.change.id, item.row.change.last_state(), item.folded.len())
}

#[derive(Default)]
pub struct Listing {
    pub marked: BTreeSet<ChangeId>,
    query: Query,
    feed: Feed,
    list: List,
    reading: Job<Result<Feed>>,
    /// Where the selection is to go once the feed has been read. Until then nothing is selected.
    destination: Option<Anchor>,
    sizes: Lazy<Version, Size>,
    criteria: Reply<Criteria>,
    sought: String,
    seeking: Job<Result<Option<ChangeId>>>,
}

impl Listing {
    pub fn timeline() -> Self {
        Self { query: Query { is_timeline: true, ..Query::default() }, ..Self::default() }
    }

    pub fn selected(&self) -> Option<&Item> {
        self.feed.items.get(self.list.selected).filter(|_| self.destination.is_none())
    }

    pub fn rows(&self) -> usize {
        self.feed.items.len()
    }

    /// Whether it has been read, and the filter lets nothing through.
    pub fn is_empty(&self) -> bool {
        self.feed.items.is_empty() && self.feed.total > 0
    }

    /// Whether the selection is about to be somewhere else.
    pub fn is_moving(&self) -> bool {
        self.seeking.is_busy()
            || self.reading.is_busy() && (self.destination.is_some() || self.feed.total == 0)
    }

    /// Whether a move would go past the rows that are loaded. More are on their way if so.
    pub fn would_run_out(&self, action: Action) -> bool {
        let Action::Move(motion) = action else { return false };
        let target = (self.list.selected as isize).saturating_add(motion.rows(self.list.page()));
        !matches!(motion, Motion::First | Motion::Last)
            && (target < 0 && self.feed.has_newer
                || target >= self.rows() as isize && self.feed.has_older)
    }

    /// Reads the history again around the selection.
    pub fn refresh(&mut self, cx: &Context) {
        let anchor = self.destination.or(self.selected().map(Item::anchor)).unwrap_or_default();
        let query = Query { reach: (self.list.page() * 3).max(24), ..self.query.clone() };
        cx.load(&self.reading, move |engine| query.read(engine, anchor));
    }

    fn go_to(&mut self, anchor: Anchor, cx: &Context) {
        self.destination = Some(anchor);
        self.refresh(cx);
    }

    pub fn reveal(&mut self, change: ChangeId, cx: &Context) {
        self.query.criteria = Criteria::default();
        self.go_to(Anchor::At(change), cx);
    }

    pub fn ask_for_filter(&self, file: Option<&ProjectPath>, cx: &mut Context) {
        cx.open(self.query.criteria.menu(file, &self.criteria));
    }

    fn narrow(&mut self, criteria: Criteria, cx: &Context) {
        let kept = self.selected().map(Item::anchor).filter(|_| criteria.is_empty());
        self.query.criteria = criteria;
        self.go_to(kept.unwrap_or_default(), cx);
    }

    pub fn search(&mut self, text: &str, cx: &mut Context) {
        self.sought = text.to_owned();
        self.seek(Order::Descending, self.selected().map_or(0, |item| item.number - 1), cx);
    }

    fn seek(&self, order: Order, from: usize, cx: &mut Context) {
        if self.sought.is_empty() {
            return cx.say("Press / to search");
        }
        let (query, text) = (self.query.clone(), self.sought.clone());
        cx.load(&self.seeking, move |engine| query.search(engine, &text, from, order));
    }

    pub fn update(&mut self, cx: &mut Context) {
        self.sizes.update();
        if let Some(criteria) = self.criteria.take() {
            self.narrow(criteria, cx);
        }
        match cx.or_say(self.seeking.take()) {
            Some(Some(change)) => self.go_to(Anchor::At(change), cx),
            Some(None) => cx.say(&format!("No change mentions {}", self.sought)),
            None => {}
        }
        match self.reading.take() {
            Some(Ok(feed)) => self.replace(feed),
            Some(Err(error)) => {
                // Reading ahead would only meet the same error, again and again.
                (self.feed.has_newer, self.feed.has_older, self.destination) = (false, false, None);
                cx.say(&format!("{error:#}"));
            }
            None => {}
        }
    }

    /// Keeps the selection on its change, and on its line unless the newest change is in view.
    fn replace(&mut self, feed: Feed) {
        let selected = self.selected().map(|item| item.row.change.id);
        let kept = selected.and_then(|id| feed.items.iter().position(|it| it.ids().contains(&id)));
        let is_at_top = self.list.top == 0 && !self.feed.has_newer && !feed.has_newer;
        let line = self.list.selected.saturating_sub(self.list.top);
        // The first snapshot alone was nobody's choice, so the first real change takes over from it.
        self.list.selected = if self.feed.total == 1 { 0 } else { kept.unwrap_or(feed.anchored) };
        self.list.top = if is_at_top { 0 } else { self.list.selected.saturating_sub(line) };
        (self.feed, self.destination) = (feed, None);
    }

    pub fn act(&mut self, action: Action, cx: &mut Context) {
        let (number, ids) =
            self.selected().map(|item| (item.number, item.ids())).unwrap_or_default();
        match action {
            Action::Move(Motion::First) if self.feed.has_newer => self.go_to(Anchor::Newest, cx),
            Action::Move(Motion::Last) if self.feed.has_older => self.go_to(Anchor::Oldest, cx),
            Action::NextMatch => self.seek(Order::Descending, number, cx),
            Action::PreviousMatch => self.seek(Order::Ascending, number, cx),
            Action::Copy if !ids.is_empty() => cx.copy(ids[0].to_string(), &ids[0].to_string()),
            Action::Back if !self.sought.is_empty() => self.sought.clear(),
            Action::Back if !self.marked.is_empty() => self.marked.clear(),
            Action::Back if !self.query.criteria.is_empty() => self.narrow(Criteria::default(), cx),
            Action::SinceCommit => {
                let mut criteria = self.query.criteria.clone();
                criteria.since_commit ^= true;
                self.narrow(criteria, cx);
            }
            Action::Fold => {
                self.query.never_folds ^= true;
                self.query.unfolded.clear();
                self.refresh(cx);
            }
            Action::Mark => {
                let were_marked = ids.first().is_some_and(|id| self.marked.contains(id));
                self.marked.retain(|id| !ids.contains(id));
                self.marked.extend(ids.iter().filter(|_| !were_marked));
                self.list.act(Action::Move(Motion::Down), self.rows());
            }
            _ => drop(self.list.act(action, self.rows())),
        }
    }

    /// False if the selection is no fold.
    pub fn unfold(&mut self, cx: &Context) -> bool {
        let Some(fold) = self.selected().filter(|item| !item.folded.is_empty()).cloned() else {
            return false;
        };
        self.query.unfolded.extend(fold.ids());
        self.go_to(Anchor::At(fold.row.change.id), cx);
        true
    }

    pub fn draw(
        &mut self,
        (area, row_height): (Rect, u16),
        is_focused: bool,
        canvas: &mut Canvas,
        cx: &Context,
    ) {
        let name = rich(Role::Strong, if self.query.is_timeline { "Timeline" } else { "Changes" });
        let inside =
            canvas.panel(area, Rich::join([name, self.query.criteria.words()], " · "), is_focused);
        if self.is_empty() {
            return canvas.notice(
                inside,
                &["No change fits this filter", "Esc shows them all, and f changes the filter."],
            );
        }
        let items = &self.feed.items;
        let columns = Columns::fitting(items, row_height, canvas.now);
        self.list.draw((inside, row_height), items.len(), canvas, |index, width| {
            let item = &items[index];
            let is_marked = self.marked.contains(&item.row.change.id);
            columns.lines(item, self.sizes.get(&version(item)), is_marked, width)
        });
        let notes = [
            (!self.sought.is_empty())
                .then(|| rich(Role::Accent, format!("/{}", self.sought)).cut(20)),
            (!self.marked.is_empty())
                .then(|| rich(Role::Warning, format!("{} marked", self.marked.len()))),
            self.selected()
                .map(|item| rich(Role::Dim, format!("{} of {}", item.number, self.feed.total))),
        ];
        canvas.footnote(area, Rich::join(notes.into_iter().flatten(), " · "));
        self.read_ahead(cx);
    }

    /// Loads more rows when the end of those loaded is near, and the sizes of those in view.
    fn read_ahead(&mut self, cx: &Context) {
        let (page, selected, feed) = (self.list.page(), self.list.selected, &self.feed);
        let runs_low = feed.has_newer && selected < page * 2
            || feed.has_older && selected + page * 2 >= feed.items.len();
        if runs_low && !self.reading.is_busy() {
            self.refresh(cx);
        }
        let in_view = self.feed.items.iter().skip(self.list.top).take(page);
        self.sizes.fill(in_view, version, |snapshot, item| Size::of(snapshot, item.changes()), cx);
    }
}
