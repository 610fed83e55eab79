//! The bisect view: its state, its keys and its layout.

use ratatui::layout::Rect;

use super::findings::Findings;
use super::job::{JobProgress, TestJob};
use super::progress;
use crate::app::App;
use crate::app::Caller;
use crate::app::bisect::{self, KnownGood};
use crate::app::test::{self, SuggestedCommand};
use crate::model::{ProjectPath, TestCommand};
use crate::tui::canvas::{Canvas, Focus, cells, padded, split_top};
use crate::tui::dialogs::{Ask, Menu, Preview};
use crate::tui::document::{Document, Link, Pager};
use crate::tui::jobs::{Job, Reply};
use crate::tui::keys::{Action, Motion, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Field, List, Split};

const INTRODUCTION: [&str; 3] = [
    "Press s to find the change that broke the tests",
    "whydid runs the command on past states in a scratch copy,",
    "so your files never move. Press t to run it just once, here.",
];

/// The view that runs the tests or a bisect, and shows each run and the result.
#[derive(Default)]
pub struct Bisect {
    suggested: Option<SuggestedCommand>,
    suggesting: Job<Option<SuggestedCommand>>,
    /// The command typed here. It stands in for the suggested one until the dashboard closes.
    typed: Option<TestCommand>,
    good: Option<KnownGood>,
    /// What to start as soon as there is a command that may be run.
    pending: Option<Task>,
    answers: Reply<Answer>,
    job: TestJob,
    findings: Option<Findings>,
    /// The runs, and then the result. While the last row is selected, the selection follows the job.
    list: List,
    row_count: usize,
    split: Split,
    pager: Pager,
    shown: Option<Page>,
}

/// What the user can start.
#[derive(Clone, Copy)]
enum Task {
    Test,
    Bisect,
}

/// What a dialog sends back to the view.
enum Answer {
    Command { text: String, then: Option<Task> },
    Good(Option<KnownGood>),
    Approved(Task),
}

/// Identifies what the pager shows, so that it is rebuilt only when that changes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Page {
    row: usize,
    /// The version of the job's progress. It is `None` once the row can change no more.
    version: Option<u64>,
}

impl Bisect {
    /// Returns whether tests are running, alone or in a bisect.
    pub fn is_running(&self) -> bool {
        self.job.is_running()
    }

    fn command(&self) -> Option<&TestCommand> {
        self.typed.as_ref().or(self.suggested.as_ref().map(|suggested| &suggested.command))
    }

    fn needs_approval(&self) -> bool {
        self.typed.is_none()
            && self.suggested.as_ref().is_some_and(|suggested| suggested.needs_approval)
    }

    fn ask_for_command(&self, then: Option<Task>, cx: &mut Context) {
        let answers = self.answers.clone();
        let field = Field::new(self.command().map_or("", |command| &command.text));
        let hint =
            "A shell command that exits with 0 when the tests pass. Settings saves one for good.";
        cx.open(Ask::new("Test command", hint, field, move |text, _| {
            answers.send(Answer::Command { text, then })
        }));
    }

    fn ask_for_good(&self, cx: &mut Context) {
        let answers = self.answers.clone();
        let hint = "The number, id or milestone of a change at which the tests passed. Leave it empty to have one looked for.";
        cx.open(Ask::new("Known good", hint, Field::default(), move |name, cx| {
            if name.is_empty() {
                return answers.send(Answer::Good(None));
            }
            cx.perform(
                "Looking it up",
                move |app| bisect::resolve_good(app, &Caller::default(), &name),
                move |good, _| answers.send(Answer::Good(Some(good))),
            );
        }));
    }

    fn ask_for_approval(&self, command: TestCommand, task: Task, cx: &mut Context) {
        let answers = self.answers.clone();
        let question = format!(
            "The project's config names a command that you have not run here:\n\n{}",
            command.text
        );
        let menu = Menu::new("Run this command?", &question).choice("No", "", |_| {});
        cx.open(menu.choice("Yes, now and in future", "", move |cx| {
            cx.perform(
                "Saving",
                move |app| test::approve_command(app, &command),
                move |(), _| answers.send(Answer::Approved(task)),
            );
        }));
    }

    /// Starts a task, or first asks for what it lacks: a command, or the user's approval of one.
    fn start(&mut self, task: Task, cx: &mut Context) {
        let Some(command) = self.command().cloned() else {
            return self.ask_for_command(Some(task), cx);
        };
        if self.needs_approval() {
            return self.ask_for_approval(command, task, cx);
        }
        self.job = match task {
            Task::Test => TestJob::test(command, cx),
            Task::Bisect => TestJob::bisect(command, self.good.map(|good| good.state), cx),
        };
        self.findings = None;
        self.shown = None;
        self.row_count = 0;
        self.list.selected = 0;
        self.split.leave_detail();
    }

    fn take_answer(&mut self, answer: Answer, cx: &mut Context) {
        match answer {
            Answer::Good(good) => self.good = good,
            Answer::Command { text, .. } if text.is_empty() => {
                self.typed = None;
                self.pending = None;
            }
            Answer::Command { text, then } => {
                let dir = match self.command() {
                    Some(command) => command.folder.clone(),
                    None => ProjectPath::root(),
                };
                self.typed = Some(TestCommand { text, folder: dir });
                self.pending = then;
            }
            Answer::Approved(task) => {
                self.pending = Some(task);
                self.refresh(cx);
            }
        }
    }

    /// Shows the culprit or the change under the cursor. With neither, Enter starts a bisect.
    fn accept(&mut self, cx: &mut Context) {
        if let Some(target) = self.findings.as_ref().and_then(|findings| findings.culprit.clone()) {
            cx.request(Request::Reveal(target));
        } else if self.split.is_in_detail
            && let Some(&Link::Change(change)) = self.pager.link()
        {
            cx.request(Request::Reveal(change.into()));
        } else {
            self.pending = Some(Task::Bisect);
        }
    }

    fn undo_culprit(&self, cx: &mut Context) {
        match self.findings.as_ref().and_then(|findings| findings.undo.clone()) {
            Some(undo) => Preview::open(undo, cx),
            None => cx.say("There is nothing to undo: its edits are no longer there"),
        }
    }

    /// Brings the list and the pager up to the job's progress.
    fn follow_job(&mut self) {
        let progress = self.job.progress();
        let row_count = progress.runs.len() + usize::from(self.findings.is_some());
        if self.list.selected + 1 >= self.row_count {
            self.list.selected = row_count.saturating_sub(1);
        }
        self.row_count = row_count;

        let run = progress.runs.get(self.list.selected);
        let is_live = self.findings.is_none() && run.is_none_or(|run| run.result.is_none());
        let page = Page { row: self.list.selected, version: is_live.then_some(progress.version) };
        if self.shown == Some(page) {
            return;
        }
        self.shown = Some(page);

        match (run, &self.findings, &progress.setup) {
            (Some(run), ..) => self.pager.show(Document::of_text(&run.output)),
            (None, Some(findings), _) => self.pager.show(findings.document.clone()),
            (None, None, Some(setup)) => self.pager.show(progress::setup_page(setup)),
            (None, None, None) => self.pager.show(Document::of_text(&progress.output)),
        }
        // A bisect's report is read from its top, and the tests' output from its end.
        if !self.shows_report(&progress) {
            self.pager.scroll(Motion::Last);
        }
    }

    /// Returns whether the selected row is the result of a bisect.
    fn shows_report(&self, progress: &JobProgress) -> bool {
        self.findings.is_some()
            && progress.setup.is_some()
            && self.list.selected >= progress.runs.len()
    }

    /// Draws the panel with the command and the status, and returns the room below it.
    fn draw_header(&self, area: Rect, canvas: &mut Canvas) -> Rect {
        let progress = self.job.progress();
        let command = match self.command() {
            Some(command) => rich(Role::Strong, &command.text),
            None => rich(Role::Warning, "none was found: press e to give one"),
        };
        let mut lines = vec![label("Command").then(command)];
        if let Some(good) = self.good {
            let name = good.change.map_or(good.state.to_string(), |id| id.to_string());
            lines.push(label("Known good").and(Role::Id, name));
        }
        if let Some(setup) = &progress.setup
            && !setup.copied.is_empty()
        {
            let paths = setup.copied.iter().map(|path| rich(Role::Text, path));
            lines.push(label("Tests see").then(Rich::join(paths, ", ")));
        }
        let bar = progress::range_bar(&progress, usize::from(area.width).saturating_sub(4));
        if !bar.is_empty() && (self.findings.is_none() || area.height > 30) {
            lines.push(bar);
        }
        if let Some(findings) = &self.findings {
            lines.push(findings.headline.clone());
        } else if self.is_running() {
            lines.push(progress::status(&progress));
        }

        let (top, below) = split_top(area, cells(lines.len() + 2));
        let inside = canvas.panel(top, rich(Role::Strong, "Find what broke"), Focus::Elsewhere);
        canvas.lines(padded(inside), lines);
        below
    }
}

fn label(text: &str) -> Rich {
    rich(Role::Dim, format!("{text:12}"))
}

impl Pane for Bisect {
    fn scopes(&self) -> Vec<Scope> {
        let mut scopes = Vec::new();
        if self.findings.as_ref().is_some_and(|findings| findings.culprit.is_some()) {
            scopes.push(Scope::Culprit);
        }
        scopes.push(if self.is_running() { Scope::BisectRunning } else { Scope::BisectIdle });
        scopes.extend([Scope::Panes, Scope::Moving]);
        scopes
    }

    fn refresh(&mut self, cx: &mut Context) {
        cx.load(&self.suggesting, |app: &App| {
            let dir = std::env::current_dir().unwrap_or_else(|_| app.root().to_owned());
            test::suggest_command(app, &dir)
        });
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        let is_for_pager = self.split.route(action) || self.job.progress().runs.is_empty();
        match action {
            Action::Accept => self.accept(cx),
            Action::Undo => self.undo_culprit(cx),
            Action::RunTests if self.is_running() => {
                cx.say("Tests are running already. x cancels them.")
            }
            Action::RunTests => self.pending = Some(Task::Test),
            Action::Start => self.pending = Some(Task::Bisect),
            Action::Edit => self.ask_for_command(None, cx),
            Action::SetGood => self.ask_for_good(cx),
            Action::Stop => self.job.cancel(),
            Action::Back => self.split.leave_detail(),
            _ if is_for_pager => {
                self.pager.act(action, cx);
            }
            _ => {
                self.list.act(action, self.row_count);
            }
        }
    }

    fn update(&mut self, cx: &mut Context) {
        if let Some(suggested) = self.suggesting.take() {
            self.suggested = suggested;
        }
        if let Some(answer) = self.answers.take() {
            self.take_answer(answer, cx);
        }
        if !self.suggesting.is_busy()
            && let Some(task) = self.pending.take()
        {
            self.start(task, cx);
        }
        if let Some(findings) = self.job.take_findings() {
            cx.request(Request::Announce(findings.headline.clone()));
            self.findings = Some(findings);
            self.shown = None;
        }
        self.follow_job();
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let area = self.draw_header(area, canvas);
        if self.findings.is_none() && !self.is_running() {
            let inside = canvas.panel(area, Rich::default(), Focus::Elsewhere);
            return canvas.notice(inside, &INTRODUCTION);
        }
        let unfinished = progress::unfinished_mark(&self.job);
        let progress = self.job.progress();
        let mut pager_area = area;
        if !progress.runs.is_empty() {
            // On a small screen the result needs the room more than the runs do.
            let share = if self.findings.is_some() { 6 } else { 3 };
            self.split.arrange(area, self.row_count.min(usize::from(area.height) / share));
            pager_area = self.split.detail;
            let title = rich(Role::Strong, "Runs");
            let inside = canvas.panel(self.split.list, title, self.split.list_focus());
            self.list.draw((inside, 1), self.row_count, canvas, |index, width| {
                match progress.runs.get(index) {
                    Some(run) => vec![progress::run_row(run, &unfinished, width)],
                    None => vec![rich(Role::Strong, "    Result")],
                }
            });
        }
        let title = if self.shows_report(&progress) { "Result" } else { "Output" };
        let has_focus = self.split.is_in_detail || progress.runs.is_empty();
        let focus = if has_focus { Focus::Here } else { Focus::Elsewhere };
        let inside = canvas.panel(pager_area, rich(Role::Strong, title), focus);
        self.pager.has_cursor = self.split.is_in_detail;
        self.pager.draw(inside, canvas, cx);
    }
}
