//! Claude Code's route. Its transcript names the kind of service, the kind of credential and the
//! account; only a hook sees which gateway, cloud, proxy or key that was.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::settings::{DIR_VARIABLE, Settings, default_dir};
use super::transcript::evidence::read_latest;
use crate::agents::route::client::{Author, ClientRoute};
use crate::agents::route::environment::Environment;
use crate::agents::route::evidence::{CHANGED_ROUTE, find_by_fingerprint, only_value};
use crate::agents::route::files::is_same_dir;
use crate::agents::route::variables::{PROXIES, Variables, basics, proxy_settings, select};
use crate::model::{Error, ErrorKind, Fingerprint, Hint, RouteEvidence, means_off};

/// What Claude Code needs on any route, besides what every client does.
const BASICS: &[&str] =
    &["CLAUDE_CODE_GIT_BASH_PATH", "CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_DISABLE_*"];
const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
const TOKEN_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";
/// The variables that send requests to a cloud in place of Anthropic's API.
const CLOUD_SWITCHES: &[&str] = &[
    "CLAUDE_CODE_USE_ANTHROPIC_*",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_GATEWAY*",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
];
/// The variables that send requests to a gateway.
const ENDPOINTS: &[&str] = &["ANTHROPIC_BASE_URL", "ANTHROPIC_UNIX_SOCKET"];
/// The other variables that can alter where a request goes, or whose it is.
const SERVICE_DETAILS: &[&str] = &[
    "ANTHROPIC_*",
    "CLAUDE_CODE_*_PROXY",
    "CLAUDE_CODE_CLIENT_CERT",
    "CLAUDE_CODE_CLIENT_KEY*",
    "CLAUDE_CODE_CUSTOM_OAUTH_URL",
    "CLAUDE_CODE_SKIP_*_AUTH",
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
];
/// The clouds' own variables, which count only with one of the [`CLOUD_SWITCHES`].
const CLOUD_DETAILS: &[&str] =
    &["AWS_*", "AZURE_*", "CLOUDSDK_*", "CLOUD_ML_*", "GCLOUD_*", "GOOGLE_*", "VERTEX_*"];

/// Returns the variables that choose a service or a proxy.
fn service_settings(variables: &Variables) -> Variables {
    let mut settings = select(variables, CLOUD_SWITCHES);
    if !settings.is_empty() {
        settings.extend(select(variables, CLOUD_DETAILS));
    }
    settings.extend(select(variables, SERVICE_DETAILS));
    settings.extend(proxy_settings(variables));
    for name in [KEY_VARIABLE, TOKEN_VARIABLE, "ANTHROPIC_MODEL", "ANTHROPIC_LOG"] {
        settings.remove(name);
    }
    settings
}

/// Returns the variables that hold a key or a token.
fn credential_settings(variables: &Variables) -> Variables {
    select(variables, &[KEY_VARIABLE, TOKEN_VARIABLE])
}

/// Returns whether the variables send requests anywhere but to Anthropic's own API.
fn names_another_service(variables: &Variables) -> bool {
    let mut switches = select(variables, CLOUD_SWITCHES).into_values();
    let mut endpoints = select(variables, ENDPOINTS).into_values();
    switches.any(|value| !means_off(&value.to_string_lossy()))
        || endpoints
            .any(|url| url.to_string_lossy().trim_end_matches('/') != "https://api.anthropic.com")
}

fn fingerprint(environment: &Environment, dir: &Path, settings: &Variables) -> Result<Fingerprint> {
    environment.fingerprint(dir, &default_dir(&environment.user.home), settings)
}

/// Gathers what a hook's process can see of its session's route.
///
/// A hook's variables include the `env` entries of all the session's settings files.
pub fn observe(transcript: &Path, environment: &Environment) -> Result<RouteEvidence> {
    // The transcript is DIR/projects/PROJECT/SESSION.jsonl.
    let Some(dir) = transcript.ancestors().nth(3).filter(|dir| dir.is_absolute()) else {
        return Ok(RouteEvidence::default());
    };
    // At a session's first prompt there is no transcript yet.
    let mut evidence = read_latest(transcript).unwrap_or_default();
    let service = service_settings(&environment.variables);
    let credentials = credential_settings(&environment.variables);
    evidence.folders.insert(dir.to_string_lossy().into_owned());
    evidence.service_settings.insert(fingerprint(environment, dir, &service)?);
    evidence.credential_settings.insert(fingerprint(environment, dir, &credentials)?);
    Ok(evidence)
}

/// Holds what a transcript says of its session's route.
struct Channel<'a> {
    /// Whether requests went to Anthropic's own API.
    is_anthropic: bool,
    /// Claude Code's word for what paid: `login`, `key`, `token` or `cloud`.
    credential: &'a str,
}

impl<'a> Channel<'a> {
    /// Reads the channel from the evidence, and fails if that shows none or several.
    fn of(evidence: &'a RouteEvidence) -> Result<Self> {
        let asked_with_login = only_value(&evidence.asked_with_login)?;
        if let Some(service) = only_value(&evidence.services)?
            && let Some(credential) = only_value(&evidence.credentials)?
        {
            return Ok(Self { is_anthropic: service == "anthropic", credential });
        }
        // An older client does not name its route, but its requests and answers show this much.
        let answered_by_anthropic = only_value(&evidence.answered_by_anthropic)?;
        match (asked_with_login, answered_by_anthropic) {
            (Some(true), Some(&is_anthropic)) => Ok(Self { is_anthropic, credential: "login" }),
            _ => bail!("the session's transcript does not say which service and account it used"),
        }
    }
}

/// Finds the way to start Claude Code on the route of a session that had its settings in `dir`.
pub fn resolve(author: &Author, dir: &Path, environment: &Environment) -> Result<ClientRoute> {
    let evidence = &author.evidence;
    let channel = Channel::of(evidence)?;
    let account = only_value(&evidence.accounts)?.copied();
    let settings = Settings::of_session(dir, account, &environment.user.home)?;
    ensure!(
        !settings.has_key_helper,
        "whydid cannot tell whose key Claude Code's apiKeyHelper gives"
    );

    let mut variables = if author.had_hooks {
        variables_that_hooks_saw(evidence, &channel, dir, &settings, environment)?
    } else {
        variables_without_hooks(&channel, dir, &settings, environment)?
    };
    ensure!(channel.is_anthropic || names_another_service(&variables), CHANGED_ROUTE);
    check_payer(&channel, account, &variables, &settings)?;

    variables.extend(basics(&environment.variables, BASICS));
    if let Some(dir) = &settings.explicit_dir {
        variables.insert(DIR_VARIABLE.to_owned(), dir.into());
    }
    let needs_plan = channel.credential == "login";
    Ok(ClientRoute { dir: dir.to_owned(), variables, needs_plan })
}

/// Finds the variables that the session had, in the user's settings or else in this process.
fn variables_that_hooks_saw(
    evidence: &RouteEvidence,
    channel: &Channel,
    dir: &Path,
    settings: &Settings,
    environment: &Environment,
) -> Result<Variables> {
    let mut process_and_settings = environment.variables.clone();
    process_and_settings.extend(settings.variables.clone());
    let sources = [&settings.variables, &process_and_settings];
    let fingerprint = |candidate: &Variables| fingerprint(environment, dir, candidate);
    let mut variables = find_by_fingerprint(
        &evidence.service_settings,
        sources.map(service_settings),
        fingerprint,
    )?;
    // A session on a login did not use any key that it had.
    if channel.credential != "login" {
        let candidates = sources.map(credential_settings);
        variables.extend(find_by_fingerprint(
            &evidence.credential_settings,
            candidates,
            fingerprint,
        )?);
    }
    Ok(variables)
}

/// Finds the variables for a session that no hook saw.
///
/// With only a transcript, the one route that can be told from all others is a login at Anthropic.
fn variables_without_hooks(
    channel: &Channel,
    dir: &Path,
    settings: &Settings,
    environment: &Environment,
) -> Result<Variables> {
    let known_dirs = [&default_dir(&environment.user.home), &environment.user.claude];
    ensure!(
        known_dirs.iter().any(|known| is_same_dir(dir, known)),
        "the session had another {DIR_VARIABLE} than is set here"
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

/// Returns the error for something that a transcript does not show.
fn needs_hooks(unknown: &str) -> Error {
    Error::new(ErrorKind::Refused, format!("only a hook can tell {unknown}"))
        .hint(Hint::run("whydid agents connect claude", "lets whydid tell from now on"))
}

/// Checks that a client with these variables would pay with what the session paid with.
fn check_payer(
    channel: &Channel,
    account: Option<u64>,
    variables: &Variables,
    settings: &Settings,
) -> Result<()> {
    let unknown = "the session's key or token was given in a way that whydid cannot see";
    match (channel.credential, variables.get(KEY_VARIABLE)) {
        ("login", _) => {
            // Claude Code names no account for a token in CLAUDE_CODE_OAUTH_TOKEN, and hides it from hooks.
            ensure!(account.is_some(), unknown);
            ensure!(
                select(
                    &settings.variables,
                    &[KEY_VARIABLE, TOKEN_VARIABLE, "CLAUDE_CODE_OAUTH_TOKEN"]
                )
                .is_empty(),
                "Claude Code's settings hold a key or a token, which it would use in place of the plan"
            );
        }
        (_, Some(key)) if settings.has_declined(key) => {
            bail!("the session had an API key that you declined in Claude Code")
        }
        // With no key in a variable, it is the one that signing in to the Console stored.
        ("key", key) => ensure!(key.is_some() || account.is_some(), unknown),
        ("token", _) => ensure!(variables.contains_key(TOKEN_VARIABLE), unknown),
        ("cloud", _) => ensure!(!select(variables, CLOUD_SWITCHES).is_empty(), unknown),
        _ => bail!(unknown),
    }
    Ok(())
}

/// Returns the route of a Claude Code that the user chose as the provider: this process's own, but
/// for a key that they declined, which `claude -p` would use without asking.
pub fn inherited(environment: &Environment) -> Result<ClientRoute> {
    let mut variables = environment.variables.clone();
    let settings = Settings::read(environment.dir_in(DIR_VARIABLE), &environment.user.home)?;
    if variables.get(KEY_VARIABLE).is_some_and(|key| settings.has_declined(key)) {
        variables.remove(KEY_VARIABLE);
    }
    Ok(ClientRoute { dir: environment.user.claude.clone(), variables, needs_plan: false })
}
