//! Masks secrets in whatever leaves the store: AI requests, exports, write-ups and context files.

mod patterns;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use bstr::ByteSlice;

use crate::model::ProjectPath;

const MASK: &str = "[redacted]";

/// Values that are secret wherever they appear, whatever they look like.
#[derive(Clone, Default)]
pub struct KnownSecrets(BTreeSet<Vec<u8>>);

impl KnownSecrets {
    pub fn add(&mut self, value: &[u8]) {
        if value.len() >= 4 {
            self.0.insert(value.to_owned());
        }
    }

    /// Learns the values in a `.env` file, but not such as `production` or `3000`: masking those
    /// everywhere would hide nothing and spoil much.
    pub fn add_env_file(&mut self, text: &[u8]) {
        for line in text.lines() {
            let Some((name, value)) = line.split_once_str("=") else { continue };
            let value = value.trim();
            let value = match value.split_first() {
                Some((&quote @ (b'"' | b'\''), rest)) => rest.rsplitn_str(2, &[quote]).last(),
                _ => value.split_str(" #").next().map(<[u8]>::trim_ascii),
            };
            let value = value.unwrap_or_default();
            let is_word = value.len() < 16 && value.iter().all(u8::is_ascii_lowercase);
            let is_local = ["localhost", "127.0.0.1"]
                .iter()
                .any(|host| value.strip_prefix(b"http://").unwrap_or(value).starts_with_str(host));
            let is_switch = [&b"true"[..], b"false"].contains(&&value.to_ascii_lowercase()[..]);
            let is_plain = value.len() < 8 || is_word || is_local;
            if !is_switch && (patterns::is_secret_name(name) || !is_plain) {
                self.add(value);
            }
        }
    }
}

pub struct Redactor {
    known: AhoCorasick,
}

impl Redactor {
    pub fn new(known: &KnownSecrets) -> Result<Self> {
        Ok(Self { known: AhoCorasick::new(&known.0)? })
    }

    /// The text keeps its number of lines.
    pub fn redact(&self, text: impl AsRef<[u8]>) -> String {
        let text = text.as_ref();
        let mut found: Vec<_> = self.known.find_overlapping_iter(text).map(|m| m.range()).collect();
        patterns::find(text, &mut found);
        mask(text, found).to_str_lossy().into_owned()
    }
}

/// A whole file with its private keys masked, line for line. A diff may show the middle of a key
/// without the lines that mark it as one.
pub fn without_private_keys(file: &[u8]) -> Cow<'_, [u8]> {
    mask(file, patterns::private_keys(file))
}

fn mask(text: &[u8], mut secrets: Vec<Range<usize>>) -> Cow<'_, [u8]> {
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_by_key(|secret| secret.start);
    secrets.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    let mut masked = Vec::with_capacity(text.len());
    let mut at = 0;
    for secret in secrets {
        masked.extend(&text[at..secret.start]);
        at = secret.end;
        let lines = text[secret].split_str("\n");
        masked.extend(bstr::join("\n", lines.map(|l| if l.trim().is_empty() { "" } else { MASK })));
    }
    masked.extend(&text[at..]);
    Cow::Owned(masked)
}

/// Whether the file holds `NAME=value` secrets, rather than a template for them.
pub fn is_env_file(path: &ProjectPath) -> bool {
    let name = path.name().to_ascii_lowercase();
    let is_env = [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with_str(start))
        || [".env", ".envrc", ".dev.vars", ".flaskenv"].iter().any(|end| name.ends_with_str(end));
    let templates = ["example", "sample", "template", "dist"];
    is_env && !templates.iter().any(|word| name.contains_str(word))
}

/// Whether the file exists to hold secrets, so that none of its lines may be shown.
pub fn is_secret_file(path: &ProjectPath) -> bool {
    const NAMES: &[&str] = &[
        ".netrc",
        "_netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        "credentials",
        "credentials.json",
        "credentials.toml",
        "secrets.json",
        "secrets.toml",
        "secrets.yaml",
        "secrets.yml",
        "kubeconfig",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    const ENDINGS: &[&str] =
        &[".pem", ".key", ".ppk", ".p8", ".p12", ".pfx", ".jks", ".tfvars", ".tfstate"];
    let name = path.name().to_ascii_lowercase();
    is_env_file(path)
        || NAMES.iter().any(|known| known.as_bytes() == name)
        || ENDINGS.iter().any(|ending| name.ends_with_str(ending))
}
