//! Codex's route. Its log names only the provider and the account, so a hook also reads Codex's
//! settings, its login and its command line.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::args::{Args, Mode};
use super::config::{DIR_VARIABLE, affects_route, default_dir};
use super::installation::{EXEC_KEY_VARIABLE, Installation};
use crate::agents::route::client::{Author, ClientRoute};
use crate::agents::route::environment::Environment;
use crate::agents::route::evidence::{CHANGED_ACCOUNT, find_by_fingerprint, only_value};
use crate::agents::route::files::read_toml;
use crate::agents::route::variables::{Variables, basics, select};
use crate::model::RouteEvidence;
use crate::platform;

/// What Codex needs on any route, besides what every client does.
const BASICS: &[&str] = &["CODEX_CA_CERTIFICATE"];
/// The variables that sign in to an account which whydid cannot identify.
const OPAQUE_LOGINS: &[&str] = &["CODEX_ACCESS_TOKEN", "OPENAI_IDENTITY_TOKEN_*"];
/// The flags that choose another route than Codex's settings do.
const REROUTING_FLAGS: &[&str] =
    &["--oss", "--local-provider", "--ignore-user-config", "--remote", "--cloud"];
/// How the names of Codex's own front ends start, in a log.
const OWN_FRONT_ENDS: &[&str] =
    &["codex-tui", "codex_cli_rs", "codex_exec", "codex_vscode", "Codex "];
/// The most bytes in a log's first line, which holds the model's instructions, some 30 KB.
const HEADER_LIMIT: u64 = 4 << 20;

/// Gathers what a hook's process can see of its session's route, or fails with what hides it.
pub fn observe(log: &Path, environment: &Environment) -> Result<RouteEvidence> {
    let dir = std::path::absolute(codex_dir(environment))?;
    let installation = Installation::read(&dir, environment)?;
    let args = platform::args_of_ancestor("codex")
        .map(Args)
        .context("whydid cannot see the options that Codex was started with")?;
    check_args(&installation, &args)?;
    check_log(&installation, log, &args)?;
    if let Some(name) = select(&environment.variables, OPAQUE_LOGINS).keys().next() {
        bail!("whydid cannot tell whose account {name} signs in to");
    }

    let credentials = match args.mode() {
        Mode::NotExec => installation.provider_credentials(),
        Mode::Exec | Mode::Unknown => installation.exec_credentials(),
    };
    let has_exec_key = credentials.contains_key(EXEC_KEY_VARIABLE);
    ensure!(
        !has_exec_key || args.mode() == Mode::Exec,
        "whydid cannot tell whether the session used {EXEC_KEY_VARIABLE}"
    );
    let account = installation.account();
    let is_payer_known = account.is_some() || installation.stored_key().is_some() || has_exec_key;
    ensure!(
        is_payer_known || !installation.config.uses_login(),
        "Codex's login is not in its auth.json, so whydid cannot tell whose it is"
    );
    let service = installation.service_fingerprint(&installation.service_variables())?;
    Ok(RouteEvidence {
        folders: BTreeSet::from([dir.to_string_lossy().into_owned()]),
        accounts: BTreeSet::from_iter(account),
        service_settings: BTreeSet::from([service]),
        credential_settings: BTreeSet::from([installation.credential_fingerprint(&credentials)?]),
        ..RouteEvidence::default()
    })
}

/// Fails if Codex was started with an option that chooses another route than its settings do.
fn check_args(installation: &Installation, args: &Args) -> Result<()> {
    for flag in REROUTING_FLAGS {
        ensure!(!args.has_flag(flag), "the session was started with {flag}");
    }
    for setting in args.values_of("-c", "--config") {
        let key = setting.split(['=', '.']).next().unwrap_or_default().trim();
        ensure!(!affects_route(key), "the session was started with its own {key}");
    }
    for name in args.values_of("-p", "--profile") {
        let mut profile = read_toml(&installation.dir.join(format!("{name}.config.toml")))?;
        profile.extend(installation.config.profile(name).cloned().unwrap_or_default());
        ensure!(
            !profile.keys().any(|key| affects_route(key)),
            "the session was started with a profile that chooses its own service"
        );
    }
    Ok(())
}

/// Fails if the session's log names another provider or account than the settings do, as it
/// does when an editor chose them, or when they changed after Codex had started.
fn check_log(installation: &Installation, log: &Path, args: &Args) -> Result<()> {
    let header = read_log_header(log).context("the session's log cannot be read")?;
    let session = &header["payload"];
    ensure!(
        session["model_provider"] == installation.config.provider_name(),
        "the session used another provider than Codex's settings name"
    );
    // A program that drives Codex as a server can send it settings that are written nowhere.
    let front_end = session["originator"].as_str().unwrap_or_default();
    ensure!(
        !args.is_server() || OWN_FRONT_ENDS.iter().any(|own| front_end.starts_with(own)),
        "another program ran the session, and may have chosen its service"
    );
    if let Some(creator) = session["creator_account_id"].as_str()
        && installation.has_login()
    {
        ensure!(installation.workspace() == Some(creator), CHANGED_ACCOUNT);
    }
    Ok(())
}

/// Parses the first line of a log, which describes the session.
fn read_log_header(log: &Path) -> Option<Value> {
    // Opening a pipe would hang.
    if !log.is_file() {
        return None;
    }
    let file = File::open(log).ok()?;
    let mut line = Vec::new();
    BufReader::new(file.take(HEADER_LIMIT)).read_until(b'\n', &mut line).ok()?;
    serde_json::from_slice(&line).ok()
}

/// Finds the way to start Codex on the route of a session that had its settings in `dir`.
pub fn resolve(author: &Author, dir: &Path, environment: &Environment) -> Result<ClientRoute> {
    let evidence = &author.evidence;
    let installation = Installation::read(dir, environment)?;
    ensure!(only_value(&evidence.accounts)?.copied() == installation.account(), CHANGED_ACCOUNT);
    let services = [Variables::new(), installation.service_variables()];
    let credentials =
        [Variables::new(), installation.provider_credentials(), installation.exec_credentials()];

    let mut variables = basics(&environment.variables, BASICS);
    variables.extend(find_by_fingerprint(&evidence.service_settings, services, |candidate| {
        installation.service_fingerprint(candidate)
    })?);
    variables.extend(find_by_fingerprint(
        &evidence.credential_settings,
        credentials,
        |candidate| installation.credential_fingerprint(candidate),
    )?);
    variables.insert(DIR_VARIABLE.to_owned(), dir.into());
    Ok(ClientRoute { dir: dir.to_owned(), variables, needs_plan: false })
}

/// Returns the route of a Codex that the user chose as the provider, which is this process's own.
pub fn inherited(environment: &Environment) -> Result<ClientRoute> {
    let variables = environment.variables.clone();
    Ok(ClientRoute { dir: codex_dir(environment), variables, needs_plan: false })
}

/// Returns whether a project's own settings choose a service, which some versions of Codex obey.
pub fn is_rerouted_by(project: &Path) -> bool {
    let config = read_toml(&project.join(".codex").join("config.toml")).unwrap_or_default();
    config.keys().any(|key| affects_route(key))
}

/// Returns the directory in which a Codex with this environment keeps its settings.
fn codex_dir(environment: &Environment) -> PathBuf {
    match environment.dir_in(DIR_VARIABLE) {
        Some(dir) => dir.to_owned(),
        None => default_dir(&environment.user.home),
    }
}
