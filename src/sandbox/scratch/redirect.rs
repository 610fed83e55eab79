//! Rewrites paths that lead to the user's directories so that they lead to the copies.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

/// The real directories that have a copy, and where each copy is.
#[derive(Clone, Debug, Default)]
pub struct Redirects {
    /// The redirects, with the longest `from` first.
    redirects: Vec<Redirect>,
}

#[derive(Clone, Debug)]
struct Redirect {
    from: PathBuf,
    to: PathBuf,
}

impl Redirects {
    /// Adds a redirect. Of several that fit a path, the longest `from` wins, and among equals the
    /// first that was added.
    pub fn add(&mut self, from: &Path, to: &Path) {
        self.redirects.push(Redirect { from: from.to_owned(), to: to.to_owned() });
        self.redirects.sort_by_key(|redirect| Reverse(redirect.from.as_os_str().len()));
    }

    /// Returns the copy of a path, or `None` if it lies in none of the directories.
    pub fn map_path(&self, path: &Path) -> Option<PathBuf> {
        self.redirects.iter().find_map(|redirect| {
            let below = path.strip_prefix(&redirect.from).ok()?;
            let mut mapped = redirect.to.clone();
            mapped.extend(below);
            Some(mapped)
        })
    }

    /// Returns where the copy of a link in the real `dir` must point, or `None` if the link leads
    /// to none of the directories.
    pub fn map_link(&self, dir: &Path, target: &Path) -> Option<PathBuf> {
        let redirect_of_dir = self.index_for(dir);
        let mut resolved = dir.to_owned();
        // A path that climbs out and comes back in would not come back into the copy.
        let mut stays_inside = target.is_relative();
        for component in target.components() {
            if component == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(component);
            }
            stays_inside &= self.index_for(&resolved) == redirect_of_dir;
        }
        let mapped = self.map_path(&resolved)?;
        Some(if stays_inside { target.to_owned() } else { mapped })
    }

    /// Returns the index of the redirect that applies to a path.
    fn index_for(&self, path: &Path) -> Option<usize> {
        self.redirects.iter().position(|redirect| path.starts_with(&redirect.from))
    }

    /// Returns a command line or the value of a variable, with its paths rewritten.
    pub fn rewrite_value(&self, value: &OsStr) -> OsString {
        match self.rewrite_text(value.as_encoded_bytes()) {
            Some(rewritten) => rewritten.to_os_str_lossy().into_owned(),
            None => value.to_owned(),
        }
    }

    /// Returns a file's content with its paths rewritten, or `None` if it is binary or has none.
    pub fn rewrite_file(&self, content: &[u8]) -> Option<Vec<u8>> {
        let rewritten = self.rewrite_text(content)?;
        if content.contains(&0) { None } else { Some(rewritten) }
    }

    /// Does what [`Self::rewrite_file`] does, but leaves a directory at the top of the disk alone:
    /// in source code, `/app` is more often the start of an address.
    pub fn rewrite_source_file(&self, content: &[u8]) -> Option<Vec<u8>> {
        let below_top = self
            .redirects
            .iter()
            .filter(|redirect| redirect.from.parent().and_then(Path::parent).is_some());
        let rewritten = rewrite(content, below_top)?;
        if content.contains(&0) { None } else { Some(rewritten) }
    }

    /// Returns a text with its paths rewritten, or `None` if it names none of the directories.
    fn rewrite_text(&self, text: &[u8]) -> Option<Vec<u8>> {
        rewrite(text, self.redirects.iter())
    }
}

/// Applies redirects to a text. Where two match at one place, the earlier one wins. Returns `None`
/// if none matches.
fn rewrite<'r>(text: &[u8], redirects: impl Iterator<Item = &'r Redirect>) -> Option<Vec<u8>> {
    let mut matches: Vec<(Range<usize>, &Path)> = Vec::new();
    for redirect in redirects {
        let from = redirect.from.as_os_str().as_encoded_bytes();
        for start in text.find_iter(from) {
            let span = start..start + from.len();
            if is_whole_path(text, &span) {
                matches.push((span, &redirect.to));
            }
        }
    }
    if matches.is_empty() {
        return None;
    }
    matches.sort_by_key(|(span, _)| span.start);

    let mut rewritten = Vec::new();
    let mut done = 0;
    for (span, to) in matches {
        if span.start >= done {
            rewritten.extend(&text[done..span.start]);
            rewritten.extend(to.as_os_str().as_encoded_bytes());
            done = span.end;
        }
    }
    rewritten.extend(&text[done..]);
    Some(rewritten)
}

/// Returns whether a span of a text is a path or the start of one. `/app` is none in `/apple` or
/// `/usr/app`, but it is one in `-I/app` and `file:///app/x`.
fn is_whole_path(text: &[u8], span: &Range<usize>) -> bool {
    let before = &text[..span.start];
    let follows_short_option = matches!(before, [b'-', _] | [.., b' ', b'-', _]);
    let starts_path = follows_short_option || !before.last().is_some_and(is_name_byte);
    starts_path && !text.get(span.end).is_some_and(is_name_byte)
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-+@~".contains(byte) || !byte.is_ascii()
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
        let rewrite = |text: &str| redirects().rewrite_value(text.as_ref()).into_string().unwrap();
        assert_eq!(rewrite("/app:/app/env/bin:/usr/app"), "/tmp/x/app:/tmp/x/env/bin:/usr/app");
        assert_eq!(rewrite("cc -I/app file:///app/a"), "cc -I/tmp/x/app file:///tmp/x/app/a");
        assert_eq!(redirects().rewrite_text(b"/apple /app-2 ./app http://host/app"), None);
    }

    #[test]
    fn a_source_file_keeps_what_may_be_no_path() {
        let rewrite = |text: &str| redirects().rewrite_source_file(text.as_bytes());
        assert_eq!(rewrite("get('/app/login')"), None);
        assert_eq!(rewrite("open('/app/env/x')").unwrap(), b"open('/tmp/x/env/x')");
        assert_eq!(rewrite("\0/app/env/x"), None);
    }

    #[test]
    fn links_that_stay_in_the_project_lead_into_the_copy() {
        let link = |target: &str| redirects().map_link(Path::new("/app/lib"), Path::new(target));
        assert_eq!(link("../src").unwrap(), Path::new("../src"));
        assert_eq!(link("/app/src").unwrap(), Path::new("/tmp/x/app/src"));
        assert_eq!(link("../../../../../app/src").unwrap(), Path::new("/tmp/x/app/src"));
        assert_eq!(link("../../other"), None);
        assert_eq!(link("/usr/bin/python"), None);
    }
}
