//! The signals that a full-screen program has to handle.

use std::io;

/// What a signal asks of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// The terminal has gone, or the user or the system wants this process to end.
    Terminate,
    /// Ctrl-Z, or another request to stop until the shell continues this process.
    Suspend,
    /// Ctrl-C outside raw mode, as while an editor runs.
    Interrupt,
}

/// Calls `handler` on another thread for each signal, in place of its usual effect.
pub fn on_signals(handler: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
        let mut signals =
            signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
        std::thread::spawn(move || {
            for signal in signals.forever() {
                handler(match signal {
                    SIGTSTP => Signal::Suspend,
                    SIGINT | SIGQUIT => Signal::Interrupt,
                    _ => Signal::Terminate,
                });
            }
        });
    }
    #[cfg(windows)]
    drop(handler);
    Ok(())
}

/// Whether this system has job control, so that [`suspend`] does anything.
pub const CAN_SUSPEND: bool = cfg!(unix);

/// Stops this process until the shell continues it.
pub fn suspend() -> io::Result<()> {
    #[cfg(unix)]
    signal_hook::low_level::raise(signal_hook::consts::SIGSTOP)?;
    Ok(())
}
