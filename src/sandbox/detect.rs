//! Guesses a project's test command from its files.

use std::fs;
use std::path::Path;

use crate::model::{ProjectPath, TestCommand};

/// The command of the nearest package, from `folder` up to the project's root.
pub fn detect(root: &Path, folder: &ProjectPath) -> Option<TestCommand> {
    let folders: Vec<_> = std::iter::once(folder.clone()).chain(folder.ancestors()).collect();
    let find = |command_in: &dyn Fn(&Package) -> Option<String>| {
        folders.iter().find_map(|folder| {
            let text = command_in(&Package { root, folder: &folder.on_disk(root) })?;
            Some(TestCommand { text, folder: folder.clone() })
        })
    };
    let declared = |package: &Package| {
        (package.javascript())
            .or_else(|| package.declares_pytest().then(|| package.pytest()))
            .or_else(|| package.has("Cargo.toml").then(|| "cargo test".into()))
            .or_else(|| package.has("go.mod").then(|| "go test ./...".into()))
    };
    find(&declared)
        .or_else(|| find(&|package| package.has_python_tests().then(|| package.pytest())))
}

struct Package<'a> {
    root: &'a Path,
    folder: &'a Path,
}

impl Package<'_> {
    fn has(&self, name: &str) -> bool {
        self.folder.join(name).is_file()
    }

    fn text(&self, name: &str) -> Option<String> {
        let bytes = self.has(name).then(|| fs::read(self.folder.join(name)))?.ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    /// A workspace's lock file lies above its members.
    fn is_locked_by(&self, name: &str) -> bool {
        let mut above = self.folder.ancestors().take_while(|folder| folder.starts_with(self.root));
        above.any(|folder| folder.join(name).is_file())
    }

    fn javascript(&self) -> Option<String> {
        const LOCKS: [(&str, &str); 5] = [
            ("pnpm-lock.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
            ("package-lock.json", "npm"),
        ];
        let manifest = self.text("package.json")?;
        // A broken manifest may be the very thing to look for.
        let has_script =
            serde_json::from_str::<serde_json::Value>(&manifest).map_or(true, |json| {
                json["scripts"]["test"]
                    .as_str()
                    .is_some_and(|test| !test.contains("no test specified"))
            });
        let lock = LOCKS.iter().find(|(lock, _)| self.is_locked_by(lock));
        match (lock.map_or("npm", |(_, manager)| manager), has_script) {
            // `bun test` is bun's own runner, which ignores the script.
            ("bun", true) => Some("bun run test".into()),
            ("bun", false) => Some("bun test".into()),
            (manager, true) => Some(format!("{manager} test")),
            (_, false) => None,
        }
    }

    fn declares_pytest(&self) -> bool {
        let mentions = |name| self.text(name).is_some_and(|text| text.contains("pytest"));
        let is_package = self.has("pyproject.toml") || self.has("setup.py");
        self.has("pytest.ini")
            || ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().any(mentions)
            || is_package && self.has_python_tests()
    }

    fn has_python_tests(&self) -> bool {
        let listings = [".", "tests", "test"].map(|name| fs::read_dir(self.folder.join(name)));
        listings.into_iter().flatten().flatten().flatten().any(|entry| {
            let name = entry.file_name();
            let stem = name.to_str().and_then(|name| name.strip_suffix(".py")).unwrap_or("");
            stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest"
        })
    }

    fn pytest(&self) -> String {
        let installed = match cfg!(windows) {
            true => [r".venv\Scripts\pytest.exe", r"venv\Scripts\pytest.exe"],
            false => [".venv/bin/pytest", "venv/bin/pytest"],
        };
        let otherwise = if self.is_locked_by("uv.lock") { "uv run pytest" } else { "pytest" };
        installed.into_iter().find(|program| self.has(program)).unwrap_or(otherwise).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str = "\u{feff}{\"scripts\": {\"test\": \"jest\"}}";
    const PLACEHOLDER: &str = r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#;

    fn detected(files: &[(&str, &str)], folder: &str) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let command = detect(root.path(), &folder.into())?;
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
