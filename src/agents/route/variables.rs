//! Picks sets of environment variables by their names.

use std::collections::BTreeMap;
use std::ffi::OsString;

/// Holds environment variables by name.
pub type Variables = BTreeMap<String, OsString>;

/// What any client needs in order to run, to find the OS keychain and to trust certificates, and
/// the user's opt-outs. None of these chooses a service or an account.
const BASICS: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_*",
    "LD_LIBRARY_PATH",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    // Version managers, whose launchers find the client through these.
    "ASDF_*",
    "MISE_*",
    "NIX_*",
    "NODENV_*",
    "NVM_*",
    "VOLTA_*",
    // Windows.
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMDATA",
    "PROGRAMFILES*",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
    // Certificates.
    "SSL_CERT_*",
    "NODE_EXTRA_CA_CERTS",
    // Opt-outs.
    "DISABLE_*",
    "DO_NOT_TRACK",
];

/// The variables that choose a proxy.
pub const PROXIES: &[&str] = &["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];

/// Returns the variables that are not empty and whose names, in either case, match a pattern.
/// A `*` in a pattern matches any text.
pub fn select(variables: &Variables, patterns: &[impl AsRef<str>]) -> Variables {
    let mut selected = Variables::new();
    for (name, value) in variables {
        let upper_case = name.to_ascii_uppercase();
        let is_wanted = patterns.iter().any(|pattern| matches(&upper_case, pattern.as_ref()));
        if is_wanted && !value.is_empty() {
            selected.insert(name.clone(), value.clone());
        }
    }
    selected
}

fn matches(name: &str, pattern: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    }
}

/// Returns the variables that a client is given on any route: the [`BASICS`], and those that match
/// `client_basics`, which are of the same sort but only for this client.
pub fn basics(variables: &Variables, client_basics: &[&str]) -> Variables {
    let mut selected = select(variables, BASICS);
    selected.extend(select(variables, client_basics));
    selected
}

/// Returns the proxy settings, with the list of hosts that bypass them.
pub fn proxy_settings(variables: &Variables) -> Variables {
    let mut settings = select(variables, PROXIES);
    if !settings.is_empty() {
        settings.extend(select(variables, &["NO_PROXY"]));
    }
    settings
}
