//! A model's API on loopback, and whydid pointed at it.

use std::process::Command;

use serde_json::{Value, json};

use super::loopback::{Loopback, Received, Reply};
use crate::support::{Project, Ran};

pub const APIS: [&str; 2] = ["anthropic", "openai"];
pub const KEY: &str = "plain-looking-test-key";

/// What a model would answer to a request that holds this schema.
pub fn answer(request: &Received) -> Value {
    if request.body.contains(r#""decisions":"#) {
        json!({"summary": "Adds retries", "reason": "Flaky network", "decisions": ["Three tries"], "risk": "medium"})
    } else {
        json!({"text": "The model's words."})
    }
}

/// A successful response of the API that was asked, with thinking before the `text`.
pub fn saying(request: &Received, text: &str) -> Reply {
    let usage = json!({"input_tokens": 100, "output_tokens": 20});
    let body = match request.path.as_str() {
        "/v1/messages" => json!({
            "id": "msg_1", "type": "message", "role": "assistant", "stop_reason": "end_turn", "usage": usage,
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
        }),
        "/v1/responses" => json!({
            "id": "resp_1", "object": "response", "status": "completed", "usage": usage,
            "output": [
                {"type": "reasoning", "summary": []},
                {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]},
            ],
        }),
        _ => return error(404, "no such path"),
    };
    Reply::json(200, body)
}

pub fn success(request: &Received) -> Reply {
    saying(request, &answer(request).to_string())
}

pub fn error(status: u16, message: &str) -> Reply {
    Reply::json(
        status,
        json!({"type": "error", "error": {"type": "api_error", "message": message}}),
    )
}

/// Runs whydid with AI on. Both APIs lead to the loopback server, and PATH to no real client.
pub struct WithModel<'p> {
    pub project: &'p Project,
    pub server: Loopback,
}

impl<'p> WithModel<'p> {
    pub fn new(
        project: &'p Project,
        provider: &str,
        answer: impl Fn(&Received, usize) -> Reply + Send + Sync + 'static,
    ) -> Self {
        project.ok(&format!("config ai.provider {provider}"));
        Self { project, server: Loopback::start(answer) }
    }

    pub fn working(project: &'p Project, provider: &str) -> Self {
        Self::new(project, provider, |request, _| success(request))
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.project.command(arguments);
        command.env_remove("WHYDID_AI").env("PATH", self.project.scratch.join("bin"));
        command.env("ANTHROPIC_BASE_URL", &self.server.url).env("ANTHROPIC_API_KEY", KEY);
        command
            .env("OPENAI_BASE_URL", format!("{}/v1/", self.server.url))
            .env("OPENAI_API_KEY", KEY);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::from(&mut self.command(arguments), b"")
    }

    pub fn sent(&self) -> usize {
        self.server.requests().len()
    }

    pub fn last_body(&self) -> String {
        self.server.requests().pop().expect("nothing was sent").body
    }
}
