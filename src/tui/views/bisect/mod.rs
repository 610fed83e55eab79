//! Running the tests, and finding the change that broke them.

mod findings;
mod progress;
mod search;

use ratatui::layout::Rect;

use self::findings::Findings;
use self::search::Search;
use crate::app::App;
use crate::engine::query;
use crate::model::{ProjectPath, StateId, TestCommand};
use crate::sandbox::{self, Suggested};
use crate::tui::canvas::{Canvas, padded, split_top};
use crate::tui::dialogs::{Ask, Menu, Preview, Proposal};
use crate::tui::document::{Document, Link, Pager};
use crate::tui::jobs::{Job, Reply};
use crate::tui::keys::{Action, Motion, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Field, List, Split};

#[derive(Default)]
pub struct Bisect {
    suggested: Option<Suggested>,
    suggesting: Job<Option<Suggested>>,
    /// Typed here, it stands in for the suggested one until the dashboard closes.
    typed: Option<TestCommand>,
    good: Option<(StateId, String)>,
    /// What to start as soon as there is a command that may be run.
    intent: Option<Action>,
    answers: Reply<Answer>,
    search: Search,
    findings: Option<Findings>,
    /// The runs, and then the result. While the last is selected, the selection follows the search.
    list: List,
    rows: usize,
    split: Split,
    pager: Pager,
    /// The row and the version of the search that the pager shows.
    shown: Option<(usize, u64)>,
}

enum Answer {
    Command(String, Option<Action>),
    Good(Option<(StateId, String)>),
    Approved(Action),
}

impl Bisect {
    pub fn is_running(&self) -> bool {
        self.search.is_running()
    }

    fn command(&self) -> Option<&TestCommand> {
        self.typed.as_ref().or(self.suggested.as_ref().map(|it| &it.command))
    }

    fn ask_for_command(&self, then: Option<Action>, cx: &mut Context) {
        let answers = self.answers.clone();
        let field = Field::new(self.command().map_or("", |command| &command.text));
        let hint =
            "A shell command that exits with 0 when the tests pass. Settings saves one for good.";
        cx.open(Ask::new("Test command", hint, field, move |text, _| {
            answers.send(Answer::Command(text, then))
        }));
    }

    fn ask_for_good(&self, cx: &mut Context) {
        let answers = self.answers.clone();
        let hint = "The number, id or milestone of a change at which the tests passed. Leave it empty to have one looked for.";
        cx.open(Ask::new("Known good", hint, Field::default(), move |name, cx| {
            let resolve = move |engine: &App| match name.is_empty() {
                true => Ok(None),
                false => {
                    let snapshot = engine.snapshot()?;
                    let state = query::resolve_point(&snapshot, &name)?.state();
                    Ok(Some((state, query::change_at(&snapshot, state)?.id.to_string())))
                }
            };
            cx.perform("Looking it up", resolve, move |good, _| answers.send(Answer::Good(good)));
        }));
    }

    fn ask_for_approval(&self, text: String, action: Action, cx: &mut Context) {
        let answers = self.answers.clone();
        let question =
            format!("The project's config names a command that you have not run here:\n\n{text}");
        cx.open(Menu::new("Run this command?", &question).choice("No", "", |_| {}).choice(
            "Yes, now and in future",
            "",
            move |cx| {
                let approve = move |engine: &App| sandbox::approve_test_command(engine, &text);
                cx.perform("Saving", approve, move |(), _| answers.send(Answer::Approved(action)));
            },
        ));
    }

    fn start(&mut self, action: Action, cx: &mut Context) {
        let Some(command) = self.command().cloned() else {
            return self.ask_for_command(Some(action), cx);
        };
        if self.typed.is_none() && self.suggested.as_ref().is_some_and(|it| it.needs_approval) {
            return self.ask_for_approval(command.text, action, cx);
        }
        self.search = match action {
            Action::RunTests => Search::test(command, cx),
            _ => Search::bisect(command, self.good.as_ref().map(|(state, _)| *state), cx),
        };
        (self.findings, self.shown, self.rows, self.list.selected) = (None, None, 0, 0);
        self.split.leave_detail();
    }

    fn take_answer(&mut self, answer: Answer, cx: &mut Context) {
        match answer {
            Answer::Good(good) => self.good = good,
            Answer::Command(text, then) => {
                let folder = self.command().map_or_else(ProjectPath::root, |it| it.folder.clone());
                self.typed = (!text.is_empty()).then_some(TestCommand { text, folder });
                self.intent = then.filter(|_| self.typed.is_some());
            }
            Answer::Approved(action) => {
                self.intent = Some(action);
                self.refresh(cx);
            }
        }
    }

    /// Brings the list and the pager up to what the search has told.
    fn follow(&mut self) {
        let told = self.search.told();
        let rows = told.trials.len() + usize::from(self.findings.is_some());
        if self.list.selected + 1 >= self.rows {
            self.list.selected = rows.saturating_sub(1);
        }
        self.rows = rows;
        let (row, trial) = (self.list.selected, told.trials.get(self.list.selected));
        let is_live = self.findings.is_none() && trial.is_none_or(|trial| trial.end.is_none());
        let version = Some((row, if is_live { told.version } else { u64::MAX }));
        if std::mem::replace(&mut self.shown, version) == version {
            return;
        }
        let findings = self.findings.as_ref().filter(|_| trial.is_none());
        match (findings, trial, &told.setup) {
            (Some(findings), ..) => self.pager.show(findings.document.clone()),
            (_, Some(trial), _) => self.pager.show(Document::of_text(&trial.output)),
            (.., Some(setup)) => self.pager.show(progress::setup_page(setup)),
            _ => self.pager.show(Document::of_text(&told.output)),
        }
        if findings.is_none() || told.setup.is_none() {
            self.pager.scroll(Motion::Last);
        }
    }

    /// Returns the room below.
    fn draw_request(&self, area: Rect, canvas: &mut Canvas) -> Rect {
        let told = self.search.told();
        let label = |text| rich(Role::Dim, format!("{text:12}"));
        let command = match self.command() {
            Some(command) => rich(Role::Strong, &command.text),
            None => rich(Role::Warning, "none was found: press e to give one"),
        };
        let good = self.good.as_ref().map(|(_, id)| label("Known good").and(Role::Id, id));
        let copied =
            told.setup.iter().flat_map(|setup| &setup.copied).map(|path| rich(Role::Text, path));
        let copied = Some(Rich::join(copied, ", "))
            .filter(|it| !it.is_empty())
            .map(|it| label("Tests see").then(it));
        let status = self.findings.as_ref().map(|it| it.headline.clone());
        let status = status.or(self.is_running().then(|| progress::status(&told)));
        let bar = Some(progress::range_bar(&told, usize::from(area.width).saturating_sub(4)));
        let lines = [
            Some(label("Command").then(command)),
            good,
            copied,
            bar.filter(|it| !it.is_empty() && (self.findings.is_none() || area.height > 30)),
            status,
        ];
        let lines: Vec<_> = lines.into_iter().flatten().collect();
        let (top, below) = split_top(area, lines.len() as u16 + 2);
        let inside = canvas.panel(top, rich(Role::Strong, "Find what broke"), false);
        canvas.lines(padded(inside), lines);
        below
    }
}

impl Pane for Bisect {
    fn scopes(&self) -> Vec<Scope> {
        let found =
            self.findings.as_ref().and_then(|it| it.culprit.as_ref()).map(|_| Scope::Culprit);
        let own = if self.is_running() { Scope::BisectRunning } else { Scope::BisectIdle };
        found.into_iter().chain([own, Scope::Panes, Scope::Moving]).collect()
    }

    fn refresh(&mut self, cx: &mut Context) {
        cx.load(&self.suggesting, |engine| {
            let here =
                std::env::current_dir().ok().and_then(|it| engine.location().project_path(&it));
            sandbox::test_command(engine, &here.unwrap_or_default())
        });
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        let is_for_detail = self.split.route(action) || self.search.told().trials.is_empty();
        let culprit = self.findings.as_ref().and_then(|it| it.culprit.clone());
        match (action, culprit, self.pager.link().filter(|_| self.split.is_in_detail)) {
            (Action::Accept, Some((target, _)), _) => cx.request(Request::Reveal(target)),
            (Action::Accept, _, Some(&Link::Change(change))) => {
                cx.request(Request::Reveal(change.into()))
            }
            (Action::Undo, Some((_, request)), _) => {
                Preview::open(Proposal::Undo(request, None), cx)
            }
            (Action::RunTests, ..) if self.is_running() => {
                cx.say("Tests are running already. x cancels them.")
            }
            (Action::Start | Action::Accept | Action::RunTests, ..) => self.intent = Some(action),
            (Action::Edit, ..) => self.ask_for_command(None, cx),
            (Action::SetGood, ..) => self.ask_for_good(cx),
            (Action::Stop, ..) => self.search.cancel(),
            (Action::Back, ..) => self.split.leave_detail(),
            _ if is_for_detail => drop(self.pager.act(action, cx)),
            _ => drop(self.list.act(action, self.rows)),
        }
    }

    fn update(&mut self, cx: &mut Context) {
        self.suggested = self.suggesting.take().unwrap_or(self.suggested.take());
        if let Some(answer) = self.answers.take() {
            self.take_answer(answer, cx);
        }
        if let Some(action) = self.intent.take_if(|_| !self.suggesting.is_busy()) {
            self.start(action, cx);
        }
        if let Some(findings) = self.search.take_findings() {
            cx.request(Request::Announce(findings.headline.clone()));
            (self.findings, self.shown) = (Some(findings), None);
        }
        self.follow();
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let area = self.draw_request(area, canvas);
        let is_running = self.is_running();
        let told = self.search.told();
        if self.findings.is_none() && !is_running {
            let inside = canvas.panel(area, Rich::default(), false);
            return canvas.notice(
                inside,
                &[
                    "Press s to find the change that broke the tests",
                    "whydid runs the command on past states in a scratch copy,",
                    "so your files never move. Press t to run it just once, here.",
                ],
            );
        }
        let mut detail = area;
        if !told.trials.is_empty() {
            // On a small screen the result needs the room more than the runs do.
            let share = if self.findings.is_some() { 6 } else { 3 };
            self.split.arrange(area, self.rows.min(usize::from(area.height) / share));
            detail = self.split.detail;
            let inside =
                canvas.panel(self.split.list, rich(Role::Strong, "Runs"), !self.split.is_in_detail);
            self.list.draw((inside, 1), self.rows, canvas, |index, width| {
                match told.trials.get(index) {
                    Some(trial) => vec![progress::trial_row(trial, is_running, width)],
                    None => vec![rich(Role::Strong, "    Result")],
                }
            });
        }
        let is_result = self.findings.is_some()
            && told.setup.is_some()
            && self.list.selected >= told.trials.len();
        let title = rich(Role::Strong, if is_result { "Result" } else { "Output" });
        let inside = canvas.panel(detail, title, self.split.is_in_detail || told.trials.is_empty());
        self.pager.has_cursor = self.split.is_in_detail;
        self.pager.draw(inside, canvas, cx);
    }
}
