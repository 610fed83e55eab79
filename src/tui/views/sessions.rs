//! The agents' sessions, each as a conversation of prompts, replies and changes.

use anyhow::{Result, ensure};
use ratatui::layout::Rect;

use crate::app::App;
use crate::engine::rewind::UndoRequest;
use crate::engine::{query, record};
use crate::model::wording::counted;
use crate::model::{Session, Time};
use crate::reports::Work;
use crate::store::Snapshot;
use crate::tui::canvas::Canvas;
use crate::tui::describe::{self, Size};
use crate::tui::dialogs::{self, Preview, Proposal};
use crate::tui::document::{Document, Link, Pager};
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Lazy, List, Split};

#[derive(Default)]
pub struct Sessions {
    /// `None` until they have been read.
    sessions: Option<Vec<Session>>,
    listing: Job<Result<Vec<Session>>>,
    gists: Lazy<(String, Time), Gist>,
    list: List,
    split: Split,
    pager: Pager,
    /// The full name of the session whose log was last asked for, and of the one that is shown.
    wanted: Option<String>,
    shown: Option<String>,
    reading: Job<Result<Document>>,
}

#[derive(Default)]
struct Gist {
    first_prompt: String,
    prompts: usize,
    changes: usize,
}

impl Gist {
    fn key(session: &Session) -> (String, Time) {
        (session.full_name(), session.last_heard)
    }

    fn read(snapshot: &Snapshot, session: &Session) -> Result<Self> {
        let turns = query::session_turns(snapshot, session)?;
        Ok(Self {
            first_prompt: one_line(
                &turns.iter().find_map(|turn| turn.prompt()).unwrap_or_default(),
            ),
            prompts: turns.len(),
            changes: turns.iter().map(|turn| turn.changes.len()).sum(),
        })
    }
}

fn read_log(engine: &App, session: &Session) -> Result<Document> {
    let (snapshot, mut log) = (engine.snapshot()?, Document::default());
    for turn in query::session_turns(&snapshot, session)? {
        log.gap();
        let state = match turn.interrupted {
            true => rich(Role::Warning, "interrupted"),
            false => rich(Role::Good, if turn.is_running(Time::now()) { "● running" } else { "" }),
        };
        log.line(Rich::join([rich(Role::Dim, describe::clock(turn.started.time)), state], " · "));
        describe::add_prompt(&mut log, turn.prompt().as_deref().unwrap_or("(no prompt recorded)"));
        describe::add_reply(&mut log, turn.reply.as_deref().unwrap_or_default());
        for id in &turn.changes {
            let row = query::change_row(&snapshot, query::get_change(&snapshot, *id)?)?;
            let size = Size::of(&snapshot, std::slice::from_ref(&row.change))?;
            let name = rich(Role::Dim, "→ ").and(Role::Id, row.change.id);
            let line = Rich::join(
                [name, size.files(40), size.lines(), describe::status_badge(&row.clone().into())],
                "  ",
            );
            log.entry(line, Rich::default(), Some(Link::Change(row.change.id)));
        }
        if turn.changes.is_empty() {
            log.line(rich(Role::Dim, "  changed no files"));
        }
    }
    Ok(log)
}

fn undo(session: Session, cx: &mut Context) {
    let work = move |engine: &App| {
        record::catch_up(engine)?;
        let work = query::session_work(&engine.snapshot()?, &session)?;
        ensure!(
            !work.own.is_empty(),
            "there is nothing to undo: this session has no changes of its own that still stand"
        );
        let changes = work.own.iter().map(|change| change.id).collect();
        let note = (!work.shared.is_empty()).then(|| {
            format!(
                "{} stay: git moves, and edits that may be someone else's",
                counted(work.shared.len(), "change")
            )
        });
        Ok(Proposal::Undo(UndoRequest { changes, ..UndoRequest::default() }, note))
    };
    cx.perform("Reading the session", work, Preview::open);
}

impl Sessions {
    fn selected(&self) -> Option<&Session> {
        self.sessions.as_ref()?.get(self.list.selected)
    }

    fn row(&self, session: &Session, height: u16, now: Time, width: usize) -> Vec<Rich> {
        let lead = rich(Role::Dim, format!(" {:>3} ", describe::age(session.last_heard, now)))
            .then(rich(Role::Agent, &session.agent).fit(7))
            .and(Role::Text, ' ');
        let (indent, room) = (lead.width(), width.saturating_sub(lead.width() + 1));
        let Some(gist) = self.gists.get(&Gist::key(session)) else { return vec![lead] };
        let prompt = rich(Role::Text, &gist.first_prompt);
        let counts =
            format!("{}, {}", counted(gist.prompts, "prompt"), counted(gist.changes, "change"));
        let counts = rich(Role::Dim, counts);
        if height == 1 {
            return vec![lead.then(prompt.spread(counts, room))];
        }
        let id = rich(Role::Id, session.id.chars().take(8).collect::<String>());
        vec![lead.then(prompt.cut(room)), Rich::default().fit(indent).then(counts.spread(id, room))]
    }
}

impl Pane for Sessions {
    fn scopes(&self) -> Vec<Scope> {
        let own = if self.split.is_in_detail { Scope::SessionLog } else { Scope::SessionList };
        self.selected()
            .map_or(Vec::new(), |_| vec![own, Scope::Search, Scope::Panes, Scope::Moving])
    }

    fn refresh(&mut self, cx: &mut Context) {
        cx.load(&self.listing, |engine| query::list_sessions(&engine.snapshot()?));
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        let is_for_log = self.split.route(action);
        self.pager.has_cursor = self.split.is_in_detail;
        let Some(session) = self.selected().cloned() else { return };
        match (action, self.pager.link().filter(|_| is_for_log).cloned()) {
            (Action::Undo, Some(Link::Change(change))) => {
                Preview::open(Proposal::undo(vec![change]), cx)
            }
            (Action::Undo, _) => undo(session, cx),
            (Action::WriteUp, _) => cx.open(dialogs::write_up(Work::Session(session.full_name()))),
            (Action::Accept, Some(Link::Change(change))) => {
                cx.request(Request::Reveal(change.into()))
            }
            (Action::Accept, _) => self.split.is_in_detail = true,
            (Action::Back, _) if !self.pager.dismiss() => self.split.leave_detail(),
            (Action::Copy, _) if !is_for_log => cx.copy(session.id, "the session's id"),
            _ if !is_for_log
                && self.list.act(action, self.sessions.as_ref().map_or(0, Vec::len)) => {}
            _ => drop(self.pager.act(action, cx)),
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        self.split.is_in_detail = true;
        self.pager.search(text, cx);
    }

    fn update(&mut self, cx: &mut Context) {
        self.gists.update();
        if let Some(sessions) = cx.or_say(self.listing.take()) {
            let selected = self.selected().map(Session::full_name);
            self.list.selected =
                sessions.iter().position(|it| Some(it.full_name()) == selected).unwrap_or(0);
            (self.sessions, self.wanted) = (Some(sessions), None);
        }
        if let Some(session) =
            self.selected().filter(|it| Some(it.full_name()) != self.wanted).cloned()
        {
            self.wanted = Some(session.full_name());
            cx.load(&self.reading, move |engine| read_log(engine, &session));
        }
        if let Some(log) = self.reading.take() {
            self.pager.take_up(
                log.unwrap_or_else(|error| Document::of_error(&error)),
                self.shown == self.wanted,
            );
            self.shown = self.wanted.clone();
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let title = rich(Role::Strong, "Sessions");
        let Some(sessions) = self.sessions.as_ref().filter(|sessions| !sessions.is_empty()) else {
            let inside = canvas.panel(area, title, true);
            if self.sessions.is_some() {
                canvas.notice(
                    inside,
                    &[
                        "No sessions yet",
                        "Give Claude Code a prompt in this project, and it appears here.",
                        "For Codex or Cursor, press 5 and connect it first.",
                    ],
                );
            }
            return;
        };
        let (height, now) = (self.split.arrange(area, sessions.len()), canvas.now);
        let inside = canvas.panel(self.split.list, title, !self.split.is_in_detail);
        let mut list = std::mem::take(&mut self.list);
        list.draw((inside, height), sessions.len(), canvas, |index, width| {
            self.row(&sessions[index], height, now, width)
        });
        self.gists.fill(
            sessions.iter().skip(list.top).take(list.page()),
            Gist::key,
            Gist::read,
            cx,
        );
        canvas.footnote(
            self.split.list,
            rich(Role::Dim, format!("{} of {}", list.selected + 1, sessions.len())),
        );
        self.list = list;

        let title = rich(Role::Id, self.shown.as_deref().unwrap_or_default());
        let inside = canvas.panel(self.split.detail, title, self.split.is_in_detail);
        self.pager.has_cursor = self.split.is_in_detail;
        self.pager.draw(inside, canvas, cx);
    }
}
