//! Folding agents' events into turns. An event that arrives twice, by hook and by transcript, counts once.

use std::time::Duration;

use anyhow::{Context, Result};

use super::History;
use super::recorder::Recorder;
use crate::model::{
    Event, EventKind, Moment, ProjectPath, Reach, Session, Source, Time, Tool, ToolRun, Turn,
    TurnId, digest,
};
use crate::store::{Order, tables};

/// How far back a tool may reach whose end is the first that is heard of its turn.
const UNANNOUNCED_TOOL: Duration = Duration::from_secs(10);

impl History {
    pub fn turn(&self, id: TurnId) -> Result<Turn> {
        self.get(tables::TURNS, &id)?.context("a turn is missing from the history")
    }

    /// The turns that can have written anything at or after `time`.
    pub fn turns_active_since(&self, time: Time) -> Result<Vec<Turn>> {
        let ends = self.rows(tables::TURN_ENDS, (time, TurnId(0)).., Order::Ascending)?;
        ends.map(|row| self.turn(row?.0.1)).collect()
    }

    pub fn running_turns(&self) -> Result<Vec<Turn>> {
        let now = Time::now();
        Ok(self.turns_active_since(now)?.into_iter().filter(|turn| turn.is_running(now)).collect())
    }

    /// The session's last turn to start by `time`.
    fn turn_at(&self, session: u64, time: Time) -> Result<Option<Turn>> {
        let range = (session, Time(0), TurnId(0))..=(session, time, TurnId(u64::MAX));
        let last = self.rows(tables::SESSION_TURNS, range, Order::Descending)?.next();
        last.map(|row| self.turn(row?.0.2)).transpose()
    }
}

fn session_key(agent: &str, session: &str) -> u64 {
    digest(&[agent.as_bytes(), session.as_bytes()])
}

/// The names that an event gives its turn. A forked session keeps only the prompt's record.
fn turn_names(event: &Event) -> Vec<u64> {
    let (agent, session) = (event.agent.as_bytes(), event.session.as_bytes());
    let record = match &event.kind {
        EventKind::Prompt { record: Some(record), .. } => Some(digest(&[agent, record.as_bytes()])),
        _ => None,
    };
    record
        .into_iter()
        .chain(event.turn.iter().map(|turn| digest(&[agent, session, turn.as_bytes()])))
        .collect()
}

impl Recorder<'_> {
    /// Returns the time from which edits may now belong to someone else.
    pub(super) fn take_in(&mut self, events: &[Event]) -> Result<Option<Time>> {
        let mut earliest = None;
        for event in events {
            let key = session_key(&event.agent, &event.session);
            let known = self.get(tables::SESSIONS, &key)?;
            let is_tool = matches!(event.kind, EventKind::ToolStarted(_) | EventKind::ToolEnded(_));
            let session = Session {
                agent: event.agent.clone(),
                id: event.session.clone(),
                last_heard: known
                    .as_ref()
                    .map_or(event.time, |known| known.last_heard.max(event.time)),
                reports_tools: is_tool
                    || event.source == Source::Transcript
                    || known.is_some_and(|known| known.reports_tools),
            };
            self.put(tables::SESSIONS, &key, &session)?;
            if event.kind != EventKind::Heard {
                let since = self.fold(event, key, &session)?;
                earliest = Some(earliest.map_or(since, |earliest: Time| earliest.min(since)));
            }
        }
        Ok(earliest)
    }

    fn fold(&mut self, event: &Event, key: u64, session: &Session) -> Result<Time> {
        let names = turn_names(event);
        let named = names
            .iter()
            .find_map(|name| self.get(tables::TURN_NAMES, name).transpose())
            .transpose()?;
        let is_prompt = matches!(event.kind, EventKind::Prompt { .. });
        let known = match named {
            Some(id) => Some(self.turn(id)?),
            None if event.turn.is_some() => None,
            // A prompt starts a turn, unless it is the very same event again.
            None => self
                .turn_at(key, event.time)?
                .filter(|turn| !is_prompt || turn.started.time == event.time),
        };
        let mut turn = match &known {
            Some(known) => known.clone(),
            None => self.start_turn(event, key)?,
        };
        for name in names {
            self.put(tables::TURN_NAMES, &name, &turn.id)?;
        }
        // A turn or tool that had been given up as silent may turn out to have gone on.
        let mut since = event.time.min(turn.end());
        if session.reports_tools && !std::mem::replace(&mut turn.reports_tools, true) {
            since = since.min(turn.started.time);
        }
        let moment = Moment { time: event.time, source: event.source };
        match &event.kind {
            EventKind::Prompt { text, .. } => {
                if !turn.prompts.contains(text) {
                    turn.prompts.push(text.clone());
                }
                turn.started = if moment.time < turn.started.time { moment } else { turn.started };
            }
            EventKind::ToolStarted(tool) => {
                let run = self.tool_run(&mut turn, event, tool, moment);
                run.started = surer(Some(run.started), moment);
                since = since.min(run.started.time);
            }
            EventKind::ToolEnded(tool) => {
                let time = if known.is_some() {
                    turn.last_heard.min(event.time)
                } else {
                    event.time - UNANNOUNCED_TOOL
                };
                let run = self.tool_run(
                    &mut turn,
                    event,
                    tool,
                    Moment { time, source: Source::Transcript },
                );
                run.ended = Some(surer(run.ended, moment));
                since = since.min(run.started.time);
            }
            EventKind::Reply { text } => {
                turn.reply = text.clone().or(turn.reply.take());
                turn.ended = Some(moment).into_iter().chain(turn.ended).max_by_key(|end| end.time);
            }
            EventKind::Interrupted => (turn.interrupted, turn.ended) = (true, Some(moment)),
            EventKind::Heard => {}
        }
        turn.last_heard = turn.last_heard.max(event.time);
        self.put_turn(known.as_ref(), &turn)?;
        Ok(since)
    }

    /// A session runs one turn at a time, so this also ends the one before.
    fn start_turn(&mut self, event: &Event, session: u64) -> Result<Turn> {
        let started = Moment { time: event.time, source: event.source };
        if let Some(old) = self.turn_at(session, event.time)?.filter(|turn| turn.ended.is_none()) {
            let ended = Some(Moment { time: old.end().min(event.time), ..started });
            self.put_turn(Some(&old), &Turn { ended, interrupted: true, ..old.clone() })?;
        }
        let id = self.head.next_turn;
        self.head.next_turn.0 += 1;
        Ok(Turn {
            id,
            agent: event.agent.clone(),
            session: event.session.clone(),
            prompts: Vec::new(),
            reply: None,
            started,
            ended: None,
            interrupted: false,
            last_heard: event.time,
            reports_tools: false,
            tools: Vec::new(),
            changes: Vec::new(),
        })
    }

    /// The run that `tool` speaks of, new if need be.
    fn tool_run<'t>(
        &self,
        turn: &'t mut Turn,
        event: &Event,
        tool: &Tool,
        started: Moment,
    ) -> &'t mut ToolRun {
        let reach = match &tool.reach {
            Reach::Anything => Reach::Anything,
            Reach::Files(paths) => {
                Reach::Files(paths.iter().flat_map(|path| self.names_of(path)).collect())
            }
        };
        let is_end = matches!(event.kind, EventKind::ToolEnded(_));
        let is_same = |run: &ToolRun| match &tool.id {
            Some(_) => run.id == tool.id,
            None => is_end && run.id.is_none() && run.ended.is_none(),
        };
        let index = turn.tools.iter().rposition(is_same).unwrap_or_else(|| {
            let (id, subagent) = (tool.id.clone(), event.subagent.clone());
            turn.tools.push(ToolRun { id, subagent, reach: Reach::Anything, started, ended: None });
            turn.tools.len() - 1
        });
        let run = &mut turn.tools[index];
        if run.reach == Reach::Anything || is_end && reach != Reach::Anything {
            run.reach = reach;
        }
        run
    }

    /// The project's names for a file that a tool wrote: its own, and its target's if it is a link.
    fn names_of(&self, path: &std::path::Path) -> Vec<ProjectPath> {
        let paths = [Some(path.to_owned()), dunce::canonicalize(path).ok()];
        let mut names: Vec<_> = paths
            .iter()
            .flatten()
            .filter_map(|path| self.engine.location.project_path(path))
            .collect();
        names.dedup();
        names
    }

    pub(super) fn put_turn(&mut self, old: Option<&Turn>, turn: &Turn) -> Result<()> {
        let session = session_key(&turn.agent, &turn.session);
        if let Some(old) = old {
            self.remove(tables::TURN_ENDS, &(old.active_until(), old.id));
            self.remove(tables::SESSION_TURNS, &(session, old.started.time, old.id));
        }
        self.put(tables::TURN_ENDS, &(turn.active_until(), turn.id), &())?;
        self.put(tables::SESSION_TURNS, &(session, turn.started.time, turn.id), &())?;
        self.put(tables::TURNS, &turn.id, turn)
    }
}

/// Of two accounts of one moment, a hook's is exact.
fn surer(known: Option<Moment>, new: Moment) -> Moment {
    known.filter(|known| known.source != Source::Transcript).unwrap_or(new)
}
