//! `whydid login`, `logout` and `license`: this machine's licence.

use std::io::Write;

use anyhow::Result;

use crate::app::license::{self, LicenseView, OnServerFailure};
use crate::cli::context::Context;
use crate::model::Time;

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

impl LoginArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        print(context, &license::login(&context.user, &self.key, self.server.as_deref())?)
    }
}

impl LogoutArgs {
    pub fn run(self, context: &Context) -> Result<()> {
        let on_failure =
            if self.force { OnServerFailure::ForgetLicense } else { OnServerFailure::KeepLicense };
        print(context, &license::logout(&context.user, self.server.as_deref(), on_failure)?)
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        print(context, &license::status(&context.user)?)
    }
}

fn print(context: &Context, license: &LicenseView) -> Result<()> {
    let mut out = context.output();
    if context.json {
        out.json(license)?;
        return out.finish();
    }
    writeln!(out, "{}", license.message)?;
    if let (Some(key), Some(activated_at)) = (&license.key, license.activated_at) {
        writeln!(out, "Key      {key}, activated on {}", date(activated_at))?;
        writeln!(out, "Expires  {}", license.expires.map_or("never".into(), date))?;
    }
    if let (Some(used), Some(limit)) = (license.devices_used, license.device_limit) {
        writeln!(out, "Devices  {used} of {limit} in use at the last login")?;
    }
    out.finish()
}

fn date(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d").to_string()
}
