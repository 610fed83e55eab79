//! Gets one answer from Anthropic's Messages API or OpenAI's Responses API.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use ureq::http::{HeaderMap, StatusCode};

use super::answer::{Answer, Tokens};
use crate::ai::http::Server;
use crate::ai::request::Request;
use crate::model::{Provider, Time};

const MAX_RETRIES: u32 = 2;

/// The wait before the first retry, if the server names none. It doubles for each later one.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);

const MAX_ANSWER_TOKENS: u32 = 4096;

/// Says which of the two APIs a server speaks.
#[derive(Clone, Copy)]
pub(super) enum Dialect {
    Anthropic,
    Openai,
}

impl Dialect {
    /// Returns the provider's API, or `None` if it is not reached by one.
    pub fn of(provider: Provider) -> Option<Self> {
        match provider {
            Provider::Anthropic => Some(Self::Anthropic),
            Provider::Openai => Some(Self::Openai),
            _ => None,
        }
    }

    pub fn default_base_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::Openai => "https://api.openai.com/v1",
        }
    }

    fn small_model(self) -> &'static str {
        match self {
            Self::Anthropic => "claude-haiku-5-5",
            Self::Openai => "gpt-5.4-mini",
        }
    }
}

/// The error for a failure after which the server asked for a wait that whydid did not sit out.
#[derive(Debug, thiserror::Error)]
#[error("{message} (it asks to wait {} s)", wait.as_secs())]
pub struct RetryLater {
    message: String,
    pub wait: Duration,
}

/// Describes one attempt that failed.
struct Failure {
    message: String,
    may_retry: bool,
    /// How long the server asked to wait before the next attempt.
    wait: Option<Duration>,
}

impl Failure {
    fn into_error(self) -> anyhow::Error {
        match self.wait {
            Some(wait) if self.may_retry && !wait.is_zero() => {
                RetryLater { message: self.message, wait }.into()
            }
            _ => anyhow!(self.message),
        }
    }
}

/// Holds a server, the API that it speaks, and the key for it.
pub struct Api {
    pub(super) dialect: Dialect,
    pub(super) server: Server,
    /// A local model may need none.
    pub(super) key: Option<String>,
}

impl Api {
    /// Sends a request, and tries again after a failure that may pass. `timeout` covers all the
    /// attempts and the waits between them.
    pub(super) fn ask(
        &self,
        request: &Request,
        model: Option<&str>,
        timeout: Duration,
    ) -> Result<Answer> {
        let model = model.unwrap_or(self.dialect.small_model());
        let body = self.request_body(request, model).to_string();
        let started = Instant::now();
        let time_left = || timeout.saturating_sub(started.elapsed());
        let mut retries = 0;
        let response = loop {
            let failure = match self.post(&body, time_left()) {
                Ok(response) => break response,
                Err(failure) => failure,
            };
            let pause = failure.wait.unwrap_or(FIRST_BACKOFF * 2u32.pow(retries));
            if !failure.may_retry || retries == MAX_RETRIES || pause >= time_left() {
                return Err(failure.into_error());
            }
            std::thread::sleep(pause);
            retries += 1;
        };
        self.read_answer(&response)
            .with_context(|| format!("{} gave no usable answer", self.server))
    }

    fn request_body(&self, request: &Request, model: &str) -> Value {
        match self.dialect {
            Dialect::Anthropic => json!({
                "model": model,
                "max_tokens": MAX_ANSWER_TOKENS,
                "system": request.instructions(),
                "messages": [{"role": "user", "content": request.input()}],
                "output_config": {"format": {"type": "json_schema", "schema": request.schema()}},
            }),
            Dialect::Openai => json!({
                "model": model,
                "instructions": request.instructions(),
                "input": request.input(),
                "store": false,
                "text": {"format": {
                    "type": "json_schema",
                    "name": "answer",
                    "strict": true,
                    "schema": request.schema(),
                }},
            }),
        }
    }

    /// Makes one attempt, and returns the body of a successful response.
    fn post(&self, body: &str, timeout: Duration) -> Result<Vec<u8>, Failure> {
        let client = self.server.client(timeout);
        let mut call = match self.dialect {
            Dialect::Anthropic => client
                .post(self.server.url("/v1/messages"))
                .header("anthropic-version", "2023-06-01"),
            Dialect::Openai => client.post(self.server.url("/responses")),
        };
        if let Some(key) = &self.key {
            call = match self.dialect {
                Dialect::Anthropic => call.header("x-api-key", key),
                Dialect::Openai => call.header("authorization", format!("Bearer {key}")),
            };
        }
        let mut response = call
            .content_type("application/json")
            .send(body)
            .map_err(|error| self.network_failure(error))?;
        let status = response.status();
        let body = response.body_mut().read_to_vec();
        if status.is_success() {
            return body.map_err(|error| self.network_failure(error));
        }
        let may_retry = match header(response.headers(), "x-should-retry") {
            Some(advice) => advice == "true",
            None => status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429),
        };
        let message = self.describe_error_response(status, &body.unwrap_or_default());
        Err(Failure { message, may_retry, wait: retry_after(response.headers()) })
    }

    fn network_failure(&self, error: ureq::Error) -> Failure {
        let server = &self.server;
        let message = match error {
            ureq::Error::Timeout(_) => {
                format!("{server} did not answer in time (ai.timeout_seconds sets the limit)")
            }
            error => format!("cannot reach {server}: {error}"),
        };
        Failure { message, may_retry: true, wait: None }
    }

    fn describe_error_response(&self, status: StatusCode, body: &[u8]) -> String {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let message = json["error"]["message"].as_str().unwrap_or(&text);
        let advice = match status.as_u16() {
            401 | 403 => " (check the API key)",
            300..=399 => " (redirects are not followed; check the base URL)",
            404 => " (check ai.model and the base URL)",
            _ => "",
        };
        format!("{} answered HTTP {}{advice}: {message}", self.server, status.as_u16())
    }

    /// Reads the answer from the last text block of a response, if the model finished it.
    fn read_answer(&self, response: &[u8]) -> Result<Answer> {
        let body: Value = serde_json::from_slice(response).context("it is not JSON")?;
        let (stop_reason, blocks): (_, Vec<_>) = match self.dialect {
            Dialect::Anthropic => (&body["stop_reason"], items(&body["content"]).collect()),
            Dialect::Openai => {
                let messages = items(&body["output"]).filter(|item| item["type"] == "message");
                (&body["status"], messages.flat_map(|message| items(&message["content"])).collect())
            }
        };
        if let Some(reason) = stop_reason.as_str()
            && !matches!(reason, "end_turn" | "completed")
        {
            bail!("the model stopped early ({reason})");
        }
        ensure!(blocks.iter().all(|block| block["type"] != "refusal"), "the model declined");
        let text = blocks
            .iter()
            .rfind(|block| block["type"] == "text" || block["type"] == "output_text")
            .and_then(|block| block["text"].as_str())
            .context("it holds no text")?;
        Answer::from_text(text, Tokens::from_usage(&body["usage"]))
    }
}

/// Returns the items of a JSON array. Any other value has none.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

/// Returns the wait that a response asks for: in milliseconds, in seconds, or until a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(wait) = header(headers, "retry-after-ms").and_then(|ms| parse_wait(ms, 0.001)) {
        return Some(wait);
    }
    let value = header(headers, "retry-after")?;
    if let Some(wait) = parse_wait(value, 1.0) {
        return Some(wait);
    }
    // The date is the server's, so it is compared with the real time and not a project's clock.
    let date = jiff::fmt::rfc2822::parse(value).ok()?;
    Some(Time::from(date.timestamp()).since(Time::now()))
}

fn parse_wait(number: &str, seconds_per_unit: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds_per_unit).ok()
}
