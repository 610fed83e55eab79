//! Decides where the links in the scratch copy lead, so that none is a way to write to a real file.
//!
//! A link that leaves the project leads either to a clone of its target, or to the real target, which
//! the sandbox then protects.

use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::clones;
use super::redirect::Redirects;
use super::surroundings::{MOST_BYTES, MOST_FILES};
use crate::bisect::Protection;
use crate::model::ProjectPath;
use crate::platform::{self, resolve_existing_part};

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

/// How many folders lie between the scratch folder and the copy, for `../sibling` to be put in.
pub const LEVELS_ABOVE_COPY: usize = 3;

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
    /// Real files and folders, each with the path for its clone.
    pub to_clone: Vec<(PathBuf, PathBuf)>,
    pub to_protect: Vec<PathBuf>,
}

#[derive(Default)]
struct Decided {
    /// The clone of each real target, or `None` for one that stays where it is.
    clones: HashMap<(PathBuf, LinkUse), Option<PathBuf>>,
    pending: Pending,
}

pub struct Links {
    project: PathBuf,
    copy: PathBuf,
    scratch: PathBuf,
    redirects: Redirects,
    protection: Protection,
    decided: Mutex<Decided>,
}

impl Links {
    pub fn new(
        project: &Path,
        copy: &Path,
        scratch: &Path,
        redirects: Redirects,
        protection: Protection,
    ) -> Self {
        Self {
            project: project.to_owned(),
            copy: copy.to_owned(),
            scratch: scratch.to_owned(),
            redirects,
            protection,
            decided: Mutex::default(),
        }
    }

    pub fn redirects(&self) -> &Redirects {
        &self.redirects
    }

    pub fn take_pending(&self) -> Pending {
        std::mem::take(&mut self.decided().pending)
    }

    /// Returns the target for the copy of a link in the real `folder`.
    pub fn target(&self, folder: &Path, target: &Path, usage: LinkUse) -> io::Result<PathBuf> {
        if let Some(inside) = self.redirects.link(folder, target) {
            return Ok(inside);
        }
        let named = folder.join(target);
        let real: PathBuf = resolve_existing_part(&named).components().collect();
        if let Some(inside) = self.redirects.path(&real) {
            return Ok(inside);
        }
        // A device or a socket holds nothing that could be lost.
        let is_device = named.starts_with("/dev") && !named.starts_with("/dev/shm");
        if is_device || real.exists() && !real.is_file() && !real.is_dir() {
            return Ok(named);
        }
        let usage = if is_package_or_program(&real) { LinkUse::Dependency } else { usage };
        let mut decided = self.decided();
        let key = (real, usage);
        if !decided.clones.contains_key(&key) {
            let clone = self.decide(&key.0, usage, &mut decided)?;
            decided.clones.insert(key.clone(), clone);
        }
        Ok(decided.clones[&key].clone().unwrap_or(named))
    }

    /// Puts a link beside the copy for each folder that a manifest names as `../sibling`.
    pub fn add_siblings(&self, file: &ProjectPath, content: &[u8]) {
        static UPWARD_PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:^|[\s"':=])((?:\.\./)+)([^\s"'/,;]+)"#).expect("a valid pattern")
        });
        if !MANIFESTS.iter().any(|name| file.name() == name.as_bytes()) {
            return;
        }
        let depth = file.names().count() - 1;
        for found in UPWARD_PATH.captures_iter(content) {
            let levels = (found[1].len() / "../".len()).saturating_sub(depth);
            if (1..=LEVELS_ABOVE_COPY).contains(&levels) && &found[2] != b".." {
                // If it cannot be offered safely, it is missing, and the tests say so.
                let _ = self.add_sibling(levels, &found[2].to_path_lossy());
            }
        }
    }

    fn add_sibling(&self, levels: usize, name: &Path) -> io::Result<()> {
        let above = |path: &Path| {
            path.ancestors().nth(levels).map(Path::to_owned).ok_or(io::ErrorKind::NotFound)
        };
        let folder = above(&self.project)?;
        let real = folder.join(name);
        if !real.exists() || self.project.starts_with(&real) {
            return Ok(());
        }
        let target = self.target(&folder, &real, LinkUse::Dependency)?;
        platform::create_link(&target, &above(&self.copy)?.join(name), real.is_dir())
    }

    /// Returns the path of the clone that stands in for `real`, or `None` if it is to be used itself.
    fn decide(
        &self,
        real: &Path,
        usage: LinkUse,
        decided: &mut Decided,
    ) -> io::Result<Option<PathBuf>> {
        let is_sandboxed = self.protection == Protection::Sandbox;
        // An interpreter finds its library from where it lies, so a clone would not start.
        let must_stay = is_interpreter(real);
        let prefers_to_stay = is_sandboxed && usage == LinkUse::Dependency && real.exists();
        if !must_stay && !prefers_to_stay && self.can_clone(real) {
            let mut clone = self.scratch.join("outside");
            clone.extend(real.components().filter(|part| matches!(part, Component::Normal(_))));
            decided.pending.to_clone.push((real.to_owned(), clone.clone()));
            decided.pending.to_protect.push(real.to_owned());
            return Ok(Some(clone));
        }
        if !must_stay && self.protection == Protection::Unavailable {
            return Err(io::Error::other(format!(
                "it leads to {}, which is too large to copy, and this system cannot keep the tests \
                 from writing there\n\
                 hint: if they leave it alone, add --no-sandbox",
                real.display()
            )));
        }
        decided.pending.to_protect.push(real.to_owned());
        Ok(None)
    }

    fn can_clone(&self, real: &Path) -> bool {
        !self.project.starts_with(real)
            && !self.scratch.starts_with(real)
            && clones::is_within(real, MOST_FILES, MOST_BYTES)
    }

    fn decided(&self) -> MutexGuard<'_, Decided> {
        self.decided.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_package_or_program(path: &Path) -> bool {
    is_program(path) || MANIFESTS.iter().any(|name| path.join(name).is_file())
}

fn is_program(path: &Path) -> bool {
    path.is_file() && path.parent().is_some_and(|folder| folder.ends_with("bin"))
}

fn is_interpreter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_program(path) && ["python", "pypy"].iter().any(|start| name.starts_with(start))
}
