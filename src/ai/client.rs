//! Runs an installed agent client for one answer, from an empty folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::agents::route::ClientRoute;
use crate::platform;

/// What an agent's own shell exports. whydid may have been started from one, and the client must
/// not take itself for a part of that session.
const SESSION_VARIABLES: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PROJECT_DIR",
    "CODEX_THREAD_ID",
    "OLDPWD",
    "PWD",
];

pub struct Run {
    pub command: Command,
    scratch: TempDir,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn new(program: &Path, route: &ClientRoute) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        crate::platform::make_folder_private(scratch.path())?;
        let empty = scratch.path().join("empty");
        fs::create_dir(&empty)?;
        let mut command = Command::new(program);
        command.current_dir(empty).env_clear().envs(&route.variables);
        for name in SESSION_VARIABLES {
            command.env_remove(name);
        }
        Ok(Self { command, scratch })
    }

    /// Makes a folder for the client, outside the one that it runs in.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::create_dir(&path).with_context(|| format!("cannot make {}", path.display()))?;
        Ok(path)
    }

    /// A file for the client to read, outside the folder that it runs in.
    pub fn file(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Its streams are files, so that neither a full pipe nor a lingering child can hold us up.
    pub fn finish(mut self, input: &str, timeout: Duration) -> Result<Output> {
        let name = Path::new(self.command.get_program()).display().to_string();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.scratch.path().join(name));
        let stdin = File::open(self.file("stdin", input)?)?;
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
            std::thread::sleep(Duration::from_millis(20));
        };
        let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Output { status, stdout: read(stdout)?, stderr: read(stderr)? })
    }
}

impl Output {
    /// Why it failed, when its own output format does not say.
    pub fn last_words(&self) -> String {
        let last = self.stderr.lines().rfind(|line| !line.trim().is_empty());
        last.map_or(format!("it gave no answer ({})", self.status), str::to_owned)
    }
}
