//! The name by which the licence server knows this machine.

use anyhow::{Result, anyhow};

use crate::config::{UserEnv, read_json, write_json};

/// Returns a hash of the machine's id, salted with the key. It tells one licence's devices apart,
/// and links the machine to nothing else.
pub(super) fn device_name(env: &UserEnv, key: &str) -> Result<String> {
    let id = match machine_uid::get() {
        Ok(id) if !id.is_empty() => id,
        _ => fallback_machine_id(env)?,
    };
    let hash = blake3::derive_key("whydid licence device", format!("{key}\0{id}").as_bytes());
    Ok(blake3::Hash::from(hash).to_hex()[..32].to_owned())
}

/// Returns a random id that is made once and stored. Containers often have no machine id.
fn fallback_machine_id(env: &UserEnv) -> Result<String> {
    let path = env.dirs.state.join("machine-id.json");
    let mut id: String = read_json(&path)?;
    if id.is_empty() {
        id = format!("{:016x}", getrandom::u64().map_err(|error| anyhow!("{error}"))?);
        write_json(&path, &id)?;
    }
    Ok(id)
}
