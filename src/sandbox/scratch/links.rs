//! Decides where the links in the scratch copy lead, so that none is a way to write to a real file.
//!
//! A link that leaves the project leads either to a clone of its target, or to the real target, which
//! the sandbox then protects.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use bstr::ByteSlice;
use regex::bytes::Regex;

use super::protection::Protection;
use super::redirect::Redirects;
use super::scratch_dir::{LEVELS_ABOVE_COPY, ScratchPaths};
use super::size_limit::MAX_COPY_SIZE;
use crate::model::{Error, ErrorKind, Hint, ProjectPath};
use crate::platform::{self, PathKind, resolve_existing_part};

/// The files in which a package names the packages that it depends on by their paths.
const MANIFESTS: [&str; 11] = [
    "Cargo.toml",
    "Gemfile",
    "composer.json",
    "go.mod",
    "go.work",
    "package.json",
    "pnpm-workspace.yaml",
    "pubspec.yaml",
    "pyproject.toml",
    "requirements.txt",
    "tsconfig.json",
];

/// Matches a path that starts with `../`. It captures those steps, and the name after them.
static UPWARD_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s"':=])((?:\.\./)+)([^\s"'/,;]+)"#).expect("a valid pattern")
});

/// What the tests use the target of a link for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkUse {
    /// The tests may well write there, so a clone serves them best.
    Data,
    /// A package or a program finds its own dependencies around it, so it works best where it is.
    Dependency,
}

/// What must be done before the links that were handed out are safe to use.
#[derive(Default)]
pub struct Pending {
    /// Real files and directories, each with the path for its clone.
    pub to_clone: Vec<(PathBuf, PathBuf)>,
    /// Real files and directories that the sandbox must protect.
    pub to_protect: Vec<PathBuf>,
}

#[derive(Default)]
struct Decisions {
    /// The clone of each real target, or `None` for one that is used where it is.
    clones: HashMap<(PathBuf, LinkUse), Option<PathBuf>>,
    pending: Pending,
}

/// Hands out the targets of the copy's links. Several threads may use it at once.
pub struct Links {
    project: PathBuf,
    copy: PathBuf,
    scratch: PathBuf,
    redirects: Redirects,
    protection: Protection,
    decisions: Mutex<Decisions>,
}

impl Links {
    pub fn new(paths: ScratchPaths, redirects: Redirects, protection: Protection) -> Self {
        Self {
            project: paths.project.to_owned(),
            copy: paths.copy.to_owned(),
            scratch: paths.scratch.to_owned(),
            redirects,
            protection,
            decisions: Mutex::default(),
        }
    }

    /// Returns the real directories that have a copy.
    pub fn redirects(&self) -> &Redirects {
        &self.redirects
    }

    /// Returns the work that the targets handed out since the last call need.
    pub fn take_pending(&self) -> Pending {
        std::mem::take(&mut self.lock_decisions().pending)
    }

    /// Returns the target for the copy of a link in the real `dir`. Fails if no target is safe.
    pub fn target(&self, dir: &Path, target: &Path, usage: LinkUse) -> Result<PathBuf> {
        if let Some(inside) = self.redirects.map_link(dir, target) {
            return Ok(inside);
        }
        let named = dir.join(target);
        let real: PathBuf = resolve_existing_part(&named).components().collect();
        if let Some(inside) = self.redirects.map_path(&real) {
            return Ok(inside);
        }
        // A device or a socket holds nothing that could be lost.
        let is_device = named.starts_with("/dev") && !named.starts_with("/dev/shm");
        if is_device || (real.exists() && !real.is_file() && !real.is_dir()) {
            return Ok(named);
        }

        let usage = if is_package_or_program(&real) { LinkUse::Dependency } else { usage };
        let mut decisions = self.lock_decisions();
        let key = (real.clone(), usage);
        if !decisions.clones.contains_key(&key) {
            let clone = self.decide(&real, usage, &mut decisions.pending)?;
            decisions.clones.insert(key.clone(), clone);
        }
        Ok(decisions.clones[&key].clone().unwrap_or(named))
    }

    /// Puts a link beside the copy for each directory that `file` names as `../sibling`, if that
    /// file is a manifest.
    pub fn add_siblings(&self, file: &ProjectPath, content: &[u8]) {
        if !MANIFESTS.iter().any(|name| file.name() == name.as_bytes()) {
            return;
        }
        let depth = file.names().count() - 1;
        for captures in UPWARD_PATH.captures_iter(content) {
            let (_, [steps, name]) = captures.extract();
            let levels = (steps.len() / "../".len()).saturating_sub(depth);
            if (1..=LEVELS_ABOVE_COPY).contains(&levels) && name != b".." {
                // A sibling that cannot be offered safely is missing, and the tests will say so.
                let _ = self.add_sibling(levels, &name.to_path_lossy());
            }
        }
    }

    /// Links `name`, so many levels above the copy, to what has that name as far above the project.
    fn add_sibling(&self, levels: usize, name: &Path) -> Result<()> {
        let Some(real_dir) = self.project.ancestors().nth(levels) else { return Ok(()) };
        let Some(copy_dir) = self.copy.ancestors().nth(levels) else { return Ok(()) };
        let real = real_dir.join(name);
        if !real.exists() || self.project.starts_with(&real) {
            return Ok(());
        }
        let target = self.target(real_dir, &real, LinkUse::Dependency)?;
        Ok(platform::create_symlink(&target, &copy_dir.join(name), PathKind::of(&real))?)
    }

    /// Returns the path of the clone that stands in for `real`, or `None` if it is used where it
    /// is. Adds what that needs to `pending`.
    fn decide(
        &self,
        real: &Path,
        usage: LinkUse,
        pending: &mut Pending,
    ) -> Result<Option<PathBuf>> {
        let is_sandboxed = self.protection == Protection::Sandbox;
        // An interpreter finds its library from where it lies, so a clone would not start.
        let must_stay = is_interpreter(real);
        let prefers_to_stay = is_sandboxed && usage == LinkUse::Dependency && real.exists();
        if !must_stay && !prefers_to_stay && self.can_clone(real) {
            let mut clone = self.scratch.join("outside");
            clone.extend(real.components().filter(|part| matches!(part, Component::Normal(_))));
            pending.to_clone.push((real.to_owned(), clone.clone()));
            pending.to_protect.push(real.to_owned());
            return Ok(Some(clone));
        }
        if !must_stay && self.protection == Protection::Unavailable {
            let message = format!(
                "it leads to {}, which is too large to copy, and this system cannot keep the tests \
                 from writing there",
                real.display()
            );
            let hint = Hint::advice("if they leave it alone, add --no-sandbox");
            bail!(Error::new(ErrorKind::Refused, message).hint(hint));
        }
        pending.to_protect.push(real.to_owned());
        Ok(None)
    }

    fn can_clone(&self, real: &Path) -> bool {
        !self.project.starts_with(real)
            && !self.scratch.starts_with(real)
            && MAX_COPY_SIZE.allows_clone_of(real)
    }

    fn lock_decisions(&self) -> MutexGuard<'_, Decisions> {
        self.decisions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_package_or_program(path: &Path) -> bool {
    is_program(path) || MANIFESTS.iter().any(|name| path.join(name).is_file())
}

fn is_program(path: &Path) -> bool {
    path.is_file() && path.parent().is_some_and(|dir| dir.ends_with("bin"))
}

fn is_interpreter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_program(path) && ["python", "pypy"].iter().any(|prefix| name.starts_with(prefix))
}
