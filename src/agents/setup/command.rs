//! The command line that an agent's hook file runs.

use std::path::{Path, PathBuf};

/// Where installers put programs. An editor started from a desktop has none of these in its `PATH`.
const USUAL_FOLDERS: [&str; 4] =
    ["$HOME/.cargo/bin", "$HOME/.local/bin", "/opt/homebrew/bin", "/usr/local/bin"];

/// Where this copy of whydid is.
#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    pub home: PathBuf,
}

impl Program {
    /// It is the same for everyone who installed whydid in a usual folder, so a team can commit it.
    /// Where whydid is missing, it swallows the payload and lets the agent go on.
    pub(super) fn command(&self, agent: &str) -> String {
        if cfg!(windows) {
            // Agents there differ in their shell, and no richer line works in all of them.
            return plain(agent);
        }
        let own = self.folder().filter(|folder| !USUAL_FOLDERS.contains(&folder.as_str()));
        let folders: Vec<_> = own.as_deref().into_iter().chain(USUAL_FOLDERS).collect();
        let script = format!(
            r#"PATH="$PATH:{}"; {} 2>/dev/null || {{ cat >/dev/null; echo "{{\"continue\":true}}"; }}"#,
            folders.join(":"),
            plain(agent)
        );
        format!("sh -c {}", shell_words::quote(&script))
    }

    /// Its folder, as written between double quotes.
    fn folder(&self) -> Option<String> {
        let escaped = |path: &Path| {
            let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
            Some(['\\', '"', '$', '`'].into_iter().fold(path.to_str()?.to_owned(), escape))
        };
        let folder = self.path.parent()?;
        match folder.strip_prefix(&self.home) {
            Ok(below) => Some(format!("$HOME/{}", escaped(below)?)),
            Err(_) => escaped(folder),
        }
    }
}

fn plain(agent: &str) -> String {
    format!("whydid hook {agent}")
}

/// Whether whydid wrote this command, here or elsewhere. A user's own script that calls it is theirs.
pub(super) fn is_ours(command: &str, agent: &str) -> bool {
    let call = plain(agent);
    command == call
        || command.starts_with("sh -c 'PATH=") && command.contains(&format!("; {call} 2>/dev/null"))
}
