//! Decides which provider may be asked about a change, and on which route.
//!
//! A provider that the user chose is asked about every change. Under `auto`, a change goes only to
//! the agent that made it, and only by the service and account that its session used.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::anyhow;

use crate::agents::route::{self, Author, ClientRoute, Environment};
use crate::config::UserEnv;
use crate::model::{Error, ErrorKind, ErrorReport, Hint, Provider};

/// The providers that are agents, and so can be asked about their own changes.
const AGENT_PROVIDERS: [Provider; 2] = [Provider::Claude, Provider::Codex];

/// Says who is asked.
#[derive(Clone, PartialEq)]
pub(super) struct Recipient {
    pub provider: Provider,
    /// Under `auto`, the route of the session that made the change.
    pub route: Option<ClientRoute>,
}

/// Says why a change cannot be sent on the route that made it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RouteError {
    pub reason: String,
    /// What the user can do about it.
    pub advice: String,
}

impl From<RouteError> for Error {
    fn from(error: RouteError) -> Self {
        Self::new(ErrorKind::Refused, error.reason).hint(Hint::advice(error.advice))
    }
}

/// Finds the recipient for each author of a project's changes.
pub(super) struct Router<'a> {
    env: &'a UserEnv,
    root: &'a Path,
    /// The value of `ai.provider` that is in force.
    setting: Provider,
    /// A cache of each author's route, since finding one reads the agent's files.
    routes: RefCell<HashMap<Author, Result<ClientRoute, RouteError>>>,
}

impl<'a> Router<'a> {
    pub fn new(env: &'a UserEnv, root: &'a Path, setting: Provider) -> Self {
        Self { env, root, setting, routes: RefCell::default() }
    }

    /// Returns the provider for a change that `agent` made, whether or not its route is known.
    pub fn provider_for(&self, agent: Option<&str>) -> Option<Provider> {
        match self.setting {
            Provider::Off => None,
            Provider::Auto => AGENT_PROVIDERS.into_iter().find(|own| Some(own.name()) == agent),
            chosen => Some(chosen),
        }
    }

    /// Returns who may be asked about a change of this author's, or `None` if no provider is for
    /// such changes. Fails if one is, but the route that made the change cannot be taken.
    pub fn recipient_for(&self, author: Option<&Author>) -> Result<Option<Recipient>, RouteError> {
        let agent = author.map(|author| author.agent.as_str());
        let Some(provider) = self.provider_for(agent) else { return Ok(None) };
        if self.setting != Provider::Auto {
            return Ok(Some(Recipient { provider, route: None }));
        }
        let Some(author) = author else { return Ok(None) };
        let mut routes = self.routes.borrow_mut();
        let route =
            routes.entry(author.clone()).or_insert_with(|| self.find_route(author, provider));
        Ok(Some(Recipient { provider, route: Some(route.clone()?) }))
    }

    fn find_route(&self, author: &Author, provider: Provider) -> Result<ClientRoute, RouteError> {
        let found = if route::is_rerouted_by(provider.name(), self.root) {
            Err(anyhow!("this project points {provider} at a service of its own"))
        } else {
            route::resolve(author, &agent_environment(self.env))
        };
        found.map_err(|error| {
            let report = ErrorReport::of(&error);
            let mut options: Vec<_> = report.hints.iter().map(Hint::to_string).collect();
            options.push(format!(
                "`whydid config ai.provider {provider}` sends every change to wherever \
                 {provider} goes from whydid's own environment"
            ));
            RouteError { reason: report.message, advice: options.join(", or ") }
        })
    }
}

/// Returns the user's environment in the form that `agents::route` takes.
pub(super) fn agent_environment(env: &UserEnv) -> Environment<'_> {
    Environment::new(&env.dirs, env.vars.iter().cloned())
}
