//! Puts whydid's hooks in an agent's settings and takes them out, leaving every other byte alone.

mod command;
mod entries;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::command::Program;
use self::entries::HookFile;
use super::{claude, codex, cursor};

pub const AGENTS: [Agent; 3] = [claude::AGENT, codex::AGENT, cursor::AGENT];

/// An agent that whydid can connect itself to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Agent {
    pub name: &'static str,
    pub title: &'static str,
    /// Its hook file, below the project's root.
    pub file: &'static str,
    /// What the user must do before the agent runs the hooks.
    pub approval: &'static str,
    pub(super) layout: Layout,
    pub(super) events: &'static [&'static str],
}

/// How a hook file lists the commands for an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// `[{"hooks": [{"type": "command", "command": …}]}]`
    Grouped,
    /// `[{"command": …}]`, in a file with a `version`.
    Flat,
}

impl Agent {
    pub fn named(name: &str) -> Result<Self> {
        let known =
            |agent: &Self| [agent.name, agent.title].iter().any(|n| n.eq_ignore_ascii_case(name));
        AGENTS.into_iter().find(known).with_context(|| {
            format!(
                "unknown agent {name:?}: use claude, codex or cursor. \
                 Any other tool can call `whydid hook generic`"
            )
        })
    }

    pub fn is_connected(&self, root: &Path) -> Result<bool> {
        Ok(self.load(root)?.1.has_hooks())
    }

    /// Returns whether the file had to change.
    pub fn connect(&self, root: &Path, program: &Program) -> Result<bool> {
        self.edit(root, |file| file.add_hooks(program))
    }

    /// Returns whether the file had to change.
    pub fn disconnect(&self, root: &Path) -> Result<bool> {
        self.edit(root, |file| {
            file.remove_hooks();
            Ok(())
        })
    }

    fn load(&self, root: &Path) -> Result<(PathBuf, HookFile)> {
        let load = || {
            let path = resolve(root, self.file)?;
            let text = match fs::metadata(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
                metadata => {
                    ensure!(metadata?.is_file(), "it is not a file");
                    fs::read_to_string(&path)?
                }
            };
            anyhow::Ok((path, HookFile::parse(*self, &text)?))
        };
        load().with_context(|| self.left_alone())
    }

    fn edit(&self, root: &Path, change: impl FnOnce(&HookFile) -> Result<()>) -> Result<bool> {
        let (path, file) = self.load(root)?;
        let before = file.to_string();
        change(&file).with_context(|| self.left_alone())?;
        let after = file.to_string();
        if after == before {
            return Ok(false);
        }
        let written = if file.is_empty() { remove(&path) } else { replace(&path, &after) };
        written.with_context(|| format!("cannot write {}", self.file))?;
        Ok(true)
    }

    fn left_alone(&self) -> String {
        format!("{} needs fixing by hand, and is left as it is", self.file)
    }
}

/// Where the file really is. A cloned project could link it to the user's own settings.
fn resolve(root: &Path, file: &str) -> Result<PathBuf> {
    let root = dunce::canonicalize(root)?;
    file.split('/').try_fold(root.clone(), |folder, name| {
        let path = folder.join(name);
        if !path.is_symlink() {
            return Ok(path);
        }
        let target = dunce::canonicalize(path).context("it is behind a broken link")?;
        let inside =
            target.strip_prefix(&root).ok().filter(|path| path.iter().all(|name| name != ".git"));
        ensure!(inside.is_some(), "it links to {}, outside the project's files", target.display());
        Ok(target)
    })
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let Ok(old) = fs::metadata(path) else {
        return fs::File::create_new(path)?.write_all(text.as_bytes());
    };
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(old.permissions())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    // This fails, as it should, if the folder holds anything else.
    let _ = path.parent().map(fs::remove_dir);
    Ok(())
}
