//! What the benchmarks share: scratch copies of a tree, whole processes, and medians.

#![allow(
    dead_code,
    unused_imports,
    reason = "each benchmark is a crate of its own and uses only some of this"
)]

mod edits;
mod history;
mod table;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub use edits::*;
pub use history::{TURNS_PER_SESSION, file_name};
pub use table::Table;

pub const WHYDID: &str = env!("CARGO_BIN_EXE_whydid");

/// A project folder with a home of its own. Dropping it stops its watcher and deletes it.
pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    _guard: tempfile::TempDir,
}

impl Sandbox {
    pub fn empty() -> Result<Self> {
        let guard = tempfile::tempdir()?;
        let scratch = dunce::canonicalize(guard.path())?;
        let root = scratch.join("project");
        let home = scratch.join("home");
        [&root, &home].iter().try_for_each(fs::create_dir)?;
        Ok(Self { root, home, _guard: guard })
    }

    /// A copy of `tree` without any history that it has.
    pub fn copy_of(tree: &Path) -> Result<Self> {
        let sandbox = Self::empty()?;
        run(Command::new("cp").arg("-a").arg(tree.join(".")).arg(&sandbox.root))?;
        for history in [".git", ".jj", ".whydid"] {
            let _ = fs::remove_dir_all(sandbox.root.join(history));
        }
        Ok(sandbox)
    }

    /// Any program, run in the project with none of this user's settings.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("HOME", &self.home);
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("WHYDID_AI", "off")
            .env("WHYDID_KEYCHAIN", "off");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "bench")
                .env(format!("GIT_{role}_EMAIL"), "bench@example.com");
        }
        command
    }

    /// The stdout of whydid with these arguments. It must succeed.
    pub fn whydid(&self, arguments: &[&str]) -> Result<String> {
        run(self.program(WHYDID).args(arguments))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.root.join(".whydid").exists() {
            let _ = self.whydid(&["daemon", "stop"]);
        }
    }
}

/// The trimmed stdout of a command that must succeed.
pub fn run(command: &mut Command) -> Result<String> {
    feed(command, b"")
}

/// As [`run`], with `input` on stdin.
pub fn feed(command: &mut Command, input: &[u8]) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let mut stdin = child.stdin.take().context("no stdin")?;
    if !input.is_empty() {
        stdin.write_all(input)?;
    }
    drop(stdin);
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Runs a command, and returns the most memory that it held if GNU time is there to tell.
pub fn peak_memory(mut command: Command) -> Result<Option<u64>> {
    if !cfg!(target_os = "linux") || !Path::new("/usr/bin/time").exists() {
        return run(&mut command).map(|_| None);
    }
    let report = tempfile::NamedTempFile::new()?;
    let mut time = Command::new("/usr/bin/time");
    time.args(["-f", "%M", "-o"])
        .arg(report.path())
        .arg(command.get_program())
        .args(command.get_args());
    time.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run(time.current_dir(command.get_current_dir().unwrap_or(Path::new("."))))?;
    Ok(Some(fs::read_to_string(report)?.trim().parse::<u64>()? * 1024))
}

/// So that what is timed next does not pay for what was left unwritten.
pub fn sync() -> Result<()> {
    run(&mut Command::new("sync")).map(drop)
}

pub fn timed<T>(action: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let started = Instant::now();
    Ok((action()?, started.elapsed()))
}

pub fn median(times: &[Duration]) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len() / 2).copied().unwrap_or_default()
}

pub fn millis(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1000.0;
    format!("{millis:.0$} ms", if millis < 3.0 { 2 } else { 1 })
}
