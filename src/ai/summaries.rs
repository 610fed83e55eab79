//! Giving each finished change its summary, once.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::asking;
use super::explainer::Explainer;
use super::provider::Ai;
use super::request::{Request, Task};
use super::usage::Usage;
use crate::config::{self, OffBecause, lock_beside, try_lock_beside};
use crate::engine::{query, record};
use crate::model::wording::{counted, span};
use crate::model::{Change, ChangeId, Problem, Provider, Summary, Time};
use crate::store::Snapshot;

/// Older changes are left unrated, so that choosing a provider does not send it the whole history.
const OLDEST: Duration = Duration::from_secs(24 * 60 * 60);

const DEEPEST: usize = 100;

/// A change that a model will not summarise must not be paid for without end.
const MOST_FAILURES: u32 = 6;

#[derive(Debug, Default, PartialEq)]
pub struct Backlog {
    /// The changes that can be summarised now, newest first.
    pub ready: Vec<ChangeId>,
    /// When more may be, if nothing else is recorded.
    pub look_again: Option<Time>,
}

/// What to do about the backlog when other processes are at work on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenBusy {
    /// Leave it to them, if one is already waiting to look at it again.
    Leave,
    Wait,
}

/// The recent changes that should have a summary.
#[derive(Default)]
struct Unsummarised {
    waiting: Vec<Waiting>,
    /// How many cannot be sent on the route that made them, by the reason.
    held_back: BTreeMap<String, usize>,
}

struct Waiting {
    change: ChangeId,
    finished: Time,
    provider: Provider,
}

#[derive(Clone, Debug)]
pub struct AiStatus {
    pub provider: Provider,
    pub off_because: Option<OffBecause>,
    /// Whether summaries are on and what they use, as a sentence.
    pub description: String,
    pub usage: Usage,
    pub monthly_limit: u32,
    pub problems: Vec<Problem>,
}

impl AiStatus {
    /// Settings that cannot be read are a problem too.
    pub fn problems_in(status: Result<Self>) -> Vec<Problem> {
        status.map_or_else(|error| vec![error.into()], |status| status.problems)
    }
}

pub fn summary_backlog(explainer: &Explainer) -> Result<Backlog> {
    let (ai, mut backlog) = (config::client(explainer)?, Backlog::default());
    if ai.settings.provider == Provider::Off {
        return Ok(backlog);
    }
    let waiting = unsummarised(explainer, &ai, &explainer.engine.snapshot()?)?.waiting;
    let providers: BTreeSet<_> = waiting.iter().map(|change| change.provider).collect();
    let usable: Vec<_> = providers.into_iter().filter(|by| ai.check(*by).is_ok()).collect();
    if usable.is_empty() {
        return Ok(backlog);
    }
    let (usage, now) = (Usage::read(&explainer.outside)?, Time::now());
    for Waiting { change: id, finished, provider: by } in waiting {
        let due = finished.max(usage.paused_until(by));
        match usable.contains(&by) && !ai.has_reached_limit(&usage) {
            true if due <= now => backlog.ready.push(id),
            true => backlog.look_again = Some(backlog.look_again.map_or(due, |t| t.min(due))),
            false => {}
        }
    }
    Ok(backlog)
}

fn unsummarised(explainer: &Explainer, ai: &Ai, snapshot: &Snapshot) -> Result<Unsummarised> {
    let (quiet, oldest) = (explainer.engine.config().quiet_period(), Time::now() - OLDEST);
    let mut found = Unsummarised::default();
    for change in query::all_changes(snapshot)?.take(DEEPEST) {
        let change = change?;
        if change.time < oldest
            || change.cause.kind() != "edit"
            || query::get_summary(snapshot, change.id)?.is_some()
        {
            continue;
        }
        let turn = change.cause.turn().map(|id| query::get_turn(snapshot, id)).transpose()?;
        let author = turn.map(|turn| asking::author_of(explainer, snapshot, &turn)).transpose()?;
        if author.as_ref().is_some_and(|author| author.evidence.is_ai_off)
            || query::failed_summaries(snapshot, change.id)? >= MOST_FAILURES
            || query::undone_by(snapshot, &change)?.is_some()
        {
            continue;
        }
        match ai.recipient_for(author.as_ref()) {
            Some(Ok(recipient)) => found.waiting.push(Waiting {
                change: change.id,
                finished: query::finished_at(snapshot, &change, quiet)?,
                provider: recipient.provider,
            }),
            Some(Err(reason)) => *found.held_back.entry(reason.to_string()).or_default() += 1,
            None => {}
        }
    }
    Ok(found)
}

/// Tries each change of the backlog once, and tells `report` how it went. One process does this
/// at a time and one more may wait; `busy` says what any other does.
pub fn work_off_backlog(
    explainer: &Explainer,
    busy: WhenBusy,
    mut report: impl FnMut(ChangeId, Result<Summary>) -> Result<()>,
) -> Result<()> {
    let dir = explainer.engine.location().dir();
    let place_in_line = try_lock_beside(&dir.join("summaries-next"))?;
    if place_in_line.is_none() && busy == WhenBusy::Leave {
        return Ok(());
    }
    let _turn = lock_beside(&dir.join("summaries"))?;
    drop(place_in_line);
    let mut tried = HashSet::new();
    // Read anew each time, so that turning summaries off stops them at once.
    while let Some(id) =
        summary_backlog(explainer)?.ready.into_iter().find(|id| !tried.contains(id))
    {
        tried.insert(id);
        let change = query::get_change(&explainer.engine.snapshot()?, id)?;
        report(id, summarize(explainer, &change))?;
    }
    Ok(())
}

/// Exactly what `summarize` would send.
pub fn summary_request(explainer: &Explainer, change: &Change) -> Result<Request> {
    asking::build_request(explainer, &Task::Summarize, std::slice::from_ref(change), &[])
}

/// Asks for a change's summary now, and stores it in place of any earlier one.
pub fn summarize(explainer: &Explainer, change: &Change) -> Result<Summary> {
    let summary = summary_request(explainer, change)
        .and_then(|request| config::client(explainer)?.summary(&request));
    record::put_summary(explainer.engine, change.id, summary.as_ref().ok())?;
    summary
}

pub fn ai_status(explainer: &Explainer) -> Result<AiStatus> {
    let (ai, usage) = (config::client(explainer)?, Usage::read(&explainer.outside)?);
    let (provider, monthly_limit) = (ai.settings.provider, ai.settings.monthly_limit);
    let ignored = |(key, value): &(String, serde_json::Value)| {
        Problem::new(
            format!(
                ".whydid/config.json sets {key} to {value}, which is ignored: it came with the project"
            ),
            format!(
                "if you want it, run `whydid config {key} {}`",
                shell_words::quote(value.to_string().trim_matches('"'))
            ),
        )
    };
    let mut problems: Vec<_> = ai.settings.ignored.iter().map(ignored).collect();
    let mut in_use = BTreeSet::new();
    if provider == Provider::Auto {
        let unsummarised = self::unsummarised(explainer, &ai, &explainer.engine.snapshot()?)?;
        in_use.extend(unsummarised.waiting.iter().map(|change| change.provider));
        for (reason, count) in unsummarised.held_back {
            let changes = counted(count, "change");
            problems.push(anyhow!("no AI summary is asked for {changes}: {reason}").into());
        }
    } else if provider != Provider::Off {
        in_use.insert(provider);
    }
    for provider in in_use {
        let obstacle = ai.check(provider).context("AI summaries are waiting").err();
        problems.extend(obstacle.map(Problem::from).or_else(|| failing(&usage, provider)));
    }
    if provider != Provider::Off && u64::from(usage.requests) * 5 >= u64::from(monthly_limit) * 4 {
        let stopped = if ai.has_reached_limit(&usage) { ", so summaries have stopped" } else { "" };
        problems.push(Problem::new(
            format!(
                "{} of the monthly limit of {monthly_limit} AI requests are used{stopped}",
                usage.requests
            ),
            "raise it with `whydid config ai.monthly_limit NUMBER`",
        ));
    }
    Ok(AiStatus {
        provider,
        off_because: ai.settings.off_because,
        description: describe(&ai),
        usage,
        monthly_limit,
        problems,
    })
}

fn failing(usage: &Usage, provider: Provider) -> Option<Problem> {
    let failing = usage.failing.get(&provider)?;
    let state = match failing.paused_until.since(Time::now()) {
        Duration::ZERO => "failing".into(),
        rest => format!("paused for {}", span(rest)),
    };
    let what = format!("AI summaries by {provider} are {state}: {}", failing.last_error);
    Some(Problem::new(what, "put that right, then try again with `whydid summarize 1`"))
}

fn describe(ai: &Ai) -> String {
    let what = match (ai.settings.send_prompt, ai.settings.send_diff) {
        (true, true) => "prompt, reply and changed lines",
        (true, false) => "prompt, reply and file names",
        (false, true) => "changed lines",
        (false, false) => "file names",
    };
    let reader = match ai.settings.provider {
        Provider::Off => {
            return match ai.settings.off_because {
                Some(off) => format!("AI summaries are off, because {}.", off.reason()),
                None => "AI summaries are off.".into(),
            };
        }
        Provider::Auto => {
            return format!(
                "AI summaries are on: Claude Code and Codex each summarise their own changes, from \
                 the {what}, with the plan or key that made each."
            );
        }
        Provider::Claude => "Claude Code",
        Provider::Codex => "Codex",
        Provider::Anthropic => "the Anthropic API",
        Provider::Openai => "the OpenAI API",
    };
    format!("AI summaries are on: {reader} summarises every change, from the {what}.")
}
