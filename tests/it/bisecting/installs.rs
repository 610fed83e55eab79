//! A command that installs changes no real environment. These tests run the real installers.

use std::fs;
use std::path::{Path, PathBuf};

use super::toolchains::{PYTHON_SOURCE, Toolchain, python};
use super::*;
use crate::support::{files_on_disk, has};

const ADDS: &str = "python -c 'from calc import add; assert add(2, 1) == 3'";
const PIP_INSTALL: &str = "pip install -q --no-index --no-build-isolation -e .";

fn put_first_on_path(toolchain: &mut Toolchain, folder: PathBuf) {
    let path = std::env::var_os("PATH").unwrap();
    let folders = [folder].into_iter().chain(std::env::split_paths(&path));
    toolchain.variables.push(("PATH", std::env::join_paths(folders).unwrap()));
}

/// Makes a conda environment with Python and pip, and puts it first on the `PATH`.
fn make_conda_environment(toolchain: &mut Toolchain) -> Option<PathBuf> {
    let root = std::env::var("WHYDID_TEST_MAMBA_ROOT").ok();
    if !has(&["micromamba"]) || !is_available("WHYDID_TEST_MAMBA_ROOT", root.is_some()) {
        return None;
    }
    let root = root?;
    let folder = toolchain.project.scratch.join("conda");
    // With hard links, a failing test could damage the cache of packages.
    let options = format!("-q -y --offline --always-copy -r {root} -f {root}/python.txt");
    toolchain.shell(&format!("micromamba create {options} -p {}", folder.display())).ok();
    put_first_on_path(toolchain, folder.join("bin"));
    Some(folder)
}

/// Runs `work`, and checks that it leaves `folder` as it was.
#[track_caller]
fn assert_kept<T>(folder: &Path, work: impl FnOnce() -> T) -> T {
    let before = files_on_disk(folder);
    let result = work();
    assert!(files_on_disk(folder) == before, "{} changed", folder.display());
    result
}

fn bisect_with(toolchain: &Toolchain, arguments: &str, test: &str) -> Bisected {
    let mut command = bisect_command(&toolchain.project, arguments, test);
    Bisected::by(command.envs(toolchain.variables.clone()))
}

#[test]
fn an_editable_install_in_an_active_conda_environment() {
    let Some(mut python) = python() else { return };
    let Some(conda) = make_conda_environment(&mut python) else { return };
    python.variables.push(("CONDA_PREFIX", conda.clone().into()));
    let test = format!("{PIP_INSTALL} && {ADDS}");
    python.shell(&test).ok();
    let id = python.plant_break(PYTHON_SOURCE, 2, 2);
    assert_kept(&conda, || python.finds(&id, PYTHON_SOURCE, &test, "Assert"));

    // The same interpreter, as a global one of which there is no clone.
    python.variables.pop();
    fs::remove_dir_all(conda.join("conda-meta")).unwrap();
    if has_sandbox() {
        assert_kept(&conda, || bisect_with(&python, "", &test)).blames_nothing(1, "write_denied");

        let for_user = format!("{PIP_INSTALL} --user && {ADDS}");
        python.shell(&format!("{PIP_INSTALL} --user")).ok();
        assert_kept(&python.project.home.join(".local/lib"), || {
            bisect_with(&python, "", &for_user)
        })
        .blames_nothing(1, "write_denied");
    }
    let refused = assert_kept(&conda, || bisect_with(&python, "--no-sandbox", &test));
    assert!(refused.result["failure"].as_str().unwrap().contains("virtualenv"), "{refused:?}");
}

#[test]
fn a_virtual_environment_that_the_command_activates() {
    let Some(python) = python() else { return };
    let venv = python.project.scratch.join("venv");
    let test = format!(". {}/bin/activate && uv pip install -q -e . && {ADDS}", venv.display());
    python.shell(&format!("uv venv -q {} && {test}", venv.display())).ok();
    let id = python.plant_break(PYTHON_SOURCE, 2, 2);
    assert_kept(&venv, || bisect_with(&python, "", &test)).blames(&id);
}

#[test]
fn what_uv_installs_shares_no_file_with_the_real_environment() {
    let Some(python) = python() else { return };
    python.shell("uv sync -q").ok();
    let id = python.plant_break(PYTHON_SOURCE, 2, 2);
    let test = format!(
        "uv sync -q --reinstall-package iniconfig && \
         for file in .venv/lib/*/site-packages/iniconfig/*.py; do echo >> $file; done && uv run {ADDS}"
    );
    assert_kept(&python.project.root, || bisect_with(&python, "", &test)).blames(&id);
}

/// `install` makes an environment somewhere in the home folder, with the project installed in it.
fn environment_kept_by(manager: &str, files: &[(&str, &str)], install: &str) {
    let Some(mut python) = python().filter(|_| has(&[manager])) else { return };
    for (path, text) in files {
        python.project.write(path, text);
    }
    python.variables.push(("POETRY_KEYRING_ENABLED", "false".into()));
    python.shell(install).ok();
    let prefix = python.shell(&format!("{manager} run python -c 'import sys; print(sys.prefix)'"));
    let environment = PathBuf::from(prefix.ok().stdout.trim());
    assert!(environment.starts_with(&python.project.home), "{}", environment.display());
    let id = python.plant_break(PYTHON_SOURCE, 2, 2);
    let test = format!("{install} && {manager} run {ADDS}");
    let all_environments = environment.parent().unwrap();
    assert_kept(all_environments, || python.finds(&id, PYTHON_SOURCE, &test, "Assert"));
}

const POETRY_MANIFEST: &str = "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.9'\n\
    [build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n";

#[test]
fn poetrys_environment() {
    environment_kept_by("poetry", &[("pyproject.toml", POETRY_MANIFEST)], "poetry install -q");
}

#[test]
fn poetry_uninstalls_nothing_from_an_environment_in_the_project() {
    let Some(python) = python().filter(|_| has(&["poetry"])) else { return };
    python.project.write("pyproject.toml", POETRY_MANIFEST);
    python.project.write("poetry.toml", "[virtualenvs]\nin-project = true\n");
    let test = format!("poetry install -q && poetry run {ADDS}");
    python.shell(&test).ok();
    let id = python.plant_break(PYTHON_SOURCE, 2, 2);
    assert_kept(&python.project.root, || bisect_with(&python, "--no-sandbox", &test)).blames(&id);
}

#[test]
fn pipenvs_environment() {
    let install = "pipenv run pip install -q --no-index -f \"$UV_FIND_LINKS\" -e .";
    environment_kept_by("pipenv", &[("Pipfile", "[packages]\n")], install);
}

#[test]
fn what_pnpm_installs_shares_no_file_with_the_real_install() {
    needs!("node", "npm", "pnpm");
    let files = [
        ("package.json", r#"{"dependencies": {"plugin": "file:plugin-1.0.0.tgz"}}"#),
        ("plugin/package.json", r#"{"name": "plugin", "version": "1.0.0"}"#),
        ("plugin/index.js", "// installed\n"),
        ("index.js", "// 100\nassert.equal(((a, b) => a + b)(2, 1), 3);\n"),
    ];
    let node = Toolchain::new(&files, &[("npm_config_update_notifier", &"false")]);
    node.shell("npm pack ./plugin && rm -r plugin && pnpm install --offline").ok();
    let id = node.plant_break("index.js", 2, 2);
    let test = "rm -r node_modules && pnpm install --offline && \
        echo >> node_modules/plugin/index.js && node -e \"$(cat index.js)\"";
    assert_kept(&node.project.root, || bisect_with(&node, "", test)).blames(&id);
}

#[test]
fn npm_link_leaves_the_global_link_alone() {
    needs!("node", "npm");
    let manifest = r#"{"name": "calc", "version": "1.0.0"}"#;
    let source = "// 100\nmodule.exports = (a, b) =>\n  a + b;\n";
    let node = Toolchain::new(&[("package.json", manifest), ("index.js", source)], &[]);
    let global = node.project.home.join("global");
    fs::create_dir_all(global.join("lib")).unwrap();
    let settings = format!("prefix={}\noffline=true\naudit=false\n", global.display());
    fs::write(node.project.home.join(".npmrc"), settings).unwrap();
    let test = "npm link && node -e \"assert.equal(require('./index.js')(2, 1), 3)\"";
    node.shell(test).ok();
    let id = node.plant_break("index.js", 2, 2);
    if has_sandbox() {
        assert_kept(&global, || bisect_with(&node, "", test)).blames_nothing(1, "write_denied");
    }
    assert_kept(&global, || bisect_with(&node, "--no-sandbox", test)).blames(&id);
}
