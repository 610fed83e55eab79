//! The calls of the License API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::stored::License;
use crate::ai::{Server, shorten_to_line};
use crate::model::{Hint, Time};

/// The licence server that the distributor chose when building, if any.
pub const BUILT_IN_SERVER: Option<&str> = option_env!("WHYDID_LICENSE_SERVER");

const TIMEOUT: Duration = Duration::from_secs(15);

const MAX_REASON_CHARS: usize = 300;

/// Holds the server's answer to one call, be it yes or no.
pub(super) struct Response {
    body: Value,
    /// The server's reason for a refusal, with the key masked.
    reason: String,
    /// Whether the server knows no such key or slot.
    pub is_not_found: bool,
}

impl Response {
    /// Returns whether the server confirmed a slot.
    pub fn is_valid(&self) -> bool {
        self.body["valid"] == true
    }

    /// Returns whether the server freed a slot.
    pub fn is_deactivated(&self) -> bool {
        self.body["deactivated"] == true
    }

    /// Returns the id of the slot that the server granted, if it did.
    pub fn activated_instance(&self) -> Option<&str> {
        if self.body["activated"] != true {
            return None;
        }
        self.body["instance"]["id"].as_str()
    }

    /// Copies the licence's expiry and its counts of devices from the answer.
    pub fn update(&self, license: &mut License) {
        let details = &self.body["license_key"];
        license.expires = details["expires_at"].as_str().and_then(Time::parse);
        license.devices_used = details["activation_usage"].as_u64();
        license.device_limit = details["activation_limit"].as_u64();
    }

    /// Returns the message for a refusal.
    pub fn refusal(&self) -> String {
        format!("the licence server refused: {}", self.reason)
    }

    /// Returns what the user can do about a refused activation.
    pub fn activation_hint(&self) -> Hint {
        Hint::advice(match self.body["license_key"]["status"].as_str() {
            Some("expired" | "disabled") => "ask the seller for a new key",
            Some(_) => "if all its devices are in use, run `whydid logout` on one of them",
            None => "check the key against your receipt",
        })
    }
}

/// Asks for a slot for a device.
pub(super) fn activate(base_url: &str, key: &str, device_name: &str) -> Result<Response> {
    call(base_url, "activate", key, ("instance_name", device_name))
}

/// Asks whether the licence's slot is still held.
pub(super) fn validate(license: &License) -> Result<Response> {
    call(&license.server, "validate", &license.key, ("instance_id", &license.instance))
}

/// Asks for the licence's slot to be freed.
pub(super) fn deactivate(license: &License) -> Result<Response> {
    call(&license.server, "deactivate", &license.key, ("instance_id", &license.instance))
}

/// Posts the key and one more form field. Fails if no answer of the API's own comes back.
fn call(base_url: &str, action: &str, key: &str, field: (&str, &str)) -> Result<Response> {
    let server = Server::parse(base_url).context("the licence server's address is wrong")?;
    ensure!(
        server.is_encrypted_or_local(),
        "the licence server's address must start with https://"
    );
    let outage = |cause: String| anyhow!("the licence server {server} {cause}; try again later");
    let mut response = server
        .client(TIMEOUT)
        .post(server.url(&format!("/v1/licenses/{action}")))
        .header("Accept", "application/json")
        .send_form([("license_key", key), field])
        .map_err(|error| outage(format!("cannot be reached ({error})")))?;
    let status = response.status();
    let body: Value = response.body_mut().read_json().unwrap_or_default();
    let is_from_api = body.get("error").is_some() || body.get("license_key").is_some();
    if status.is_server_error() || status == 429 || !is_from_api {
        return Err(outage(format!("gave no usable answer (HTTP {status})")));
    }
    let reason = body["error"].as_str().unwrap_or("it gave no reason.").replace(key, "****");
    let reason = shorten_to_line(&reason, MAX_REASON_CHARS);
    Ok(Response { body, reason, is_not_found: status == 404 })
}
