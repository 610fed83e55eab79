//! Reads the command line that a Codex session was started with.

/// Holds Codex's command line, with the program first.
pub struct Args(pub Vec<String>);

/// Says whether Codex runs headless, as `codex exec` and `codex review` do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Exec,
    NotExec,
    /// A word such as `exec` is there, but may be an option's value or a prompt.
    Unknown,
}

impl Args {
    /// Returns whether a long flag is given, with or without `=VALUE`.
    pub fn has_flag(&self, flag: &str) -> bool {
        self.0.iter().any(|arg| arg.split('=').next() == Some(flag))
    }

    /// Returns the values of an option, in each of the forms `-c X`, `-cX`, `-c=X` and `--config=X`.
    pub fn values_of(&self, short: &str, long: &str) -> Vec<&str> {
        let mut values = Vec::new();
        for (index, arg) in self.0.iter().enumerate() {
            let value = if arg == short || arg == long {
                self.0.get(index + 1).map(String::as_str)
            } else if let Some(rest) = arg.strip_prefix(long) {
                rest.strip_prefix('=')
            } else {
                arg.strip_prefix(short).map(|rest| rest.trim_start_matches('='))
            };
            if let Some(value) = value {
                values.push(value);
            }
        }
        values
    }

    /// Returns whether the subcommand is a headless one.
    pub fn mode(&self) -> Mode {
        match self.0.iter().position(|arg| ["exec", "e", "review"].contains(&arg.as_str())) {
            Some(1) => Mode::Exec,
            Some(_) => Mode::Unknown,
            None => Mode::NotExec,
        }
    }

    /// Returns whether Codex may be running as a server for another program.
    pub fn is_server(&self) -> bool {
        self.0.iter().any(|arg| arg.ends_with("-server"))
    }
}
