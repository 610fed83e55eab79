//! Starting a command when the user logs in: a systemd user unit, a launchd agent or a Windows logon task.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::model::UserDirs;

/// The entry by which the system starts a project's watcher at login.
pub struct LoginItem<'a> {
    /// A name of letters, digits and dashes, which is different for each project.
    pub name: String,
    pub user: &'a UserDirs,
}

impl LoginItem<'_> {
    /// Returns the path of the file that describes the item. It exists while the item is enabled.
    pub fn file(&self) -> PathBuf {
        let name = &self.name;
        if cfg!(windows) {
            self.user.config.join("tasks").join(format!("{name}.xml"))
        } else if cfg!(target_os = "macos") {
            self.user.home.join(format!("Library/LaunchAgents/dev.{name}.plist"))
        } else {
            self.user.config.with_file_name("systemd").join(format!("user/{name}.service"))
        }
    }

    /// Has `program` watch the project at `root` from each login on.
    ///
    /// systemd and launchd start it with next to no environment, so there it is given `environment`.
    pub fn enable(
        &self,
        program: &Path,
        root: &Path,
        environment: &[(&str, String)],
    ) -> Result<()> {
        let program = as_utf8(program)?;
        let root = as_utf8(root)?;
        let args = [program, "-C", root, "--serve", "--detached"];
        if cfg!(windows) {
            self.create_logon_task(program, root)
        } else if cfg!(target_os = "macos") {
            write_file(&self.file(), launch_agent(&self.name, &args, environment).as_bytes())
        } else {
            self.install_systemd_unit(&systemd_unit(&args, environment))
        }
    }

    /// Removes the item, and returns whether it was enabled.
    pub fn disable(&self) -> Result<bool> {
        let was_enabled = self.file().exists();
        if was_enabled && cfg!(windows) {
            schtasks(&["/Delete", "/F", "/TN", &self.name])?;
        }
        remove_if_present(&self.systemd_link())?;
        remove_if_present(&self.file())?;
        Ok(was_enabled)
    }

    fn create_logon_task(&self, program: &str, root: &str) -> Result<()> {
        let domain = std::env::var("USERDOMAIN").unwrap_or_default();
        let user_name = std::env::var("USERNAME").unwrap_or_default();
        let account = format!("{domain}\\{user_name}");
        let task = format!("\u{feff}{}", logon_task(program, root, &account));
        let utf16: Vec<_> = task.encode_utf16().flat_map(u16::to_le_bytes).collect();

        let file = self.file();
        write_file(&file, &utf16)?;
        let result = schtasks(&["/Create", "/F", "/TN", &self.name, "/XML", as_utf8(&file)?]);
        if result.is_err() {
            let _ = fs::remove_file(&file);
        }
        result
    }

    fn install_systemd_unit(&self, unit: &str) -> Result<()> {
        let file = self.file();
        write_file(&file, unit.as_bytes())?;
        let link = self.systemd_link();
        remove_if_present(&link)?;
        create_parent_dir(&link)?;
        #[cfg(unix)]
        std::os::unix::fs::symlink(file, link)?;
        Ok(())
    }

    /// Returns the path of the symlink by which systemd knows that the unit is enabled.
    fn systemd_link(&self) -> PathBuf {
        self.file().with_file_name("default.target.wants").join(format!("{}.service", self.name))
    }
}

fn as_utf8(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))
}

fn create_parent_dir(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn write_file(file: &Path, bytes: &[u8]) -> Result<()> {
    create_parent_dir(file)
        .and_then(|()| fs::write(file, bytes))
        .with_context(|| format!("cannot write {}", file.display()))
}

fn remove_if_present(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", file.display())),
    }
}

/// Runs the command-line tool of Windows's Task Scheduler.
fn schtasks(args: &[&str]) -> Result<()> {
    let output = Command::new("schtasks").args(args).output().context("cannot run schtasks")?;
    ensure!(
        output.status.success(),
        "schtasks failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

/// Returns the text of a systemd unit that runs `args`, of which the first is the program.
fn systemd_unit(args: &[&str], environment: &[(&str, String)]) -> String {
    let args: Vec<_> = args.iter().map(|arg| quote_for_systemd(arg)).collect();
    let mut unit = String::from("[Unit]\nDescription=whydid watcher\n\n[Service]\n");
    // The colon before the command turns off the expansion of `$`.
    unit += &format!("ExecStart=:{}\n", args.join(" "));
    for (name, value) in environment {
        unit += &format!("Environment={}\n", quote_for_systemd(&format!("{name}={value}")));
    }
    unit + "\n[Install]\nWantedBy=default.target\n"
}

fn quote_for_systemd(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
        .replace('\r', r"\r")
        .replace('%', "%%");
    format!("\"{escaped}\"")
}

fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Returns the property list of a launchd agent that runs `args`, of which the first is the program.
fn launch_agent(name: &str, args: &[&str], environment: &[(&str, String)]) -> String {
    let string_element = |text: &str| format!("<string>{}</string>", escape_xml(text));
    let args: String = args.iter().map(|arg| string_element(arg)).collect();
    let environment: String = environment
        .iter()
        .map(|(name, value)| format!("<key>{name}</key>{}", string_element(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key><string>dev.{name}</string>
  <key>ProgramArguments</key><array>{args}</array>
  <key>EnvironmentVariables</key><dict>{environment}</dict>
  <key>RunAtLoad</key><true/>
</dict></plist>
"#
    )
}

/// Returns the XML of a Windows task that runs when `account` logs on.
///
/// A task's own process gets a console window. So the task runs `daemon status`, which starts the
/// watcher with no window and then exits.
fn logon_task(program: &str, root: &str, account: &str) -> String {
    let program = escape_xml(program);
    // The dot keeps a final backslash from escaping the quote.
    let root = escape_xml(root.trim_end_matches('\\')) + r"\.";
    let account = escape_xml(account);
    format!(
        r#"<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{account}</UserId></LogonTrigger></Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions><Exec><Command>{program}</Command><Arguments>-C "{root}" daemon status</Arguments></Exec></Actions>
</Task>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "/p/50% <\"off\"> & $more\nExecStart=x";

    #[test]
    fn a_directory_name_stays_one_argument_in_each_format() {
        let unit = systemd_unit(&["/bin/whydid", AWKWARD], &[]);
        assert!(
            unit.contains(
                "\nExecStart=:\"/bin/whydid\" \"/p/50%% <\\\"off\\\"> & $more\\nExecStart=x\"\n"
            ),
            "{unit}"
        );
        let agent = launch_agent("n", &[AWKWARD], &[]);
        assert!(
            agent.contains(
                "<array><string>/p/50% &lt;\"off\"&gt; &amp; $more\nExecStart=x</string></array>"
            ),
            "{agent}"
        );
        let task = logon_task("w.exe", r"C:\R&D\", r"pc\me");
        assert!(
            task.contains(r#"<Arguments>-C "C:\R&amp;D\." daemon status</Arguments>"#),
            "{task}"
        );
    }
}
