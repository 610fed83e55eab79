//! The list of changes: which part of the history is loaded, what is selected and what is marked.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use ratatui::layout::Rect;

use super::feed::{Anchor, Feed, Item, Query};
use super::rows::{Columns, Size};
use crate::model::{ChangeId, StateId};
use crate::tui::canvas::Canvas;
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Motion};
use crate::tui::pane::Context;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::List;

/// Tells apart the versions of a row, since a running turn and a fold both grow.
type Version = (ChangeId, StateId, usize);

fn version(item: &Item) -> Version {
    (item.row.change.id, item.row.change.last_state(), item.folded.len())
}

#[derive(Default)]
pub struct Listing {
    pub query: Query,
    pub marked: BTreeSet<ChangeId>,
    feed: Feed,
    list: List,
    reading: Job<Result<Feed>>,
    /// Where the selection is to go once the feed has been read. Until then nothing is selected.
    destination: Option<Anchor>,
    sizes: HashMap<Version, Size>,
    sizing: Job<Vec<(Version, Size)>>,
}

impl Listing {
    pub fn selected(&self) -> Option<&Item> {
        self.feed.items.get(self.list.selected).filter(|_| self.destination.is_none())
    }

    /// Reads the history again around the selection.
    pub fn refresh(&mut self, cx: &Context) {
        let anchor = self.destination.or(self.selected().map(Item::anchor)).unwrap_or_default();
        let query = Query { reach: (self.list.page() * 3).max(24), ..self.query.clone() };
        cx.load(&self.reading, move |engine| Feed::read(engine, &query, anchor));
    }

    pub fn go_to(&mut self, anchor: Anchor, cx: &Context) {
        self.destination = Some(anchor);
        self.refresh(cx);
    }

    pub fn update(&mut self, cx: &mut Context) {
        self.sizes.extend(self.sizing.take().into_iter().flatten());
        match self.reading.take() {
            Some(Ok(feed)) => self.replace(feed),
            Some(Err(error)) => cx.say(&format!("{error:#}")),
            None => {}
        }
    }

    /// Keeps the selection on its change, and on its line unless the newest change is in view.
    fn replace(&mut self, feed: Feed) {
        let selected = self.selected().map(|item| item.row.change.id);
        let kept = selected.and_then(|id| feed.items.iter().position(|it| it.ids().contains(&id)));
        let is_at_top = self.list.top == 0 && !self.feed.has_newer && !feed.has_newer;
        let line = self.list.selected.saturating_sub(self.list.top);
        self.list.selected = kept.unwrap_or(feed.anchored);
        self.list.top = if is_at_top { 0 } else { self.list.selected.saturating_sub(line) };
        (self.feed, self.destination) = (feed, None);
    }

    pub fn act(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(Motion::First) if self.feed.has_newer => self.go_to(Anchor::Newest, cx),
            Action::Move(Motion::Last) if self.feed.has_older => self.go_to(Anchor::Oldest, cx),
            Action::Fold => {
                self.query.never_folds ^= true;
                self.query.unfolded.clear();
                self.refresh(cx);
            }
            Action::Mark => {
                for id in self.selected().map(Item::ids).unwrap_or_default() {
                    let _ = self.marked.remove(&id) || self.marked.insert(id);
                }
                self.list.step(self.feed.items.len());
            }
            _ => drop(self.list.act(action, self.feed.items.len())),
        }
    }

    /// False if the selection is no fold.
    pub fn unfold(&mut self, cx: &Context) -> bool {
        let folded = self.selected().filter(|item| !item.folded.is_empty()).map(Item::ids);
        folded.is_some_and(|ids| {
            self.query.unfolded.extend(ids);
            self.refresh(cx);
            true
        })
    }

    pub fn draw(
        &mut self,
        area: Rect,
        row_height: u16,
        title: Rich,
        is_focused: bool,
        canvas: &mut Canvas,
        cx: &Context,
    ) {
        let inside = canvas.panel(area, title, is_focused);
        let items = &self.feed.items;
        let columns = Columns::fitting(items, row_height, canvas.now);
        self.list.draw((inside, row_height), items.len(), canvas, |index, width| {
            let item = &items[index];
            let is_marked = self.marked.contains(&item.row.change.id);
            columns.lines(item, self.sizes.get(&version(item)), is_marked, width)
        });
        if let Some(item) = self.selected() {
            let marked = match self.marked.len() {
                0 => Rich::default(),
                count => rich(Role::Warning, format!("{count} marked")),
            };
            let place = rich(Role::Dim, format!("{} of {}", item.number, self.feed.total));
            canvas.footnote(area, Rich::join([marked, place], " · "));
        }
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
        let unsized_items: Vec<_> =
            in_view.filter(|item| !self.sizes.contains_key(&version(item))).cloned().collect();
        if !unsized_items.is_empty() && !self.sizing.is_busy() {
            cx.load(&self.sizing, move |engine| {
                // The detail shows the error, if the user goes there.
                let size = |item: &Item| Size::of(&engine.history()?, item.changes());
                unsized_items
                    .iter()
                    .map(|item| (version(item), size(item).unwrap_or_default()))
                    .collect()
            });
        }
    }
}
