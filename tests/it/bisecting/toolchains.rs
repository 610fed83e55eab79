//! Real toolchains find a break among 200 changes. `.ci/toolchains` installs them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::*;
use crate::support::{files_on_disk, has, is_available};

const CHANGES: usize = 200;
/// 2·log2(200) + 4.
const MOST_RUNS: u64 = 19;

pub struct Toolchain {
    pub project: Project,
    pub variables: Vec<(&'static str, OsString)>,
}

impl Toolchain {
    pub fn new(
        files: &[(&str, &str)],
        variables: &[(&'static str, &dyn AsRef<std::ffi::OsStr>)],
    ) -> Self {
        let project = Project::bare();
        for (path, text) in files.iter() {
            project.write(path, text);
        }
        Self {
            project,
            variables: variables.iter().map(|(name, value)| (*name, value.into())).collect(),
        }
    }

    pub fn shell(&self, line: &str) -> Ran {
        Ran::from(self.project.program("sh").args(["-c", line]).envs(self.variables.clone()), b"")
    }

    /// The break turns `a + b` into `a - b`, and no edit changes the file's size. The first line, a
    /// comment with a number, changes now and then, so that builds have work to do.
    pub fn plant_break(&self, path: &str, changes: usize, bad: usize) -> String {
        self.project.ok("init");
        let mut edition = 100;
        let mut ids = turns(&self.project, changes, |number| {
            if number % 20 == 0 {
                self.project.edit(path, &edition.to_string(), &(edition + 1).to_string());
                edition += 1;
            }
            if number == bad {
                self.project.edit(path, "a + b", "a - b");
            }
        });
        ids.remove(bad)
    }

    /// An empty `test` is detected.
    #[track_caller]
    pub fn finds(&self, id: &str, path: &str, test: &str, failure: &str) {
        let history = || {
            self.project
                .json("list --all")
                .iter()
                .map(|row| row["state"].clone())
                .collect::<Vec<_>>()
        };
        let files = files_on_disk(&self.project.root);
        let states = history();
        let mut command = bisect_command(&self.project, "", test);
        let found = Bisected::by(command.envs(self.variables.clone())).blames(id).result;
        assert!(found["runs"].as_u64().unwrap() <= MOST_RUNS, "{found}");
        assert_eq!((&found["files"][0]["path"], &found["undo"]), (&path.into(), &"passes".into()));
        assert!(
            found["failure"].as_str().unwrap().contains(failure) && found["saw_project"] == false,
            "{found}"
        );
        assert!(
            files_on_disk(&self.project.root) == files,
            "the project or its dependencies changed"
        );
        assert_eq!(history(), states);
        assert_no_scratch_copy(&self.project);
        println!("{test:?}: {} runs, and {} more", found["runs"], found["extra_runs"]);
    }
}

pub const PYTHON_SOURCE: &str = "src/calc/__init__.py";

pub fn python() -> Option<Toolchain> {
    let wheels = std::env::var_os("WHYDID_TEST_WHEELS");
    if !has(&["python3", "uv"]) || !is_available("WHYDID_TEST_WHEELS", wheels.is_some()) {
        return None;
    }
    let manifest = "[project]\nname = 'calc'\nversion = '1'\n[dependency-groups]\ndev = ['pytest']\n\
        [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n\
        [tool.uv]\nno-index = true\noffline = true\nenvironments = [\"os_name == 'posix' and sys_platform != 'win32'\"]\n";
    let files = [
        ("pyproject.toml", manifest),
        (".gitignore", "*.egg-info\n"),
        (PYTHON_SOURCE, "# 100\ndef add(a, b):\n    return a + b\n"),
        (
            "tests/test_calc.py",
            "from calc import add\n\ndef test_add():\n    assert add(2, 1) == 3\n",
        ),
    ];
    Some(Toolchain::new(&files, &[("UV_FIND_LINKS", &wheels?)]))
}

#[test]
fn pytest_with_an_editable_install_directly_and_through_uv() {
    let Some(python) = python() else { return };
    python.shell("uv run pytest").ok();
    let id = python.plant_break(PYTHON_SOURCE, CHANGES, 83);
    python.finds(&id, PYTHON_SOURCE, "", "assert 1 == 3");
    python.finds(&id, PYTHON_SOURCE, "uv run pytest", "assert 1 == 3");
}

#[test]
fn python_environments_outside_the_project() {
    let Some(mut python) = python() else { return };
    let outside = python.project.scratch.join("env");
    python.variables.push(("UV_PROJECT_ENVIRONMENT", outside.clone().into()));
    python.shell("uv run pytest").ok();
    let id = python.plant_break(PYTHON_SOURCE, 4, 2);
    let before = files_on_disk(&outside);
    python.finds(
        &id,
        PYTHON_SOURCE,
        "uv run python -c 'from calc import add; assert add(2, 1) == 3'",
        "Assert",
    );
    assert!(files_on_disk(&outside) == before, "the environment changed");

    python.variables.pop();
    let test = format!(
        "{}/bin/python -c 'from calc import add; assert add(2, 1) == 3'",
        outside.display()
    );
    python.finds(&id, PYTHON_SOURCE, &test, "Assert");
}

/// The test reaches the linked package directly, and through an installed one that requires it.
fn workspace_with(manager: &str, linked_version: &str) {
    if !has(&["node", "npm", manager]) {
        return;
    }
    let source = "packages/calc/index.js";
    let root = r#"{"name": "root", "private": true, "workspaces": ["packages/*"],
        "scripts": {"test": "node packages/app/test.js"}}"#;
    let app = format!(
        r#"{{"name": "app", "version": "1.0.0",
        "dependencies": {{"@w/calc": "{linked_version}", "plugin": "file:../../plugin-1.0.0.tgz"}}}}"#
    );
    let test = "const assert = require('assert');\n\
        assert.equal(require('plugin'), require('@w/calc'));\nassert.equal(require('@w/calc')(2, 1), 3);\n";
    let files = [
        ("package.json", root),
        ("pnpm-workspace.yaml", "packages:\n  - packages/*\n"),
        ("plugin/package.json", r#"{"name": "plugin", "version": "1.0.0"}"#),
        ("plugin/index.js", "module.exports = require('@w/calc');\n"),
        ("packages/calc/package.json", r#"{"name": "@w/calc", "version": "1.0.0"}"#),
        (source, "// 100\nmodule.exports = (a, b) =>\n  a + b;\n"),
        ("packages/app/package.json", &app),
        ("packages/app/test.js", test),
    ];
    let node = Toolchain::new(
        &files,
        &[("npm_config_update_notifier", &"false"), ("npm_config_audit", &"false")],
    );
    node.shell(&format!(
        "npm pack ./plugin && rm -r plugin && {manager} install --offline && {manager} test"
    ))
    .ok();
    let id = node.plant_break(source, CHANGES, 141);
    node.finds(&id, source, "", "1 == 3");
}

#[test]
fn an_npm_workspace() {
    workspace_with("npm", "*");
}

#[test]
fn a_pnpm_workspace() {
    workspace_with("pnpm", "workspace:*");
}

#[test]
fn a_cargo_crate() {
    let source = "// 100\npub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\n\
        #[test]\nfn adds() {\n    assert_eq!(add(2, 1), 3);\n}\n";
    let manifest = "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n";
    // The real programs, since rustup's stand-ins need the user's home.
    let own = Path::new(env!("CARGO")).parent().unwrap().to_owned();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&path))).unwrap();
    let mut cargo =
        Toolchain::new(&[("Cargo.toml", manifest), ("src/lib.rs", source)], &[("PATH", &path)]);
    cargo.shell("cargo test").ok();
    let id = cargo.plant_break("src/lib.rs", CHANGES, 3);
    cargo.variables.push(("CARGO_TARGET_DIR", cargo.project.path("target").into()));
    cargo.finds(&id, "src/lib.rs", "", "left: 1");
}

#[test]
fn a_go_module() {
    if !has(&["go"]) {
        return;
    }
    let test = "package calc\n\nimport \"testing\"\n\n\
        func TestAdd(t *testing.T) {\n\tif Add(2, 1) != 3 {\n\t\tt.Fatal(\"wrong sum\")\n\t}\n}\n";
    let source = "// 100\npackage calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n";
    let files = [
        ("go.mod", "module example.com/calc\n\ngo 1.19\n"),
        ("calc.go", source),
        ("calc_test.go", test),
    ];
    // Kept between runs: compiling the standard library takes longer than the test.
    let cache = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("go-cache");
    let go = Toolchain::new(
        &files,
        &[("GOCACHE", &cache), ("GOFLAGS", &"-vet=off"), ("GOPROXY", &"off")],
    );
    let id = go.plant_break("calc.go", CHANGES, 170);
    go.finds(&id, "calc.go", "", "wrong sum");
}

#[test]
fn make_with_recorded_build_products() {
    if !has(&["make", "cc"]) {
        return;
    }
    let source = "// 100\nint main(void) {\n    int a = 2, b = 1;\n    return a + b != 3;\n}\n";
    let makefile = "check: tool\n\t./tool\ntool: calc.o\n\tcc -o tool calc.o\n";
    let make = Toolchain::new(&[("Makefile", makefile), ("calc.c", source)], &[]);
    // Never built again, so every later state holds a stale program that passes.
    make.shell("make").ok();
    let id = make.plant_break("calc.c", 30, 11);
    make.finds(&id, "calc.c", "make", "Error 1");
}
