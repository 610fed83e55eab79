//! Activating this machine, by Lemon Squeezy's License API. No feature depends on the result.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ai::{Server, brief};
use crate::config::{self, KeyPlace, UserEnv, read_json, write_json};
use crate::model::Time;

/// The licence server that the distributor chose when building, if any.
pub const BUILT_IN_SERVER: Option<&str> = option_env!("WHYDID_LICENSE_SERVER");

const SECRET_NAME: &str = "license";

const TIMEOUT: Duration = Duration::from_secs(15);

/// This machine's activation, as the server last described it.
#[derive(Clone, Serialize, Deserialize)]
pub struct License {
    key: String,
    instance: String,
    server: String,
    pub activated: Time,
    pub expires: Option<Time>,
    pub devices_used: Option<u64>,
    pub device_limit: Option<u64>,
}

pub enum Login {
    Activated(License, KeyPlace),
    /// This machine already held a slot, and took no other.
    AlreadyActive(License),
}

impl License {
    pub fn stored(outside: &UserEnv) -> Result<Option<Self>> {
        let json = config::read_secret(outside, SECRET_NAME).context("cannot read the licence")?;
        let parse = |json: String| serde_json::from_str(&json).ok();
        let damaged = "the stored licence is damaged; `whydid logout --force` forgets it";
        json.map(|json| parse(json).context(damaged)).transpose()
    }

    /// Enough of the key to recognise it.
    pub fn key_hint(&self) -> String {
        let shown = (self.key.chars().count() / 4).min(4);
        let tail: Vec<char> = self.key.chars().rev().take(shown).collect();
        "****".chars().chain(tail.into_iter().rev()).collect()
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|end| end < Time::now())
    }

    fn call(&self, action: &str) -> Result<Answer> {
        call(&self.server, action, &self.key, ("instance_id", &self.instance))
    }

    fn updated(self, answer: &Answer) -> Self {
        let details = &answer.body["license_key"];
        Self {
            expires: details["expires_at"].as_str().and_then(Time::parse),
            devices_used: details["activation_usage"].as_u64(),
            device_limit: details["activation_limit"].as_u64(),
            ..self
        }
    }

    fn save(&self, outside: &UserEnv) -> Result<KeyPlace> {
        config::store_secret(outside, SECRET_NAME, &serde_json::to_string(self)?)
    }
}

pub fn login(outside: &UserEnv, server: &str, key: &str) -> Result<Login> {
    let key = key.trim();
    ensure!(!key.is_empty(), "the licence key is empty");
    // The server counts every activation as a device, even under a name that it has seen.
    if let Some(held) = License::stored(outside)? {
        ensure!(
            held.key == key && held.server.trim_end_matches('/') == server.trim_end_matches('/'),
            "this machine is activated with another licence ({}); run `whydid logout` first",
            held.key_hint()
        );
        let answer = held.call("validate")?;
        if answer.body["valid"] == true {
            let held = held.updated(&answer);
            held.save(outside)?;
            return Ok(Login::AlreadyActive(held));
        }
        // Only a slot that was freed from elsewhere is taken anew.
        ensure!(answer.is_not_found, "the licence server refused: {}", answer.reason);
    }
    let answer = call(server, "activate", key, ("instance_name", &device_name(outside, key)?))?;
    let instance = answer.body["instance"]["id"].as_str();
    let Some(instance) = instance.filter(|_| answer.body["activated"] == true) else {
        bail!("the licence server refused: {}\nhint: {}", answer.reason, answer.next_step());
    };
    let license = License {
        key: key.to_owned(),
        instance: instance.to_owned(),
        server: server.to_owned(),
        activated: Time::now(),
        expires: None,
        devices_used: None,
        device_limit: None,
    }
    .updated(&answer);
    // A slot that is not stored could never be freed.
    let place = license.save(outside).inspect_err(|_| drop(license.call("deactivate")))?;
    Ok(Login::Activated(license, place))
}

pub enum Logout {
    Freed,
    /// The server could not be told.
    Forgotten,
    NotActivated,
}

/// Frees this machine's slot. `force` forgets the licence even if the server cannot be told.
pub fn logout(outside: &UserEnv, server: Option<&str>, force: bool) -> Result<Logout> {
    let deactivate = || {
        let Some(held) = License::stored(outside)? else { return Ok(Logout::NotActivated) };
        let server = server.map_or(held.server.clone(), str::to_owned);
        let answer = License { server, ..held }.call("deactivate")?;
        let is_free = answer.body["deactivated"] == true || answer.is_not_found;
        ensure!(is_free, "the licence server refused: {}", answer.reason);
        Ok(Logout::Freed)
    };
    let outcome = match deactivate() {
        Ok(Logout::NotActivated) => return Ok(Logout::NotActivated),
        Err(error) if !force => bail!(
            "{error:#}\nhint: this machine is still activated; `whydid logout --force` forgets the \
             licence here without freeing its slot"
        ),
        outcome => outcome.unwrap_or(Logout::Forgotten),
    };
    config::remove_secret(outside, SECRET_NAME).map(|_| outcome)
}

struct Answer {
    body: Value,
    reason: String,
    is_not_found: bool,
}

impl Answer {
    fn next_step(&self) -> &'static str {
        match self.body["license_key"]["status"].as_str() {
            Some("expired" | "disabled") => "ask the seller for a new key",
            Some(_) => "if all its devices are in use, run `whydid logout` on one of them",
            None => "check the key against your receipt",
        }
    }
}

fn call(server: &str, action: &str, key: &str, field: (&str, &str)) -> Result<Answer> {
    let server = Server::parse(server).context("the licence server's address is wrong")?;
    ensure!(
        server.is_encrypted_or_local(),
        "the licence server's address must start with https://"
    );
    let outage = |cause: String| anyhow!("the licence server {server} {cause}; try again later");
    let request = server.client(TIMEOUT).post(server.url(&format!("/v1/licenses/{action}")));
    let mut response = request
        .header("Accept", "application/json")
        .send_form([("license_key", key), field])
        .map_err(|error| outage(format!("cannot be reached ({error})")))?;
    let status = response.status();
    let body: Value = response.body_mut().read_json().unwrap_or_default();
    let is_the_api = body.get("error").is_some() || body.get("license_key").is_some();
    if status.is_server_error() || status == 429 || !is_the_api {
        return Err(outage(format!("gave no usable answer (HTTP {status})")));
    }
    let reason = body["error"].as_str().unwrap_or("it gave no reason.").replace(key, "****");
    Ok(Answer { reason: brief(&reason, 300), is_not_found: status == 404, body })
}

/// A hash of the machine's id, salted with the key: it tells one licence's devices apart, and links
/// the machine to nothing else.
fn device_name(outside: &UserEnv, key: &str) -> Result<String> {
    let id = match machine_uid::get().ok().filter(|id| !id.is_empty()) {
        Some(id) => id,
        None => stand_in_id(outside)?,
    };
    let hash = blake3::derive_key("whydid licence device", format!("{key}\0{id}").as_bytes());
    Ok(blake3::Hash::from(hash).to_hex()[..32].to_owned())
}

/// Containers often have no machine id.
fn stand_in_id(outside: &UserEnv) -> Result<String> {
    let path = outside.dirs.state.join("machine-id.json");
    let mut id: String = read_json(&path)?;
    if id.is_empty() {
        id = format!("{:016x}", getrandom::u64().map_err(|error| anyhow!("{error}"))?);
        write_json(&path, &id)?;
    }
    Ok(id)
}
