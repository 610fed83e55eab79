//! Finds the writes that the sandbox denied, in what a run prints.
//!
//! Neither system tells an ordinary process what it has denied, so the command's own errors are the
//! only evidence.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use crate::platform::{Sandbox, resolve_existing_part};
use crate::sandbox::request::TestRequest;
use crate::sandbox::shell::Shell;

/// Matches how programs word a refused write. Applications use the same words for their own
/// refusals, so these count only beside a path that the sandbox denies.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "permission denied|operation not permitted|cross-device link|\
        AccessDeniedException|UnauthorizedAccessException|PermissionError|EACCES|EPERM";
    Regex::new(&format!(r"(?i)\b(?:{words})\b")).expect("a valid pattern")
});

/// The system's refusals that name no path, so that any of them may be the sandbox's doing.
const REFUSALS_WITHOUT_PATH: [&str; 9] = [
    "kind: PermissionDenied",
    "(os error 13)",
    "(os error 1)",
    "[Errno 13]",
    "[Errno 1]",
    "attempt to write a readonly database",
    // sudo and snaps cannot gain rights in Landlock, and macOS has no sandbox inside a sandbox.
    "\"no new privileges\" flag",
    "snap-confine",
    "sandbox_apply",
];

/// Matches what stands between a path and the words around it.
static DELIMITER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#": |['"`‘’“”„«»()\[\]]"#).expect("a valid pattern"));

/// Matches a location in source code, as in `a/b.go:12` or `tests/a.py::test_b`. Such a path is not
/// what was written to.
static SOURCE_LOCATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r":\d|::").expect("a valid pattern"));

/// The exit status of a command that was found and could not be executed.
const CANNOT_EXECUTE: i32 = 126;

/// How much of each line of output is read.
const MAX_LINE_BYTES: usize = 4096;

/// How many different denials of one run are kept.
const MAX_DENIALS: usize = 100;

/// A write that the sandbox refused, as far as the command's output tells.
#[derive(Clone, Debug)]
pub struct Denial {
    /// The real file, if the output names it.
    pub path: Option<PathBuf>,
    /// The line of output that tells of it.
    pub message: String,
}

impl Denial {
    /// Returns whether one of `others` is the same write.
    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| {
            self.path == other.path && (self.path.is_some() || self.message == other.message)
        })
    }
}

/// Returns "Permission denied" as the command's programs would word it, in the user's language.
pub fn local_wording(test: &TestRequest, dir: &Path) -> Result<Option<String>> {
    if !cfg!(target_os = "linux") {
        return Ok(None);
    }
    let shell = Shell {
        // Nobody may execute the root directory, not even root.
        command: "env /",
        dir,
        environment: &test.environment,
        timeout: Duration::from_secs(10),
        separate_streams: false,
        cancel: &test.cancel,
        sandbox: None,
    };
    let result = shell.run(&mut |_, _| {})?;
    if result.status != Some(CANNOT_EXECUTE) {
        return Ok(None);
    }
    Ok(result.output.rsplit_once(": ").map(|(_, wording)| wording.to_owned()))
}

/// Finds the denials in one run's output, as it comes.
pub struct DenialFinder<'a> {
    sandbox: &'a Sandbox,
    /// The directory that the command runs in.
    dir: &'a Path,
    local_wording: Option<&'a str>,
    /// The line that is being read.
    line: String,
    with_path: Vec<Denial>,
    /// The first refusal that named no path.
    without_path: Option<Denial>,
    /// Whether any refusal named a path, which then accounts for those that name none.
    saw_path: bool,
}

impl<'a> DenialFinder<'a> {
    pub fn new(sandbox: &'a Sandbox, dir: &'a Path, local_wording: Option<&'a str>) -> Self {
        Self {
            sandbox,
            dir,
            local_wording,
            line: String::new(),
            with_path: Vec::new(),
            without_path: None,
            saw_path: false,
        }
    }

    /// Takes the next piece of output, which may be cut anywhere.
    pub fn push(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            let room = MAX_LINE_BYTES.saturating_sub(self.line.len());
            self.line.push_str(&piece[..piece.floor_char_boundary(room)]);
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    /// Returns the denials, once the output has ended.
    pub fn finish(mut self) -> Vec<Denial> {
        self.end_line();
        if self.saw_path { self.with_path } else { self.without_path.into_iter().collect() }
    }

    /// Looks for a denial in the line that has been read.
    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let line = line.trim();
        let is_refusal =
            REFUSAL.is_match(line) || self.local_wording.is_some_and(|words| line.contains(words));
        let paths = if is_refusal { self.paths_in(line) } else { Vec::new() };
        self.saw_path |= !paths.is_empty();
        if let Some(path) = paths.into_iter().rfind(|path| self.sandbox.denies(path)) {
            let denial = Denial { path: Some(path), message: line.to_owned() };
            if self.with_path.len() < MAX_DENIALS && !denial.is_among(&self.with_path) {
                self.with_path.push(denial);
            }
        } else if REFUSALS_WITHOUT_PATH.iter().any(|words| line.contains(words)) {
            self.without_path.get_or_insert_with(|| Denial { path: None, message: line.into() });
        }
    }

    /// Returns where the paths in an error message lead.
    fn paths_in(&self, line: &str) -> Vec<PathBuf> {
        let mut parts: Vec<&str> = DELIMITER.split(line).map(str::trim).collect();
        // A message often starts with the program that prints it, as in `/bin/sh: 1: …`.
        if let [first, second, ..] = parts[..]
            && !first.contains(' ')
            && REFUSAL.find(second).is_none_or(|found| found.start() > 0)
        {
            parts.remove(0);
        }
        parts.into_iter().filter_map(|part| self.path_at_end_of(part)).collect()
    }

    /// Returns where the path at the end of a part of a message leads, if it looks like a real one.
    fn path_at_end_of(&self, words: &str) -> Option<PathBuf> {
        let first_slash = words.find('/');
        // A path may have spaces in it after its first slash.
        let before_slash = &words[..first_slash.unwrap_or(words.len())];
        let start = before_slash.rfind(' ').map_or(0, |space| space + 1);
        let name = &words[start..];
        if name.is_empty() || SOURCE_LOCATION.is_match(name) {
            return None;
        }
        let path = self.dir.join(name);
        let is_plausible = match first_slash {
            // An address such as `/admin/users` starts with no directory that exists.
            Some(_) => path.ancestors().any(|above| above.parent().is_some() && above.exists()),
            None => path.exists(),
        };
        is_plausible.then(|| resolve_existing_part(&path).components().collect())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_the_sandboxs_refusals_are_found() {
        let temp = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(temp.path()).unwrap();
        let real = top.join("my app");
        let copy = top.join("copy");
        std::fs::create_dir(&real).unwrap();
        std::fs::create_dir(&copy).unwrap();
        std::fs::write(copy.join("run"), "").unwrap();
        std::os::unix::fs::symlink(&real, copy.join("data")).unwrap();
        let mut sandbox = Sandbox::new(&copy);
        sandbox.protect(&real);
        sandbox.protect(Path::new("/bin"));
        let found_in = |output: &str| {
            let mut finder = DenialFinder::new(&sandbox, &copy, Some("Keine Berechtigung"));
            let output = output.replace("REAL", real.to_str().unwrap());
            for piece in output.split_inclusive(' ') {
                finder.push(piece);
            }
            finder.finish().into_iter().map(|denial| denial.path).collect::<Vec<_>>()
        };

        for output in [
            "/bin/sh: 1: cannot create REAL/x: Permission denied",
            "./check.sh: line 3: data/x: Operation not permitted",
            "rm: cannot remove ‘data/x’: Permission denied",
            "E   PermissionError: [Errno 13] Permission denied: 'REAL/x'\nFAILED [Errno 13] Perm...",
            "Error: EACCES: permission denied, rename 'run' -> 'REAL/x'\n  code: 'EACCES',",
            "    calc_test.go:12: open REAL/x: permission denied",
            "mkdir: das Verzeichnis „REAL/x“ kann nicht angelegt werden: Keine Berechtigung",
            "java.io.FileNotFoundException: REAL/x (Permission denied)",
            "a.rb:1:in 'write': Permission denied @ rb_sysopen - REAL/x (Errno::EACCES)",
        ] {
            assert_eq!(found_in(output), [Some(real.join("x"))], "{output}");
        }
        for output in [
            "called `Result::unwrap()` on an `Err` value: Os { code: 13, kind: PermissionDenied }",
            "FAILED tests/test_a.py::test_b - PermissionError: [Errno 13] Permission de...",
        ] {
            assert_eq!(found_in(output), [None], "{output}");
        }
        for output in [
            "/bin/sh: 1: ./run: Permission denied",
            "PermissionError: [Errno 13] Permission denied: 'run'",
            "Forbidden (Permission denied): /admin/users/",
            "AssertionError: expected 'Permission denied'",
            "No such file: REAL/x",
        ] {
            assert_eq!(found_in(output), [], "{output}");
        }
    }
}
