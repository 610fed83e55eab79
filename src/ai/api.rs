//! Anthropic's Messages API and OpenAI's Responses API.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use ureq::http::{HeaderMap, StatusCode};

use super::http::Server;
use super::provider::{Answer, Tokens};
use super::request::Request;
use crate::model::Time;

const RETRIES: u32 = 2;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);

const ANSWER_TOKENS: u32 = 4096;

#[derive(Clone, Copy)]
pub enum Dialect {
    Anthropic,
    Openai,
}

pub struct Api {
    pub dialect: Dialect,
    pub server: Server,
    pub key: Option<String>,
}

/// The server asked for a longer wait than one request may take.
#[derive(Debug, thiserror::Error)]
#[error("{message} (it asks to wait {} s)", wait.as_secs())]
pub struct Busy {
    message: String,
    pub wait: Duration,
}

struct Failure {
    message: String,
    may_retry: bool,
    wait: Option<Duration>,
}

impl Api {
    /// `timeout` covers all attempts and the waits between them.
    pub fn ask(&self, request: &Request, model: &str, timeout: Duration) -> Result<Answer> {
        let (body, started) = (self.body(request, model).to_string(), Instant::now());
        let left = || timeout.saturating_sub(started.elapsed());
        let mut retries = 0;
        loop {
            let Failure { message, may_retry, wait } = match self.post(&body, left()) {
                Ok(body) => {
                    let answer = self.read(&body);
                    return answer
                        .with_context(|| format!("{} gave no usable answer", self.server));
                }
                Err(failure) => failure,
            };
            let pause = wait.unwrap_or(FIRST_BACKOFF * 2u32.pow(retries));
            if !may_retry || retries == RETRIES || pause >= left() {
                return Err(match wait.filter(|wait| may_retry && !wait.is_zero()) {
                    Some(wait) => Busy { message, wait }.into(),
                    None => anyhow!(message),
                });
            }
            std::thread::sleep(pause);
            retries += 1;
        }
    }

    fn body(&self, request: &Request, model: &str) -> Value {
        match self.dialect {
            Dialect::Anthropic => json!({
                "model": model,
                "max_tokens": ANSWER_TOKENS,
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
                    "type": "json_schema", "name": "answer", "strict": true, "schema": request.schema(),
                }},
            }),
        }
    }

    fn post(&self, body: &str, timeout: Duration) -> Result<Vec<u8>, Failure> {
        let Self { server, key, dialect } = self;
        let client = server.client(timeout);
        let (call, credential) = match dialect {
            Dialect::Anthropic => (
                client.post(server.url("/v1/messages")).header("anthropic-version", "2023-06-01"),
                key.clone().map(|key| ("x-api-key", key)),
            ),
            Dialect::Openai => (
                client.post(server.url("/responses")),
                key.as_ref().map(|key| ("authorization", format!("Bearer {key}"))),
            ),
        };
        let call = credential.into_iter().fold(call, |call, (name, key)| call.header(name, key));
        let broken = |error| {
            let message = match error {
                ureq::Error::Timeout(_) => {
                    format!("{server} did not answer in time (ai.timeout_seconds sets the limit)")
                }
                error => format!("cannot reach {server}: {error}"),
            };
            Failure { message, may_retry: true, wait: None }
        };
        let mut response = call.content_type("application/json").send(body).map_err(broken)?;
        let (status, body) = (response.status(), response.body_mut().read_to_vec());
        if status.is_success() {
            return body.map_err(broken);
        }
        let may_retry = match header(response.headers(), "x-should-retry") {
            Some(advice) => advice == "true",
            None => status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429),
        };
        let message = self.complaint(status, &body.unwrap_or_default());
        Err(Failure { message, may_retry, wait: retry_after(response.headers()) })
    }

    fn complaint(&self, status: StatusCode, body: &[u8]) -> String {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let said = json["error"]["message"].as_str().unwrap_or(&text);
        let about = match status.as_u16() {
            401 | 403 => " (check the API key)",
            300..=399 => " (redirects are not followed; check the base URL)",
            404 => " (check ai.model and the base URL)",
            _ => "",
        };
        format!("{} answered HTTP {}{about}: {said}", self.server, status.as_u16())
    }

    fn read(&self, body: &[u8]) -> Result<Answer> {
        let body: Value = serde_json::from_slice(body).context("it is not JSON")?;
        let items = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
        let (ending, blocks) = match self.dialect {
            Dialect::Anthropic => (&body["stop_reason"], items(&body["content"])),
            Dialect::Openai => {
                let messages =
                    items(&body["output"]).into_iter().filter(|i| i["type"] == "message");
                (&body["status"], messages.flat_map(|message| items(&message["content"])).collect())
            }
        };
        if let Some(ending) = ending.as_str().filter(|end| !["end_turn", "completed"].contains(end))
        {
            bail!("the model stopped early ({ending})");
        }
        ensure!(blocks.iter().all(|block| block["type"] != "refusal"), "the model declined");
        let is_text = |block: &&Value| block["type"] == "text" || block["type"] == "output_text";
        let text = blocks.iter().rfind(is_text).and_then(|block| block["text"].as_str());
        Answer::from_text(text.context("it holds no text")?, Tokens::read(&body["usage"]))
    }
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let in_units = |name, seconds: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * seconds).ok()
    };
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header(headers, "retry-after")?).ok()?;
        Some(Time::from(date.timestamp()).since(Time::now()))
    };
    in_units("retry-after-ms", 0.001).or_else(|| in_units("retry-after", 1.0)).or_else(until_date)
}
