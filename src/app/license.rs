//! Activates, deactivates and shows this machine's licence. These need no project.

use anyhow::Result;
use serde::Serialize;

use super::json;
use crate::config::UserEnv;
use crate::license::{self, BUILT_IN_SERVER, License, Login, Logout};
use crate::model::{Time, UserDirs};

pub use crate::license::OnServerFailure;

const NOT_NEEDED: &str = "This build needs no licence.";

/// Holds this machine's licence, and a sentence on what just happened to it.
#[derive(Clone, Debug, Serialize)]
pub struct LicenseView {
    /// Whether this machine holds a licence.
    pub activated: bool,
    /// Whether that licence has run out.
    pub expired: bool,
    /// The last few characters of the key.
    pub key: Option<String>,
    /// When the licence runs out, if it ever does.
    #[serde(serialize_with = "json::optional_time")]
    pub expires: Option<Time>,
    /// The number of devices that used the licence at the last login.
    pub devices_used: Option<u64>,
    /// The most devices that may use it.
    pub device_limit: Option<u64>,
    /// The sentence for the user.
    pub message: String,
    /// When this machine was activated.
    #[serde(skip)]
    pub activated_at: Option<Time>,
}

impl LicenseView {
    fn new(message: &str, license: Option<&License>, now: Time) -> Self {
        Self {
            activated: license.is_some(),
            expired: license.is_some_and(|license| license.has_expired(now)),
            key: license.map(License::key_hint),
            expires: license.and_then(|license| license.expires),
            devices_used: license.and_then(|license| license.devices_used),
            device_limit: license.and_then(|license| license.device_limit),
            message: message.to_owned(),
            activated_at: license.map(|license| license.activated),
        }
    }
}

/// Returns the stored licence, with no network call.
pub fn status(user: &UserDirs) -> Result<LicenseView> {
    let license = License::load(&UserEnv::of_this_process(user.clone()))?;
    let now = Time::now();
    let message = match &license {
        Some(license) if license.has_expired(now) => "This machine's licence has expired.",
        Some(_) => "This machine is activated.",
        None => not_activated_message(),
    };
    Ok(LicenseView::new(message, license.as_ref(), now))
}

/// Activates this machine with `key`. The default server is the one that this build was made with.
pub fn login(user: &UserDirs, key: &str, server: Option<&str>) -> Result<LicenseView> {
    let now = Time::now();
    let Some(server) = server.or(BUILT_IN_SERVER) else {
        return Ok(LicenseView::new(NOT_NEEDED, None, now));
    };
    let env = UserEnv::of_this_process(user.clone());
    Ok(match license::login(&env, server, key, now)? {
        Login::Activated(license, place) => {
            let message = format!("Activated this machine. The licence is in {place}.");
            LicenseView::new(&message, Some(&license), now)
        }
        Login::AlreadyActive(license) => {
            LicenseView::new("This machine is already activated.", Some(&license), now)
        }
    })
}

/// Deactivates this machine. The default server is the one that activated it.
pub fn logout(
    user: &UserDirs,
    server: Option<&str>,
    on_failure: OnServerFailure,
) -> Result<LicenseView> {
    let env = UserEnv::of_this_process(user.clone());
    let message = match license::logout(&env, server, on_failure)? {
        Logout::Freed => "Deactivated this machine; its slot is free.",
        Logout::Forgotten => {
            "Forgot the licence. The server was not told, so its slot is still taken."
        }
        Logout::NotActivated => not_activated_message(),
    };
    Ok(LicenseView::new(message, None, Time::now()))
}

fn not_activated_message() -> &'static str {
    match BUILT_IN_SERVER {
        Some(_) => "This machine is not activated. `whydid login KEY` activates it.",
        None => NOT_NEEDED,
    }
}
