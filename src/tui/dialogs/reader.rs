//! Shows a document: help, an error, a write-up, a file's history or its blame.

use anyhow::Result;
use ratatui::layout::Rect;

use crate::app::{App, errors};
use crate::model::{ErrorReport, ProjectPath};
use crate::tui::canvas::{Canvas, Focus};
use crate::tui::document::{Document, Link, Pager};
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Request, Target};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;

const TEXT_WIDTH: u16 = 84;

/// A dialog that scrolls through one document.
#[derive(Default)]
pub struct Reader {
    title: Rich,
    pager: Pager,
    /// What `y` copies.
    text: String,
    /// Set when its lines lead to the changes of this file.
    file: Option<ProjectPath>,
    loading: Job<Result<Page>>,
}

/// What a [`Reader`] shows.
#[derive(Default)]
pub struct Page {
    pub document: Document,
    /// What `y` copies.
    pub text: String,
    /// The row to start on.
    pub row: usize,
}

impl From<Document> for Page {
    fn from(document: Document) -> Self {
        Self { text: document.plain(), document, row: 0 }
    }
}

impl From<String> for Page {
    fn from(text: String) -> Self {
        Self { document: Document::of_text(&text), text, row: 0 }
    }
}

impl Reader {
    pub fn new(title: Rich, page: Page) -> Self {
        Self { title, pager: Pager::of(page.document), text: page.text, ..Self::default() }
    }

    /// Returns a dialog that shows an error with its hints.
    pub fn of_report(report: &ErrorReport) -> Self {
        Self::new(rich(Role::Bad, "That did not work"), report.to_string().into())
    }

    /// Returns a dialog whose page is read in the background.
    pub fn loading(
        title: &str,
        cx: &Context,
        read: impl FnOnce(&App) -> Result<Page> + Send + 'static,
    ) -> Self {
        let reader = Self::new(rich(Role::Heading, title), "Working…".to_owned().into());
        cx.load(&reader.loading, read);
        reader
    }

    /// Gives the dialog a cursor and the whole screen, and makes its links lead to changes of `file`.
    pub fn about_file(mut self, file: ProjectPath) -> Self {
        self.pager.has_cursor = true;
        Self { file: Some(file), ..self }
    }
}

impl Pane for Reader {
    fn scopes(&self) -> Vec<Scope> {
        match self.file {
            Some(_) => vec![Scope::Linked, Scope::Search, Scope::Code, Scope::Moving],
            None => vec![Scope::Reader, Scope::Search, Scope::Moving],
        }
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        match (action, self.pager.link()) {
            (Action::Back, _) => cx.close(),
            (Action::Copy, _) if !self.loading.is_busy() => cx.copy(self.text.clone(), "the text"),
            (Action::Accept, Some(&Link::Change(change))) => {
                cx.request(Request::Reveal(Target { change, file: self.file.clone(), hunk: None }));
            }
            _ => drop(self.pager.act(action, cx)),
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        self.pager.search(text, cx);
    }

    fn update(&mut self, _: &mut Context) {
        match self.loading.take() {
            Some(Ok(page)) => {
                self.pager.show(page.document);
                self.pager.go_to_row(page.row, 5);
                self.text = page.text;
            }
            Some(Err(error)) => *self = Self::of_report(&errors::report(&error)),
            None => {}
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let width = TEXT_WIDTH.min(area.width.saturating_sub(4));
        let height = self.pager.height(width.saturating_sub(2), area.height).saturating_add(2);
        let popup = match self.file {
            Some(_) => canvas.popup(area, area.width, area.height),
            None => canvas.popup(area, width, height),
        };
        let inside = canvas.panel(popup, self.title.clone(), Focus::Here);
        self.pager.draw(inside, canvas, cx);
    }
}
