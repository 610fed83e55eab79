//! Guesses a project's test command from its files.

use std::fs;
use std::path::Path;

use crate::model::{ProjectPath, TestCommand};

/// Each JavaScript lock file with the package manager that writes it, in order of preference.
const JAVASCRIPT_LOCK_FILES: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

/// Returns the test command of the nearest package, from `dir` up to the project's root. Python
/// tests that belong to no package count only if no package is found.
pub fn detect(root: &Path, dir: &ProjectPath) -> Option<TestCommand> {
    find_upwards(root, dir, |package| package.declared_command())
        .or_else(|| find_upwards(root, dir, |package| package.undeclared_command()))
}

/// Returns the first command that `command_of` finds in `start` or a directory above it.
fn find_upwards(
    root: &Path,
    start: &ProjectPath,
    command_of: fn(&Package) -> Option<String>,
) -> Option<TestCommand> {
    std::iter::once(start.clone()).chain(start.ancestors()).find_map(|dir| {
        let text = command_of(&Package { root, dir: &dir.on_disk(root) })?;
        Some(TestCommand { text, folder: dir })
    })
}

/// A directory of the project that may be a package.
struct Package<'a> {
    /// The project's root.
    root: &'a Path,
    dir: &'a Path,
}

impl Package<'_> {
    /// Returns the command that a manifest in this directory implies.
    fn declared_command(&self) -> Option<String> {
        if let Some(command) = self.javascript_command() {
            Some(command)
        } else if self.declares_pytest() {
            Some(self.pytest_command())
        } else if self.has("Cargo.toml") {
            Some("cargo test".into())
        } else if self.has("go.mod") {
            Some("go test ./...".into())
        } else {
            None
        }
    }

    /// Returns the command for test files that need no manifest.
    fn undeclared_command(&self) -> Option<String> {
        self.has_python_tests().then(|| self.pytest_command())
    }

    fn has(&self, name: &str) -> bool {
        self.dir.join(name).is_file()
    }

    /// Returns the text of a file in this directory, without a byte order mark.
    fn read(&self, name: &str) -> Option<String> {
        if !self.has(name) {
            return None;
        }
        let bytes = fs::read(self.dir.join(name)).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    /// Returns whether a lock file is here or above, since a workspace's lies above its members.
    fn is_locked_by(&self, lock_file: &str) -> bool {
        self.dir
            .ancestors()
            .take_while(|dir| dir.starts_with(self.root))
            .any(|dir| dir.join(lock_file).is_file())
    }

    fn javascript_command(&self) -> Option<String> {
        let has_script = has_test_script(&self.read("package.json")?);
        let manager = JAVASCRIPT_LOCK_FILES
            .into_iter()
            .find(|(lock_file, _)| self.is_locked_by(lock_file))
            .map_or("npm", |(_, manager)| manager);
        if manager == "bun" {
            // `bun test` is bun's own runner, which ignores the script.
            return Some(if has_script { "bun run test" } else { "bun test" }.into());
        }
        has_script.then(|| format!("{manager} test"))
    }

    fn declares_pytest(&self) -> bool {
        let mentions_pytest = |name| self.read(name).is_some_and(|text| text.contains("pytest"));
        let is_python_package = self.has("pyproject.toml") || self.has("setup.py");
        self.has("pytest.ini")
            || ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().any(mentions_pytest)
            || (is_python_package && self.has_python_tests())
    }

    fn has_python_tests(&self) -> bool {
        [".", "tests", "test"]
            .into_iter()
            .filter_map(|name| fs::read_dir(self.dir.join(name)).ok())
            .flat_map(|entries| entries.filter_map(Result::ok))
            .any(|entry| entry.file_name().to_str().is_some_and(is_python_test))
    }

    /// Returns the command that runs pytest, from the package's own environment if it has one.
    fn pytest_command(&self) -> String {
        let installed = if cfg!(windows) {
            [r".venv\Scripts\pytest.exe", r"venv\Scripts\pytest.exe"]
        } else {
            [".venv/bin/pytest", "venv/bin/pytest"]
        };
        let fallback = if self.is_locked_by("uv.lock") { "uv run pytest" } else { "pytest" };
        installed.into_iter().find(|program| self.has(program)).unwrap_or(fallback).into()
    }
}

/// Returns whether a `package.json` has a test script other than npm's placeholder. One that does
/// not parse counts too, since that may be the very break to look for.
fn has_test_script(manifest: &str) -> bool {
    let Ok(json) = serde_json::from_str::<serde_json::Value>(manifest) else { return true };
    json["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"))
}

fn is_python_test(file_name: &str) -> bool {
    let Some(stem) = file_name.strip_suffix(".py") else { return false };
    stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest"
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str = "\u{feff}{\"scripts\": {\"test\": \"jest\"}}";
    const PLACEHOLDER: &str = r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#;

    fn detected(files: &[(&str, &str)], dir: &str) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let command = detect(root.path(), &dir.into())?;
        Some(format!("{}: {}", command.folder, command.text))
    }

    #[test]
    fn each_toolchain_is_recognised() {
        let cases: [(&[(&str, &str)], &str); 9] = [
            (&[("package.json", SCRIPT)], "npm test"),
            (&[("package.json", SCRIPT), ("yarn.lock", "")], "yarn test"),
            (&[("package.json", SCRIPT), ("bun.lock", "")], "bun run test"),
            (&[("package.json", "{}"), ("bun.lockb", "")], "bun test"),
            (&[("package.json", "{ broken")], "npm test"),
            (&[("package.json", PLACEHOLDER), ("Cargo.toml", "")], "cargo test"),
            (&[("go.mod", ""), ("pyproject.toml", "[tool.ruff]")], "go test ./..."),
            (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "uv run pytest"),
            (&[("tests/test_a.py", "")], "pytest"),
        ];
        for (files, command) in cases {
            assert_eq!(detected(files, ""), Some(format!(".: {command}")));
        }
        assert_eq!(detected(&[("package.json", PLACEHOLDER)], ""), None);
    }

    #[test]
    fn the_nearest_package_decides() {
        let files = [("pnpm-lock.yaml", ""), ("web/package.json", SCRIPT), ("go.mod", "")];
        assert_eq!(detected(&files, "web/src").unwrap(), "web: pnpm test");
        assert_eq!(detected(&files, "cmd").unwrap(), ".: go test ./...");
        let files = [("pytest.ini", ""), ("tests/test_a.py", "")];
        assert_eq!(detected(&files, "tests").unwrap(), ".: pytest");
    }
}
