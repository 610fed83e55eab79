//! Starting a command when the user logs in: a systemd user unit, a launchd agent or a Windows logon task.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::model::UserDirs;

/// A project's watcher, as something that the system starts.
pub struct LoginItem<'a> {
    /// Letters, digits and dashes, different for each project.
    pub name: String,
    pub user: &'a UserDirs,
}

impl LoginItem<'_> {
    /// The file that describes it. It exists while the item is enabled.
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

    /// The link by which systemd knows that a unit is enabled.
    fn systemd_link(&self) -> PathBuf {
        self.file().with_file_name("default.target.wants").join(format!("{}.service", self.name))
    }

    /// `environment` is for the systems that start it with next to none.
    pub fn enable(
        &self,
        program: &Path,
        root: &Path,
        environment: &[(&str, String)],
    ) -> Result<()> {
        let text = |path: &Path| {
            path.to_str()
                .map(str::to_owned)
                .with_context(|| format!("{} is not UTF-8", path.display()))
        };
        let (program, root, file) = (text(program)?, text(root)?, self.file());
        let command = [&program, "-C", &root, "--serve", "--detached"];
        if cfg!(windows) {
            let account = ["USERDOMAIN", "USERNAME"]
                .map(|name| std::env::var(name).unwrap_or_default())
                .join("\\");
            let task = format!("\u{feff}{}", logon_task(&program, &root, &account));
            write(&file, &task.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())?;
            let created = schtasks(&["/Create", "/F", "/TN", &self.name, "/XML", &text(&file)?]);
            created.inspect_err(|_| drop(fs::remove_file(&file)))
        } else if cfg!(target_os = "macos") {
            write(&file, launch_agent(&self.name, &command, environment).as_bytes())
        } else {
            write(&file, systemd_unit(&command, environment).as_bytes())?;
            let link = self.systemd_link();
            remove(&link)?;
            link.parent().map(fs::create_dir_all).transpose()?;
            #[cfg(unix)]
            std::os::unix::fs::symlink(file, link)?;
            Ok(())
        }
    }

    /// False if it was not enabled.
    pub fn disable(&self) -> Result<bool> {
        let was_enabled = self.file().exists();
        if was_enabled && cfg!(windows) {
            schtasks(&["/Delete", "/F", "/TN", &self.name])?;
        }
        remove(&self.systemd_link())?;
        remove(&self.file())?;
        Ok(was_enabled)
    }
}

fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    let written =
        file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, bytes));
    written.with_context(|| format!("cannot write {}", file.display()))
}

fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", file.display())),
    }
}

fn schtasks(arguments: &[&str]) -> Result<()> {
    let output =
        Command::new("schtasks").args(arguments).output().context("cannot run schtasks")?;
    ensure!(
        output.status.success(),
        "schtasks failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

fn systemd_unit(command: &[&str], environment: &[(&str, String)]) -> String {
    let quoted = |word: &str| {
        let escaped = word
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
            .replace('\r', r"\r");
        format!("\"{}\"", escaped.replace('%', "%%"))
    };
    let command: Vec<_> = command.iter().map(|word| quoted(word)).collect();
    let environment = environment
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
    // The colon before the command turns off the expansion of `$`.
    format!(
        "[Unit]\nDescription=whydid watcher\n\n[Service]\nExecStart=:{}\n{}\n[Install]\nWantedBy=default.target\n",
        command.join(" "),
        environment.collect::<String>()
    )
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn launch_agent(name: &str, command: &[&str], environment: &[(&str, String)]) -> String {
    let string = |text: &str| format!("<string>{}</string>", xml(text));
    let command: String = command.iter().map(|word| string(word)).collect();
    let environment: String = environment
        .iter()
        .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key><string>dev.{name}</string>
  <key>ProgramArguments</key><array>{command}</array>
  <key>EnvironmentVariables</key><dict>{environment}</dict>
  <key>RunAtLoad</key><true/>
</dict></plist>
"#
    )
}

/// A task's own process gets a console window, so it only revives the watcher, which has none.
fn logon_task(program: &str, root: &str, account: &str) -> String {
    // The dot keeps a final backslash from escaping the quote.
    let (program, root, account) =
        (xml(program), xml(root.trim_end_matches('\\')) + r"\.", xml(account));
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
    fn a_folder_name_stays_one_argument_in_each_format() {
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
