//! What views and dialogs have in common, and what they may ask of the rest.

use anyhow::Result;
use ratatui::layout::Rect;

use super::canvas::Canvas;
use super::document::Presentation;
use super::jobs::{Job, Waker};
use super::keys::{Action, Scope};
use super::rich::{Rich, one_line, rich};
use super::theme::Role;
use super::widgets::Field;
use crate::app::{App, errors};
use crate::model::{ChangeId, ErrorReport, ProjectPath};

/// A view or a dialog. None of these methods may touch the disk: that is for a [`Job`].
pub trait Pane {
    /// Returns the sets of keys in force, the most particular first.
    fn scopes(&self) -> Vec<Scope>;

    fn act(&mut self, action: Action, cx: &mut Context);

    /// Draws the pane. A view fills `area`; a dialog takes what it needs of it.
    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context);

    /// Loads what the pane shows: when it comes into view, and whenever the history has moved.
    fn refresh(&mut self, _cx: &mut Context) {}

    /// Collects the answers of its jobs.
    fn update(&mut self, _cx: &mut Context) {}

    fn search(&mut self, _text: &str, _cx: &mut Context) {}

    /// Returns whether a dialog has ended by itself, which it may even under another.
    fn is_over(&self) -> bool {
        false
    }

    /// Returns the field that typing goes to, if there is one.
    fn field(&mut self) -> Option<&mut Field> {
        None
    }
}

/// What to do on the UI thread once some work has ended.
type Continuation = Box<dyn FnOnce(&mut Context) + Send>;

/// What a pane asks of the rest of the dashboard.
pub enum Request {
    Open(Box<dyn Pane>),
    /// Shows an error in a dialog.
    Fail(ErrorReport),
    /// Closes the top dialog.
    Close,
    /// Takes the bottom bar until the next key.
    Say(Rich),
    /// Says that files have been written, and clears the marks in the lists.
    Written(Rich),
    /// Gives news of the tests, unless their own view is showing it.
    Announce(Rich),
    Search(String),
    Reveal(Target),
    Refresh,
    Terminal(Errand),
}

/// What only the owner of the terminal can do.
pub enum Errand {
    Copy(String),
    /// Runs another program on the terminal.
    Lend(Box<dyn FnOnce() -> Result<()>>),
    Suspend,
    Repaint,
    Quit {
        leaves_daemon: bool,
    },
}

/// A place in the Changes view.
#[derive(Clone)]
pub struct Target {
    pub change: ChangeId,
    pub file: Option<ProjectPath>,
    pub hunk: Option<usize>,
}

impl From<ChangeId> for Target {
    fn from(change: ChangeId) -> Self {
        Self { change, file: None, hunk: None }
    }
}

/// What every pane is handed: the project, and the means to start jobs and make requests.
pub struct Context {
    pub app: App,
    pub waker: Waker,
    pub presentation: Presentation,
    /// The undo, restore or fork last made here.
    pub last_operation: Option<ChangeId>,
    pub requests: Vec<Request>,
    /// Writes under way, each with what to call it. Quitting waits for them.
    tasks: Vec<(&'static str, Job<Continuation>)>,
}

impl Context {
    pub fn new(app: App, waker: Waker) -> Self {
        Self {
            app,
            waker,
            presentation: Presentation::default(),
            last_operation: None,
            requests: Vec::new(),
            tasks: Vec::new(),
        }
    }

    /// Runs the continuation of each task that has ended.
    pub fn update(&mut self) {
        let mut continuations = Vec::new();
        self.tasks.retain(|(_, job)| match job.take() {
            Some(continuation) => {
                continuations.push(continuation);
                false
            }
            None => true,
        });
        for continuation in continuations {
            continuation(self);
        }
    }

    /// Returns what the oldest task under way is called.
    pub fn doing(&self) -> Option<&'static str> {
        self.tasks.first().map(|(doing, _)| *doing)
    }

    pub fn wait_for_tasks(&self) {
        for (_, job) in &self.tasks {
            job.wait();
        }
    }

    pub fn request(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub fn open(&mut self, dialog: impl Pane + 'static) {
        self.request(Request::Open(Box::new(dialog)));
    }

    pub fn close(&mut self) {
        self.request(Request::Close);
    }

    /// Puts a warning in the bottom bar.
    pub fn say(&mut self, text: &str) {
        self.request(Request::Say(rich(Role::Warning, text)));
    }

    /// Puts news of a success in the bottom bar.
    pub fn report(&mut self, text: &str) {
        self.request(Request::Say(rich(Role::Good, "✓ ").and(Role::Strong, text)));
    }

    /// Shows an error in a dialog.
    pub fn fail(&mut self, error: &anyhow::Error) {
        self.request(Request::Fail(errors::report(error)));
    }

    /// Returns a job's answer, if it has come and is no error. An error goes to the bottom bar.
    pub fn or_say<T>(&mut self, answer: Option<Result<T>>) -> Option<T> {
        match answer? {
            Ok(value) => Some(value),
            Err(error) => {
                self.say(&one_line(&errors::report(&error).to_string()));
                None
            }
        }
    }

    pub fn lend_terminal(&mut self, work: impl FnOnce() -> Result<()> + 'static) {
        self.request(Request::Terminal(Errand::Lend(Box::new(work))));
    }

    pub fn copy(&mut self, text: String, what: &str) {
        self.request(Request::Terminal(Errand::Copy(text)));
        self.report(&format!("Copied {what}"));
    }

    /// Reads in the background. A newer request to the same job replaces this one.
    pub fn load<T: Send + 'static>(
        &self,
        job: &Job<T>,
        work: impl FnOnce(&App) -> T + Send + 'static,
    ) {
        let app = self.app.clone();
        job.start(&self.waker, move || work(&app));
    }

    /// Does something in the background that must not be dropped, then shows its error or goes on.
    pub fn perform<T: Send + 'static>(
        &mut self,
        doing: &'static str,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
        then: impl FnOnce(T, &mut Context) + Send + 'static,
    ) {
        let job = Job::<Continuation>::default();
        self.load(&job, |app| match super::jobs::uninterrupted(|| work(app)) {
            Ok(value) => Box::new(|cx| then(value, cx)),
            Err(error) => Box::new(move |cx| cx.fail(&error)),
        });
        self.tasks.push((doing, job));
    }
}
