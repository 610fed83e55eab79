//! Sends requests within the monthly limit, and reads the answers.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::explainer::Explainer;
use super::material;
use super::prose::shorten_to_line;
use super::providers::{self, Connection, RetryLater, Tokens};
use super::redact::Redactor;
use super::request::Request;
use super::routing::Router;
use super::secrets;
use super::shareable::Sharing;
use super::task::Task;
use super::usage::Usage;
use crate::config::{self, AiSettings, UserEnv};
use crate::engine::project::Engine;
use crate::model::wording::printable_lines;
use crate::model::{
    Change, Error, ErrorKind, ErrorReport, Hint, ProjectPath, Provider, Risk, Summary,
};

const MAX_SUMMARY_CHARS: usize = 200;

const MAX_REASON_CHARS: usize = 600;

const MAX_DECISIONS: usize = 8;

const MAX_DECISION_CHARS: usize = 300;

const MAX_ERROR_CHARS: usize = 400;

/// Asks models about one project, by the AI settings that were in force when it was made.
pub(super) struct Client<'a> {
    engine: &'a Engine,
    env: &'a UserEnv,
    pub settings: AiSettings,
    pub router: Router<'a>,
}

impl<'a> Client<'a> {
    /// Reads the settings that are in force now.
    pub fn new(explainer: &'a Explainer) -> Result<Self> {
        let engine = explainer.engine;
        let env = &explainer.env;
        let settings = config::resolve_ai_settings(engine, env)?;
        let router = Router::new(env, engine.root(), settings.provider);
        Ok(Self { engine, env, settings, router })
    }

    /// Fails with what the user must do before `provider` can be asked. The keychain is not opened.
    pub fn check_ready(&self, provider: Provider) -> Result<()> {
        providers::check_ready(self.env, &self.settings, provider)
    }

    /// Reads this month's usage.
    pub fn usage(&self) -> Result<Usage> {
        Usage::read(self.env, self.engine.now())
    }

    pub fn has_reached_limit(&self, usage: &Usage) -> bool {
        usage.requests >= self.settings.monthly_limit
    }

    /// Sends a request for a summary, and returns the summary.
    pub fn ask_for_summary(&self, request: &Request) -> Result<Summary> {
        self.send(request, |answer| parse_summary(answer, request.provider()))
    }

    /// Sends any other request, and returns the model's text.
    pub fn ask_for_text(&self, request: &Request) -> Result<String> {
        self.send(request, parse_text)
    }

    /// Sends a request and records how it went. `parse` gives `None` for an unusable answer.
    fn send<T>(&self, request: &Request, parse: impl FnOnce(Value) -> Option<T>) -> Result<T> {
        let provider = request.provider();
        let connection = Connection::open(self.env, &self.settings, request.recipient())?;
        self.count_request()?;
        match self.exchange(&connection, request, parse) {
            Ok((answer, tokens)) => {
                Usage::update(self.env, self.engine.now(), |usage| {
                    usage.record_success(provider, tokens);
                })?;
                Ok(answer)
            }
            Err(error) => {
                let wait = error.downcast_ref::<RetryLater>().map_or(Duration::ZERO, |e| e.wait);
                let message = self.redacted_message(&error, &connection)?;
                let now = self.engine.now();
                Usage::update(self.env, now, |usage| {
                    usage.record_failure(provider, message.clone(), wait, now);
                })?;
                // The error itself is dropped, so that no key can be printed from it.
                bail!(message)
            }
        }
    }

    fn exchange<T>(
        &self,
        connection: &Connection,
        request: &Request,
        parse: impl FnOnce(Value) -> Option<T>,
    ) -> Result<(T, Tokens)> {
        let model = self.settings.model.as_deref();
        let answer = connection.ask(request, model, self.settings.timeout())?;
        let parsed = parse(answer.value).with_context(|| {
            format!("{} gave no usable answer: it lacks the fields asked for", request.provider())
        })?;
        Ok((parsed, answer.tokens))
    }

    /// Counts one request against the month's limit, or fails if that is used up.
    fn count_request(&self) -> Result<()> {
        let is_allowed = Usage::update(self.env, self.engine.now(), |usage| {
            if self.has_reached_limit(usage) {
                return false;
            }
            usage.requests += 1;
            true
        })?;
        if !is_allowed {
            let limit = self.settings.monthly_limit;
            let message = format!("this month's limit of {limit} AI requests is used up");
            bail!(Error::new(ErrorKind::Refused, message).hint(raise_limit_hint()));
        }
        Ok(())
    }

    /// Returns a failure as one line with no key in it. Servers and agents often quote the key that
    /// they reject.
    fn redacted_message(&self, error: &anyhow::Error, connection: &Connection) -> Result<String> {
        let mut keys = secrets::exported_keys(self.env);
        if let Some(key) = connection.api_key() {
            keys.add(key.as_bytes());
        }
        let message = Redactor::new(&keys)?.redact(ErrorReport::of(error).to_string());
        Ok(shorten_to_line(&message, MAX_ERROR_CHARS))
    }
}

/// Builds the request for a task about `changes`, which go newest first, in the files that `only`
/// picks. Returns it with the client whose settings it follows.
pub(super) fn prepare<'a>(
    explainer: &'a Explainer,
    task: &Task,
    changes: &[Change],
    only: &[ProjectPath],
) -> Result<(Client<'a>, Request)> {
    let snapshot = explainer.engine.snapshot()?;
    let mut sharing = Sharing::new(explainer, &snapshot)?;
    let materials = material::gather(explainer.engine, &mut sharing, changes, only)?;
    // The settings are read last, so that a switch turned off in the meantime is obeyed.
    let client = Client::new(explainer)?;
    let request =
        Request::build(task, &materials, &client.router, &client.settings, &sharing.redactor)?;
    Ok((client, request))
}

/// Returns the advice for a monthly limit that is used up, or nearly.
pub(super) fn raise_limit_hint() -> Hint {
    Hint::advice("raise it with `whydid config ai.monthly_limit NUMBER`")
}

fn parse_summary(answer: Value, provider: Provider) -> Option<Summary> {
    #[derive(Deserialize)]
    struct Fields {
        summary: String,
        reason: String,
        decisions: Vec<String>,
        risk: String,
    }
    let fields: Fields = serde_json::from_value(answer).ok()?;
    let summary = shorten_to_line(&fields.summary, MAX_SUMMARY_CHARS);
    let risk: Risk = fields.risk.parse().ok()?;
    if summary.is_empty() || risk == Risk::Unrated {
        return None;
    }
    let decisions = fields.decisions.iter().take(MAX_DECISIONS);
    Some(Summary {
        summary,
        reason: shorten_to_line(&fields.reason, MAX_REASON_CHARS),
        decisions: decisions.map(|text| shorten_to_line(text, MAX_DECISION_CHARS)).collect(),
        risk,
        by: provider.to_string(),
    })
}

fn parse_text(answer: Value) -> Option<String> {
    let text = printable_lines(answer["text"].as_str()?.trim());
    if text.is_empty() { None } else { Some(text) }
}
