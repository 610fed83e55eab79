//! Asks for a line of text.

use ratatui::layout::Rect;

use crate::tui::canvas::{Canvas, Focus, padded, split_bottom, split_left};
use crate::tui::document::{Document, Pager};
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::Field;

const WIDTH: u16 = 68;

type Answered = Box<dyn FnOnce(String, &mut Context)>;

/// A dialog with one field.
pub struct Ask {
    title: String,
    hint: Pager,
    field: Field,
    then: Option<Answered>,
}

impl Ask {
    pub fn new(
        title: &str,
        hint: &str,
        field: Field,
        then: impl FnOnce(String, &mut Context) + 'static,
    ) -> Self {
        let mut document = Document::default();
        document.add_prose(Rich::default(), Role::Dim, hint);
        Self {
            title: title.to_owned(),
            hint: Pager::of(document),
            field,
            then: Some(Box::new(then)),
        }
    }
}

impl Pane for Ask {
    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Typing]
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.field)
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        if matches!(action, Action::Accept | Action::Back) {
            cx.close();
        }
        if action == Action::Accept
            && let Some(then) = self.then.take()
        {
            then(self.field.text().trim().to_owned(), cx);
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let hint = self.hint.height(WIDTH.min(area.width).saturating_sub(2), 6);
        let popup = canvas.popup(area, WIDTH, hint + 3 + u16::from(hint > 0));
        let inside = canvas.panel(popup, rich(Role::Heading, &self.title), Focus::Here);
        let (above, line) = split_bottom(inside, 1);
        self.hint.draw(above, canvas, cx);
        let sign = canvas.line(padded(line), rich(Role::Key, "> "));
        self.field.draw(split_left(padded(line), sign.width).1, canvas);
    }
}
