//! The views, the one stack of dialogs over them, and the way from an event to a pane.

use crossterm::event::{
    Event, KeyCode, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::appearance::Appearance;
use super::canvas::{Canvas, split_bottom};
use super::chrome::{self, Header};
use super::dialogs::{self, Ask, Reader};
use super::keys::{self, Action, Motion, Scope, View};
use super::pane::{Context, Errand, Pane, Request};
use super::project;
use super::rich::{Rich, rich};
use super::theme::Role;
use super::views::Views;
use super::widgets::Field;

const MIN_WIDTH: u16 = 30;
const MIN_HEIGHT: u16 = 8;

/// Holds all that is on the screen.
pub struct Ui {
    pub cx: Context,
    pub appearance: Appearance,
    header: Header,
    views: Views,
    dialogs: Vec<Box<dyn Pane>>,
    /// What the bottom bar says in place of the keys.
    message: Option<Rich>,
    /// The clickable places of the last frame.
    buttons: Vec<(Rect, Action)>,
    /// What the event loop is to do next.
    pub errands: Vec<Errand>,
    /// Whether this process is what records the project.
    pub is_the_watcher: bool,
}

impl Ui {
    pub fn new(mut cx: Context) -> Self {
        let appearance = Appearance::new(&mut cx);
        let mut ui = Self {
            cx,
            appearance,
            header: Header::default(),
            views: Views::default(),
            dialogs: Vec::new(),
            message: None,
            buttons: Vec::new(),
            errands: Vec::new(),
            is_the_watcher: false,
        };
        ui.views.current().refresh(&mut ui.cx);
        ui
    }

    /// Reloads what is on the screen, after the history has moved.
    pub fn refresh(&mut self) {
        self.views.current().refresh(&mut self.cx);
        self.header.refresh(&self.cx);
        self.appearance.refresh(&self.cx);
    }

    /// Returns the pane that has the keys.
    fn front(&mut self) -> (&mut dyn Pane, &mut Context) {
        match self.dialogs.last_mut() {
            Some(dialog) => (dialog.as_mut(), &mut self.cx),
            None => (self.views.current(), &mut self.cx),
        }
    }

    /// Returns the sets of keys in force, the most particular first.
    fn scopes(&mut self) -> Vec<Scope> {
        let mut scopes = self.front().0.scopes();
        if self.dialogs.is_empty() {
            scopes.push(Scope::Project);
        }
        scopes.push(Scope::Anywhere);
        scopes
    }

    /// Acts on a key, a click or a paste.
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
                if was_typed { None } else { keys::lookup(&self.scopes(), &keys::name_of(key)) }
            }
            Event::Mouse(mouse) => self.mouse_action(mouse),
            Event::Paste(text) => {
                // Anywhere but in a field, pasted letters would act as keys.
                if let Some(field) = self.front().0.field() {
                    field.paste(&text);
                }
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

    fn mouse_action(&self, mouse: MouseEvent) -> Option<Action> {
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
        for view in self.views.all() {
            view.update(&mut self.cx);
        }
        for dialog in &mut self.dialogs {
            dialog.update(&mut self.cx);
        }
        self.dialogs.retain(|dialog| !dialog.is_over());
        self.serve_requests();
    }

    /// Carries out what panes have asked for, including what that leads them to ask.
    fn serve_requests(&mut self) {
        while !self.cx.requests.is_empty() {
            match self.cx.requests.remove(0) {
                Request::Open(dialog) => self.dialogs.push(dialog),
                Request::Fail(report) => self.dialogs.push(Box::new(Reader::of_report(&report))),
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
        let mut canvas = Canvas::new(area, &theme, self.cx.app.now());
        if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
            canvas.notice(area, &["Too small", "Enlarge the window"]);
            return canvas.buffer;
        }
        let (rest, bar) = split_bottom(area, 1);
        let busy = self.views.bisect.is_running().then_some(View::Bisect);
        let body = self.header.draw(rest, self.views.shown, busy, &mut canvas);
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
