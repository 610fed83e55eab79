//! Tells from a file's path whether it exists to hold secrets.

use bstr::ByteSlice;

use super::names::rule_of;
use super::rules::Shape;
use crate::model::ProjectPath;

/// Returns whether the file holds `NAME=value` secrets, rather than a template for them.
pub fn is_env_file(path: &ProjectPath) -> bool {
    let name = path.name().to_ascii_lowercase();
    let is_env = [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with_str(start))
        || [".env", ".envrc", ".dev.vars", ".flaskenv"].iter().any(|end| name.ends_with_str(end));
    let templates = ["example", "sample", "template", "dist"];
    is_env && !templates.iter().any(|word| name.contains_str(word))
}

/// Returns whether the file exists to hold secrets, so that none of its lines may be shown.
pub fn is_secret_file(path: &ProjectPath) -> bool {
    const NAMES: &[&str] = &[
        ".netrc",
        "_netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        ".dockercfg",
        ".my.cnf",
        ".s3cfg",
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
        || is_bare_secret(path)
}

/// Returns whether the file is likely to hold one value and nothing else, so that only its path
/// names it.
fn is_bare_secret(path: &ProjectPath) -> bool {
    let name = path.name().trim_start_with(|first| first == '.');
    let stem = name.strip_suffix(b".txt").unwrap_or(name);
    let has_extension = stem.contains(&b'.');
    !has_extension
        && (rule_of(stem).is_some_and(|rule| rule.value == Some(Shape::Any))
            || path.parent().is_some_and(|dir| is_secrets_dir(&dir)))
}

fn is_secrets_dir(dir: &ProjectPath) -> bool {
    dir.name().eq_ignore_ascii_case(b"secrets") || dir.name().eq_ignore_ascii_case(b".secrets")
}
