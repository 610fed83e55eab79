//! Finds the project's Python packages, and the environments that its tests would use.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::env_paths::{absolute_path, search_path};
use crate::model::{ProjectPath, Tree};
use crate::platform::Sandbox;
use crate::sandbox::request::TestRequest;
use crate::sandbox::shell::{Shell, Stream};

/// The words by which a command shows that it may install Python packages.
const INSTALLERS: [&str; 11] = [
    "conda",
    "flit",
    "mamba",
    "maturin",
    "micromamba",
    "pdm",
    "pip",
    "pip3",
    "poetry",
    "setup.py",
    "uv",
];

/// The most packages that each manager is asked about. A query takes about a second, and a project
/// with more packages has them as fixtures.
const MAX_QUERIES: usize = 12;

const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

const MANAGERS: [Manager; 2] = [
    Manager {
        markers: &[("poetry.lock", ""), ("pyproject.toml", "poetry")],
        query: "poetry env info --path",
        in_project_variable: "POETRY_VIRTUALENVS_IN_PROJECT",
    },
    Manager {
        markers: &[("Pipfile", "")],
        query: "pipenv --venv",
        in_project_variable: "PIPENV_VENV_IN_PROJECT",
    },
];

/// Returns whether a directory is a virtual environment or a conda environment.
pub fn is_environment(dir: &Path) -> bool {
    dir.join("pyvenv.cfg").is_file() || dir.join("conda-meta").is_dir()
}

/// Returns whether a shell command names a program that installs Python packages.
pub fn may_install_packages(command: &str) -> bool {
    words(command).any(|word| INSTALLERS.iter().any(|name| Path::new(word).ends_with(name)))
}

/// Splits a shell command into words, roughly.
fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split(|character: char| character.is_whitespace() || "\"';&|()=".contains(character))
}

/// Lists the directories that an editable install of the project's packages would put on
/// `sys.path`. `tested` is the directory that the command runs in.
pub fn source_dirs(project: &Path, present: &Tree, tested: &ProjectPath) -> Vec<ProjectPath> {
    let mut dirs = Vec::new();
    for package in packages_with(present, &["pyproject.toml", "setup.py"]) {
        let src = package.join(b"src");
        let is_tested = tested.is_within(&package);
        // Deeper packages are fixtures and examples more often than members of a workspace.
        let is_shallow = package.names().count() <= 2;
        if src.on_disk(project).is_dir() && (is_tested || is_shallow) {
            dirs.push(src);
        } else if is_tested {
            dirs.push(package);
        }
    }
    dirs.dedup();
    dirs
}

/// Returns the directory of each recorded file that is named as one of `manifests`.
fn packages_with(present: &Tree, manifests: &[&str]) -> impl Iterator<Item = ProjectPath> {
    present
        .keys()
        .filter(|file| manifests.iter().any(|name| file.name() == name.as_bytes()))
        .filter_map(ProjectPath::parent)
}

/// Lists the environments that the command would use: those that are activated, the first on the
/// `PATH`, and any that it names by path.
pub fn active_environments(test: &TestRequest) -> Vec<PathBuf> {
    let mut found: Vec<PathBuf> = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(|name| absolute_path(&test.environment, name))
        .collect();
    let search_path = search_path(&test.environment);
    if let Some(bin) = search_path.iter().find(|dir| dir.join("python3").is_file())
        && let Some(prefix) = bin.parent()
    {
        found.push(prefix.to_owned());
    }
    for word in words(&test.command.text).map(Path::new) {
        if word.is_absolute()
            && let Some(environment) = word.ancestors().find(|dir| is_environment(dir))
        {
            found.push(environment.to_owned());
        }
    }
    found.retain(|dir| is_environment(dir));
    found
}

/// Lists the environments that a package's `.venv` stands for, as a link, or as a file with a path
/// in it, which Pipenv writes.
pub fn linked_environments(project: &Path, present: &Tree) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for package in
        packages_with(present, &["pyproject.toml", "Pipfile"]).chain([ProjectPath::root()])
    {
        let package = package.on_disk(project);
        let venv = package.join(".venv");
        if venv.is_file() {
            if let Ok(text) = fs::read_to_string(&venv) {
                found.push(package.join(text.trim()));
            }
        } else if let Ok(target) = fs::read_link(&venv) {
            found.push(package.join(target));
        }
    }
    found.retain(|dir| is_environment(dir));
    found
}

/// An environment that Poetry or Pipenv keeps for a package, outside it.
pub struct ManagedEnvironment {
    pub package: ProjectPath,
    pub dir: PathBuf,
    /// The variable that makes the tool use the package's `.venv` instead.
    pub in_project_variable: &'static str,
}

/// Asks Poetry and Pipenv for the environments that they keep for the project's packages.
pub fn managed_environments(
    project: &Path,
    present: &Tree,
    test: &TestRequest,
    sandbox: Option<&Sandbox>,
) -> Result<Vec<ManagedEnvironment>> {
    let mut found = Vec::new();
    for manager in &MANAGERS {
        for package in manager.packages(project, present, &test.command.folder) {
            if let Some(dir) = manager.environment_of(&package.on_disk(project), test, sandbox)? {
                let in_project_variable = manager.in_project_variable;
                found.push(ManagedEnvironment { package, dir, in_project_variable });
            }
        }
    }
    Ok(found)
}

/// A tool that keeps a package's environment elsewhere, under a name made from the package's path.
struct Manager {
    /// Pairs of a file name and a text. A package that has such a file with that text is the tool's.
    markers: &'static [(&'static str, &'static str)],
    /// The command that prints the path of a package's environment.
    query: &'static str,
    /// The variable that makes the tool use the package's `.venv`.
    in_project_variable: &'static str,
}

impl Manager {
    /// Lists this tool's packages that have no `.venv`, with those around the `tested` directory
    /// first.
    fn packages(&self, project: &Path, present: &Tree, tested: &ProjectPath) -> Vec<ProjectPath> {
        let mut packages: Vec<_> = present
            .keys()
            .filter(|file| self.is_marker(project, file))
            .filter_map(ProjectPath::parent)
            .filter(|package| !package.on_disk(project).join(".venv").exists())
            .collect();
        packages.sort_by_key(|package| {
            (!tested.is_within(package), package.names().count(), package.clone())
        });
        packages.dedup();
        packages.truncate(MAX_QUERIES);
        packages
    }

    /// Returns whether a file shows that its package is this tool's.
    fn is_marker(&self, project: &Path, file: &ProjectPath) -> bool {
        self.markers.iter().any(|(name, text)| {
            file.name() == name.as_bytes()
                && fs::read_to_string(file.on_disk(project))
                    .is_ok_and(|content| content.contains(text))
        })
    }

    /// Runs the tool to learn the virtual environment of a package, if it has one.
    fn environment_of(
        &self,
        package: &Path,
        test: &TestRequest,
        sandbox: Option<&Sandbox>,
    ) -> Result<Option<PathBuf>> {
        let shell = Shell {
            command: self.query,
            dir: package,
            environment: &test.environment,
            timeout: QUERY_TIMEOUT,
            separate_streams: true,
            cancel: &test.cancel,
            sandbox,
        };
        let mut stdout = String::new();
        shell.run(&mut |stream, text| {
            if stream == Stream::Stdout {
                stdout.push_str(text);
            }
        })?;
        let dir = PathBuf::from(stdout.lines().next_back().unwrap_or_default());
        let is_venv = dir.is_absolute() && dir.join("pyvenv.cfg").is_file();
        Ok(is_venv.then_some(dir))
    }
}
