//! Changes the user's environment variables so that none of them leads a test back to the project.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use super::dependencies::Dependencies;
use super::env_paths;
use super::redirect::Redirects;
use crate::model::Tree;
use crate::platform::TREE_MARKER_VAR;
use crate::sandbox::request::Environment;

/// Returns the user's environment as a command in the copy gets it. `real_dir` is the directory of
/// the project that the command was given in.
pub fn for_copy(
    user_environment: &Environment,
    real_dir: &Path,
    scratch: &Path,
    redirects: &Redirects,
) -> Environment {
    let mut environment: Environment = user_environment
        .iter()
        .filter(|(name, _)| !locates_repository(name))
        .map(|(name, value)| (name.clone(), redirects.rewrite_value(value)))
        .collect();
    // Bytecode must lie beside its source, where a rewrite of that source removes it.
    environment.remove(OsStr::new("PYTHONPYCACHEPREFIX"));
    environment.insert("GIT_CEILING_DIRECTORIES".into(), scratch.into());
    environment.insert(TREE_MARKER_VAR.into(), scratch.into());
    // To pnpm the clone looks moved, and it would install everything again.
    environment.insert("pnpm_config_verify_deps_before_run".into(), "false".into());

    for (name, dir) in output_dirs(user_environment, real_dir) {
        let Some(dir) = dir else { continue };
        // Any other relative directory already lies in the copy.
        if dir.is_absolute() || may_leave_project(&dir) {
            let mapped = if dir.is_absolute() { redirects.map_path(&dir) } else { None };
            environment.insert(name.into(), mapped.unwrap_or_else(|| scratch.join(name)).into());
        }
    }
    environment
}

/// Returns whether a variable may aim a test's git at the real repository. git sets such variables
/// for its hooks and aliases.
fn locates_repository(name: &OsStr) -> bool {
    const HARMLESS: [&str; 7] =
        ["AUTHOR_", "COMMITTER_", "CONFIG_", "EXEC_PATH", "SSH", "SSL_", "TERMINAL_"];
    let rest = name.to_str().and_then(|name| name.strip_prefix("GIT_"));
    rest.is_some_and(|rest| !HARMLESS.iter().any(|prefix| rest.starts_with(prefix)))
}

/// Returns each variable that tells cargo or uv where to write, with the directory that the user
/// has chosen by that variable or by other means.
fn output_dirs(environment: &Environment, real_dir: &Path) -> [(&'static str, Option<PathBuf>); 3] {
    let variable = |name| env_paths::path(environment, name);
    let target_dir = variable("CARGO_TARGET_DIR")
        .or_else(|| variable("CARGO_BUILD_TARGET_DIR"))
        .or_else(|| cargo_setting(environment, real_dir, "target-dir"));
    let build_dir = variable("CARGO_BUILD_BUILD_DIR")
        .or_else(|| cargo_setting(environment, real_dir, "build-dir"));
    [
        ("CARGO_TARGET_DIR", target_dir),
        ("CARGO_BUILD_BUILD_DIR", build_dir),
        ("UV_PROJECT_ENVIRONMENT", variable("UV_PROJECT_ENVIRONMENT")),
    ]
}

/// Returns whether a relative directory climbs upwards, or is one of cargo's templates, which start
/// with a brace.
fn may_leave_project(dir: &Path) -> bool {
    dir.starts_with("..") || dir.to_string_lossy().starts_with('{')
}

/// Returns a directory from the `[build]` table of the cargo config that is in force in `dir`.
fn cargo_setting(environment: &Environment, dir: &Path, key: &str) -> Option<PathBuf> {
    dir.ancestors()
        .map(|above| above.join(".cargo"))
        .chain(cargo_home(environment))
        .flat_map(|cargo_dir| [cargo_dir.join("config"), cargo_dir.join("config.toml")])
        .find_map(|file| read_cargo_setting(&file, key))
}

fn cargo_home(environment: &Environment) -> Option<PathBuf> {
    let variable = |name| env_paths::path(environment, name);
    variable("CARGO_HOME").or_else(|| {
        let home = variable("HOME").or_else(|| variable("USERPROFILE"))?;
        Some(home.join(".cargo"))
    })
}

/// Reads a directory from the `[build]` table of one config file.
fn read_cargo_setting(file: &Path, key: &str) -> Option<PathBuf> {
    if !file.is_file() {
        return None;
    }
    let config: toml::Table = fs::read_to_string(file).ok()?.parse().ok()?;
    let setting = config.get("build")?.get(key)?.as_str()?;
    if setting.starts_with('{') || setting.starts_with("..") {
        return Some(setting.into());
    }
    // The setting is relative to the directory that holds `.cargo`.
    Some(file.parent()?.parent()?.join(setting))
}

/// Makes what the command installs stay in the scratch directory, and share no file with a real
/// install.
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
    for name in &dependencies.switch_variables {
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

/// Puts the copy's packages ahead of any install of the real ones in an interpreter that is not
/// cloned.
pub fn add_python_path(environment: &mut Environment, dirs: &[PathBuf]) {
    let name = OsString::from("PYTHONPATH");
    let mut python_path = Vec::new();
    if let Some(existing) = environment.get(&name) {
        python_path.extend(std::env::split_paths(existing));
    }
    python_path.extend_from_slice(dirs);
    if let Ok(joined) = std::env::join_paths(python_path)
        && !joined.is_empty()
    {
        environment.insert(name, joined);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Returns a function that looks up a variable in the copy's environment.
    fn changed(
        project: &Path,
        variables: &[(&str, &str)],
    ) -> impl Fn(&str) -> Option<String> + use<> {
        let mut redirects = Redirects::default();
        redirects.add(project, Path::new("/copy/app"));
        let user_environment =
            variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let environment = for_copy(&user_environment, project, Path::new("/copy"), &redirects);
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
