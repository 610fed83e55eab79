//! Turns the paths that a user types into paths in the project.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::app::handle::App;
use crate::app::history::is_known_path;
use crate::model::{Error, ErrorKind, ProjectPath};

/// Returns where `path`, which is relative to `dir`, lies in the project.
pub fn resolve_path(app: &App, dir: &Path, path: &Path) -> Result<ProjectPath> {
    app.engine.location().project_path(&dir.join(path)).ok_or_else(|| {
        let message =
            format!("{} is outside the project, {}", path.display(), app.root().display());
        Error::new(ErrorKind::InvalidInput, message).into()
    })
}

/// Resolves each of `paths`, any of which may be a list with commas.
pub fn resolve_paths(app: &App, dir: &Path, paths: &[PathBuf]) -> Result<Vec<ProjectPath>> {
    let paths = paths.iter().flat_map(|path| split_list(app, dir, path));
    paths.map(|path| resolve_path(app, dir, path)).collect()
}

/// Splits `a,b` if each part names something and the whole does not.
fn split_list<'p>(app: &App, dir: &Path, path: &'p Path) -> Vec<&'p Path> {
    let is_known = |path: &Path| is_known_path(&app.engine, &dir.join(path));
    let text = path.to_str().unwrap_or_default();
    let parts: Vec<_> = text.split(',').map(|part| Path::new(part.trim())).collect();
    let is_list = parts.len() > 1
        && !is_known(path)
        && parts.iter().all(|part| !part.as_os_str().is_empty() && is_known(part));
    if is_list { parts } else { vec![path] }
}
