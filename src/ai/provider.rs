//! Asking a model. Every request is made by [`Ai::request`] and sent by [`Ai::send`].

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, Busy, Dialect};
use super::http::Server;
use super::prose::{brief, plain};
use super::redact::{KnownSecrets, Redactor};
use super::request::{Material, Request, Task};
use super::usage::Usage;
use super::{claude, codex};
use crate::agents::route::{self, Author, ClientRoute};
use crate::config::{self, AiSettings, UserEnv, key_variable};
use crate::model::{Provider, Risk, Summary, Time};

pub struct Ai<'a> {
    pub outside: &'a UserEnv,
    pub settings: AiSettings,
    root: &'a Path,
    /// Each author's route, or why there is none. Finding one reads the client's files.
    routes: RefCell<HashMap<Author, Result<ClientRoute, String>>>,
}

/// Who is asked.
#[derive(Clone, PartialEq)]
pub struct Recipient {
    pub provider: Provider,
    /// Under `auto`, the route of the session that made the change.
    route: Option<ClientRoute>,
}

enum Route {
    Claude(PathBuf, ClientRoute),
    Codex(PathBuf, ClientRoute),
    Api(Api),
}

pub struct Answer {
    pub(super) value: Value,
    pub(super) tokens: Tokens,
}

#[derive(Clone, Copy, Default)]
pub struct Tokens {
    pub(super) input: u64,
    pub(super) output: u64,
}

impl<'a> Ai<'a> {
    pub fn new(outside: &'a UserEnv, settings: AiSettings, root: &'a Path) -> Self {
        Self { outside, settings, root, routes: RefCell::default() }
    }

    /// Returns the provider for a change that `agent` made, whether or not its route is known.
    pub fn provider_for(&self, agent: Option<&str>) -> Option<Provider> {
        match (self.settings.provider, agent) {
            (Provider::Auto, Some("claude")) => Some(Provider::Claude),
            (Provider::Auto, Some("codex")) => Some(Provider::Codex),
            (Provider::Auto | Provider::Off, _) => None,
            (chosen, _) => Some(chosen),
        }
    }

    /// Returns who may be asked about a change of this author's. It is `None` if no provider is for
    /// such changes, and an error if one is but the route that made this change cannot be taken.
    pub fn recipient_for(&self, author: Option<&Author>) -> Option<Result<Recipient>> {
        let provider = self.provider_for(author.map(|author| author.agent.as_str()))?;
        if self.settings.provider != Provider::Auto {
            return Some(Ok(Recipient { provider, route: None }));
        }
        let author = author?;
        let mut routes = self.routes.borrow_mut();
        let route =
            routes.entry(author.clone()).or_insert_with(|| self.find_route(author, provider));
        Some(match route {
            Ok(route) => Ok(Recipient { provider, route: Some(route.clone()) }),
            Err(reason) => Err(anyhow!("{reason}")),
        })
    }

    /// A failure gives its reason, and then a hint.
    fn find_route(&self, author: &Author, provider: Provider) -> Result<ClientRoute, String> {
        let found = if provider == Provider::Codex && route::codex::is_rerouted_by(self.root) {
            Err(anyhow!("this project points codex at a service of its own"))
        } else {
            route::resolve(author, &self.outside.environment())
        };
        found.map_err(|error| {
            let reason = format!("{error:#}");
            let choice = format!(
                "`whydid config ai.provider {provider}` sends every change to wherever \
                 {provider} goes from whydid's own environment"
            );
            if reason.contains("\nhint: ") {
                format!("{reason}, or {choice}")
            } else {
                format!("{reason}\nhint: {choice}")
            }
        })
    }

    /// Builds a request about `changes`, which go oldest first. Under `auto` it takes the route of
    /// the latest one whose route is known, and shows only the changes that were made on that route.
    pub fn request(
        &self,
        task: &Task,
        changes: &[Material],
        redactor: &Redactor,
    ) -> Result<Request> {
        let recipients: Vec<_> =
            changes.iter().map(|change| self.recipient_for(change.author.as_ref())).collect();
        let Some(recipient) = recipients.iter().flatten().flatten().last().cloned() else {
            return Err(match recipients.into_iter().flatten().filter_map(Result::err).last() {
                Some(reason) => reason.context("nothing was sent"),
                None => self.nobody_to_ask(),
            });
        };
        let may_see: Vec<_> = recipients
            .iter()
            .map(|own| matches!(own, Some(Ok(own)) if *own == recipient))
            .collect();
        Ok(Request::new(task, changes, &may_see, recipient, &self.settings, redactor))
    }

    fn nobody_to_ask(&self) -> anyhow::Error {
        let hint = "hint: choose one with `whydid config ai.provider claude` (or codex, anthropic, openai)";
        match (self.settings.provider, self.settings.off_because) {
            (_, Some(off)) => anyhow!(
                "AI is off, so there is no model to ask: {}\nhint: {}",
                off.reason(),
                off.remedy()
            ),
            (Provider::Off, _) => anyhow!("AI is off, so there is no model to ask\n{hint}"),
            _ => anyhow!(
                "there is no model to ask: by default Claude Code and Codex are shown only their \
                 own changes, and neither made these\n{hint}"
            ),
        }
    }

    pub fn summary(&self, request: &Request) -> Result<Summary> {
        #[derive(Deserialize)]
        struct Fields {
            summary: String,
            reason: String,
            decisions: Vec<String>,
            risk: String,
        }
        self.send(request, |value| {
            let fields: Fields = serde_json::from_value(value).ok()?;
            Some(Summary {
                summary: Some(brief(&fields.summary, 200)).filter(|text| !text.is_empty())?,
                reason: brief(&fields.reason, 600),
                decisions: fields.decisions.iter().take(8).map(|text| brief(text, 300)).collect(),
                risk: fields.risk.parse().ok().filter(|risk| *risk != Risk::Unrated)?,
                by: request.provider().to_string(),
            })
        })
    }

    pub fn text(&self, request: &Request) -> Result<String> {
        let read = |value: Value| Some(plain(value["text"].as_str()?.trim()));
        self.send(request, |value| read(value).filter(|text| !text.is_empty()))
    }

    /// Fails with what the user must do before `provider` can be asked. The keychain is not opened.
    pub fn check(&self, provider: Provider) -> Result<()> {
        let Some(variable) = key_variable(provider) else {
            return self.program(provider).map(drop);
        };
        // A local model needs no key.
        ensure!(
            self.chosen_server(provider)?.is_some()
                || config::key_place(self.outside, provider)?.is_some(),
            "{provider} has no API key\nhint: set {variable}, or run `whydid key {provider}`"
        );
        Ok(())
    }

    pub fn has_reached_limit(&self, usage: &Usage) -> bool {
        usage.requests >= self.settings.monthly_limit
    }

    fn send<T>(&self, request: &Request, read: impl FnOnce(Value) -> Option<T>) -> Result<T> {
        let provider = request.provider();
        let route = self.route(request.recipient())?;
        let is_allowed = Usage::update(self.outside, |usage| {
            let is_allowed = !self.has_reached_limit(usage);
            usage.requests += u32::from(is_allowed);
            is_allowed
        })?;
        ensure!(
            is_allowed,
            "this month's limit of {} AI requests is used up\n\
             hint: raise it with `whydid config ai.monthly_limit NUMBER`",
            self.settings.monthly_limit
        );
        let answer = self.ask(&route, request).and_then(|Answer { value, tokens }| {
            let wrong =
                || format!("{provider} gave no usable answer: it lacks the fields asked for");
            Ok((read(value).with_context(wrong)?, tokens))
        });
        match answer {
            Ok((answer, tokens)) => {
                Usage::update(self.outside, |usage| usage.succeeded(provider, tokens))?;
                Ok(answer)
            }
            Err(error) => {
                let wait = error.downcast_ref().map_or(Duration::ZERO, |busy: &Busy| busy.wait);
                let message = self.without_keys(&format!("{error:#}"), &route)?;
                let failed =
                    |usage: &mut Usage| usage.failed(provider, message.clone(), wait, Time::now());
                Usage::update(self.outside, failed)?;
                bail!(message)
            }
        }
    }

    fn ask(&self, route: &Route, request: &Request) -> Result<Answer> {
        let (model, timeout) = (self.settings.model.as_deref(), self.settings.timeout);
        match route {
            Route::Claude(program, route) => {
                claude::ask(program, route, request, model.unwrap_or("haiku"), timeout)
            }
            Route::Codex(program, route) => codex::ask(program, route, request, model, timeout),
            Route::Api(api) => {
                let small_model = match api.dialect {
                    Dialect::Anthropic => "claude-haiku-5-5",
                    Dialect::Openai => "gpt-5.4-mini",
                };
                api.ask(request, model.unwrap_or(small_model), timeout)
            }
        }
    }

    /// Servers and clients like to quote the key that they reject.
    fn without_keys(&self, message: &str, route: &Route) -> Result<String> {
        let mut keys = exported_secrets(self.outside);
        if let Route::Api(Api { key: Some(key), .. }) = route {
            keys.add(key.as_bytes());
        }
        Ok(brief(&Redactor::new(&keys)?.redact(message), 400))
    }

    fn route(&self, recipient: &Recipient) -> Result<Route> {
        let provider = recipient.provider;
        self.check(provider)?;
        let (dialect, usual_server) = match provider {
            Provider::Anthropic => (Dialect::Anthropic, "https://api.anthropic.com"),
            Provider::Openai => (Dialect::Openai, "https://api.openai.com/v1"),
            _ => return self.client(recipient),
        };
        let server =
            self.chosen_server(provider)?.map_or_else(|| Server::parse(usual_server), Ok)?;
        let key = config::api_key(self.outside, provider)
            .with_context(|| format!("cannot get the {provider} key"))?;
        Ok(Route::Api(Api { dialect, server, key }))
    }

    fn chosen_server(&self, provider: Provider) -> Result<Option<Server>> {
        let (variable, setting) = match provider {
            Provider::Anthropic => ("ANTHROPIC_BASE_URL", &self.settings.anthropic_base_url),
            _ => ("OPENAI_BASE_URL", &self.settings.openai_base_url),
        };
        let server = self.outside.var(variable).or(setting.as_deref()).map(Server::parse);
        server.transpose().with_context(|| format!("the base URL for {provider} is wrong"))
    }

    fn client(&self, recipient: &Recipient) -> Result<Route> {
        let program = self.program(recipient.provider)?;
        let environment = self.outside.environment();
        Ok(match (recipient.provider, recipient.route.clone()) {
            (Provider::Claude, Some(route)) => Route::Claude(program, route),
            (Provider::Claude, None) => {
                Route::Claude(program, route::claude::inherited(&environment)?)
            }
            (_, Some(route)) => Route::Codex(program, route),
            (_, None) => Route::Codex(program, route::codex::inherited(&environment)),
        })
    }

    fn program(&self, provider: Provider) -> Result<PathBuf> {
        self.outside.find_program(provider.name()).with_context(|| {
            format!(
                "`{provider}` is not on PATH\n\
                 hint: install it and sign in, or choose another with `whydid config ai.provider`"
            )
        })
    }
}

/// The keys that this process was given.
pub fn exported_secrets(env: &UserEnv) -> KnownSecrets {
    let mut known = KnownSecrets::default();
    let names = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"];
    // A short one is a stand-in for a local model, and may be an ordinary word.
    let keys = names.iter().filter_map(|name| env.var(name)).filter(|key| key.len() >= 8);
    keys.for_each(|key| known.add(key.as_bytes()));
    known
}

impl Answer {
    /// Models behind a gateway may ignore the schema, and wrap the object in a code fence.
    pub(super) fn from_text(text: &str, tokens: Tokens) -> Result<Self> {
        let object = || text.get(text.find('{')?..=text.rfind('}')?);
        let value = object().and_then(|json| serde_json::from_str(json).ok());
        Ok(Self { value: value.context("the model's text is not the JSON asked for")?, tokens })
    }
}

impl Tokens {
    pub(super) fn read(usage: &Value) -> Self {
        let count = |name| usage[name].as_u64().unwrap_or(0);
        Self { input: count("input_tokens"), output: count("output_tokens") }
    }
}
