//! The views, the one stack of dialogs over them, and the way from an event to a pane.

use crossterm::event::{
    Event, KeyCode, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::appearance::Appearance;
use super::canvas::{Canvas, split_bottom};
use super::chrome::{self, Header};
use super::dialogs::{self, Ask};
use super::keys::{self, Action, Motion, Scope, View};
use super::pane::{Context, Errand, Pane, Request};
use super::project;
use super::rich::{Rich, rich};
use super::theme::Role;
use super::views::Views;
use super::widgets::Field;
use crate::model::Time;

const SMALLEST: (u16, u16) = (30, 8);

pub struct Ui {
    pub cx: Context,
    pub appearance: Appearance,
    header: Header,
    views: Views,
    dialogs: Vec<Box<dyn Pane>>,
    message: Option<Rich>,
    buttons: Vec<(Rect, Action)>,
    pub errands: Vec<Errand>,
    pub is_the_watcher: bool,
}

impl Ui {
    pub fn new(mut cx: Context) -> Self {
        let appearance = Appearance::new(&mut cx);
        let (header, views, dialogs, message, buttons, errands) = Default::default();
        let mut ui = Self {
            cx,
            appearance,
            header,
            views,
            dialogs,
            message,
            buttons,
            errands,
            is_the_watcher: false,
        };
        ui.views.current().refresh(&mut ui.cx);
        ui
    }

    pub fn refresh(&mut self) {
        self.views.current().refresh(&mut self.cx);
        self.header.refresh(&self.cx);
        self.appearance.refresh(&self.cx);
    }

    /// The pane that has the keys.
    fn front(&mut self) -> (&mut dyn Pane, &mut Context) {
        match self.dialogs.last_mut() {
            Some(dialog) => (dialog.as_mut(), &mut self.cx),
            None => (self.views.current(), &mut self.cx),
        }
    }

    fn scopes(&mut self) -> Vec<Scope> {
        let mut scopes = self.front().0.scopes();
        scopes.extend(self.dialogs.is_empty().then_some(Scope::Project));
        scopes.push(Scope::Anywhere);
        scopes
    }

    pub fn handle(&mut self, event: Event) {
        let action = match event {
            // Esc and the next key look like Alt when a slow link delivers them together.
            Event::Key(key)
                if key.modifiers - KeyModifiers::SHIFT == KeyModifiers::ALT && cfg!(unix) =>
            {
                self.handle(Event::Key(KeyCode::Esc.into()));
                return self.handle(Event::Key(key.code.into()));
            }
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                let was_typed = self.front().0.field().is_some_and(|field| field.press(key));
                keys::lookup(&self.scopes(), &keys::name_of(key)).filter(|_| !was_typed)
            }
            Event::Mouse(mouse) => self.pointed_at(mouse),
            Event::Paste(text) => {
                // Anywhere but in a field, pasted letters would act as keys.
                self.front().0.field().into_iter().for_each(|field| field.paste(&text));
                None
            }
            _ => None,
        };
        if let Some(action) = action {
            self.message = None;
            self.act(action);
            self.serve_requests();
            self.update();
        }
    }

    fn pointed_at(&self, mouse: MouseEvent) -> Option<Action> {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                let button = self.buttons.iter().rfind(|(area, _)| area.contains(at));
                Some(button.map_or(Action::Click(at), |(_, action)| *action))
            }
            MouseEventKind::ScrollUp => Some(Action::Wheel(at, Motion::Up)),
            MouseEventKind::ScrollDown => Some(Action::Wheel(at, Motion::Down)),
            _ => None,
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Help => {
                let help = dialogs::help(&self.scopes());
                self.cx.open(help);
            }
            Action::Search => {
                let search = |text, cx: &mut Context| cx.request(Request::Search(text));
                self.cx.open(Ask::new("Search", "", Field::default(), search));
            }
            Action::Show(view) => self.show(view),
            Action::RunTests => {
                self.show(View::Bisect);
                self.views.bisect.act(action, &mut self.cx);
            }
            Action::Suspend => self.errands.push(Errand::Suspend),
            Action::Repaint => self.errands.push(Errand::Repaint),
            Action::Quit if self.is_the_watcher && !self.scopes().contains(&Scope::Quitting) => {
                self.cx.open(project::quit_menu());
            }
            Action::Quit => self.errands.push(Errand::Quit { leaves_daemon: false }),
            _ if project::act(action, &mut self.cx) => {}
            _ => {
                let (pane, cx) = self.front();
                pane.act(action, cx);
            }
        }
    }

    fn show(&mut self, view: View) {
        self.views.shown = view;
        self.views.current().refresh(&mut self.cx);
    }

    /// Takes in whatever has finished in the background.
    pub fn update(&mut self) {
        self.cx.update();
        self.header.update();
        self.appearance.update(&mut self.cx);
        self.views.all().into_iter().for_each(|view| view.update(&mut self.cx));
        self.dialogs.iter_mut().for_each(|dialog| dialog.update(&mut self.cx));
        self.dialogs.retain(|dialog| !dialog.is_over());
        self.serve_requests();
    }

    fn serve_requests(&mut self) {
        while !self.cx.requests.is_empty() {
            match self.cx.requests.remove(0) {
                Request::Open(dialog) => self.dialogs.push(dialog),
                Request::Close => drop(self.dialogs.pop()),
                Request::Say(message) => self.message = Some(message),
                Request::Written(message) => {
                    self.message = Some(message);
                    self.views.changes.drop_marks();
                    self.views.timeline.drop_marks();
                }
                Request::Announce(_) if self.views.shown == View::Bisect => {}
                Request::Announce(news) => self.message = Some(rich(Role::Key, "3 ").then(news)),
                Request::Refresh => self.refresh(),
                Request::Terminal(errand) => self.errands.push(errand),
                Request::Search(text) => {
                    let (pane, cx) = self.front();
                    pane.search(&text, cx);
                }
                Request::Reveal(target) => {
                    self.dialogs.clear();
                    self.views.shown = View::Changes;
                    self.views.changes.reveal(target, &mut self.cx);
                }
            }
        }
    }

    pub fn draw(&mut self, area: Rect) -> Buffer {
        let theme = self.appearance.theme.clone();
        let mut canvas = Canvas::new(area, &theme, Time::now());
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            canvas.notice(area, &["Too small", "Enlarge the window"]);
            return canvas.buffer;
        }
        let (rest, bar) = split_bottom(area, 1);
        let body =
            self.header.draw(rest, self.views.shown, self.views.bisect.is_running(), &mut canvas);
        canvas.is_covered = !self.dialogs.is_empty();
        self.views.current().draw(body, &mut canvas, &self.cx);
        let count = self.dialogs.len();
        for (index, dialog) in self.dialogs.iter_mut().enumerate() {
            canvas.fade();
            canvas.is_covered = index + 1 < count;
            dialog.draw(body, &mut canvas, &self.cx);
        }
        let doing = self.cx.doing().map(|doing| rich(Role::Accent, format!("{doing}…")));
        let message = doing.or(self.message.clone());
        chrome::draw_bar(bar, &self.scopes(), message, &mut canvas);
        self.buttons = canvas.buttons;
        canvas.buffer
    }
}
