//! Chooses the installed dependencies that the scratch copy gets clones of.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::env_paths::absolute_path;
use super::files::CONDA_STORES;
use super::python;
use super::redirect::Redirects;
use super::scratch_dir::ScratchPaths;
use super::size_limit::SizeLimit;
use crate::model::{ProjectPath, Tree};
use crate::platform::Sandbox;
use crate::sandbox::request::TestRequest;

/// The size past which a conda environment that the sandbox protects is used where it is.
const MAX_CONDA_SIZE: SizeLimit = SizeLimit { files: 50_000, bytes: 1 << 30 };

/// The dependencies to clone, and what makes the tests use the clones.
#[derive(Default)]
pub struct Dependencies {
    /// Each real directory, with the path for its clone.
    pub clones: Vec<(PathBuf, PathBuf)>,
    /// The paths in the copy that clones take.
    pub reserved: Vec<ProjectPath>,
    /// The variables that must be `true` for tools to use the clones.
    pub switch_variables: Vec<&'static str>,
    /// The directories of the copy that must go on `PYTHONPATH`.
    pub python_path: Vec<PathBuf>,
}

impl Dependencies {
    /// Chooses the clones, and adds a redirect for each one that lies outside the project.
    /// `installed` are the directories of dependencies inside it.
    pub fn choose(
        paths: ScratchPaths,
        installed: &[ProjectPath],
        present: &Tree,
        test: &TestRequest,
        sandbox: Option<&Sandbox>,
        redirects: &mut Redirects,
    ) -> Result<Self> {
        let ScratchPaths { project, copy, scratch } = paths;
        let mut chosen = Self { reserved: installed.to_vec(), ..Self::default() };
        for path in installed {
            chosen.add(&path.on_disk(project), path.on_disk(copy), project, redirects)?;
        }
        let has_own_environment = chosen.clones.iter().any(|(dir, _)| python::is_environment(dir));

        // An environment outside the project may hold an editable install of it, or be given one.
        let source_dirs = python::source_dirs(project, present, &test.command.folder);
        let mut outside = python::active_environments(test);
        if !python::may_install_packages(&test.command.text) {
            let has_packages = !source_dirs.is_empty();
            outside.retain(|dir| has_packages && (sandbox.is_none() || is_cheap_to_clone(dir)));
        }
        outside.extend(python::linked_environments(project, present));
        for (index, dir) in outside.iter().enumerate() {
            let clone = scratch.join("active").join(index.to_string());
            chosen.add_environment(dir, clone, project, redirects)?;
        }

        // An environment of Poetry's or Pipenv's becomes the `.venv` of its package.
        for managed in python::managed_environments(project, present, test, sandbox)? {
            let venv = managed.package.join(b".venv");
            if chosen.reserved.contains(&venv) {
                continue;
            }
            if chosen.add_environment(&managed.dir, venv.on_disk(copy), project, redirects)? {
                chosen.reserved.push(venv);
                chosen.switch_variables.push(managed.in_project_variable);
            }
        }

        let active_venv_is_cloned = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"]
            .into_iter()
            .filter_map(|name| absolute_path(&test.environment, name))
            .any(|dir| python::is_environment(&dir) && redirects.map_path(&dir).is_some());
        // Windows' launchers are programs, whose path to the real environment cannot be redirected.
        if cfg!(windows) || !(has_own_environment || active_venv_is_cloned) {
            chosen.python_path = source_dirs.iter().map(|dir| dir.on_disk(copy)).collect();
        }
        Ok(chosen)
    }

    /// Returns whether one of the clones is a conda environment.
    pub fn has_conda_environment(&self) -> bool {
        self.clones.iter().any(|(dir, _)| dir.join("conda-meta").is_dir())
    }

    /// Adds a Python environment, unless it has a clone already or holds the project. Returns
    /// whether it did.
    fn add_environment(
        &mut self,
        dir: &Path,
        clone: PathBuf,
        project: &Path,
        redirects: &mut Redirects,
    ) -> Result<bool> {
        let real = dunce::canonicalize(dir)?;
        if let Some(existing_clone) = redirects.map_path(&real)
            && existing_clone != real
        {
            redirects.add(dir, &existing_clone);
            return Ok(false);
        }
        if project.starts_with(&real) {
            return Ok(false);
        }
        redirects.add(dir, &clone);
        // conda's stores are left out of the clone, so paths to them must stay as they are.
        for store in CONDA_STORES.map(|name| dir.join(name)) {
            if store.is_dir() {
                redirects.add(&store, &store);
            }
        }
        self.add(dir, clone, project, redirects)?;
        Ok(true)
    }

    /// Adds a clone of `dir`.
    fn add(
        &mut self,
        dir: &Path,
        clone: PathBuf,
        project: &Path,
        redirects: &mut Redirects,
    ) -> Result<()> {
        // The directory may be a link to another disk.
        let real = dunce::canonicalize(dir)?;
        if !real.starts_with(project) {
            redirects.add(&real, &clone);
        }
        self.clones.push((real, clone));
        Ok(())
    }
}

/// Returns whether a Python environment is small enough to clone. A virtual environment holds one
/// project's packages, but a conda environment may hold a whole system.
fn is_cheap_to_clone(environment: &Path) -> bool {
    environment.join("pyvenv.cfg").is_file() || MAX_CONDA_SIZE.allows_clone_of(environment)
}
