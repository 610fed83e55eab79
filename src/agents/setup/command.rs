//! The command line that an agent's hook file runs.

use std::path::{Path, PathBuf};

/// Where installers put programs. An editor started from a desktop has none of these in its `PATH`.
const INSTALL_DIRS: [&str; 4] =
    ["$HOME/.cargo/bin", "$HOME/.local/bin", "/opt/homebrew/bin", "/usr/local/bin"];

/// Says where this copy of whydid is.
#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    /// The user's home directory, which a command names as `$HOME`.
    pub home: PathBuf,
}

impl Program {
    /// Returns the command line that runs `whydid hook AGENT`.
    ///
    /// It is the same for everyone who has whydid in one of the [`INSTALL_DIRS`], so a team can
    /// commit it. Where whydid is missing, it swallows the payload and lets the agent go on.
    pub(super) fn command(&self, agent: &str) -> String {
        let hook = bare_command(agent);
        if cfg!(windows) {
            // Agents there differ in their shell, and no richer line works in all of them.
            return hook;
        }
        let mut search_path = INSTALL_DIRS.join(":");
        if let Some(own_dir) = self.dir_for_shell()
            && !INSTALL_DIRS.contains(&own_dir.as_str())
        {
            search_path = format!("{own_dir}:{search_path}");
        }
        let script = format!(
            r#"PATH="$PATH:{search_path}"; {hook} 2>/dev/null || {{ cat >/dev/null; echo "{{\"continue\":true}}"; }}"#
        );
        format!("sh -c {}", shell_words::quote(&script))
    }

    /// Returns the program's directory as it is written between a shell's double quotes.
    fn dir_for_shell(&self) -> Option<String> {
        let dir = self.path.parent()?;
        match dir.strip_prefix(&self.home) {
            Ok(below_home) => Some(format!("$HOME/{}", escape_for_double_quotes(below_home)?)),
            Err(_) => escape_for_double_quotes(dir),
        }
    }
}

/// Returns whether whydid wrote this command, on any machine. A user's own script that calls
/// whydid does not count.
pub(super) fn is_ours(command: &str, agent: &str) -> bool {
    let hook = bare_command(agent);
    let is_our_script =
        command.starts_with("sh -c 'PATH=") && command.contains(&format!("; {hook} 2>/dev/null"));
    command == hook || is_our_script
}

fn bare_command(agent: &str) -> String {
    format!("whydid hook {agent}")
}

/// Escapes what a shell would expand between double quotes. A path that is not UTF-8 gives `None`.
fn escape_for_double_quotes(path: &Path) -> Option<String> {
    let mut escaped = String::new();
    for character in path.to_str()?.chars() {
        if matches!(character, '\\' | '"' | '$' | '`') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    Some(escaped)
}
