//! Asks for one of a few choices.

use ratatui::layout::Rect;

use crate::tui::canvas::{Canvas, Focus, cells, split_top};
use crate::tui::document::{Document, Pager};
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane};
use crate::tui::rich::rich;
use crate::tui::theme::Role;
use crate::tui::widgets::List;

const WIDTH: u16 = 68;

/// A dialog with a question and a list of answers.
pub struct Menu {
    title: String,
    question: Pager,
    choices: Vec<Choice>,
    list: List,
    own_keys: Option<Scope>,
}

struct Choice {
    label: String,
    note: String,
    chosen: Box<dyn FnOnce(&mut Context)>,
}

impl Menu {
    pub fn new(title: &str, question: &str) -> Self {
        let question = Pager::of(Document::of_text(question));
        Self {
            title: title.to_owned(),
            question,
            choices: Vec::new(),
            list: List::default(),
            own_keys: None,
        }
    }

    /// Adds an answer, with a remark beside it and what to do if it is chosen.
    pub fn choice(
        mut self,
        label: &str,
        note: &str,
        chosen: impl FnOnce(&mut Context) + 'static,
    ) -> Self {
        self.choices.push(Choice {
            label: label.to_owned(),
            note: note.to_owned(),
            chosen: Box::new(chosen),
        });
        self
    }

    /// Adds a set of keys to those of every menu.
    pub fn with_keys(self, scope: Scope) -> Self {
        Self { own_keys: Some(scope), ..self }
    }

    /// Starts on the choice with this label.
    pub fn starting_at(mut self, label: &str) -> Self {
        self.list.selected =
            self.choices.iter().position(|choice| choice.label == label).unwrap_or(0);
        self
    }
}

impl Pane for Menu {
    fn scopes(&self) -> Vec<Scope> {
        self.own_keys.into_iter().chain([Scope::Menu, Scope::Moving]).collect()
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        if let Action::Scroll(motion) = action {
            return self.question.scroll(motion);
        }
        let has_moved = self.list.act(action, self.choices.len());
        let is_chosen = action == Action::Accept || has_moved && matches!(action, Action::Click(_));
        if is_chosen || action == Action::Back {
            cx.close();
        }
        if is_chosen && self.list.selected < self.choices.len() {
            (self.choices.remove(self.list.selected).chosen)(cx);
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let around = cells(self.choices.len() + 3);
        let room = area.height.saturating_sub(around).max(1);
        let question = self.question.height(WIDTH.min(area.width).saturating_sub(2), room + 1);
        let is_cut = question > room;
        let question = question.min(room);
        let gap = u16::from(question > 0);
        let popup = canvas.popup(area, WIDTH, question.saturating_add(around) + gap - 1);
        let inside = canvas.panel(popup, rich(Role::Heading, &self.title), Focus::Here);
        let (above, rest) = split_top(inside, question);
        let (gap, below) = split_top(rest, gap);
        self.question.draw(above, canvas, cx);
        if is_cut {
            canvas
                .line(gap, rich(Role::Warning, " This is not all of it: J and K scroll the text."));
        }
        self.list.draw((below, 1), self.choices.len(), canvas, |index, width| {
            let Choice { label, note, .. } = &self.choices[index];
            vec![
                rich(Role::Strong, format!(" {label}"))
                    .spread(rich(Role::Dim, format!("{note} ")), width),
            ]
        });
    }
}
