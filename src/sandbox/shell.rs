//! Runs a shell command to its end, its timeout or a cancel, and leaves none of its processes.

use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::cancel::Cancel;
use super::output::{PlainText, Tail};
use super::request::Environment;
use super::run_result::RunResult;
use crate::platform::{self, ProcessTree, Sandbox};

/// How often a silent command is checked for its end, its timeout or a cancel.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The first wait for a command that has closed its output. It doubles up to `POLL_INTERVAL`.
const FIRST_EXIT_WAIT: Duration = Duration::from_micros(50);
/// How long an interrupted command has to clean up before it is killed.
const GRACE_PERIOD: Duration = Duration::from_millis(500);

/// The stream that a piece of output came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A piece of a command's output.
struct Chunk {
    stream: Stream,
    text: String,
}

/// A shell command, and all that it runs with.
pub struct Shell<'a> {
    pub command: &'a str,
    /// The directory that it runs in.
    pub dir: &'a Path,
    pub environment: &'a Environment,
    pub timeout: Duration,
    /// Whether stderr is a stream of its own. If not, all output arrives as [`Stream::Stdout`], in
    /// the exact order in which it was written.
    pub separate_streams: bool,
    pub cancel: &'a Cancel,
    pub sandbox: Option<&'a Sandbox>,
}

impl Shell<'_> {
    /// Runs the command, and passes its output to `on_output` as it comes. A timeout is a result,
    /// but a cancel is an error.
    pub fn run(&self, on_output: &mut dyn FnMut(Stream, &str)) -> Result<RunResult> {
        self.cancel.check()?;
        let started = Instant::now();
        let (mut processes, chunks) =
            self.spawn().with_context(|| format!("cannot start `{}`", self.command))?;
        let mut tail = Tail::default();
        let mut on_chunk = |chunk: Chunk| {
            tail.push(&chunk.text);
            on_output(chunk.stream, &chunk.text);
        };

        let status = self.wait(&mut processes, started, &chunks, &mut on_chunk)?;
        let took = started.elapsed();
        // This kills whatever the command left running.
        drop(processes);
        drain(&chunks, &mut on_chunk);

        self.cancel.check()?;
        Ok(RunResult { status, took, output: tail.finish() })
    }

    /// Passes on the command's output until it ends. Returns its exit status, or `None` if it had
    /// to be interrupted.
    fn wait(
        &self,
        processes: &mut ProcessTree,
        started: Instant,
        chunks: &Receiver<Chunk>,
        on_chunk: &mut dyn FnMut(Chunk),
    ) -> Result<Option<i32>> {
        let mut exit_wait = FIRST_EXIT_WAIT;
        let mut interrupted_at: Option<Instant> = None;
        loop {
            match chunks.recv_timeout(POLL_INTERVAL) {
                Ok(chunk) => on_chunk(chunk),
                Err(RecvTimeoutError::Timeout) => {}
                // The command has closed its output, so it is most likely about to exit.
                Err(RecvTimeoutError::Disconnected) => {
                    thread::sleep(exit_wait);
                    exit_wait = POLL_INTERVAL.min(exit_wait * 2);
                }
            }
            let status = processes.try_wait()?;
            if let Some(interrupted_at) = interrupted_at {
                if status.is_some() || interrupted_at.elapsed() > GRACE_PERIOD {
                    return Ok(None);
                }
            } else if let Some(status) = status {
                return Ok(Some(platform::status_code(status)));
            } else if self.cancel.check().is_err() || started.elapsed() > self.timeout {
                processes.interrupt();
                interrupted_at = Some(Instant::now());
            }
        }
    }

    /// Starts the command, and a thread to read each of its streams.
    fn spawn(&self) -> io::Result<(ProcessTree, Receiver<Chunk>)> {
        let (sender, chunks) = mpsc::sync_channel(16);
        let (stdout, stdout_writer) = io::pipe()?;
        let stderr_writer = if self.separate_streams {
            let (stderr, stderr_writer) = io::pipe()?;
            forward(stderr, Stream::Stderr, sender.clone());
            stderr_writer
        } else {
            stdout_writer.try_clone()?
        };
        let mut command = match self.sandbox {
            Some(sandbox) => sandbox.shell(self.command),
            None => platform::shell(self.command),
        };
        command.current_dir(self.dir).env_clear().envs(self.environment).env("PWD", self.dir);
        command.stdin(Stdio::null()).stdout(stdout_writer).stderr(stderr_writer);
        let processes = match self.sandbox {
            Some(sandbox) => sandbox.start(|| ProcessTree::spawn(command, &stdout))?,
            None => ProcessTree::spawn(command, &stdout)?,
        };
        forward(stdout, Stream::Stdout, sender);
        Ok((processes, chunks))
    }
}

/// Passes on the output that is left after a command has ended. It waits for `GRACE_PERIOD` in all,
/// because a process that could not be killed may hold the pipe open for ever.
fn drain(chunks: &Receiver<Chunk>, on_chunk: &mut dyn FnMut(Chunk)) {
    let mut time_left = GRACE_PERIOD;
    while !time_left.is_zero() {
        let wait_started = Instant::now();
        let Ok(chunk) = chunks.recv_timeout(time_left) else { break };
        time_left = time_left.saturating_sub(wait_started.elapsed());
        on_chunk(chunk);
    }
}

/// Starts a thread that sends what it reads from `pipe` as plain text, until either end closes.
fn forward(mut pipe: PipeReader, stream: Stream, sender: SyncSender<Chunk>) {
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        let mut plain = PlainText::default();
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
                Ok(length) => {
                    let text = plain.decode(&buffer[..length]);
                    if sender.send(Chunk { stream, text }).is_err() {
                        return;
                    }
                }
            }
        }
    });
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::sandbox::cancel::Cancelled;

    fn run(
        command: &str,
        timeout_ms: u64,
        on_output: &mut dyn FnMut(&Cancel, &str),
    ) -> Result<RunResult> {
        let cancel = Cancel::default();
        let shell = Shell {
            command,
            dir: Path::new("/"),
            environment: &std::env::vars_os().filter(|(name, _)| name == "PATH").collect(),
            timeout: Duration::from_millis(timeout_ms),
            separate_streams: false,
            cancel: &cancel,
            sandbox: None,
        };
        shell.run(&mut |_, text| on_output(&cancel, text))
    }

    fn is_running(pid: &str) -> bool {
        // A bare Linux may have no `ps`.
        if cfg!(target_os = "linux") {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
            return stat.is_ok_and(|stat| !stat.contains(") Z "));
        }
        let listed = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output();
        !matches!(listed.unwrap().stdout.trim_ascii().first(), None | Some(b'Z'))
    }

    /// Waits until each of the processes, whose ids are separated by whitespace, has ended.
    fn assert_ends(pids: &str) {
        assert!(!pids.trim().is_empty());
        let deadline = Instant::now() + Duration::from_secs(20);
        for pid in pids.split_whitespace() {
            while is_running(pid) {
                assert!(Instant::now() < deadline, "process {pid} was left running");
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
