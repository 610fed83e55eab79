//! A process's variables, and fingerprints of those that choose a route.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::model::{Fingerprint, UserDirs, digest};
use crate::platform;

pub type Variables = BTreeMap<String, OsString>;

/// What a client needs in order to run, to find the OS keychain and to trust certificates, and the
/// user's opt-outs. None of these chooses a service or an account. A `*` matches any text.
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
    "CLAUDE_CODE_GIT_BASH_PATH",
    // Certificates.
    "SSL_CERT_*",
    "NODE_EXTRA_CA_CERTS",
    "CLAUDE_CODE_CERT_STORE",
    "CODEX_CA_CERTIFICATE",
    // Opt-outs.
    "DISABLE_*",
    "DO_NOT_TRACK",
    "CLAUDE_CODE_DISABLE_*",
];

/// Each is also read in lower case.
pub(super) const PROXIES: &[&str] = &["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];

/// A process's user and variables.
pub struct Environment<'a> {
    pub user: &'a UserDirs,
    pub variables: Variables,
}

impl<'a> Environment<'a> {
    /// Of two variables with one name, the later counts.
    pub fn new(
        user: &'a UserDirs,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let named = variables.into_iter().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            // Windows ignores the case of a name.
            Some((if cfg!(windows) { name.to_ascii_uppercase() } else { name }, value))
        });
        Self { user, variables: named.collect() }
    }

    pub fn is_ai_off(&self) -> bool {
        let value = self.variables.get("WHYDID_AI").and_then(|value| value.to_str());
        value.is_some_and(crate::model::means_off)
    }

    pub(super) fn basics(&self) -> Variables {
        select(&self.variables, BASICS)
    }

    /// Fingerprints settings, along with the client's folder unless that is the `usual` one. So a
    /// history that came with a clone cannot point a client at a folder of its own choosing.
    pub(super) fn fingerprint(
        &self,
        folder: &Path,
        usual: &Path,
        settings: &Variables,
    ) -> Result<Fingerprint> {
        let mut parts: Vec<&[u8]> = Vec::new();
        let real_folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        if !super::is_same_folder(folder, usual) {
            parts.push(real_folder.as_os_str().as_encoded_bytes());
        }
        for (name, value) in settings {
            parts.extend([name.as_bytes(), value.as_encoded_bytes()]);
        }
        if parts.is_empty() {
            return Ok(None);
        }
        let key = self.fingerprint_key().context("cannot keep a key in whydid's own folder")?;
        parts.insert(0, &key);
        Ok(Some(digest(&parts)))
    }

    /// Returns this user's random key. It lies outside every history, so that a weak password cannot
    /// be guessed from its fingerprint.
    fn fingerprint_key(&self) -> Result<Vec<u8>> {
        let path = self.user.state.join("fingerprint-key");
        if !path.exists() {
            platform::create_private_folder(&self.user.state)?;
            let mut key = [0; 32];
            getrandom::fill(&mut key)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.user.state)?;
            draft.write_all(&key)?;
            // Another hook may have made one meanwhile.
            if let Err(failure) = draft.persist_noclobber(&path)
                && failure.error.kind() != ErrorKind::AlreadyExists
            {
                return Err(failure.error.into());
            }
        }
        Ok(std::fs::read(path)?)
    }
}

/// Returns the variables that match a pattern, in either case, and are not empty.
pub(super) fn select(variables: &Variables, patterns: &[&str]) -> Variables {
    let is_wanted = |name: &str| {
        let name = name.to_ascii_uppercase();
        patterns.iter().any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == *pattern,
        })
    };
    let mut selected = variables.clone();
    selected.retain(|name, value| !value.is_empty() && is_wanted(name));
    selected
}

/// Returns the proxy settings, with the list of hosts that bypass them.
pub(super) fn proxy_settings(variables: &Variables) -> Variables {
    let mut settings = select(variables, PROXIES);
    if !settings.is_empty() {
        settings.extend(select(variables, &["NO_PROXY"]));
    }
    settings
}

/// Returns the first of the `candidates` that has the fingerprint which the session's hooks saw.
pub(super) fn matching(
    seen: &BTreeSet<Fingerprint>,
    candidates: impl IntoIterator<Item = Variables>,
    fingerprint: impl Fn(&Variables) -> Result<Fingerprint>,
) -> Result<Variables> {
    let seen = super::single(seen)?.context("no hook saw the session's environment")?;
    for candidate in candidates {
        if fingerprint(&candidate)? == *seen {
            return Ok(candidate);
        }
    }
    bail!("the session had a service, a proxy or a key set that is not set the same here")
}
