//! What a command knows of where and how it was called.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::output::{Output, note, warn};
use crate::app::App;
use crate::daemon::{process, worktrees};
use crate::engine::project::{self, Engine, Location};
use crate::engine::{query, record};
use crate::model::{ProjectPath, StateId, UserDirs};
use crate::store::{self, Order};

pub struct Context {
    /// The current folder, after `-C`.
    pub folder: PathBuf,
    pub user: UserDirs,
    pub json: bool,
    may_page: bool,
}

impl Context {
    pub fn new(json: bool, may_page: bool) -> Result<Self> {
        // The shell still knows the name of a folder that has been deleted.
        let shells = || env::var_os("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = env::current_dir().or_else(|error| shells().ok_or(error));
        let folder = folder.context("cannot tell the current folder")?;
        Ok(Self { folder, user: user_dirs(), json, may_page: may_page && !json })
    }

    /// Opens the project, revives its daemon, and says what the user must know before anything else.
    pub fn open(&self) -> Result<App> {
        self.open_and(process::revive)
    }

    /// As [`Self::open`], for a command that reports on the watcher and so waits for a revived one.
    pub fn open_with_watcher(&self) -> Result<App> {
        self.open_and(process::revive_and_wait)
    }

    fn open_and(&self, revive: fn(&Location) -> Result<()>) -> Result<App> {
        let engine = self.open_quietly()?;
        warn_of_loss(engine.location());
        let mut snapshot = engine.snapshot()?;
        if store::has_lost_pack_end(&snapshot)? {
            warn("the history is damaged: the end of its newest pack is missing");
            note(
                "`whydid verify --repair` names the changes that this affects, and heals what it can",
            );
        }
        if let Err(error) = revive(engine.location()) {
            warn(format_args!("{error:#}"));
        }
        if store::read_journal(&snapshot)?.is_some() {
            drop(snapshot);
            self.catch_up(&engine);
            snapshot = engine.snapshot()?;
        }
        if let Some(unfinished) = query::latest_unfinished(&snapshot)? {
            warn(format_args!("an earlier {} was cut short", unfinished.rest.operation.kind()));
            note("`whydid resume` finishes it or takes it back");
        }
        Ok(engine)
    }

    /// Opens the project and says nothing. A new worktree of a project gets its history here.
    pub fn open_quietly(&self) -> Result<App> {
        worktrees::adopt_around(&self.folder, &self.user)?;
        Ok(App::new(Engine::open(&self.folder, self.user.clone())?))
    }

    /// For commands that only read: the history is still worth showing if it cannot be added to.
    pub fn catch_up(&self, engine: &Engine) {
        if let Err(error) = record::catch_up(engine) {
            warn(format_args!("the latest edits are not recorded: {error:#}"));
            if store::is_database_damage(&error) {
                note(store::DAMAGE_HINT);
            }
        }
    }

    pub fn output(&self) -> Output {
        Output::plain()
    }

    /// Goes through the user's pager on a terminal.
    pub fn paged_output(&self) -> Output {
        if self.may_page { Output::paged() } else { Output::plain() }
    }

    /// Exact bytes for a pipe or a file. A terminal gets them as text that it cannot obey.
    pub fn print_bytes(&self, bytes: &[u8]) -> Result<()> {
        if !io::stdout().is_terminal() {
            let mut out = io::stdout().lock();
            return Ok(out.write_all(bytes).and_then(|()| out.flush())?);
        }
        let mut out = self.paged_output();
        for line in String::from_utf8_lossy(bytes).lines() {
            writeln!(out, "{}", crate::model::wording::printable(line))?;
        }
        out.finish()
    }

    /// A path as the user gave it, which is relative to the current folder.
    pub fn path(&self, engine: &Engine, path: &Path) -> Result<ProjectPath> {
        let found = engine.location().project_path(&self.folder.join(path));
        found.with_context(|| {
            format!("{} is outside the project, {}", path.display(), engine.root().display())
        })
    }

    pub fn paths(&self, engine: &Engine, paths: &[PathBuf]) -> Result<Vec<ProjectPath>> {
        let paths = paths.iter().flat_map(|path| self.listed_in(engine, path));
        paths.map(|path| self.path(engine, path)).collect()
    }

    /// `a,b` is a list if each part names something and the whole does not.
    fn listed_in<'a>(&self, engine: &Engine, path: &'a Path) -> Vec<&'a Path> {
        let is_known = |path: &Path| is_or_was(engine, &self.folder.join(path));
        let parts = path.to_str().into_iter().flat_map(|text| text.split(','));
        let parts: Vec<_> = parts.map(|part| Path::new(part.trim())).collect();
        let is_list = parts.len() > 1
            && !is_known(path)
            && parts.iter().all(|part| !part.as_os_str().is_empty() && is_known(part));
        if is_list { parts } else { vec![path] }
    }
}

/// Whether there is something at an absolute path, or the history knows of a file that was there.
pub fn is_or_was(engine: &Engine, path: &Path) -> bool {
    let was_recorded = || {
        let (path, snapshot) = (engine.location().project_path(path)?, engine.snapshot().ok()?);
        let is_present = query::current_files(&snapshot).slot(&path).ok()?.entry().is_some();
        let mut edits =
            query::edits_of(&snapshot, &path, StateId::default(), Order::Descending).ok()?;
        Some(is_present || edits.next().is_some())
    };
    path.symlink_metadata().is_ok() || was_recorded().unwrap_or(false)
}

pub fn warn_of_loss(location: &Location) {
    project::loss_warning(location).into_iter().for_each(warn);
}

pub fn user_dirs() -> UserDirs {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = UserDirs::under(&env::home_dir().unwrap_or_else(env::temp_dir));
    let own = |xdg, windows| variable(xdg).or_else(|| variable(windows).filter(|_| cfg!(windows)));
    let git = variable("XDG_CONFIG_HOME").unwrap_or(usual.home.join(".config")).join("git");
    UserDirs {
        claude: variable("CLAUDE_CONFIG_DIR").unwrap_or(usual.claude),
        config: own("XDG_CONFIG_HOME", "APPDATA")
            .map_or(usual.config, |folder| folder.join("whydid")),
        state: own("XDG_STATE_HOME", "LOCALAPPDATA")
            .map_or(usual.state, |folder| folder.join("whydid")),
        git_configs: git_configs(&git, &usual.home),
        git_ignore: git.join("ignore"),
        is_elevated: crate::platform::is_elevated(),
        home: usual.home,
    }
}

/// Lists the system's and the user's git config files, weakest first.
fn git_configs(xdg_folder: &Path, home: &Path) -> Vec<PathBuf> {
    const SYSTEM: &[&str] = if cfg!(windows) {
        &["C:/Program Files/Git/etc/gitconfig"]
    } else {
        &["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"]
    };
    let mut files = Vec::new();
    let skip_system = env::var("GIT_CONFIG_NOSYSTEM").unwrap_or_default();
    if ["", "0", "false", "no", "off"].contains(&skip_system.as_str()) {
        match env::var_os("GIT_CONFIG_SYSTEM") {
            Some(file) => files.push(file.into()),
            None => files.extend(SYSTEM.iter().map(PathBuf::from)),
        }
    }
    match env::var_os("GIT_CONFIG_GLOBAL") {
        Some(file) => files.push(file.into()),
        None => files.extend([xdg_folder.join("config"), home.join(".gitconfig")]),
    }
    files
}
