//! Background processes and terminals.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;

/// A process that outlives this one and its terminal. It calls [`leave_terminal`] itself.
pub struct Detached(
    #[cfg(unix)] std::process::Child,
    #[cfg(windows)] winsafe::guard::CloseHandlePiGuard,
);

impl Detached {
    /// Starts `program`, with its stderr going to `log`.
    ///
    /// It gets none of this process's pipes, since whoever reads them would wait for it to end.
    #[cfg(unix)]
    pub fn spawn(program: &Path, args: &[&OsStr], log: Option<File>) -> io::Result<Self> {
        use std::process::{Command, Stdio};
        let log = log.map_or_else(Stdio::null, Stdio::from);
        Command::new(program)
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
            .map(Self)
    }

    /// Starts `program` with none of this process's pipes, and no log.
    ///
    /// This calls Windows directly, since the standard library cannot keep a child from inheriting
    /// every open pipe.
    #[cfg(windows)]
    pub fn spawn(program: &Path, args: &[&OsStr], _log: Option<File>) -> io::Result<Self> {
        use winsafe::co::CREATE;
        let mut command_line = vec![quote_arg(program.as_os_str())];
        command_line.extend(args.iter().map(|arg| quote_arg(arg)));
        let flags = CREATE::NEW_PROCESS_GROUP | CREATE::NO_WINDOW;
        // Unless its standard handles are set to null, it could be given copies of this process's.
        let mut startup = winsafe::STARTUPINFO::default();
        startup.dwFlags = winsafe::co::STARTF::USESTDHANDLES;
        winsafe::CreateProcess(
            None,
            Some(&command_line.join(" ")),
            None,
            None,
            false,
            flags,
            &[],
            None,
            &mut startup,
        )
        .map(Self)
        .map_err(io::Error::other)
    }

    /// Waits for the process on another thread. A parent that lives long needs this, since Unix keeps
    /// an ended child until it is waited for.
    pub fn reap_later(self) {
        #[cfg(unix)]
        {
            let Self(mut child) = self;
            std::thread::spawn(move || child.wait());
        }
    }

    /// Returns whether the process has ended, without waiting.
    pub fn has_ended(&mut self) -> bool {
        #[cfg(unix)]
        return !matches!(self.0.try_wait(), Ok(None));
        #[cfg(windows)]
        return self.0.hProcess.WaitForSingleObject(Some(0)) != Ok(winsafe::co::WAIT::TIMEOUT);
    }
}

/// Quotes an arg for a Windows command line. It must hold no quote, and no path can.
#[cfg(windows)]
fn quote_arg(arg: &OsStr) -> String {
    let arg = arg.to_string_lossy();
    // A final backslash is doubled, so that it does not escape the closing quote.
    let extra_backslash = if arg.ends_with('\\') { "\\" } else { "" };
    format!("\"{arg}{extra_backslash}\"")
}

/// Puts this process out of reach of its terminal's hang-up and Ctrl-C.
pub fn leave_terminal() {
    // It fails only for a group leader, which a spawned child is not.
    #[cfg(unix)]
    let _ = rustix::process::setsid();
}

/// Returns a name for the terminal that this process is in, the same for each command typed there.
pub fn terminal_name() -> Option<String> {
    #[cfg(unix)]
    let name = rustix::process::getsid(None).ok().map(|id| id.as_raw_nonzero().to_string());
    #[cfg(windows)]
    let name = Some(std::env::var("WT_SESSION").unwrap_or_else(|_| "console".into()));
    name.filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))
}

/// Resolves when the user or the system asks this process to end.
pub async fn shutdown_signal() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        // A closed terminal must not end the recording.
        let _hang_up = signal(SignalKind::hangup())?;
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            interrupt = tokio::signal::ctrl_c() => interrupt,
        }
    }
    #[cfg(windows)]
    tokio::signal::ctrl_c().await
}
