//! Runs a shell command to its end, its timeout or a cancel, and leaves none of its processes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::output::{PlainText, Tail};
use crate::platform::{self, ProcessTree, Sandbox};

/// A command's whole environment. Front ends pass their own.
pub type Environment = BTreeMap<OsString, OsString>;

/// Set from a signal handler or another thread to stop a test or a bisect.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}

/// The error of whatever was cancelled.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Cancelled;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug)]
pub struct Ran {
    /// `None` if it timed out.
    pub status: Option<i32>,
    pub took: Duration,
    /// The end of what it printed, without control sequences.
    pub output: String,
}

impl Ran {
    pub fn could_not_start(&self) -> bool {
        self.status.is_some_and(|status| platform::CANNOT_START.contains(&status))
    }
}

pub struct Shell<'a> {
    pub command: &'a str,
    pub folder: &'a Path,
    pub environment: &'a Environment,
    pub timeout: Duration,
    /// Otherwise both arrive as [`Stream::Stdout`], in the exact order in which they were written.
    pub separate_streams: bool,
    pub cancel: &'a Cancel,
    pub sandbox: Option<&'a Sandbox>,
}

const POLL: Duration = Duration::from_millis(20);

/// How long an interrupted command has to clean up before it is killed.
const GRACE: Duration = Duration::from_millis(500);

type Chunk = (Stream, String);

impl Shell<'_> {
    pub fn run(&self, on_output: &mut dyn FnMut(Stream, &str)) -> Result<Ran> {
        self.cancel.check()?;
        let started = Instant::now();
        let (mut tree, chunks) =
            self.spawn().with_context(|| format!("cannot start `{}`", self.command))?;
        let mut tail = Tail::default();
        let mut take = |(stream, text): Chunk| {
            tail.push(&text);
            on_output(stream, &text);
        };
        let mut pause = Duration::from_micros(50);
        let mut interrupted: Option<Instant> = None;
        let status = loop {
            match chunks.recv_timeout(POLL) {
                Ok(chunk) => take(chunk),
                Err(RecvTimeoutError::Timeout) => {}
                // Its output is closed, so it is most likely about to exit.
                Err(RecvTimeoutError::Disconnected) => {
                    thread::sleep(pause);
                    pause = POLL.min(pause * 2);
                }
            }
            match (tree.try_wait()?, interrupted) {
                (Some(status), None) => break Some(platform::status_code(status)),
                (Some(_), Some(_)) => break None,
                (None, Some(since)) if since.elapsed() > GRACE => break None,
                (None, None)
                    if self.cancel.check().is_err() || started.elapsed() > self.timeout =>
                {
                    tree.interrupt();
                    interrupted = Some(Instant::now());
                }
                (None, _) => {}
            }
        };
        let took = started.elapsed();
        drop(tree);
        // A process that could not be killed may hold the pipe open for ever.
        let mut patience = GRACE;
        while !patience.is_zero() {
            let waiting = Instant::now();
            let Ok(chunk) = chunks.recv_timeout(patience) else { break };
            patience = patience.saturating_sub(waiting.elapsed());
            take(chunk);
        }
        self.cancel.check()?;
        Ok(Ran { status, took, output: tail.finish() })
    }

    fn spawn(&self) -> io::Result<(ProcessTree, Receiver<Chunk>)> {
        let (sender, chunks) = mpsc::sync_channel(16);
        let (stdout, stdout_end) = io::pipe()?;
        let stderr_end = match self.separate_streams {
            true => {
                let (stderr, stderr_end) = io::pipe()?;
                forward(stderr, Stream::Stderr, sender.clone());
                stderr_end
            }
            false => stdout_end.try_clone()?,
        };
        let mut command = match self.sandbox {
            Some(sandbox) => sandbox.shell(self.command),
            None => platform::shell(self.command),
        };
        command.current_dir(self.folder).env_clear().envs(self.environment).env("PWD", self.folder);
        command.stdin(Stdio::null()).stdout(stdout_end).stderr(stderr_end);
        let tree = match self.sandbox {
            Some(sandbox) => sandbox.start(|| ProcessTree::spawn(command, &stdout))?,
            None => ProcessTree::spawn(command, &stdout)?,
        };
        forward(stdout, Stream::Stdout, sender);
        Ok((tree, chunks))
    }
}

fn forward(mut pipe: PipeReader, stream: Stream, sender: SyncSender<Chunk>) {
    thread::spawn(move || {
        let (mut buffer, mut plain) = (vec![0; 1 << 16], PlainText::default());
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
                Ok(length) => {
                    if sender.send((stream, plain.next(&buffer[..length]))).is_err() {
                        return;
                    }
                }
            }
        }
    });
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn run(
        command: &str,
        timeout_ms: u64,
        on_output: &mut dyn FnMut(&Cancel, &str),
    ) -> Result<Ran> {
        let cancel = Cancel::default();
        let shell = Shell {
            command,
            folder: Path::new("/"),
            environment: &std::env::vars_os().filter(|(name, _)| name == "PATH").collect(),
            timeout: Duration::from_millis(timeout_ms),
            separate_streams: false,
            cancel: &cancel,
            sandbox: None,
        };
        shell.run(&mut |_, text| on_output(&cancel, text))
    }

    fn assert_ends(ids: &str) {
        assert!(!ids.trim().is_empty());
        let deadline = Instant::now() + Duration::from_secs(20);
        for id in ids.split_whitespace() {
            let is_running = || {
                // A bare Linux may have no `ps`.
                if cfg!(target_os = "linux") {
                    let stat = std::fs::read_to_string(format!("/proc/{id}/stat"));
                    return stat.is_ok_and(|stat| !stat.contains(") Z "));
                }
                let listed =
                    std::process::Command::new("ps").args(["-o", "stat=", "-p", id]).output();
                !matches!(listed.unwrap().stdout.trim_ascii().first(), None | Some(b'Z'))
            };
            while is_running() {
                assert!(Instant::now() < deadline, "process {id} was left running");
            }
        }
    }

    #[test]
    fn reports_the_status_and_both_streams_in_order() {
        let ran = run("echo a; echo b >&2; cat; echo c; exit 7", 60_000, &mut |_, _| {}).unwrap();
        assert_eq!((ran.status, ran.output.as_str()), (Some(7), "a\nb\nc"));
        assert_eq!(run("kill -9 $$", 60_000, &mut |_, _| {}).unwrap().status, Some(137));
        assert!(run("no-such-program", 60_000, &mut |_, _| {}).unwrap().could_not_start());
    }

    #[test]
    fn a_timeout_kills_processes_that_ignore_signals() {
        let ran =
            run("trap '' INT TERM; sleep 600 & echo $! $$; wait", 1000, &mut |_, _| {}).unwrap();
        assert_eq!(ran.status, None);
        assert_ends(&ran.output);
    }

    #[test]
    fn a_cancel_ends_the_run_with_an_error() {
        let mut ids = String::new();
        let result = run("sleep 600 & echo $!; wait", 600_000, &mut |cancel, text| {
            ids.push_str(text);
            cancel.cancel();
        });
        assert!(result.unwrap_err().is::<Cancelled>());
        assert_ends(&ids);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn servers_left_behind_are_killed_even_in_another_session() {
        let command = "sleep 600 >/dev/null 2>&1 & echo $!; \
            { setsid sh -c 'echo $$; exec sleep 600 >&3' & } | head -n 1";
        let ran = run(&format!("exec 3>&1; {command}"), 600_000, &mut |_, _| {}).unwrap();
        assert_eq!((ran.status, ran.output.lines().count()), (Some(0), 2));
        assert_ends(&ran.output);
    }
}
