//! Runs an installed agent for one answer, from an empty directory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::agents::route::ClientRoute;
use crate::{agents, platform};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Holds a command that is being prepared, and the private directory that is deleted after it.
pub(super) struct Subprocess {
    pub command: Command,
    scratch: TempDir,
}

/// Holds what a finished command printed.
pub(super) struct Output {
    status: ExitStatus,
    pub stdout: String,
    stderr: String,
}

impl Subprocess {
    /// Prepares to run `program` with no environment but the route's.
    pub fn new(program: &Path, route: &ClientRoute) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        platform::make_dir_private(scratch.path())?;
        let working_dir = scratch.path().join("empty");
        fs::create_dir(&working_dir)?;
        let mut command = Command::new(program);
        command.current_dir(working_dir).env_clear().envs(&route.variables);
        // whydid may have been started from an agent's shell, and this process must not take itself
        // for a part of that session.
        for name in agents::ALL.iter().flat_map(|adapter| adapter.variables.session) {
            command.env_remove(name);
        }
        command.env_remove("OLDPWD").env_remove("PWD");
        Ok(Self { command, scratch })
    }

    /// Makes a directory for the program, outside the one that it runs in.
    pub fn create_dir(&self, name: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::create_dir(&path).with_context(|| format!("cannot make {}", path.display()))?;
        Ok(path)
    }

    /// Writes a file for the program to read, outside the directory that it runs in.
    pub fn write_file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Runs the command with `input` on stdin, and kills it after `timeout`.
    ///
    /// Its streams are files, so that neither a full pipe nor a lingering child can block whydid.
    pub fn run(mut self, input: &str, timeout: Duration) -> Result<Output> {
        let name = Path::new(self.command.get_program()).display().to_string();
        let stdout = self.scratch.path().join("stdout");
        let stderr = self.scratch.path().join("stderr");
        let stdin = File::open(self.write_file("stdin", input)?)?;
        self.command.stdin(stdin).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        // The program on PATH is often a launcher, so a timeout has to end its children too.
        let mut child =
            platform::spawn_group(self.command).with_context(|| format!("cannot start {name}"))?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed() > timeout {
                child.kill()?;
                bail!("{name} did not answer in time (ai.timeout_seconds sets the limit)");
            }
            std::thread::sleep(POLL_INTERVAL);
        };
        Ok(Output { status, stdout: read_lossy(&stdout)?, stderr: read_lossy(&stderr)? })
    }
}

impl Output {
    /// Returns why the command failed, for when its own output format does not say: the last line
    /// on stderr, or else its exit status.
    pub fn failure_reason(&self) -> String {
        match self.stderr.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => line.to_owned(),
            None => format!("it gave no answer ({})", self.status),
        }
    }
}

fn read_lossy(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
