//! Rewrites paths that lead to the user's folders so that they lead to the copies.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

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

    /// Returns a file's content with its paths rewritten, or `None` if it is binary or has none.
    pub fn file(&self, content: &[u8]) -> Option<Vec<u8>> {
        self.text(content).filter(|_| !content.contains(&0))
    }

    /// As [`Self::file`], but a folder at the top of the disk is left alone: in source code, `/app` is
    /// more often the start of an address.
    pub fn source_file(&self, content: &[u8]) -> Option<Vec<u8>> {
        let is_distinct = |folder: &Path| folder.parent().and_then(Path::parent).is_some();
        self.rewrite(content, is_distinct).filter(|_| !content.contains(&0))
    }

    /// `None` if the text names none of the folders.
    fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.rewrite(text, |_| true)
    }

    fn rewrite(&self, text: &[u8], is_rewritten: fn(&Path) -> bool) -> Option<Vec<u8>> {
        let mut found: Vec<(usize, usize, &Path)> = Vec::new();
        for (from, to) in self.0.iter().filter(|(from, _)| is_rewritten(from)) {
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

    /// Returns where the copy of a link in the user's `folder` must point, or `None` if the link leads
    /// to none of the folders.
    pub fn link(&self, folder: &Path, target: &Path) -> Option<PathBuf> {
        let copy_of = |path: &Path| self.0.iter().position(|(from, _)| path.starts_with(from));
        let mut resolved = folder.to_owned();
        // A path that climbs out and comes back in would not come back into the copy.
        let mut stays_inside = target.is_relative();
        for component in target.components() {
            match component {
                Component::ParentDir => drop(resolved.pop()),
                other => resolved.push(other),
            }
            stays_inside &= copy_of(&resolved) == copy_of(folder);
        }
        let moved = self.path(&resolved)?;
        Some(if stays_inside { target.to_owned() } else { moved })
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
    fn a_source_file_keeps_what_may_be_no_path() {
        let rewrite = |text: &str| redirects().source_file(text.as_bytes());
        assert_eq!(rewrite("get('/app/login')"), None);
        assert_eq!(rewrite("open('/app/env/x')").unwrap(), b"open('/tmp/x/env/x')");
        assert_eq!(rewrite("\0/app/env/x"), None);
    }

    #[test]
    fn links_that_stay_in_the_project_lead_into_the_copy() {
        let link = |target: &str| redirects().link(Path::new("/app/lib"), Path::new(target));
        assert_eq!(link("../src").unwrap(), Path::new("../src"));
        assert_eq!(link("/app/src").unwrap(), Path::new("/tmp/x/app/src"));
        assert_eq!(link("../../../../../app/src").unwrap(), Path::new("/tmp/x/app/src"));
        assert_eq!(link("../../other"), None);
        assert_eq!(link("/usr/bin/python"), None);
    }
}
