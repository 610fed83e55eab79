//! Chooses the installed dependencies that the scratch copy gets clones of.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::redirect::Redirects;
use super::surroundings::is_python_environment;
use super::{clones, environment, installs};
use crate::model::{ProjectPath, Tree};
use crate::platform::Sandbox;
use crate::sandbox::TestRequest;

/// Past these, a conda environment that the sandbox protects is used where it is.
const MOST_CONDA_FILES: usize = 50_000;

const MOST_CONDA_BYTES: u64 = 1 << 30;

pub struct Places<'a> {
    pub project: &'a Path,
    pub copy: &'a Path,
    pub scratch: &'a Path,
}

#[derive(Default)]
pub struct Dependencies {
    /// Each real folder, with the path for its clone.
    pub clones: Vec<(PathBuf, PathBuf)>,
    /// The paths in the copy that clones take.
    pub reserved: Vec<ProjectPath>,
    /// The variables that make tools use the clones.
    pub switches: Vec<&'static str>,
    /// The folders of the copy that must go on `PYTHONPATH`.
    pub python_path: Vec<PathBuf>,
}

impl Dependencies {
    /// Chooses the clones, and adds a redirect for each one that lies outside the project.
    pub fn choose(
        places: &Places,
        installed: &[ProjectPath],
        present: &Tree,
        test: &TestRequest,
        sandbox: Option<&Sandbox>,
        redirects: &mut Redirects,
    ) -> Result<Self> {
        let Places { project, copy, scratch } = *places;
        let mut chosen = Self { reserved: installed.to_vec(), ..Self::default() };
        for path in installed {
            chosen.add(&path.on_disk(project), path.on_disk(copy), project, redirects)?;
        }
        let has_own_environment =
            chosen.clones.iter().any(|(folder, _)| is_python_environment(folder));

        // An environment outside the project may hold an editable install of it, or be given one.
        let sources = environment::python_sources(project, present, &test.command.folder);
        let may_install = installs::may_install_python_packages(&test.command.text);
        let mut outside = installs::python_environments(test);
        outside.retain(|folder| {
            may_install || !sources.is_empty() && (sandbox.is_none() || is_cheap(folder))
        });
        outside.extend(installs::linked_environments(project, present));
        for (index, folder) in outside.iter().enumerate() {
            let clone = scratch.join("active").join(index.to_string());
            chosen.add_environment(folder, clone, project, redirects)?;
        }

        for managed in installs::managed_environments(project, present, test, sandbox)? {
            let venv = managed.package.join(b".venv");
            if !chosen.reserved.contains(&venv)
                && chosen.add_environment(
                    &managed.folder,
                    venv.on_disk(copy),
                    project,
                    redirects,
                )?
            {
                chosen.reserved.push(venv);
                chosen.switches.push(managed.manager.use_in_project);
            }
        }

        let is_active_venv_cloned = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"]
            .into_iter()
            .filter_map(|name| installs::path_in(&test.environment, name))
            .any(|folder| is_python_environment(&folder) && redirects.path(&folder).is_some());
        // Windows' launchers are programs, whose path to the real environment cannot be redirected.
        if cfg!(windows) || !(has_own_environment || is_active_venv_cloned) {
            chosen.python_path = sources.iter().map(|path| path.on_disk(copy)).collect();
        }
        Ok(chosen)
    }

    pub fn has_conda_environment(&self) -> bool {
        self.clones.iter().any(|(folder, _)| folder.join("conda-meta").is_dir())
    }

    /// Adds an environment unless it has a clone already or holds the project. Returns whether it did.
    fn add_environment(
        &mut self,
        folder: &Path,
        clone: PathBuf,
        project: &Path,
        redirects: &mut Redirects,
    ) -> Result<bool> {
        let real = dunce::canonicalize(folder)?;
        if let Some(cloned) = redirects.path(&real).filter(|moved| *moved != real) {
            redirects.add(folder, &cloned);
            return Ok(false);
        }
        if project.starts_with(&real) {
            return Ok(false);
        }
        redirects.add(folder, &clone);
        for store in clones::CONDA_STORES.map(|name| folder.join(name)) {
            if store.is_dir() {
                redirects.add(&store, &store);
            }
        }
        self.add(folder, clone, project, redirects)?;
        Ok(true)
    }

    fn add(
        &mut self,
        folder: &Path,
        clone: PathBuf,
        project: &Path,
        redirects: &mut Redirects,
    ) -> Result<()> {
        // The folder may be a link to another disk.
        let real = dunce::canonicalize(folder)?;
        if !real.starts_with(project) {
            redirects.add(&real, &clone);
        }
        self.clones.push((real, clone));
        Ok(())
    }
}

/// A virtual environment holds one project's packages. A conda environment may hold a whole system.
fn is_cheap(environment: &Path) -> bool {
    environment.join("pyvenv.cfg").is_file()
        || clones::is_within(environment, MOST_CONDA_FILES, MOST_CONDA_BYTES)
}
