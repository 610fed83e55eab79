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
    /// It gets none of this process's pipes, since whoever reads them would wait for it to end. On
    /// Unix its stderr goes to `log`.
    #[cfg(unix)]
    pub fn spawn(program: &Path, arguments: &[&OsStr], log: Option<File>) -> io::Result<Self> {
        use std::process::{Command, Stdio};
        let log = log.map_or_else(Stdio::null, Stdio::from);
        Command::new(program)
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
            .map(Self)
    }

    // The standard library cannot keep a child from inheriting every open pipe.
    #[cfg(windows)]
    pub fn spawn(program: &Path, arguments: &[&OsStr], _log: Option<File>) -> io::Result<Self> {
        use winsafe::co::CREATE;
        // No word holds a quote, as no path can. A final backslash must not escape ours.
        let quoted = |word: &OsStr| {
            let word = word.to_string_lossy();
            format!("\"{word}{}\"", if word.ends_with('\\') { "\\" } else { "" })
        };
        let line: Vec<_> =
            [program.as_os_str()].iter().chain(arguments).map(|word| quoted(word)).collect();
        let flags = CREATE::NEW_PROCESS_GROUP | CREATE::NO_WINDOW;
        // Null standard handles, or it could be given copies of ours.
        let mut startup = winsafe::STARTUPINFO::default();
        startup.dwFlags = winsafe::co::STARTF::USESTDHANDLES;
        winsafe::CreateProcess(
            None,
            Some(&line.join(" ")),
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

    /// For a parent that lives long: Unix keeps an ended child until it is waited for.
    pub fn reap_later(self) {
        #[cfg(unix)]
        std::thread::spawn(move || { self.0 }.wait());
    }

    pub fn has_ended(&mut self) -> bool {
        #[cfg(unix)]
        return !matches!(self.0.try_wait(), Ok(None));
        #[cfg(windows)]
        return self.0.hProcess.WaitForSingleObject(Some(0)) != Ok(winsafe::co::WAIT::TIMEOUT);
    }
}

/// Puts this process out of reach of its terminal's hang-up and Ctrl-C.
pub fn leave_terminal() {
    // It fails only for a group leader, which a spawned child is not.
    #[cfg(unix)]
    let _ = rustix::process::setsid();
}

/// A name for the terminal that this process is in, the same for each command typed there.
pub fn terminal_name() -> Option<String> {
    #[cfg(unix)]
    let name = rustix::process::getsid(None).ok().map(|id| id.as_raw_nonzero().to_string());
    #[cfg(windows)]
    let name = Some(std::env::var("WT_SESSION").unwrap_or_else(|_| "console".into()));
    name.filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))
}

/// Resolves when the user or the system asks this process to end.
pub async fn told_to_end() -> io::Result<()> {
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
