//! What a file's name says about the secrets in it.

use bstr::ByteSlice;
use serde::Deserialize;

use super::names::rule_of;
use super::values::Look;
use crate::model::ProjectPath;

/// What a text is written in, which decides what a word with no quotes can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TextKind {
    /// A programming language, in which such a word is a variable.
    Code,
    /// Settings or a shell script, in which it is a value.
    Config,
    /// A prompt, a reply, a document or a table, which may quote either.
    Prose,
    /// Translations and generated files, which are full of secrets' names and of checksums.
    Labels,
}

impl TextKind {
    pub fn of(path: &ProjectPath) -> Self {
        const CODE: &str = "astro c cc cjs clj cpp cs css cts cxx dart erl ex exs fs go gradle groovy \
            h hpp hs ino java jl js jsx kt kts lua m mjs ml mm mts nim php pl pm proto py pyi r rb rs \
            scala scss sol svelte swift ts tsx vb vue zig";
        const PROSE: &str = "adoc csv htm html ipynb log markdown md mdx org rst tsv txt";
        const LABELS: &str = "arb lock map po pot resx strings sum svg xlf xliff";
        const LABEL_FOLDERS: &str = "i18n intl l10n lang langs locale locales translations";
        let is_in = |list: &str, word: &[u8]| {
            list.split(' ').any(|listed| listed.as_bytes().eq_ignore_ascii_case(word))
        };
        let extension = path.extension().unwrap_or_default().as_bytes();
        if is_in(LABELS, extension)
            || path.name().contains_str("-lock.")
            || path.names().any(|name| is_in(LABEL_FOLDERS, name))
        {
            Self::Labels
        } else if is_in(CODE, extension) {
            Self::Code
        } else if is_in(PROSE, extension) {
            Self::Prose
        } else {
            Self::Config
        }
    }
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

/// Whether the file is likely to hold one value and nothing else, so that only its path names it.
fn is_bare_secret(path: &ProjectPath) -> bool {
    let name = path.name().trim_start_with(|first| first == '.');
    let stem = name.strip_suffix(b".txt").unwrap_or(name);
    let is_secrets_folder = |folder: ProjectPath| {
        ["secrets", ".secrets"]
            .iter()
            .any(|known| folder.name().eq_ignore_ascii_case(known.as_bytes()))
    };
    !stem.contains(&b'.')
        && (rule_of(stem).is_some_and(|rule| rule.value == Some(Look::Any))
            || path.parent().is_some_and(is_secrets_folder))
}
