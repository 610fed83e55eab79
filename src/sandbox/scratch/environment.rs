//! The user's environment, changed so that nothing in it leads a test back to the project.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use super::dependencies::Dependencies;
use super::redirect::Redirects;
use crate::model::{ProjectPath, Tree};
use crate::platform::TREE_MARK;
use crate::sandbox::shell::Environment;

/// git sets these for its hooks and aliases. They would aim a test's git at the real repository.
fn locates_repository(name: &OsStr) -> bool {
    const HARMLESS: [&str; 7] =
        ["AUTHOR_", "COMMITTER_", "CONFIG_", "EXEC_PATH", "SSH", "SSL_", "TERMINAL_"];
    let rest = name.to_str().and_then(|name| name.strip_prefix("GIT_"));
    rest.is_some_and(|rest| !HARMLESS.iter().any(|start| rest.starts_with(start)))
}

pub struct Places<'a> {
    /// The folder that holds the copy, and anything that has no place in it.
    pub home: &'a Path,
    /// The real folder that the command was given in.
    pub real_folder: &'a Path,
    pub redirects: &'a Redirects,
}

pub fn for_copy(users: &Environment, places: &Places) -> Environment {
    let kept = users.iter().filter(|(name, _)| !locates_repository(name));
    let mut environment: Environment =
        kept.map(|(name, value)| (name.clone(), places.redirects.value(value))).collect();
    // Bytecode must lie beside its source, where a rewrite of that source drops it.
    environment.remove(OsStr::new("PYTHONPYCACHEPREFIX"));
    environment.insert("GIT_CEILING_DIRECTORIES".into(), places.home.into());
    environment.insert(TREE_MARK.into(), places.home.into());
    // To pnpm the clone looks moved, and it would install everything again.
    environment.insert("pnpm_config_verify_deps_before_run".into(), "false".into());

    let configured = |key| cargo_setting(users, places.real_folder, key);
    for (name, setting) in [
        (
            "CARGO_TARGET_DIR",
            users
                .get(OsStr::new("CARGO_BUILD_TARGET_DIR"))
                .map(PathBuf::from)
                .or_else(|| configured("target-dir")),
        ),
        ("CARGO_BUILD_BUILD_DIR", configured("build-dir")),
        ("UV_PROJECT_ENVIRONMENT", None),
    ] {
        let Some(folder) = users.get(OsStr::new(name)).map(PathBuf::from).or(setting) else {
            continue;
        };
        // Other relative folders already lie in the copy. Cargo's templates start with a brace.
        let leaves = folder.starts_with("..") || folder.to_string_lossy().starts_with('{');
        if folder.is_absolute() || leaves {
            let own = places.redirects.path(&folder).filter(|_| !leaves);
            environment.insert(name.into(), own.unwrap_or_else(|| places.home.join(name)).into());
        }
    }
    environment
}

/// Makes what the command installs stay in the scratch folder, and share no file with a real install.
pub fn contain_installs(
    environment: &mut Environment,
    scratch: &Path,
    present: &Tree,
    dependencies: &Dependencies,
) {
    // These tools would make an environment for the copy's path, and leave it behind.
    for name in ["POETRY_VIRTUALENVS_PATH", "WORKON_HOME", "HATCH_DATA_DIR", "PDM_VENV_LOCATION"] {
        environment.insert(name.into(), scratch.join("environments").join(name).into());
    }
    environment.insert("CONDA_REGISTER_ENVS".into(), "false".into());
    for name in &dependencies.switches {
        environment.insert(name.into(), "true".into());
    }

    // These would install hard links to the files in their caches, as they did in the real install.
    environment.insert("UV_LINK_MODE".into(), "copy".into());
    environment.insert("CONDA_ALWAYS_COPY".into(), "true".into());
    environment.insert("MAMBA_ALWAYS_COPY".into(), "true".into());
    environment.insert("YARN_NM_MODE".into(), "classic".into());
    environment.insert("pnpm_config_package_import_method".into(), "clone-or-copy".into());
    let has_file = |name: &str| present.keys().any(|path| path.name() == name);
    if has_file("bun.lock") || has_file("bun.lockb") {
        environment.entry("BUN_OPTIONS".into()).or_default().push(" --backend=copyfile");
    }
    // pnpm read npm's variables until version 11, and npm warns of any that it does not know.
    if has_file("pnpm-lock.yaml") {
        environment.insert("npm_config_package_import_method".into(), "clone-or-copy".into());
    }
}

/// Keeps pip and npm from changing global installs, where no sandbox does.
pub fn refuse_global_installs(
    environment: &mut Environment,
    scratch: &Path,
    dependencies: &Dependencies,
) {
    // To pip, a conda environment is a global install.
    if !dependencies.has_conda_environment() {
        environment.insert("PIP_REQUIRE_VIRTUALENV".into(), "true".into());
    }
    environment.remove(OsStr::new("NPM_CONFIG_PREFIX"));
    environment.insert("npm_config_prefix".into(), scratch.join("npm").into());
}

/// A folder in the `[build]` table of the cargo config that is in force in `folder`.
fn cargo_setting(users: &Environment, folder: &Path, key: &str) -> Option<PathBuf> {
    let variable = |name: &str| users.get(OsStr::new(name)).map(PathBuf::from);
    let user = || Some(variable("HOME").or_else(|| variable("USERPROFILE"))?.join(".cargo"));
    let folders = folder
        .ancestors()
        .map(|above| above.join(".cargo"))
        .chain(variable("CARGO_HOME").or_else(user));
    folders.flat_map(|cargo| [cargo.join("config"), cargo.join("config.toml")]).find_map(|file| {
        let config: toml::Table =
            file.is_file().then(|| fs::read_to_string(&file))?.ok()?.parse().ok()?;
        let setting = config.get("build")?.get(key)?.as_str()?;
        match setting.starts_with('{') || setting.starts_with("..") {
            true => Some(setting.into()),
            false => Some(file.parent()?.parent()?.join(setting)),
        }
    })
}

/// The folders that an editable install of the project's Python packages would put on `sys.path`.
pub fn python_sources(project: &Path, tree: &Tree, folder: &ProjectPath) -> Vec<ProjectPath> {
    let manifests =
        tree.keys().filter(|path| path.name() == "pyproject.toml" || path.name() == "setup.py");
    let mut sources = Vec::new();
    for package in manifests.filter_map(ProjectPath::parent) {
        let (src, is_tested) = (package.join(b"src"), folder.is_within(&package));
        // Deeper ones are fixtures and examples more often than packages of a workspace.
        if src.on_disk(project).is_dir() && (is_tested || package.names().count() <= 2) {
            sources.push(src);
        } else if is_tested {
            sources.push(package);
        }
    }
    sources.dedup();
    sources
}

/// Puts the copy's packages ahead of any install of the real ones in an interpreter that is not cloned.
pub fn add_python_path(environment: &mut Environment, folders: &[PathBuf]) {
    let name = OsString::from("PYTHONPATH");
    let users = environment.get(&name).into_iter().flat_map(std::env::split_paths);
    if let Ok(joined) = std::env::join_paths(users.chain(folders.iter().cloned()))
        && !joined.is_empty()
    {
        environment.insert(name, joined);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn changed(
        project: &Path,
        variables: &[(&str, &str)],
    ) -> impl Fn(&str) -> Option<String> + use<> {
        let mut redirects = Redirects::default();
        redirects.add(project, Path::new("/copy/app"));
        let users = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let places =
            Places { home: Path::new("/copy"), real_folder: project, redirects: &redirects };
        let environment = for_copy(&users, &places);
        move |name| environment.get(OsStr::new(name)).map(|value| value.to_string_lossy().into())
    }

    #[test]
    fn variables_lead_to_the_copy() {
        let get = changed(
            Path::new("/app"),
            &[
                ("PATH", "/app/.venv/bin:/usr/bin"),
                ("GIT_INDEX_FILE", "/elsewhere/index"),
                ("GIT_AUTHOR_NAME", "a"),
                ("CARGO_TARGET_DIR", "/shared/target"),
                ("UV_PROJECT_ENVIRONMENT", "env"),
            ],
        );
        assert_eq!(get("PATH").unwrap(), "/copy/app/.venv/bin:/usr/bin");
        assert_eq!((get("GIT_INDEX_FILE"), get("GIT_AUTHOR_NAME")), (None, Some("a".into())));
        assert_eq!(get("CARGO_TARGET_DIR").unwrap(), "/copy/CARGO_TARGET_DIR");
        assert_eq!(get("UV_PROJECT_ENVIRONMENT").unwrap(), "env");
    }

    #[test]
    fn a_target_folder_from_cargos_config_is_not_written() {
        let project = tempfile::tempdir().unwrap();
        assert_eq!(changed(project.path(), &[])("CARGO_TARGET_DIR"), None);
        fs::create_dir(project.path().join(".cargo")).unwrap();
        let own = "/copy/CARGO_TARGET_DIR";
        for (setting, used) in [("/shared", own), ("../shared", own), ("out", "/copy/app/out")] {
            let config = format!("[build]\ntarget-dir = '{setting}'");
            fs::write(project.path().join(".cargo/config.toml"), config).unwrap();
            assert_eq!(changed(project.path(), &[])("CARGO_TARGET_DIR").unwrap(), used);
        }
    }
}
