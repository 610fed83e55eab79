//! A shell command and every process that it starts.

use std::io;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap};

pub fn shell(text: &str) -> Command {
    #[cfg(unix)]
    {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(text);
        command
    }
    #[cfg(windows)]
    {
        use std::os::windows::process::CommandExt;
        let mut command = Command::new("cmd.exe");
        command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{text}\""));
        command
    }
}

/// Joins words so that [`shell`] splits them again in the same places.
pub fn shell_line(words: &[String]) -> String {
    if cfg!(unix) {
        return shell_words::join(words);
    }
    let quote = |word: &String| match word.is_empty() || word.contains([' ', '&', '|', '<', '>']) {
        true => format!("\"{}\"", word.replace('"', "\"\"")),
        false => word.clone(),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// The shell's statuses for a command that it could not find or execute.
pub const CANNOT_START: &[i32] = if cfg!(unix) { &[126, 127] } else { &[9009] };

/// The signals after which a command must stop its tree, which no longer hears the terminal.
pub const ENDING_SIGNALS: &[i32] = &[
    signal_hook::consts::SIGINT,
    signal_hook::consts::SIGTERM,
    #[cfg(unix)]
    signal_hook::consts::SIGHUP,
    #[cfg(unix)]
    signal_hook::consts::SIGQUIT,
];

/// The exit code, or 128 plus the signal that ended the process, as a shell reports it.
pub fn status_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// Starts a program so that killing it also ends its children.
pub fn spawn_group(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    let mut group = CommandWrap::from(command);
    #[cfg(unix)]
    group.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    group.wrap(process_wrap::std::JobObject);
    group.spawn()
}

/// A command that is given this variable, with a value of its own, has its daemons killed with it:
/// they are known by having inherited it.
pub const TREE_MARK: &str = "WHYDID_SCRATCH";

/// Dropping it kills whatever is left of the tree.
pub struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    /// The write end of its output, by which a daemon that has left the session is still known.
    #[cfg(target_os = "linux")]
    output: Option<std::path::PathBuf>,
    /// The command's [`TREE_MARK`], as it stands in a process's environment.
    #[cfg(unix)]
    mark: Option<Vec<u8>>,
}

impl ProcessTree {
    /// The tree has no terminal, so a password prompt fails instead of waiting unseen.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn spawn(command: Command, output: &io::PipeReader) -> io::Result<Self> {
        #[cfg(unix)]
        let mark =
            command.get_envs().find(|(name, _)| *name == TREE_MARK).and_then(|(_, value)| {
                Some([TREE_MARK.as_bytes(), b"=", value?.as_encoded_bytes()].concat())
            });
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        Ok(Self {
            child: command.spawn()?,
            #[cfg(unix)]
            mark,
            #[cfg(target_os = "linux")]
            output: {
                let descriptor = std::os::fd::AsRawFd::as_raw_fd(output);
                std::fs::read_link(format!("/proc/self/fd/{descriptor}")).ok()
            },
        })
    }

    /// How the command itself ended, if it has.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.inner_mut().try_wait()
    }

    /// Does what Ctrl-C does in a terminal, so that tests can stop their own servers.
    pub fn interrupt(&mut self) {
        // Either fails only if nothing is left to signal.
        #[cfg(unix)]
        let _ = self.child.signal(rustix::process::Signal::INT.as_raw());
        #[cfg(windows)]
        let _ = self.child.start_kill();
    }

    /// Processes that left the group, as `timeout`, `setsid` and many test runners make them do.
    #[cfg(target_os = "linux")]
    fn strays(&self) -> Vec<u32> {
        use std::fs;
        let leader = self.child.id();
        // Ids count upwards, so unless they have wrapped, only later ones need a look.
        let newest = fs::read_to_string("/proc/sys/kernel/ns_last_pid").unwrap_or_default();
        let later = match newest.trim().parse::<u32>() {
            Ok(newest) if newest >= leader && newest - leader < 64 => (leader..=newest).collect(),
            _ => {
                let names = fs::read_dir("/proc").into_iter().flatten().flatten();
                names.filter_map(|name| name.file_name().to_str()?.parse().ok()).collect::<Vec<_>>()
            }
        };
        let describe = |id: u32| {
            let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
            let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
            let mut fields = after_name.split_whitespace().skip(1);
            let (parent, session) = (fields.next()?.parse().ok()?, fields.nth(1)?.parse::<u32>());
            let writes_output = |descriptor: &u8| {
                let target = fs::read_link(format!("/proc/{id}/fd/{descriptor}")).ok();
                target.is_some() && target == self.output
            };
            let has_mark = |mark: &Vec<u8>| {
                let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
                environment.split(|&byte| byte == 0).any(|variable| variable == mark)
            };
            let belongs = session == Ok(leader)
                || [1, 2].iter().any(writes_output)
                || self.mark.as_ref().is_some_and(has_mark);
            Some((id, parent, belongs))
        };
        with_descendants(later.into_iter().filter_map(describe).collect())
    }

    #[cfg(all(unix, not(target_os = "linux")))]
    fn strays(&self) -> Vec<u32> {
        // With its group gone, only the mark ties a process to the command.
        let has_group = self.child.signal(rustix::process::Signal::STOP.as_raw()).is_ok();
        if !has_group && self.mark.is_none() {
            return Vec::new();
        }
        let mut ps = Command::new("/bin/ps");
        ps.args(["-A", "-ww", "-o", "pid=,ppid=,pgid=,command="]);
        if cfg!(target_os = "macos") {
            // This adds each process's environment to its command.
            ps.arg("-E");
        }
        let listing = ps.output().map(|output| output.stdout).unwrap_or_default();
        let mark = self.mark.as_deref().map(String::from_utf8_lossy);
        let describe = |line: &str| {
            let mut ids = line.split_whitespace().map(|id| id.parse::<u32>().ok());
            let has_mark = mark.as_deref().is_some_and(|mark| line.contains(mark));
            Some((ids.next()??, ids.next()??, ids.next()?? == self.child.id() || has_mark))
        };
        with_descendants(String::from_utf8_lossy(&listing).lines().filter_map(describe).collect())
    }
}

/// Each process comes with its parent, and whether it is known to belong to the tree.
#[cfg(unix)]
fn with_descendants(mut processes: Vec<(u32, u32, bool)>) -> Vec<u32> {
    let mut tree = Vec::new();
    while let Some(index) =
        processes.iter().position(|(_, parent, belongs)| *belongs || tree.contains(parent))
    {
        tree.push(processes.swap_remove(index).0);
    }
    tree
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        // These fail only for a process that has already gone.
        #[cfg(unix)]
        for id in self.strays() {
            use rustix::process::{Pid, Signal, kill_process};
            let _ = Pid::from_raw(id as i32).map(|id| kill_process(id, Signal::KILL));
        }
        let _ = self.child.start_kill();
        let _ = self.child.wait();
    }
}
