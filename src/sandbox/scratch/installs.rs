//! Finds the places outside the project that an install in the scratch copy could write to.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::surroundings::is_python_environment;
use crate::model::{ProjectPath, Tree};
use crate::platform::Sandbox;
use crate::sandbox::TestRequest;
use crate::sandbox::shell::{Environment, Shell, Stream};

const INTERPRETERS: [&str; 6] = ["python3", "python", "pip", "node", "npm", "ruby"];

/// Below the home folder: Python's user site, and where Yarn, pnpm, Bun and Volta link packages.
const USER_INSTALLS: [&str; 8] = [
    ".local/bin",
    "Library/Python",
    ".config/yarn/link",
    ".config/yarn/global",
    ".local/share/pnpm/global",
    "Library/pnpm/global",
    ".bun/install/global",
    ".volta/tools/image",
];

/// The words by which a command shows that it may install Python packages.
const PYTHON_INSTALLERS: [&str; 11] = [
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

/// A tool that keeps a package's environment elsewhere, under a name made from the package's path.
pub struct Manager {
    /// A package that has one of these files with this text in it is the tool's.
    signs: &'static [(&'static str, &'static str)],
    /// Prints the path of the environment.
    query: &'static str,
    /// Setting this variable makes the tool use the package's `.venv`.
    pub use_in_project: &'static str,
}

const MANAGERS: [Manager; 2] = [
    Manager {
        signs: &[("poetry.lock", ""), ("pyproject.toml", "poetry")],
        query: "poetry env info --path",
        use_in_project: "POETRY_VIRTUALENVS_IN_PROJECT",
    },
    Manager {
        signs: &[("Pipfile", "")],
        query: "pipenv --venv",
        use_in_project: "PIPENV_VENV_IN_PROJECT",
    },
];

/// Each query takes about a second, and a project with more packages has them as fixtures.
const MOST_QUERIES: usize = 12;

const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct ManagedEnvironment {
    pub package: ProjectPath,
    pub folder: PathBuf,
    pub manager: &'static Manager,
}

/// Returns the value of a variable that holds an absolute path.
pub fn path_in(environment: &Environment, name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(environment.get(OsStr::new(name))?);
    path.is_absolute().then_some(path)
}

fn search_path(environment: &Environment) -> Vec<PathBuf> {
    let folders = environment.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
    folders.filter(|folder| folder.is_absolute()).collect()
}

fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split(|letter: char| letter.is_whitespace() || "\"';&|()=".contains(letter))
}

pub fn may_install_python_packages(command: &str) -> bool {
    words(command).any(|word| PYTHON_INSTALLERS.iter().any(|name| Path::new(word).ends_with(name)))
}

/// Lists the Python environments that the command would use: the active ones, the first on the `PATH`,
/// and any that it names by path.
pub fn python_environments(test: &TestRequest) -> Vec<PathBuf> {
    let mut found: Vec<PathBuf> = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(|name| path_in(&test.environment, name))
        .collect();
    let search_path = search_path(&test.environment);
    let first_python = search_path.iter().find(|folder| folder.join("python3").is_file());
    found.extend(first_python.and_then(|folder| folder.parent()).map(Path::to_owned));
    for named in words(&test.command.text).map(Path::new).filter(|path| path.is_absolute()) {
        found.extend(named.ancestors().find(|it| is_python_environment(it)).map(Path::to_owned));
    }
    found.retain(|folder| is_python_environment(folder));
    found
}

/// Lists the environments that a package's `.venv` stands for, as a link or as a file with a path in
/// it, which Pipenv writes.
pub fn linked_environments(project: &Path, present: &Tree) -> Vec<PathBuf> {
    let is_manifest =
        |file: &&ProjectPath| file.name() == "pyproject.toml" || file.name() == "Pipfile";
    let packages = present.keys().filter(is_manifest).filter_map(ProjectPath::parent);
    let mut found = Vec::new();
    for package in packages.chain([ProjectPath::root()]).map(|path| path.on_disk(project)) {
        let venv = package.join(".venv");
        if venv.is_file() {
            found.extend(fs::read_to_string(&venv).map(|text| package.join(text.trim())));
        } else if let Ok(target) = fs::read_link(&venv) {
            found.push(package.join(target));
        }
    }
    found.retain(|folder| is_python_environment(folder));
    found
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
            let shell = Shell {
                command: manager.query,
                folder: &package.on_disk(project),
                environment: &test.environment,
                timeout: QUERY_TIMEOUT,
                separate_streams: true,
                cancel: &test.cancel,
                sandbox,
            };
            let mut printed = String::new();
            shell.run(&mut |stream, text| {
                if stream == Stream::Stdout {
                    printed.push_str(text);
                }
            })?;
            let folder = PathBuf::from(printed.lines().next_back().unwrap_or_default());
            if folder.is_absolute() && folder.join("pyvenv.cfg").is_file() {
                found.push(ManagedEnvironment { package, folder, manager });
            }
        }
    }
    Ok(found)
}

impl Manager {
    /// Lists this tool's packages that have no `.venv`, with those around the `tested` folder first.
    fn packages(&self, project: &Path, present: &Tree, tested: &ProjectPath) -> Vec<ProjectPath> {
        let is_sign = |file: &&ProjectPath| {
            self.signs.iter().any(|(name, text)| {
                file.name() == name.as_bytes()
                    && fs::read_to_string(file.on_disk(project)).is_ok_and(|all| all.contains(text))
            })
        };
        let mut packages: Vec<_> =
            present.keys().filter(is_sign).filter_map(ProjectPath::parent).collect();
        packages.retain(|package| !package.on_disk(project).join(".venv").exists());
        packages.sort_by_key(|it| (!tested.is_within(it), it.names().count(), it.clone()));
        packages.dedup();
        packages.truncate(MOST_QUERIES);
        packages
    }
}

/// Lists the folders that `pip install -e .`, `npm link` and their kin would change.
pub fn global_installs(environment: &Environment) -> Vec<PathBuf> {
    // Debian's Python and Node install there, although they lie in `/usr/bin`.
    let mut prefixes = vec![PathBuf::from("/usr/local")];
    let mut folders = Vec::new();
    for folder in search_path(environment) {
        let Some(prefix) = folder.parent() else { continue };
        if is_python_environment(prefix) {
            folders.push(prefix.to_owned());
        }
        // pyenv, rbenv, asdf and mise keep the real interpreters beside their shims.
        if folder.ends_with("shims") {
            folders.extend([prefix.join("versions"), prefix.join("installs")]);
        }
        if prefix.join("lib/node_modules").is_dir() {
            prefixes.push(prefix.to_owned());
        }
        for name in INTERPRETERS {
            if let Ok(program) = dunce::canonicalize(folder.join(name)) {
                prefixes.push(prefix.to_owned());
                prefixes.extend(program.ancestors().nth(2).map(Path::to_owned));
            }
        }
    }
    for name in ["PYTHONUSERBASE", "NPM_CONFIG_PREFIX", "npm_config_prefix"] {
        prefixes.extend(path_in(environment, name));
    }
    folders.extend(path_in(environment, "PNPM_HOME").map(|home| home.join("global")));
    folders.extend(path_in(environment, "MAMBA_ROOT_PREFIX").map(|root| root.join("envs")));

    let home = path_in(environment, "HOME");
    if let Some(home) = &home {
        folders.extend(USER_INSTALLS.map(|below| home.join(below)));
        prefixes.extend(npm_prefix(home));
        // `conda run --name` reaches an environment that is not active.
        let listed = fs::read_to_string(home.join(".conda/environments.txt")).unwrap_or_default();
        folders.extend(listed.lines().map(PathBuf::from).filter(|it| is_python_environment(it)));
    }
    for prefix in prefixes {
        folders.extend(["bin", "lib", "lib64"].map(|name| prefix.join(name)));
    }
    folders.retain(|folder| folder.exists());
    // pip makes the user site when it first needs one.
    folders.extend(home.map(|home| home.join(".local/lib")));
    folders
}

/// Reads the folder for global packages from the user's `.npmrc`.
fn npm_prefix(home: &Path) -> Option<PathBuf> {
    let settings = fs::read_to_string(home.join(".npmrc")).ok()?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let (_, value) = pairs.rfind(|(key, _)| key.trim() == "prefix")?;
    Some(home.join(value.trim().trim_start_matches("~/").trim_start_matches("${HOME}/")))
}
