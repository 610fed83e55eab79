//! Which names are recorded. Strongest first: the config's `exclude`, its `include`, what git tracks,
//! ignore files from the nearest outwards, and the built-in excludes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use unicode_normalization::UnicodeNormalization;

use super::git::{Repository, Tracked};
use super::git_config::IgnoreConfig;
use crate::model::{Config, ProjectPath, UserDirs, digest};

const BUILT_IN_FOLDERS: &[&str] = &[
    ".cache",
    ".gradle",
    ".hg",
    ".jj",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".svn",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "node_modules",
    "venv",
];
/// These hold build output at the top of a project or package. Anywhere else they are likely source,
/// as in `src/commands/build/`.
const OUTPUT_FOLDERS: &[&str] = &["build", "dist", "target"];
const PACKAGE_FILES: &[&str] = &[
    "CMakeLists.txt",
    "Cargo.toml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "meson.build",
    "package.json",
    "pom.xml",
    "pubspec.yaml",
    "pyproject.toml",
    "setup.py",
];
/// Finder's notes, compiled Python, and Vim's swap files.
const BUILT_IN_ENDINGS: &[&str] = &[".DS_Store", ".pyc", ".swo", ".swp", ".swx"];

fn is_built_in(root: &Path, path: &Path, name: &[u8], is_folder: bool) -> bool {
    let is_one_of = |names: &[&str]| names.iter().any(|known| known.as_bytes() == name);
    let is_package = |folder: &Path| {
        folder == root || PACKAGE_FILES.iter().any(|file| folder.join(file).exists())
    };
    match is_folder {
        true => {
            is_one_of(BUILT_IN_FOLDERS)
                || is_one_of(OUTPUT_FOLDERS) && path.parent().is_some_and(is_package)
        }
        // Emacs locks a file with a link named so.
        false => {
            name.starts_with(b".#") || BUILT_IN_ENDINGS.iter().any(|end| name.ends_with_str(end))
        }
    }
}

/// A pattern with its accents composed and decomposed: a name may be stored either way.
fn spellings(pattern: &str) -> Vec<String> {
    let mut spellings = vec![pattern.to_owned()];
    if !pattern.is_ascii() {
        spellings.extend([pattern.nfc().collect(), pattern.nfd().collect()]);
    }
    spellings
}

/// The config's `include` and `exclude`.
pub struct Patterns {
    root: PathBuf,
    include: Gitignore,
    exclude: Gitignore,
    include_lines: Vec<String>,
    digest: u64,
}

impl Patterns {
    pub fn new(root: &Path, config: &Config) -> Result<Self> {
        let compile = |key: &str, lines: &[String]| {
            if lines.is_empty() {
                return Ok(Gitignore::empty());
            }
            let mut builder = GitignoreBuilder::new(root);
            for line in lines.iter().flat_map(|line| spellings(line)) {
                builder
                    .add_line(None, &line)
                    .with_context(|| format!("bad pattern in \"{key}\""))?;
            }
            anyhow::Ok(builder.build()?)
        };
        let settings = format!("{:?} {:?} {}", config.include, config.exclude, config.max_file_mib);
        Ok(Self {
            root: root.to_owned(),
            include: compile("include", &config.include)?,
            exclude: compile("exclude", &config.exclude)?,
            include_lines: config.include.iter().flat_map(|line| spellings(line)).collect(),
            digest: digest(&[settings.as_bytes()]),
        })
    }

    /// Whether `include` names this file or a folder above it. Such a file is likely a secret, and
    /// never reaches an AI request or an export.
    pub fn includes(&self, path: &ProjectPath) -> bool {
        let is_match = |path: &ProjectPath, is_folder| {
            !path.is_root() && self.include.matched(path.on_disk(&self.root), is_folder).is_ignore()
        };
        is_match(path, false) || path.ancestors().any(|folder| is_match(&folder, true))
    }

    fn includes_inside(&self, folder: &Path) -> bool {
        let inside = || ProjectPath::below(&self.root, folder).unwrap_or_default().join(b"");
        let mut lines =
            self.include_lines.iter().map(|line| line.trim_start_matches('/').as_bytes());
        lines.any(|line| line.starts_with(inside().as_bytes()))
    }
}

/// One ignore file. Most scans meet no new name, so it is parsed only when asked.
pub(super) struct Layer {
    folder: PathBuf,
    text: Vec<u8>,
    case: Case,
    patterns: OnceLock<Vec<Pattern>>,
}

impl Layer {
    pub fn new(folder: &Path, text: &[u8], case: Case) -> Self {
        Self { folder: folder.to_owned(), text: text.to_owned(), case, patterns: OnceLock::new() }
    }

    /// Whether it ignores the path, if it speaks of it at all.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let path = path.strip_prefix(&self.folder).ok()?.as_os_str().as_encoded_bytes();
        #[cfg(windows)]
        let path = path.replace("\\", "/");
        let path = path.as_bstr();
        let name_start = path.rfind_byte(b'/').map(|slash| slash + 1);
        let matches = |pattern: &&Pattern| {
            let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
            pattern.matches_repo_relative_path(path, name_start, Some(is_folder), self.case, mode)
        };
        let patterns = self.patterns.get_or_init(|| parse_ignore_file(&self.text));
        patterns.iter().rev().find(matches).map(|pattern| !pattern.is_negative())
    }
}

/// Parses an ignore file as git does, and also in the encodings and line ends that git cannot read.
fn parse_ignore_file(bytes: &[u8]) -> Vec<Pattern> {
    // PowerShell writes UTF-16, with a byte-order mark.
    let mut text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.as_bytes().to_vec(),
        None => bytes.to_vec(),
    };
    // Among other line ends, a lone CR is part of a name, as in macOS's `Icon\r`.
    if !text.contains(&b'\n') {
        text = text.replace("\r", "\n");
    }
    let mut patterns = Vec::new();
    for (pattern, ..) in gix_ignore::parse(&text, false) {
        if let Ok(written) = pattern.text.to_str() {
            for spelling in spellings(written).into_iter().skip(1) {
                let first_wildcard_pos = spelling.find(['*', '?', '[', '\\']);
                patterns.push(Pattern { text: spelling.into(), first_wildcard_pos, ..pattern });
            }
        }
        patterns.push(pattern);
    }
    patterns
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Record,
    /// An ignored folder that holds something to record.
    Enter,
    Ignore,
}

/// The rules in force in one folder.
#[derive(Clone)]
pub(super) struct Rules {
    patterns: Arc<Patterns>,
    user: Arc<UserDirs>,
    layers: Vec<Arc<Layer>>,
    /// How the nearest repository compares names.
    case: Case,
    pub tracked: Option<Arc<Tracked>>,
    pub digest: u64,
}

impl Rules {
    /// The rules that reach the project's root from outside it.
    pub fn outside(patterns: &Arc<Patterns>, user: &UserDirs) -> Self {
        let root = &patterns.root;
        let bare = Self {
            patterns: patterns.clone(),
            user: Arc::new(user.clone()),
            layers: Vec::new(),
            case: Case::Sensitive,
            tracked: None,
            digest: patterns.digest,
        };
        let Some(repository) = Repository::around(root) else { return bare };
        let top = repository.work_root.clone();
        if top == *root {
            return bare;
        }
        let mut rules = bare.clone();
        rules.enter(repository);
        let inner: Vec<_> = root.ancestors().take_while(|folder| *folder != top).collect();
        for folder in inner.into_iter().rev() {
            let parent = folder.parent().unwrap_or(&top);
            rules.add_file(parent, &parent.join(".gitignore"));
            // As under a home folder that is a repository ignoring `*`: that git has no say here.
            if rules.ignores(folder, true) == Some(true) {
                return bare;
            }
        }
        rules
    }

    /// Adds what a repository ignores apart from its `.gitignore` files. The rules of a repository
    /// around it stay in force, as the weaker ones: what either git ignores may be a secret.
    pub fn enter(&mut self, repository: Repository) {
        let config = IgnoreConfig::of(&repository, &self.user);
        self.case = config.case;
        if let Some(file) = &config.excludes_file {
            self.add_file(&repository.work_root, file);
        }
        self.add_file(&repository.work_root, &repository.common_dir.join("info/exclude"));
        self.tracked = Some(Arc::new(Tracked::new(repository, config.case)));
    }

    /// Adds the rules in `file`, if it can be read, as rules for `folder`.
    pub fn add_file(&mut self, folder: &Path, file: &Path) {
        // Opening a pipe would hang.
        if file.is_file()
            && let Ok(text) = fs::read(file)
        {
            self.add(folder, &text);
        }
    }

    pub fn add(&mut self, folder: &Path, text: &[u8]) {
        let case = [u8::from(self.case == Case::Fold)];
        self.digest = digest(&[&self.digest.to_le_bytes(), &case, text]);
        self.layers.push(Arc::new(Layer::new(folder, text, self.case)));
    }

    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        self.layers.iter().rev().find_map(|layer| layer.ignores(path, is_folder))
    }

    pub fn judge(&self, path: &Path, name: &[u8], is_folder: bool, in_ignored: bool) -> Verdict {
        if self.patterns.exclude.matched(path, is_folder).is_ignore() {
            return Verdict::Ignore;
        }
        let is_ignored = || {
            self.ignores(path, is_folder)
                .unwrap_or_else(|| is_built_in(&self.patterns.root, path, name, is_folder))
        };
        if self.patterns.include.matched(path, is_folder).is_ignore()
            || !(in_ignored || is_ignored())
        {
            return Verdict::Record;
        }
        let is_tracked =
            self.tracked.as_ref().is_some_and(|tracked| tracked.covers(path, is_folder));
        match is_folder {
            true if is_tracked || self.patterns.includes_inside(path) => Verdict::Enter,
            false if is_tracked => Verdict::Record,
            _ => Verdict::Ignore,
        }
    }
}
