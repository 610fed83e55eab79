//! Running a command line through the system's shell, and reading its exit status.

use std::process::{Command, ExitStatus};

/// The shell's exit statuses for a command that it could not find or execute.
pub const CANNOT_START_STATUSES: &[i32] = if cfg!(unix) { &[126, 127] } else { &[9009] };

/// Returns a command that runs `command_line` in `/bin/sh`, or on Windows in `cmd.exe`.
pub fn shell(command_line: &str) -> Command {
    #[cfg(unix)]
    {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(command_line);
        command
    }
    #[cfg(windows)]
    {
        use std::os::windows::process::CommandExt;
        let mut command = Command::new("cmd.exe");
        command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{command_line}\""));
        command
    }
}

/// Joins args into a command line that [`shell`] splits again in the same places.
pub fn shell_line(args: &[String]) -> String {
    if cfg!(unix) {
        return shell_words::join(args);
    }
    let quoted: Vec<_> = args.iter().map(|arg| quote_for_cmd(arg)).collect();
    quoted.join(" ")
}

fn quote_for_cmd(arg: &str) -> String {
    if arg.is_empty() || arg.contains([' ', '&', '|', '<', '>']) {
        format!("\"{}\"", arg.replace('"', "\"\""))
    } else {
        arg.to_owned()
    }
}

/// Returns the exit code, or 128 plus the signal that ended the process, as a shell reports it.
pub fn status_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
