//! `login`, `logout` and `license`.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use crate::cli::Context;
use crate::cli::render::json;
use crate::config::UserEnv;
use crate::license::{self, BUILT_IN_SERVER, License, Login};

/// Activate this machine with a licence key
///
/// The server gets the key and a salted hash of this machine's id, and nothing else. No feature
/// depends on a licence.
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid login YOUR-KEY")]
pub struct LoginArgs {
    /// The licence key from your receipt
    key: String,
    /// The licence server [default: the one that this build was made with]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
}

/// Deactivate this machine, freeing its slot on the licence
#[derive(clap::Args)]
#[command(after_long_help = "Example:\n  whydid logout")]
pub struct LogoutArgs {
    /// The licence server, if it has moved [default: the one that activated this machine]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Forget the licence here even if the server cannot be told
    #[arg(long)]
    force: bool,
}

/// Show this machine's licence, with no network call
#[derive(clap::Args)]
#[command(alias = "licence", after_long_help = "Example:\n  whydid license")]
pub struct Args {}

const NOT_NEEDED: &str = "This build needs no licence.";

fn not_activated() -> &'static str {
    BUILT_IN_SERVER
        .map_or(NOT_NEEDED, |_| "This machine is not activated. `whydid login KEY` activates it.")
}

fn outside(context: &Context) -> UserEnv {
    UserEnv::of_this_process(context.user.clone())
}

impl LoginArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let Some(server) = self.server.as_deref().or(BUILT_IN_SERVER) else {
            return report(context, NOT_NEEDED, None);
        };
        match license::login(&outside(context), server, &self.key)? {
            Login::Activated(license, place) => report(
                context,
                &format!("Activated this machine. The licence is in {place}."),
                Some(&license),
            ),
            Login::AlreadyActive(license) => {
                report(context, "This machine is already activated.", Some(&license))
            }
        }
    }
}

impl LogoutArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let news = match license::logout(&outside(context), self.server.as_deref(), self.force)? {
            license::Logout::Freed => "Deactivated this machine; its slot is free.",
            license::Logout::Forgotten => {
                "Forgot the licence. The server was not told, so its slot is still taken."
            }
            license::Logout::NotActivated => not_activated(),
        };
        report(context, news, None)
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let license = License::stored(&outside(context))?;
        let news = match &license {
            Some(license) if license.has_expired() => "This machine's licence has expired.",
            Some(_) => "This machine is activated.",
            None => not_activated(),
        };
        report(context, news, license.as_ref())
    }
}

fn report(context: &Context, news: &str, license: Option<&License>) -> Result<()> {
    let mut out = context.output();
    if context.json {
        out.json(&json!({
            "activated": license.is_some(),
            "expired": license.is_some_and(License::has_expired),
            "key": license.map(License::key_hint),
            "expires": license.and_then(|license| license.expires).map(json::time),
            "devices_used": license.and_then(|license| license.devices_used),
            "device_limit": license.and_then(|license| license.device_limit),
            "message": news,
        }))?;
        return out.finish();
    }
    writeln!(out, "{news}")?;
    if let Some(license) = license {
        let day = |time: crate::model::Time| time.timestamp().strftime("%Y-%m-%d").to_string();
        writeln!(out, "Key      {}, activated on {}", license.key_hint(), day(license.activated))?;
        writeln!(out, "Expires  {}", license.expires.map_or("never".into(), day))?;
        if let Some((used, limit)) = license.devices_used.zip(license.device_limit) {
            writeln!(out, "Devices  {used} of {limit} in use at the last login")?;
        }
    }
    out.finish()
}
