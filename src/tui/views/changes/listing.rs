//! The list of changes: which part of the history is loaded, what is selected and what is marked.

use std::collections::BTreeSet;

use anyhow::Result;
use ratatui::layout::Rect;

use super::filter;
use super::rows::{Columns, RowState};
use crate::app::history::changed_files::{ChangeSize, change_size};
use crate::app::history::filter::ChangeFilter;
use crate::app::history::page::{self, Anchor, Direction, Page, PageRequest, PageRow};
use crate::model::{ChangeId, ErrorReport, ProjectPath, StateId};
use crate::tui::canvas::{Canvas, Focus};
use crate::tui::jobs::{Job, Reply};
use crate::tui::keys::{Action, Motion};
use crate::tui::pane::Context;
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Lazy, List, Split};

/// The fewest rows that are loaded on each side of the selection.
const LEAST_REACH: usize = 24;

/// Tells apart the versions of a row, since a running turn and a fold both grow.
#[derive(PartialEq, Eq, Hash)]
struct RowVersion {
    id: ChangeId,
    last_state: StateId,
    change_count: usize,
}

impl RowVersion {
    fn of(row: &PageRow) -> Self {
        Self { id: row.info.id, last_state: row.info.state, change_count: row.changes.len() }
    }
}

/// Holds the loaded rows of the list, and the user's place in them.
#[derive(Default)]
pub struct Listing {
    /// The changes that are marked for an undo or a write-up.
    pub marked: BTreeSet<ChangeId>,
    request: PageRequest,
    page: Page,
    list: List,
    reading: Job<Result<Page>>,
    /// Where the selection is to go once the page has been read. Until then nothing is selected.
    destination: Option<Anchor>,
    sizes: Lazy<RowVersion, ChangeSize>,
    /// Receives the filter that the user picks in the menu.
    picked_filter: Reply<ChangeFilter>,
    search_text: String,
    searching: Job<Result<Option<ChangeId>>>,
}

impl Listing {
    /// Returns a list with the graph of branches beside its rows.
    pub fn timeline() -> Self {
        let request = PageRequest { with_graph: true, ..PageRequest::default() };
        Self { request, ..Self::default() }
    }

    /// Returns the selected row, unless the selection is on its way elsewhere.
    pub fn selected(&self) -> Option<&PageRow> {
        if self.destination.is_some() { None } else { self.page.rows.get(self.list.selected) }
    }

    /// Returns how many rows are loaded.
    pub fn row_count(&self) -> usize {
        self.page.rows.len()
    }

    /// Returns whether the list has been read, and the filter lets nothing through.
    pub fn is_empty(&self) -> bool {
        self.page.rows.is_empty() && self.page.total > 0
    }

    /// Returns whether the selection is about to be somewhere else.
    pub fn is_moving(&self) -> bool {
        let is_first_read = self.page.total == 0;
        self.searching.is_busy()
            || (self.reading.is_busy() && (self.destination.is_some() || is_first_read))
    }

    /// Returns whether a move would go past the rows that are loaded. More are on their way if so.
    pub fn would_run_out(&self, action: Action) -> bool {
        let Action::Move(motion) = action else { return false };
        if matches!(motion, Motion::First | Motion::Last) {
            return false;
        }
        let target = (self.list.selected as isize).saturating_add(motion.rows(self.list.page()));
        (target < 0 && self.page.has_newer)
            || (target >= self.row_count() as isize && self.page.has_older)
    }

    /// Reads the history again around the selection.
    pub fn refresh(&mut self, cx: &Context) {
        let anchor = self.destination.or(self.selected().map(PageRow::anchor)).unwrap_or_default();
        let reach = (self.list.page() * 3).max(LEAST_REACH);
        let request = PageRequest { reach, ..self.request.clone() };
        cx.load(&self.reading, move |app| page::read_page(app, &request, anchor));
    }

    fn go_to(&mut self, anchor: Anchor, cx: &Context) {
        self.destination = Some(anchor);
        self.refresh(cx);
    }

    /// Drops the filter, and selects a change.
    pub fn reveal(&mut self, change: ChangeId, cx: &Context) {
        self.request.filter = ChangeFilter::default();
        self.go_to(Anchor::At(change), cx);
    }

    /// Opens the menu of filters, which suggests `file` as the file to filter by.
    pub fn ask_for_filter(&self, file: Option<&ProjectPath>, cx: &mut Context) {
        cx.open(filter::menu(&self.request.filter, file, &self.picked_filter));
    }

    /// Applies a filter from the newest change on. Dropping the filter keeps the selection.
    fn set_filter(&mut self, filter: ChangeFilter, cx: &Context) {
        let anchor = match self.selected() {
            Some(row) if filter.is_empty() => row.anchor(),
            _ => Anchor::Newest,
        };
        self.request.filter = filter;
        self.go_to(anchor, cx);
    }

    /// Goes to the first change from the selection on that mentions `text`.
    pub fn search(&mut self, text: &str, cx: &mut Context) {
        self.search_text = text.to_owned();
        self.find_next(Direction::Older, self.selected().map_or(0, |row| row.number - 1), cx);
    }

    /// Starts the search for the nearest match past the number `from`.
    fn find_next(&self, direction: Direction, from: usize, cx: &mut Context) {
        if self.search_text.is_empty() {
            return cx.say("Press / to search");
        }
        let filter = self.request.filter.clone();
        let text = self.search_text.clone();
        cx.load(&self.searching, move |app| {
            page::find_mention(app, &filter, &text, from, direction)
        });
    }

    /// Takes in the answers of the filter menu and of the background jobs.
    pub fn update(&mut self, cx: &mut Context) {
        self.sizes.update();
        if let Some(filter) = self.picked_filter.take() {
            self.set_filter(filter, cx);
        }
        match cx.or_say(self.searching.take()) {
            Some(Some(change)) => self.go_to(Anchor::At(change), cx),
            Some(None) => cx.say(&format!("No change mentions {}", self.search_text)),
            None => {}
        }
        match self.reading.take() {
            Some(Ok(page)) => self.replace_page(page),
            Some(Err(error)) => {
                // Reading ahead would only meet the same error, again and again.
                self.page.has_newer = false;
                self.page.has_older = false;
                self.destination = None;
                cx.say(&ErrorReport::of(&error).to_string());
            }
            None => {}
        }
    }

    /// Takes a newer page. The selection stays on its change, and on its screen line unless the
    /// newest change is in view.
    fn replace_page(&mut self, page: Page) {
        let selected = self.selected().map(|row| row.info.id);
        let kept = selected.and_then(|id| page.rows.iter().position(|row| row.ids().contains(&id)));
        let is_at_top = self.list.top == 0 && !self.page.has_newer && !page.has_newer;
        let line = self.list.selected.saturating_sub(self.list.top);
        // The first snapshot alone was nobody's choice, so the first real change takes over from it.
        self.list.selected =
            if self.page.total == 1 { 0 } else { kept.unwrap_or(page.anchor_index) };
        self.list.top = if is_at_top { 0 } else { self.list.selected.saturating_sub(line) };
        self.page = page;
        self.destination = None;
    }

    /// Carries out an action in the list.
    pub fn act(&mut self, action: Action, cx: &mut Context) {
        let number = self.selected().map_or(0, |row| row.number);
        match action {
            Action::Move(Motion::First) if self.page.has_newer => self.go_to(Anchor::Newest, cx),
            Action::Move(Motion::Last) if self.page.has_older => self.go_to(Anchor::Oldest, cx),
            Action::NextMatch => self.find_next(Direction::Older, number, cx),
            Action::PreviousMatch => self.find_next(Direction::Newer, number, cx),
            Action::Copy => {
                if let Some(row) = self.selected() {
                    let id = row.info.id.to_string();
                    cx.copy(id.clone(), &id);
                }
            }
            Action::Back if !self.search_text.is_empty() => self.search_text.clear(),
            Action::Back if !self.marked.is_empty() => self.marked.clear(),
            Action::Back if !self.request.filter.is_empty() => {
                self.set_filter(ChangeFilter::default(), cx);
            }
            Action::SinceCommit => {
                let mut filter = self.request.filter.clone();
                filter.since_commit = !filter.since_commit;
                self.set_filter(filter, cx);
            }
            Action::Fold => {
                self.request.never_folds = !self.request.never_folds;
                self.request.unfolded.clear();
                self.refresh(cx);
            }
            Action::Mark => {
                self.toggle_mark();
                self.list.act(Action::Move(Motion::Down), self.row_count());
            }
            _ => {
                self.list.act(action, self.row_count());
            }
        }
    }

    /// Marks all the changes of the selected row, or unmarks them.
    fn toggle_mark(&mut self) {
        let Some(row) = self.selected() else { return };
        let ids = row.ids();
        if self.marked.contains(&row.info.id) {
            self.marked.retain(|id| !ids.contains(id));
        } else {
            self.marked.extend(ids);
        }
    }

    /// Opens the selected fold. Returns false if the selection is no fold.
    pub fn unfold(&mut self, cx: &Context) -> bool {
        let Some(fold) = self.selected().filter(|row| row.is_fold()) else { return false };
        let newest = fold.info.id;
        self.request.unfolded.extend(fold.ids());
        self.go_to(Anchor::At(newest), cx);
        true
    }

    /// Fills `area` with a notice that the filter lets nothing through.
    pub fn draw_no_match(&self, area: Rect, canvas: &mut Canvas) {
        let inside = canvas.panel(area, self.title(), Focus::Here);
        let lines = ["No change fits this filter", "Esc shows them all, and f changes the filter."];
        canvas.notice(inside, &lines);
    }

    /// Draws the rows in the list's part of `split`.
    pub fn draw(&mut self, split: &Split, row_height: u16, canvas: &mut Canvas, cx: &Context) {
        let inside = canvas.panel(split.list, self.title(), split.list_focus());
        let rows = &self.page.rows;
        let columns = Columns::fitting(rows, row_height, canvas.now);
        self.list.draw((inside, row_height), rows.len(), canvas, |index, width| {
            let row = &rows[index];
            let state = RowState {
                size: self.sizes.get(&RowVersion::of(row)),
                is_marked: self.marked.contains(&row.info.id),
            };
            columns.lines(row, state, width)
        });
        canvas.footnote(split.list, self.footnote());
        self.read_ahead(cx);
    }

    fn title(&self) -> Rich {
        let name = if self.request.with_graph { "Timeline" } else { "Changes" };
        Rich::join([rich(Role::Strong, name), filter::label(&self.request.filter)], " · ")
    }

    /// Returns the search, the count of marks and the selection's place in the history.
    fn footnote(&self) -> Rich {
        let mut notes = Vec::new();
        if !self.search_text.is_empty() {
            notes.push(rich(Role::Accent, format!("/{}", self.search_text)).cut(20));
        }
        if !self.marked.is_empty() {
            notes.push(rich(Role::Warning, format!("{} marked", self.marked.len())));
        }
        if let Some(row) = self.selected() {
            notes.push(rich(Role::Dim, format!("{} of {}", row.number, self.page.total)));
        }
        Rich::join(notes, " · ")
    }

    /// Loads more rows when the end of those loaded is near, and the sizes of those in view.
    fn read_ahead(&mut self, cx: &Context) {
        let visible = self.list.page();
        let selected = self.list.selected;
        let runs_low = (self.page.has_newer && selected < visible * 2)
            || (self.page.has_older && selected + visible * 2 >= self.row_count());
        if runs_low && !self.reading.is_busy() {
            self.refresh(cx);
        }
        let in_view = self.page.rows.iter().skip(self.list.top).take(visible);
        self.sizes.fill(in_view, RowVersion::of, |app, row| change_size(app, &row.changes), cx);
    }
}
