//! Background processes and terminals.

use std::io;
use std::process::Command;

/// Starts a process that outlives this one and its terminal. The child calls [`leave_terminal`].
pub fn spawn_detached(command: &mut Command) -> io::Result<std::process::Child> {
    #[cfg(windows)]
    {
        const NEW_PROCESS_GROUP: u32 = 0x0000_0200;
        const NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(
            command,
            NEW_PROCESS_GROUP | NO_WINDOW,
        );
    }
    command.spawn()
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
