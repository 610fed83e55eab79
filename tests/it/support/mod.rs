//! A scratch project with a scratch home, and the real binary to run in it.

mod disk;
#[macro_use]
mod needs;
mod hooks;
mod packs;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use whydid::engine::project::{self, Engine};
use whydid::engine::query;
use whydid::model::UserDirs;

pub use disk::*;
pub use hooks::report_event;
pub use needs::*;
pub use packs::*;

pub const WHYDID: &str = env!("CARGO_BIN_EXE_whydid");

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    /// Holds both, and anything else that a test needs beside them.
    pub scratch: PathBuf,
    _guard: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Runs a command to its end with `input` on its stdin.
    pub fn from(command: &mut Command, input: &[u8]) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        // It may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    /// Checks the exit code, and that stderr names the cause.
    #[track_caller]
    pub fn fails(self, code: i32, cause: &str) -> Self {
        assert!(
            self.code == code && self.stderr.contains(cause),
            "wanted {code}, {cause:?}: {self:#?}"
        );
        self
    }

    pub fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Project {
    /// An empty folder with no history.
    pub fn bare() -> Self {
        let guard = tempfile::tempdir().unwrap();
        let scratch = dunce::canonicalize(guard.path()).unwrap();
        let root = scratch.join("project");
        let home = scratch.join("home");
        for folder in [&root, &home].iter() {
            fs::create_dir(folder).unwrap();
        }
        Self { root, home, scratch, _guard: guard }
    }

    /// These files, and their first snapshot.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::bare();
        for (path, text) in files.iter() {
            project.write(path, text);
        }
        project.ok("init");
        project
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Replaces text that must be there.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// A file that is recorded in the very tick of its last write is read again by the next scan.
    pub fn let_the_clock_tick(&self) {
        let now = || {
            let probe = tempfile::tempfile_in(&self.scratch).unwrap();
            probe.metadata().unwrap().modified().unwrap()
        };
        let start = std::time::SystemTime::now();
        wait_until("the filesystem's clock moves on", || now() > start);
    }

    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }

    /// Any program, run in the project with nothing of this machine's user around it.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("HOME", &self.home)
            .env("USERPROFILE", &self.home);
        command.envs(
            ["PATH", "SYSTEMROOT", "TMP"]
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("TZ", "UTC");
        command.env("WHYDID_AI", "off").env("WHYDID_KEYCHAIN", "off");
        command
    }

    /// whydid with these arguments, split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(WHYDID);
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::from(&mut self.command(arguments), b"")
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        self.run(arguments).ok().stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("--json {arguments}")).ok().json()
    }

    /// Records a change and returns its id.
    #[track_caller]
    pub fn checkpoint(&self) -> String {
        self.json("checkpoint")[0]["id"].as_str().expect("nothing was recorded").to_owned()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let mut git = self.program("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
        ]);
        Ran::from(git.args(shell_words::split(arguments).unwrap()), b"").ok().stdout
    }

    /// Opened in this process. It records nothing unless asked to.
    pub fn engine(&self) -> Engine {
        Engine::open(&self.root, UserDirs::under(&self.home)).unwrap()
    }

    /// The paths in the newest state, with no catching up.
    pub fn recorded_paths(&self) -> Vec<String> {
        query::current_tree(&self.engine().snapshot().unwrap())
            .unwrap()
            .keys()
            .map(ToString::to_string)
            .collect()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if whydid::engine::project::Location::find(&self.root, &UserDirs::under(&self.home))
            .is_ok_and(|location| project::watcher_info(&location).is_some())
        {
            self.run("daemon stop");
        }
    }
}

/// The `path` of each of a change's `files`.
pub fn paths_of(change: &Value) -> Vec<&str> {
    change["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

/// "line 1" to "line `count`", each on a line.
pub fn numbered_lines(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
