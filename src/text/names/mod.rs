//! Finds code that an undo would leave using a name or a file that is no longer there.

mod braces;
mod outline;
mod python;
mod suspects;

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use bstr::{BString, ByteSlice};
use rayon::prelude::*;

use self::outline::{Access, Outline};
use super::count_lines;
use super::syntax::Language;
use crate::model::ProjectPath;

/// A file that the undo writes, or that later work has changed. Each text is empty if it is absent.
pub struct SourceFile {
    pub path: ProjectPath,
    /// Before the change.
    pub then: Vec<u8>,
    pub now: Vec<u8>,
    /// After the undo. `None` if it deletes the file.
    pub result: Option<Vec<u8>>,
}

impl SourceFile {
    fn result_text(&self) -> &[u8] {
        self.result.as_deref().unwrap_or_default()
    }
}

/// A use of something that will be missing after the undo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dangling {
    /// A symbol, or the path of a file.
    pub name: BString,
    /// The word by which the code refers to it.
    pub word: BString,
    pub path: ProjectPath,
    /// In the file after the undo, from 1.
    pub line: usize,
    /// The file that declared it.
    pub home: ProjectPath,
    /// The undo brings the use back, and it was later work that removed the name.
    pub is_restored: bool,
    /// Set if only the name ties the use to its declaration: other files in this folder may clear it.
    pub search: Option<ProjectPath>,
}

impl Dangling {
    /// Whether a file that has not changed since shows that the name comes from somewhere else.
    pub fn is_cleared_by(&self, path: &ProjectPath, text: &[u8]) -> bool {
        let outline = || Outline::of(Language::of(path), text);
        let knows = |outline: Outline| {
            outline.exports(&self.word)
                || (!self.is_restored && outline.looks_outside_for(&self.word))
        };
        self.may_be_cleared_by(path) && text.contains_str(&self.word) && knows(outline())
    }

    pub fn may_be_cleared_by(&self, path: &ProjectPath) -> bool {
        let is_near =
            |folder: &ProjectPath| folder.is_root() || path.parent().as_ref() == Some(folder);
        self.search.as_ref().is_some_and(is_near) && are_kin(&self.path, path)
    }
}

/// Whether names are understood in this file's language.
pub fn has_names(path: &ProjectPath) -> bool {
    let language = Language::of(path);
    language.is_script() || matches!(language, Language::Python | Language::Rust | Language::Go)
}

pub fn one_of_each_language<'p>(
    paths: impl Iterator<Item = &'p ProjectPath>,
) -> Vec<&'p ProjectPath> {
    paths.fold(Vec::new(), |mut kinds, path| {
        kinds.extend(kinds.iter().all(|kind| !are_kin(kind, path)).then_some(path));
        kinds
    })
}

/// Whether code in one file can use names from the other.
pub fn are_kin(a: &ProjectPath, b: &ProjectPath) -> bool {
    let (a, b) = (Language::of(a), Language::of(b));
    a == b || (a.is_script() && b.is_script())
}

/// Each version is read only once it is asked about.
struct Outlined<'a> {
    file: &'a SourceFile,
    language: Language,
    then: OnceLock<Outline<'a>>,
    now: OnceLock<Outline<'a>>,
    /// `None` if the undo leaves the file as it is.
    written: Option<OnceLock<Outline<'a>>>,
}

impl<'a> Outlined<'a> {
    fn of(file: &'a SourceFile) -> Self {
        // Anything larger is a bundle or was generated.
        const LARGEST_SOURCE: usize = 512 << 10;
        let is_source = file.then.len().max(file.now.len()) <= LARGEST_SOURCE;
        let language = if is_source { Language::of(&file.path) } else { Language::Table };
        let written = (file.result_text() != file.now).then(OnceLock::new);
        Self { file, language, then: OnceLock::new(), now: OnceLock::new(), written }
    }

    fn then(&self) -> &Outline<'a> {
        self.then.get_or_init(|| Outline::of(self.language, &self.file.then))
    }

    fn now(&self) -> &Outline<'a> {
        self.now.get_or_init(|| Outline::of(self.language, &self.file.now))
    }

    fn result(&self) -> &Outline<'a> {
        let Some(written) = &self.written else { return self.now() };
        written.get_or_init(|| Outline::of(self.language, self.file.result_text()))
    }

    /// Whether the undo may take the name away from its users.
    fn may_lose(&self, word: &[u8]) -> bool {
        let offers = || self.now().declares(word) || self.now().exports(word);
        self.file.result.is_none() && module_name(&self.file.path) == word
            || self.file.now.contains_str(word) && offers()
    }

    #[expect(clippy::fn_params_excessive_bools)]
    fn dangling(&self, word: &[u8], offset: usize, home: &Self, is_restored: bool) -> Dangling {
        Dangling {
            name: word.into(),
            word: word.into(),
            path: self.file.path.clone(),
            line: count_lines(&self.file.result_text()[..=offset]),
            home: home.file.path.clone(),
            is_restored,
            search: None,
        }
    }
}

/// The first use in each file of each name that will be missing. `later` yields the files that later
/// work changed and the undo does not, and is called only if they can matter.
pub fn dangling_names<E>(
    written: &[SourceFile],
    later: impl FnOnce() -> Result<Vec<SourceFile>, E>,
) -> Result<Vec<Dangling>, E> {
    let undone = suspects::undone_words(written);
    let later = if undone.is_empty() { Vec::new() } else { later()? };
    let mut suspects = suspects::of(&undone, written, &later);
    let mut files: Vec<_> = written.iter().chain(&later).map(Outlined::of).collect();
    // A use dangles only if the undo brings it back, or takes away what it refers to.
    let restored = LazyCell::new(|| suspects::restored_words(written));
    suspects.retain(|word| {
        restored.contains(word) || files[..written.len()].iter().any(|file| file.may_lose(word))
    });
    files.retain(|Outlined { file, .. }| {
        let is_deleted = file.result.is_none() && suspects.contains(module_name(&file.path));
        is_deleted
            || suspects
                .iter()
                .any(|word| file.now.contains_str(word) || file.then.contains_str(word))
    });
    // Starting threads takes as long as reading a few files.
    if files.len() > 8 {
        files.par_iter().for_each(|file| _ = (file.now(), file.result()));
    }
    let stakes: BTreeSet<_> = files
        .iter()
        .filter(|file| file.written.is_some() || file.file.result.is_none())
        .flat_map(stakes)
        .collect();
    let mut found = Vec::new();
    for user in files.iter().filter(|user| user.file.result.is_some()) {
        let mut seen = BTreeSet::new();
        for used in &user.result().open_uses {
            let key = (used.name, used.access);
            let is_at_stake = used.access == Access::Bare || stakes.contains(used.name);
            if is_at_stake && suspects.contains(used.name) && seen.insert(key) {
                found.extend(missing(&files, user, used));
            }
        }
    }
    let mut named = BTreeSet::new();
    found.retain(|found| named.insert((found.path.clone(), found.word.clone())));
    Ok(found)
}

/// The words that a written file stops offering to other files, or starts to need from them.
fn stakes<'a>(file: &Outlined<'a>) -> Vec<&'a [u8]> {
    let result = file.result();
    let mut words: Vec<_> = file.now().exported.difference(&result.exported).copied().collect();
    let needed: BTreeSet<_> = file.now().open_uses.iter().map(|used| used.name).collect();
    words.extend(
        result.open_uses.iter().map(|used| used.name).filter(|name| !needed.contains(name)),
    );
    words.extend(file.file.result.is_none().then(|| module_name(&file.file.path)));
    words
}

fn missing<'a>(
    files: &[Outlined<'a>],
    user: &Outlined<'a>,
    used: &outline::Use,
) -> Option<Dangling> {
    let (name, path) = (used.name, &user.file.path);
    let is_go = Language::of(path) == Language::Go;
    if used.access == Access::Bare {
        // A name that was open before the change is built in, or else the change fixed its absence.
        let was_a_fault = || {
            Language::of(path) == Language::Python
                && !user.then().has_wildcard
                && !python::is_built_in(name)
        };
        let is_new = !user.now().leaves_open(name)
            && (!user.then().leaves_open(name) || (user.now().declares(name) && was_a_fault()));
        let dangling = || user.dangling(name, used.offset, user, !user.now().uses(name));
        let was_declared = user.now().declares(name) || user.then().declares(name);
        // Go shares names between the files of a folder.
        if is_new
            && was_declared
            && !(is_go && (user.now().exports(name) || user.then().exports(name)))
        {
            return Some(dangling());
        }
        if !is_go {
            return None;
        }
    }
    let folder = match used.access {
        Access::Bare => path.parent().unwrap_or_default(),
        _ => ProjectPath::root(),
    };
    let is_near = |file: &&Outlined| {
        are_kin(path, &file.file.path)
            && (folder.is_root() || file.file.path.parent().as_ref() == Some(&folder))
    };
    let near = || files.iter().filter(is_near);
    let is_restored = !user.now().looks_outside_for(name) && !user.now().uses(name);
    let is_gone = |home: &&Outlined| {
        let had = if is_restored { home.then() } else { home.now() };
        had.exports(name) && !home.result().exports(name)
    };
    if used.access == Access::Import {
        let is_deleted = |home: &&Outlined| {
            let was_there = if is_restored { &home.file.then } else { &home.file.now };
            home.file.result.is_none()
                && !was_there.is_empty()
                && module_name(&home.file.path) == name
        };
        if let Some(home) =
            near().find(is_deleted).filter(|_| is_restored || !user.then().imports(name))
        {
            let dangling = user.dangling(name, used.offset, home, is_restored);
            return Some(Dangling { name: home.file.path.as_bytes().into(), ..dangling });
        }
        let is_named = |home: &&Outlined| used.modules.contains(&module_name(&home.file.path));
        let home = near().filter(is_gone).find(is_named);
        if let Some(home) = home.filter(|home| !home.result().declares(name)) {
            return Some(user.dangling(name, used.offset, home, is_restored));
        }
    }
    let home = near().find(is_gone)?;
    let is_known_elsewhere = |file: &Outlined| {
        file.result().exports(name)
            || if is_restored {
                file.now().looks_outside_for(name)
            } else {
                file.then().looks_outside_for(name)
            }
    };
    let dangling = user.dangling(name, used.offset, home, is_restored);
    (!near().any(is_known_elsewhere)).then(|| Dangling { search: Some(folder.clone()), ..dangling })
}

/// The word by which other files import this one.
fn module_name(path: &ProjectPath) -> &[u8] {
    let mut names = path.as_bytes().rsplit_str("/");
    let stem = outline::stem(names.next().unwrap_or_default());
    match stem {
        b"__init__" | b"index" | b"mod" => names.next().unwrap_or(stem),
        _ => stem,
    }
}

#[cfg(test)]
mod tests;
