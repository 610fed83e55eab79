//! The agents' sessions, each as a conversation of prompts, replies and changes.

use anyhow::Result;
use ratatui::layout::Rect;

use crate::app::App;
use crate::app::explain::Work;
use crate::app::history::sessions::{self, ChangeWithSize, SessionOverview, TurnView};
use crate::app::rewind::Operation;
use crate::model::wording::counted;
use crate::model::{Session, Time};
use crate::tui::canvas::{Canvas, Focus};
use crate::tui::describe;
use crate::tui::dialogs::{self, Preview};
use crate::tui::document::{Document, Link, Pager, counts_label};
use crate::tui::jobs::Job;
use crate::tui::keys::{Action, Scope};
use crate::tui::pane::{Context, Pane, Request};
use crate::tui::rich::{Rich, one_line, rich};
use crate::tui::theme::Role;
use crate::tui::widgets::{Lazy, List, Split};

/// Identifies a session as it was when it was last heard from.
type SessionVersion = (String, Time);

fn version(session: &Session) -> SessionVersion {
    (session.full_name(), session.last_heard)
}

/// The Sessions view: a list of sessions beside the selected one's log.
#[derive(Default)]
pub struct Sessions {
    /// The sessions, or `None` until they have been read.
    sessions: Option<Vec<Session>>,
    reading_list: Job<Result<Vec<Session>>>,
    overviews: Lazy<SessionVersion, SessionOverview>,
    list: List,
    split: Split,
    pager: Pager,
    /// The full name of the session whose log was last asked for.
    requested: Option<String>,
    /// The full name of the session whose log is in the pager.
    shown: Option<String>,
    reading_log: Job<Result<Document>>,
}

impl Sessions {
    fn all(&self) -> &[Session] {
        self.sessions.as_deref().unwrap_or_default()
    }

    fn selected(&self) -> Option<&Session> {
        self.all().get(self.list.selected)
    }

    /// Takes a newer list of sessions, and keeps the selection on its session.
    fn replace_sessions(&mut self, sessions: Vec<Session>) {
        let selected = self.selected().map(Session::full_name);
        self.list.selected =
            sessions.iter().position(|session| Some(session.full_name()) == selected).unwrap_or(0);
        self.sessions = Some(sessions);
        self.requested = None;
    }

    fn show_log(&mut self, log: Document) {
        if self.shown == self.requested {
            self.pager.show_newer(log);
        } else {
            self.pager.show(log);
        }
        self.shown.clone_from(&self.requested);
    }

    fn draw_list(&mut self, row_height: u16, canvas: &mut Canvas, cx: &Context) {
        let sessions = self.sessions.as_deref().unwrap_or_default();
        let now = canvas.now;
        let inside = canvas.panel(self.split.list, title(), self.split.list_focus());
        self.list.draw((inside, row_height), sessions.len(), canvas, |index, width| {
            let session = &sessions[index];
            list_row(session, self.overviews.get(&version(session)), row_height, now, width)
        });
        let in_view = sessions.iter().skip(self.list.top).take(self.list.page());
        self.overviews.fill(in_view, version, sessions::session_overview, cx);
        let place = format!("{} of {}", self.list.selected + 1, sessions.len());
        canvas.footnote(self.split.list, rich(Role::Dim, place));
    }
}

impl Pane for Sessions {
    fn scopes(&self) -> Vec<Scope> {
        if self.selected().is_none() {
            return Vec::new();
        }
        let own = if self.split.is_in_detail { Scope::SessionLog } else { Scope::SessionList };
        vec![own, Scope::Search, Scope::Panes, Scope::Moving]
    }

    fn refresh(&mut self, cx: &mut Context) {
        cx.load(&self.reading_list, sessions::recorded_sessions);
    }

    fn act(&mut self, action: Action, cx: &mut Context) {
        let is_for_log = self.split.route(action);
        self.pager.has_cursor = self.split.is_in_detail;
        let Some(session) = self.selected().cloned() else { return };
        let linked_change = match self.pager.link() {
            Some(Link::Change(change)) if is_for_log => Some(*change),
            _ => None,
        };
        match (action, linked_change) {
            (Action::Undo, Some(change)) => Preview::open(Operation::undo(vec![change]), cx),
            (Action::Undo, None) => Preview::open(Operation::undo_session(session.full_name()), cx),
            (Action::WriteUp, _) => cx.open(dialogs::write_up(Work::Session(session.full_name()))),
            (Action::Accept, Some(change)) => cx.request(Request::Reveal(change.into())),
            (Action::Accept, None) => self.split.is_in_detail = true,
            (Action::Back, _) => {
                if !self.pager.dismiss() {
                    self.split.leave_detail();
                }
            }
            (Action::Copy, _) if !is_for_log => cx.copy(session.id, "the session's id"),
            _ => {
                let length = self.all().len();
                if is_for_log || !self.list.act(action, length) {
                    self.pager.act(action, cx);
                }
            }
        }
    }

    fn search(&mut self, text: &str, cx: &mut Context) {
        self.split.is_in_detail = true;
        self.pager.search(text, cx);
    }

    fn update(&mut self, cx: &mut Context) {
        self.overviews.update();
        if let Some(sessions) = cx.or_say(self.reading_list.take()) {
            self.replace_sessions(sessions);
        }
        if let Some(session) = self.selected()
            && Some(session.full_name()) != self.requested
        {
            let session = session.clone();
            self.requested = Some(session.full_name());
            cx.load(&self.reading_log, move |app| read_log(app, &session));
        }
        if let Some(log) = self.reading_log.take() {
            self.show_log(log.unwrap_or_else(|error| Document::of_error(&error)));
        }
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        if self.all().is_empty() {
            let inside = canvas.panel(area, title(), Focus::Here);
            if self.sessions.is_some() {
                let lines = [
                    "No sessions yet",
                    "Give Claude Code a prompt in this project, and it appears here.",
                    "For Codex or Cursor, press 5 and connect it first.",
                ];
                canvas.notice(inside, &lines);
            }
            return;
        }
        let row_height = self.split.arrange(area, self.all().len());
        self.draw_list(row_height, canvas, cx);

        let name = rich(Role::Id, self.shown.as_deref().unwrap_or_default());
        let inside = canvas.panel(self.split.detail, name, self.split.detail_focus());
        self.pager.has_cursor = self.split.is_in_detail;
        self.pager.draw(inside, canvas, cx);
    }
}

fn title() -> Rich {
    rich(Role::Strong, "Sessions")
}

/// Returns a session's lines in the list. Until its overview is read, there are only its age and agent.
fn list_row(
    session: &Session,
    overview: Option<&SessionOverview>,
    height: u16,
    now: Time,
    width: usize,
) -> Vec<Rich> {
    let lead = rich(Role::Dim, format!(" {:>3} ", describe::age(session.last_heard, now)))
        .then(rich(Role::Agent, &session.agent).fit(7))
        .and(Role::Text, ' ');
    let Some(overview) = overview else { return vec![lead] };
    let indent = lead.width();
    let room = width.saturating_sub(indent + 1);
    let prompt = rich(Role::Text, one_line(overview.first_prompt.as_deref().unwrap_or_default()));
    let prompts = counted(overview.turn_count, "prompt");
    let counts =
        rich(Role::Dim, format!("{prompts}, {}", counted(overview.change_count, "change")));
    if height == 1 {
        return vec![lead.then(prompt.spread(counts, room))];
    }
    let id = rich(Role::Id, session.id.chars().take(8).collect::<String>());
    vec![lead.then(prompt.cut(room)), Rich::default().fit(indent).then(counts.spread(id, room))]
}

fn read_log(app: &App, session: &Session) -> Result<Document> {
    let mut log = Document::default();
    for turn in &sessions::session_log(app, session)?.turns {
        log.add_gap();
        add_turn(&mut log, turn);
    }
    Ok(log)
}

fn add_turn(log: &mut Document, turn: &TurnView<ChangeWithSize>) {
    let status = if turn.is_interrupted {
        rich(Role::Warning, "interrupted")
    } else if turn.is_running {
        rich(Role::Good, "● running")
    } else {
        Rich::default()
    };
    log.add_line(Rich::join([rich(Role::Dim, describe::clock(turn.time)), status], " · "));
    describe::add_prompt(log, turn.prompt_or_placeholder());
    describe::add_reply(log, turn.reply.as_deref().unwrap_or_default());
    for ChangeWithSize { info, size } in &turn.details {
        let parts = [
            rich(Role::Dim, "→ ").and(Role::Id, info.id),
            describe::files_label(size, 40),
            counts_label(size.lines),
            describe::status_badge(info),
        ];
        log.add_entry(Rich::join(parts, "  "), Rich::default(), Some(Link::Change(info.id)));
    }
    if turn.details.is_empty() {
        log.add_line(rich(Role::Dim, "  changed no files"));
    }
}
