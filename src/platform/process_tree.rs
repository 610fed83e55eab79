//! Starting a command so that every process that it starts can be ended with it.

use std::io;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap};

/// The signals on which whydid must stop a [`ProcessTree`] itself, since the tree has left the
/// terminal and does not get them.
pub const TERMINATION_SIGNALS: &[i32] = &[
    signal_hook::consts::SIGINT,
    signal_hook::consts::SIGTERM,
    #[cfg(unix)]
    signal_hook::consts::SIGHUP,
    #[cfg(unix)]
    signal_hook::consts::SIGQUIT,
];

/// The environment variable that marks the processes of a [`ProcessTree`]. If a command is given it,
/// with a value of its own, its daemons inherit it, and are found and killed by it.
pub const TREE_MARKER_VAR: &str = "WHYDID_SCRATCH";

/// Starts a program so that killing it also ends its children.
pub fn spawn_group(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    let mut group = CommandWrap::from(command);
    #[cfg(unix)]
    group.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    group.wrap(process_wrap::std::JobObject);
    group.spawn()
}

/// A running command with all its descendants. Dropping it kills whatever is left of them.
pub struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    /// How `/proc` names the command's output pipe. A daemon that has left the session is still
    /// recognised by writing to it.
    #[cfg(target_os = "linux")]
    output_pipe: Option<std::path::PathBuf>,
    /// The command's [`TREE_MARKER_VAR`] as `NAME=value`, the way it stands in a process's environment.
    #[cfg(unix)]
    marker: Option<Vec<u8>>,
}

impl ProcessTree {
    /// Starts `command`, whose output goes to the pipe that `output` reads.
    ///
    /// The tree has no terminal, so a password prompt fails instead of waiting unseen.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn spawn(command: Command, output: &io::PipeReader) -> io::Result<Self> {
        #[cfg(unix)]
        let marker = marker_of(&command);
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        Ok(Self {
            child: command.spawn()?,
            #[cfg(unix)]
            marker,
            #[cfg(target_os = "linux")]
            output_pipe: {
                let descriptor = std::os::fd::AsRawFd::as_raw_fd(output);
                std::fs::read_link(format!("/proc/self/fd/{descriptor}")).ok()
            },
        })
    }

    /// Returns the exit status of the command itself, if it has ended.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.inner_mut().try_wait()
    }

    /// Does what Ctrl-C does in a terminal, so that tests can stop their own servers.
    pub fn interrupt(&mut self) {
        // Either call fails only if nothing is left to signal.
        #[cfg(unix)]
        let _ = self.child.signal(rustix::process::Signal::INT.as_raw());
        #[cfg(windows)]
        let _ = self.child.start_kill();
    }

    /// Returns the ids of the tree's processes. That includes those that have left its group, as
    /// `timeout`, `setsid` and many test runners make them do.
    #[cfg(target_os = "linux")]
    fn member_ids(&self) -> Vec<u32> {
        let ids = ids_to_inspect(self.child.id());
        members_and_descendants(ids.into_iter().filter_map(|id| self.inspect(id)).collect())
    }

    /// Reads a process from `/proc`. Returns `None` if it is gone.
    #[cfg(target_os = "linux")]
    fn inspect(&self, id: u32) -> Option<Process> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        // After the name, in parentheses, come the state, the parent, the group and the session.
        let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut fields = after_name.split_whitespace();
        let parent_id = fields.nth(1)?.parse().ok()?;
        let session_id = fields.nth(1)?.parse::<u32>();
        let is_member =
            session_id == Ok(self.child.id()) || self.shares_output(id) || self.has_marker(id);
        Some(Process { id, parent_id, is_member })
    }

    /// Returns whether a process's stdout or stderr is the command's output pipe.
    #[cfg(target_os = "linux")]
    fn shares_output(&self, id: u32) -> bool {
        [1, 2].iter().any(|descriptor| {
            let target = std::fs::read_link(format!("/proc/{id}/fd/{descriptor}")).ok();
            target.is_some() && target == self.output_pipe
        })
    }

    /// Returns whether a process has inherited the command's [`TREE_MARKER_VAR`].
    #[cfg(target_os = "linux")]
    fn has_marker(&self, id: u32) -> bool {
        let Some(marker) = &self.marker else { return false };
        let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|variable| variable == marker)
    }

    /// Returns the ids of the tree's processes, as `ps` lists them. That includes those that have
    /// left its group.
    #[cfg(all(unix, not(target_os = "linux")))]
    fn member_ids(&self) -> Vec<u32> {
        // With its group gone, only the marker ties a process to the command.
        let has_group = self.child.signal(rustix::process::Signal::STOP.as_raw()).is_ok();
        if !has_group && self.marker.is_none() {
            return Vec::new();
        }
        let mut ps = Command::new("/bin/ps");
        ps.args(["-A", "-ww", "-o", "pid=,ppid=,pgid=,command="]);
        if cfg!(target_os = "macos") {
            // This adds each process's environment to its command.
            ps.arg("-E");
        }
        let listing = ps.output().map(|output| output.stdout).unwrap_or_default();
        let listing = String::from_utf8_lossy(&listing);
        let processes = listing.lines().filter_map(|line| self.parse_ps_line(line));
        members_and_descendants(processes.collect())
    }

    #[cfg(all(unix, not(target_os = "linux")))]
    fn parse_ps_line(&self, line: &str) -> Option<Process> {
        let mut fields = line.split_whitespace();
        let id = fields.next()?.parse().ok()?;
        let parent_id = fields.next()?.parse().ok()?;
        let group_id: u32 = fields.next()?.parse().ok()?;
        let marker = self.marker.as_deref().map(String::from_utf8_lossy);
        let has_marker = marker.as_deref().is_some_and(|marker| line.contains(marker));
        Some(Process { id, parent_id, is_member: group_id == self.child.id() || has_marker })
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // Each of these calls fails only for a process that has already gone.
        #[cfg(unix)]
        for id in self.member_ids() {
            use rustix::process::{Pid, Signal, kill_process};
            if let Some(id) = Pid::from_raw(id as i32) {
                let _ = kill_process(id, Signal::KILL);
            }
        }
        let _ = self.child.start_kill();
        let _ = self.child.wait();
    }
}

/// One process of the system.
#[cfg(unix)]
struct Process {
    id: u32,
    parent_id: u32,
    /// Whether it is known to belong to the tree, whatever its parent.
    is_member: bool,
}

/// Returns the [`TREE_MARKER_VAR`] that a command has been given, as `NAME=value`.
#[cfg(unix)]
fn marker_of(command: &Command) -> Option<Vec<u8>> {
    let (_, value) = command.get_envs().find(|(name, _)| *name == TREE_MARKER_VAR)?;
    Some([TREE_MARKER_VAR.as_bytes(), b"=", value?.as_encoded_bytes()].concat())
}

/// Returns the ids of all the processes that may have started since `leader` did.
#[cfg(target_os = "linux")]
fn ids_to_inspect(leader: u32) -> Vec<u32> {
    /// With this many ids or more to try, `/proc` is listed instead.
    const MAX_GUESSED_IDS: u32 = 64;

    // Ids count upwards, so unless they have wrapped, only later ones need a look.
    let newest = std::fs::read_to_string("/proc/sys/kernel/ns_last_pid").unwrap_or_default();
    if let Ok(newest) = newest.trim().parse::<u32>()
        && newest >= leader
        && newest - leader < MAX_GUESSED_IDS
    {
        return (leader..=newest).collect();
    }
    let Ok(entries) = std::fs::read_dir("/proc") else { return Vec::new() };
    entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Returns the ids of the known members and of all their descendants.
#[cfg(unix)]
fn members_and_descendants(mut processes: Vec<Process>) -> Vec<u32> {
    let mut ids = Vec::new();
    while let Some(index) =
        processes.iter().position(|process| process.is_member || ids.contains(&process.parent_id))
    {
        ids.push(processes.swap_remove(index).id);
    }
    ids
}
