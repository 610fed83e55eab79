//! Rewrites paths that lead to the user's folders so that they lead to the copies.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

#[derive(Clone, Debug, Default)]
pub struct Redirects(Vec<(PathBuf, PathBuf)>);

impl Redirects {
    /// Among equals the first stays in force. Otherwise the longest `from` that fits wins.
    pub fn add(&mut self, from: &Path, to: &Path) {
        self.0.push((from.to_owned(), to.to_owned()));
        self.0.sort_by_key(|(from, _)| std::cmp::Reverse(from.as_os_str().len()));
    }

    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        self.0.iter().find_map(|(from, to)| {
            let mut moved = to.clone();
            moved.extend(path.strip_prefix(from).ok()?);
            Some(moved)
        })
    }

    /// `None` if the text names none of the folders.
    pub fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut found: Vec<(usize, usize, &Path)> = Vec::new();
        for (from, to) in &self.0 {
            let from = from.as_os_str().as_encoded_bytes();
            let spans = text.find_iter(from).map(|start| (start, start + from.len(), to.as_path()));
            found.extend(spans.filter(|&(start, end, _)| is_whole_path(text, start, end)));
        }
        found.sort_by_key(|(start, ..)| *start);
        let (mut rewritten, mut done) = (Vec::new(), 0);
        for (start, end, to) in found {
            if start >= done {
                rewritten.extend([&text[done..start], to.as_os_str().as_encoded_bytes()].concat());
                done = end;
            }
        }
        (done > 0).then(|| [&rewritten, &text[done..]].concat())
    }

    pub fn value(&self, value: &OsStr) -> OsString {
        let rewritten = self.text(value.as_encoded_bytes());
        rewritten.map_or_else(|| value.to_owned(), |text| text.to_os_str_lossy().into_owned())
    }

    /// Where the copy of a link in the user's `folder` must point.
    pub fn link(&self, folder: &Path, target: &Path) -> PathBuf {
        let mut resolved = PathBuf::new();
        for component in folder.join(target).components() {
            match component {
                std::path::Component::ParentDir => drop(resolved.pop()),
                other => resolved.push(other),
            }
        }
        let copy_of = |path: &Path| self.0.iter().position(|(from, _)| path.starts_with(from));
        match self.path(&resolved) {
            Some(_) if target.is_relative() && copy_of(&resolved) == copy_of(folder) => {
                target.into()
            }
            Some(moved) => moved,
            None if target.is_relative() => folder.join(target),
            None => target.into(),
        }
    }
}

/// `/app` is not found in `/apple` or `/usr/app`, but it is in `-I/app` and `file:///app/x`.
fn is_whole_path(text: &[u8], start: usize, end: usize) -> bool {
    let is_in_name =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"._-+@~".contains(byte) || *byte > 127;
    let starts = !text[..start].last().is_some_and(is_in_name)
        || matches!(text[..start], [b'-', _] | [.., b' ', b'-', _]);
    starts && !text.get(end).is_some_and(is_in_name)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn redirects() -> Redirects {
        let mut redirects = Redirects::default();
        redirects.add(Path::new("/app"), Path::new("/tmp/x/app"));
        redirects.add(Path::new("/app/env"), Path::new("/tmp/x/env"));
        redirects
    }

    #[test]
    fn only_whole_paths_are_rewritten() {
        let rewrite = |text: &str| redirects().value(text.as_ref()).into_string().unwrap();
        assert_eq!(rewrite("/app:/app/env/bin:/usr/app"), "/tmp/x/app:/tmp/x/env/bin:/usr/app");
        assert_eq!(rewrite("cc -I/app file:///app/a"), "cc -I/tmp/x/app file:///tmp/x/app/a");
        assert_eq!(redirects().text(b"/apple /app-2 ./app http://host/app"), None);
    }

    #[test]
    fn links_lead_into_the_copy_or_to_the_same_outside_place() {
        let link = |target: &str| redirects().link(Path::new("/app/lib"), Path::new(target));
        assert_eq!(link("../src"), Path::new("../src"));
        assert_eq!(link("/app/src"), Path::new("/tmp/x/app/src"));
        assert_eq!(link("../../other"), Path::new("/app/lib/../../other"));
        assert_eq!(link("/usr/bin/python"), Path::new("/usr/bin/python"));
    }
}
