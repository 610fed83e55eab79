//! Claude Code's route. Its transcript names the kind of service, the kind of credential and the
//! account; only a hook sees which gateway, cloud, proxy or key that was.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::environment::{PROXIES, matching, proxy_settings, select};
use super::{
    Author, CHANGED_ACCOUNT, CHANGED_ROUTE, ClientRoute, Environment, Variables, is_same_folder,
    read_json, single,
};
use crate::agents::claude::account_digest;
use crate::agents::transcript;
use crate::model::{Fingerprint, RouteEvidence};

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const KEY: &str = "ANTHROPIC_API_KEY";
const TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const CLOUD_SWITCHES: &[&str] = &[
    "CLAUDE_CODE_USE_ANTHROPIC_*",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_GATEWAY*",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
];
const ENDPOINTS: &[&str] = &["ANTHROPIC_BASE_URL", "ANTHROPIC_UNIX_SOCKET"];
/// What else can alter where a request goes, or whose it is.
const SERVICE_DETAILS: &[&str] = &[
    "ANTHROPIC_*",
    "CLAUDE_CODE_*_PROXY",
    "CLAUDE_CODE_CLIENT_CERT",
    "CLAUDE_CODE_CLIENT_KEY*",
    "CLAUDE_CODE_CUSTOM_OAUTH_URL",
    "CLAUDE_CODE_SKIP_*_AUTH",
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
];
/// These count only with one of the [`CLOUD_SWITCHES`].
const CLOUD_DETAILS: &[&str] =
    &["AWS_*", "AZURE_*", "CLOUDSDK_*", "CLOUD_ML_*", "GCLOUD_*", "GOOGLE_*", "VERTEX_*"];

/// The parts of `settings.json` and of `.claude.json` that bear on the route.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SettingsFile {
    env: BTreeMap<String, Value>,
    api_key_helper: Option<String>,
    oauth_account: Value,
    custom_api_key_responses: Value,
}

/// The user's own settings, as a client that is started now would find them.
struct Settings {
    /// The value of `CLAUDE_CONFIG_DIR`. Setting it moves `.claude.json`, even to the usual folder.
    named_folder: Option<PathBuf>,
    /// The settings' `env` entries, which win over a process's own variables.
    variables: Variables,
    has_key_helper: bool,
    account: Option<u64>,
    /// The ends of the API keys that the user told Claude Code not to use.
    declined_keys: Vec<String>,
}

impl Settings {
    fn read(named_folder: Option<&Path>, home: &Path) -> Result<Self> {
        let state: SettingsFile = read_json(&named_folder.unwrap_or(home).join(".claude.json"))?;
        let folder = named_folder.map_or_else(|| home.join(".claude"), Path::to_owned);
        let settings: SettingsFile = read_json(&folder.join("settings.json"))?;
        let variables = state.env.into_iter().chain(settings.env).map(|(name, value)| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            (name, text.into())
        });
        let organization = state.oauth_account["organizationUuid"].as_str().unwrap_or_default();
        let account = state.oauth_account["accountUuid"].as_str();
        let declined = state.custom_api_key_responses["rejected"].clone();
        Ok(Self {
            named_folder: named_folder.map(Path::to_owned),
            variables: variables.collect(),
            has_key_helper: settings.api_key_helper.is_some_and(|helper| !helper.is_empty()),
            account: account.map(|account| account_digest(account, organization)),
            declined_keys: serde_json::from_value(declined).unwrap_or_default(),
        })
    }

    /// Reads the settings in `folder`, which must be signed in to `account` if there is one.
    fn of_session(folder: &Path, account: Option<u64>, home: &Path) -> Result<Self> {
        let is_usual = is_same_folder(folder, &home.join(".claude"));
        let unnamed = (is_usual && home.join(".claude.json").exists()).then_some(None);
        for named_folder in unnamed.into_iter().chain([Some(folder)]) {
            let settings = Self::read(named_folder, home)?;
            if account.is_none() || settings.account == account {
                return Ok(settings);
            }
        }
        bail!(CHANGED_ACCOUNT)
    }

    fn has_declined(&self, key: &OsStr) -> bool {
        let key = key.to_string_lossy();
        self.declined_keys.iter().any(|end| key.trim().ends_with(end))
    }
}

fn service_settings(variables: &Variables) -> Variables {
    let mut settings = select(variables, CLOUD_SWITCHES);
    if !settings.is_empty() {
        settings.extend(select(variables, CLOUD_DETAILS));
    }
    settings.extend(select(variables, SERVICE_DETAILS));
    settings.extend(proxy_settings(variables));
    for name in [KEY, TOKEN, "ANTHROPIC_MODEL", "ANTHROPIC_LOG"] {
        settings.remove(name);
    }
    settings
}

fn credential_settings(variables: &Variables) -> Variables {
    select(variables, &[KEY, TOKEN])
}

fn names_another_service(variables: &Variables) -> bool {
    let mut switches = select(variables, CLOUD_SWITCHES).into_values();
    let mut endpoints = select(variables, ENDPOINTS).into_values();
    switches.any(|value| !crate::model::means_off(&value.to_string_lossy()))
        || endpoints
            .any(|url| url.to_string_lossy().trim_end_matches('/') != "https://api.anthropic.com")
}

fn fingerprint(
    environment: &Environment,
    folder: &Path,
    settings: &Variables,
) -> Result<Fingerprint> {
    environment.fingerprint(folder, &environment.user.home.join(".claude"), settings)
}

/// A hook's variables include the `env` entries of all the session's settings files.
pub(super) fn observe(transcript: &Path, environment: &Environment) -> Result<RouteEvidence> {
    // The transcript is FOLDER/projects/PROJECT/SESSION.jsonl.
    let Some(folder) = transcript.ancestors().nth(3).filter(|folder| folder.is_absolute()) else {
        return Ok(RouteEvidence::default());
    };
    // At a session's first prompt there is no transcript yet.
    let mut evidence = transcript::latest_route(transcript).unwrap_or_default();
    let service = service_settings(&environment.variables);
    let credentials = credential_settings(&environment.variables);
    evidence.folders.insert(folder.to_string_lossy().into_owned());
    evidence.service_settings.insert(fingerprint(environment, folder, &service)?);
    evidence.credential_settings.insert(fingerprint(environment, folder, &credentials)?);
    Ok(evidence)
}

/// What a transcript says of its session's route.
struct Channel<'a> {
    is_anthropic: bool,
    credential: &'a str,
}

impl<'a> Channel<'a> {
    fn of(evidence: &'a RouteEvidence) -> Result<Self> {
        let asked_with_login = single(&evidence.asked_with_login)?;
        if let Some(service) = single(&evidence.services)?
            && let Some(credential) = single(&evidence.credentials)?
        {
            return Ok(Self { is_anthropic: service == "anthropic", credential });
        }
        // An older client does not name its route, but its requests and answers show this much.
        let answered_by_anthropic = single(&evidence.answered_by_anthropic)?;
        match (asked_with_login, answered_by_anthropic) {
            (Some(true), Some(&is_anthropic)) => Ok(Self { is_anthropic, credential: "login" }),
            _ => bail!("the session's transcript does not say which service and account it used"),
        }
    }
}

pub(super) fn resolve(
    author: &Author,
    folder: &Path,
    environment: &Environment,
) -> Result<ClientRoute> {
    let evidence = &author.evidence;
    let channel = Channel::of(evidence)?;
    let account = single(&evidence.accounts)?.copied();
    let settings = Settings::of_session(folder, account, &environment.user.home)?;
    ensure!(
        !settings.has_key_helper,
        "whydid cannot tell whose key Claude Code's apiKeyHelper gives"
    );

    let mut variables = if author.is_hooked {
        as_hooks_saw(evidence, &channel, folder, &settings, environment)?
    } else {
        without_hooks(&channel, folder, &settings, environment)?
    };
    ensure!(channel.is_anthropic || names_another_service(&variables), CHANGED_ROUTE);
    check_payer(&channel, account, &variables, &settings)?;

    variables.extend(environment.basics());
    if let Some(folder) = &settings.named_folder {
        variables.insert(FOLDER_VARIABLE.to_owned(), folder.into());
    }
    let needs_plan = channel.credential == "login";
    Ok(ClientRoute { folder: folder.to_owned(), variables, needs_plan })
}

/// Finds the variables that the session had, in the user's settings or else in this process.
fn as_hooks_saw(
    evidence: &RouteEvidence,
    channel: &Channel,
    folder: &Path,
    settings: &Settings,
    environment: &Environment,
) -> Result<Variables> {
    let mut with_own = environment.variables.clone();
    with_own.extend(settings.variables.clone());
    let sources = [&settings.variables, &with_own];
    let fingerprint = |candidate: &Variables| fingerprint(environment, folder, candidate);
    let mut variables =
        matching(&evidence.service_settings, sources.map(service_settings), fingerprint)?;
    // A session on a login did not use any key that it had.
    if channel.credential != "login" {
        let candidates = sources.map(credential_settings);
        variables.extend(matching(&evidence.credential_settings, candidates, fingerprint)?);
    }
    Ok(variables)
}

/// With only a transcript, the one route that can be told from all others is a login at Anthropic.
fn without_hooks(
    channel: &Channel,
    folder: &Path,
    settings: &Settings,
    environment: &Environment,
) -> Result<Variables> {
    let needs_hooks = |what: &str| {
        format!(
            "only a hook can tell {what}\n\
             hint: `whydid agents connect claude` lets whydid tell from now on"
        )
    };
    let known_folders = [&environment.user.home.join(".claude"), &environment.user.claude];
    ensure!(
        known_folders.iter().any(|known| is_same_folder(folder, known)),
        "the session had another {FOLDER_VARIABLE} than is set here"
    );
    ensure!(channel.is_anthropic, needs_hooks("which gateway or cloud the session used"));
    ensure!(channel.credential == "login", needs_hooks("which key the session used"));
    ensure!(
        !names_another_service(&settings.variables),
        "Claude Code's settings now name another service than the session used"
    );
    // Neither using this process's proxy nor going round it is known to be what the user wants.
    let has_own_proxy = !select(&environment.variables, PROXIES).is_empty()
        && select(&settings.variables, PROXIES).is_empty();
    ensure!(!has_own_proxy, needs_hooks("whether the session used the proxy that is set here"));
    Ok(service_settings(&settings.variables))
}

/// Checks that a client with these variables would pay with what the session paid with.
fn check_payer(
    channel: &Channel,
    account: Option<u64>,
    variables: &Variables,
    settings: &Settings,
) -> Result<()> {
    let unknown = "the session's key or token was given in a way that whydid cannot see";
    match (channel.credential, variables.get(KEY)) {
        ("login", _) => {
            // Claude Code names no account for a token in CLAUDE_CODE_OAUTH_TOKEN, and hides it from hooks.
            account.context(unknown)?;
            ensure!(
                select(&settings.variables, &[KEY, TOKEN, "CLAUDE_CODE_OAUTH_TOKEN"]).is_empty(),
                "Claude Code's settings hold a key or a token, which it would use in place of the plan"
            );
        }
        (_, Some(key)) if settings.has_declined(key) => {
            bail!("the session had an API key that you declined in Claude Code")
        }
        // With no key in a variable, it is the one that signing in to the Console stored.
        ("key", key) => ensure!(key.is_some() || account.is_some(), unknown),
        ("token", _) => ensure!(variables.contains_key(TOKEN), unknown),
        ("cloud", _) => ensure!(!select(variables, CLOUD_SWITCHES).is_empty(), unknown),
        _ => bail!(unknown),
    }
    Ok(())
}

/// Returns the route of a Claude Code that the user chose as the provider: this process's own, but
/// for a key that they declined, which `claude -p` would use without asking.
pub fn inherited(environment: &Environment) -> Result<ClientRoute> {
    let mut variables = environment.variables.clone();
    let named_folder = variables.get(FOLDER_VARIABLE).filter(|folder| !folder.is_empty());
    let settings = Settings::read(named_folder.map(Path::new), &environment.user.home)?;
    if variables.get(KEY).is_some_and(|key| settings.has_declined(key)) {
        variables.remove(KEY);
    }
    Ok(ClientRoute { folder: environment.user.claude.clone(), variables, needs_plan: false })
}
