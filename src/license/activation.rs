//! Takes and frees this machine's slot on a licence.

use anyhow::{Result, bail, ensure};

use super::device::device_name;
use super::server;
use super::stored::License;
use crate::config::{KeyPlace, UserEnv};
use crate::model::{Error, ErrorKind, ErrorReport, Hint, Time};

/// Says how [`login`] ended.
pub enum Login {
    /// This machine took a slot, and the licence was stored in this place.
    Activated(License, KeyPlace),
    /// This machine already held a slot, and took no other.
    AlreadyActive(License),
}

/// Says how [`logout`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logout {
    /// The slot is free, and the licence is gone from this machine.
    Freed,
    /// The licence is gone from this machine, but the server could not be told.
    Forgotten,
    /// This machine held no licence.
    NotActivated,
}

/// Says what a logout does if it cannot have the server free the slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnServerFailure {
    /// Fail, and stay activated.
    KeepLicense,
    /// Delete the stored licence all the same.
    ForgetLicense,
}

/// Activates this machine with `key`, at the server at `base_url`.
pub fn login(env: &UserEnv, base_url: &str, key: &str, now: Time) -> Result<Login> {
    let key = key.trim();
    ensure!(!key.is_empty(), "the licence key is empty");
    // The server counts every activation as a device, even under a name that it has seen. So a slot
    // that is already held is checked, and not asked for again.
    if let Some(mut held) = License::load(env)? {
        ensure!(
            held.key == key && held.server.trim_end_matches('/') == base_url.trim_end_matches('/'),
            "this machine is activated with another licence ({}); run `whydid logout` first",
            held.key_hint()
        );
        let response = server::validate(&held)?;
        if response.is_valid() {
            response.update(&mut held);
            held.save(env)?;
            return Ok(Login::AlreadyActive(held));
        }
        // Only a slot that was freed from elsewhere is taken anew.
        ensure!(response.is_not_found, response.refusal());
    }
    take_slot(env, base_url, key, now)
}

fn take_slot(env: &UserEnv, base_url: &str, key: &str, now: Time) -> Result<Login> {
    let response = server::activate(base_url, key, &device_name(env, key)?)?;
    let Some(instance) = response.activated_instance() else {
        bail!(Error::new(ErrorKind::Failed, response.refusal()).hint(response.activation_hint()));
    };
    let mut license = License {
        key: key.to_owned(),
        instance: instance.to_owned(),
        server: base_url.to_owned(),
        activated: now,
        expires: None,
        devices_used: None,
        device_limit: None,
    };
    response.update(&mut license);
    match license.save(env) {
        Ok(place) => Ok(Login::Activated(license, place)),
        Err(error) => {
            // A slot whose id is not stored could never be freed, so it is given back at once.
            let _ = server::deactivate(&license);
            Err(error)
        }
    }
}

/// Frees this machine's slot, and deletes the stored licence. `base_url` is for a server that has
/// moved since the login.
pub fn logout(
    env: &UserEnv,
    base_url: Option<&str>,
    on_failure: OnServerFailure,
) -> Result<Logout> {
    let outcome = match (free_slot(env, base_url), on_failure) {
        (Ok(outcome), _) => outcome,
        (Err(_), OnServerFailure::ForgetLicense) => Logout::Forgotten,
        (Err(error), OnServerFailure::KeepLicense) => {
            let mut report = ErrorReport::of(&error);
            report.hints.push(Hint::advice(
                "this machine is still activated; `whydid logout --force` forgets the licence \
                 here without freeing its slot",
            ));
            let error = Error::new(report.kind, report.message);
            bail!(report.hints.into_iter().fold(error, Error::hint));
        }
    };
    if outcome != Logout::NotActivated {
        License::remove(env)?;
    }
    Ok(outcome)
}

fn free_slot(env: &UserEnv, base_url: Option<&str>) -> Result<Logout> {
    let Some(mut license) = License::load(env)? else { return Ok(Logout::NotActivated) };
    if let Some(base_url) = base_url {
        license.server = base_url.to_owned();
    }
    let response = server::deactivate(&license)?;
    ensure!(response.is_deactivated() || response.is_not_found, response.refusal());
    Ok(Logout::Freed)
}
