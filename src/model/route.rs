//! Evidence of the service and the account that an agent's session uses.
//!
//! Types of this file are stored by position: to change their fields, see `store/migrations.rs`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A keyed digest of some settings, from which no secret among them can be recovered. It is `None`
/// when there are no such settings.
pub type Fingerprint = Option<u64>;

/// What has been seen of a session's route: the service that its requests went to, and the account
/// that paid for them. A set with several members means that the route changed during the session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RouteEvidence {
    /// The client's own folder, which holds its settings and its login.
    pub folders: BTreeSet<String>,
    /// Digests of the ids of the account that the client was signed in to.
    pub accounts: BTreeSet<u64>,
    /// Claude Code's words for the service, such as `anthropic` or `customEndpoint`.
    pub services: BTreeSet<String>,
    /// Claude Code's words for what it paid with: `login`, `key`, `token` or `cloud`.
    pub credentials: BTreeSet<String>,
    /// Whether answers had the model name and the ids that Anthropic's own API gives them.
    pub answered_by_anthropic: BTreeSet<bool>,
    /// Whether requests were made with a subscription's login.
    pub asked_with_login: BTreeSet<bool>,
    /// The settings that choose a service, as hooks saw them.
    pub service_settings: BTreeSet<Fingerprint>,
    /// The keys and tokens that hooks saw.
    pub credential_settings: BTreeSet<Fingerprint>,
    /// Why a hook could not tell the route.
    pub obstacles: BTreeSet<String>,
    /// The session ran with `WHYDID_AI=off`.
    pub is_ai_off: bool,
}

/// Evidence on its way to the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RouteReport {
    pub agent: String,
    pub session: String,
    pub evidence: RouteEvidence,
}

impl RouteEvidence {
    pub fn merge(&mut self, other: Self) {
        self.folders.extend(other.folders);
        self.accounts.extend(other.accounts);
        self.services.extend(other.services);
        self.credentials.extend(other.credentials);
        self.answered_by_anthropic.extend(other.answered_by_anthropic);
        self.asked_with_login.extend(other.asked_with_login);
        self.service_settings.extend(other.service_settings);
        self.credential_settings.extend(other.credential_settings);
        self.obstacles.extend(other.obstacles);
        self.is_ai_off |= other.is_ai_off;
    }

    /// Returns whether the route may depend on variables that only the session's own processes have.
    pub fn needs_session_environment(&self) -> bool {
        self.service_settings.iter().chain(&self.credential_settings).any(Option::is_some)
    }
}
