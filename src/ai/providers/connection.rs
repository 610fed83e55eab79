//! Finds the program, or the server and the key, that reaches a recipient.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::answer::Answer;
use super::api::{Api, Dialect};
use super::{claude, codex};
use crate::agents::route::{self, ClientRoute};
use crate::ai::http::Server;
use crate::ai::request::Request;
use crate::ai::routing::{Recipient, agent_environment};
use crate::config::{self, AiSettings, UserEnv};
use crate::model::{Error, ErrorKind, Hint, Provider};

/// Holds all that is needed to reach one recipient. It may hold keys.
pub(in crate::ai) enum Connection {
    Claude { program: PathBuf, route: ClientRoute },
    Codex { program: PathBuf, route: ClientRoute },
    Api(Api),
}

impl Connection {
    /// Finds the way to a recipient. It may open the keychain, but sends nothing.
    pub fn open(env: &UserEnv, settings: &AiSettings, recipient: &Recipient) -> Result<Self> {
        let provider = recipient.provider;
        check_ready(env, settings, provider)?;
        if let Some(dialect) = Dialect::of(provider) {
            let server = match custom_server(env, settings, provider)? {
                Some(server) => server,
                None => Server::parse(dialect.default_base_url())?,
            };
            let key = config::api_key(env, provider)
                .with_context(|| format!("cannot get the {provider} key"))?;
            return Ok(Self::Api(Api { dialect, server, key }));
        }
        let program = find_program(env, provider)?;
        let route = match &recipient.route {
            Some(route) => route.clone(),
            None => route::inherited(provider.name(), &agent_environment(env))?,
        };
        if provider == Provider::Claude {
            Ok(Self::Claude { program, route })
        } else {
            Ok(Self::Codex { program, route })
        }
    }

    /// Sends a request. With no `model`, each provider uses a small one.
    pub fn ask(&self, request: &Request, model: Option<&str>, timeout: Duration) -> Result<Answer> {
        match self {
            Self::Claude { program, route } => claude::ask(program, route, request, model, timeout),
            Self::Codex { program, route } => codex::ask(program, route, request, model, timeout),
            Self::Api(api) => api.ask(request, model, timeout),
        }
    }

    /// Returns the key that whydid itself sends, so that it can be masked in errors.
    pub fn api_key(&self) -> Option<&str> {
        match self {
            Self::Api(api) => api.key.as_deref(),
            Self::Claude { .. } | Self::Codex { .. } => None,
        }
    }
}

/// Fails with what the user must do before `provider` can be asked. The keychain is not opened.
pub fn check_ready(env: &UserEnv, settings: &AiSettings, provider: Provider) -> Result<()> {
    let Some(variable) = config::key_variable(provider) else {
        find_program(env, provider)?;
        return Ok(());
    };
    // A server of the user's choice may be a local model, which needs no key.
    if custom_server(env, settings, provider)?.is_none()
        && config::key_place(env, provider)?.is_none()
    {
        let hint = Hint::advice(format!("set {variable}, or run `whydid key {provider}`"));
        bail!(Error::new(ErrorKind::NotFound, format!("{provider} has no API key")).hint(hint));
    }
    Ok(())
}

/// Returns the server that the user chose for an API, in the environment or in their own config.
fn custom_server(
    env: &UserEnv,
    settings: &AiSettings,
    provider: Provider,
) -> Result<Option<Server>> {
    let (variable, setting) = match provider {
        Provider::Anthropic => ("ANTHROPIC_BASE_URL", &settings.anthropic_base_url),
        _ => ("OPENAI_BASE_URL", &settings.openai_base_url),
    };
    let Some(url) = env.var(variable).or(setting.as_deref()) else { return Ok(None) };
    Server::parse(url).map(Some).with_context(|| format!("the base URL for {provider} is wrong"))
}

fn find_program(env: &UserEnv, provider: Provider) -> Result<PathBuf> {
    let Some(program) = env.find_program(provider.name()) else {
        let hint = Hint::advice(
            "install it and sign in, or choose another with `whydid config ai.provider`",
        );
        bail!(Error::new(ErrorKind::NotFound, format!("`{provider}` is not on PATH")).hint(hint));
    };
    Ok(program)
}
