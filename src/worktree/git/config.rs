//! The settings in git's config that decide what it ignores. They are read in this process, since
//! every scan needs them and starting git would cost more than most scans do.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;
use gix_config::{File, Source};
use gix_ignore::glob::pattern::Case;

use super::repository::Repository;
use crate::model::UserDirs;

/// Holds git's settings for ignoring files in one repository.
pub struct IgnoreConfig {
    /// What `core.ignoreCase` says.
    pub case: Case,
    /// What `core.excludesFile` names, or git's default for it.
    pub excludes_file: Option<PathBuf>,
}

impl IgnoreConfig {
    /// Reads the system's, the user's, the repository's and the worktree's config, with their
    /// includes. A file that cannot be read or parsed is passed over, and the others still count.
    pub fn of(repository: &Repository, user: &UserDirs) -> Self {
        let mut config = File::default();
        for file in &user.git_configs {
            append_file(&mut config, file);
        }
        append_file(&mut config, &repository.common_dir.join("config"));
        if is_true(&config, "extensions.worktreeConfig") {
            append_file(&mut config, &repository.git_dir.join("config.worktree"));
        }
        let path_context =
            interpolate::Context { home_dir: Some(&user.home), ..Default::default() };
        follow_includes(&mut config, repository, path_context);

        let excludes_file = match config.path("core.excludesFile") {
            // git runs in the top directory, so a relative path starts there.
            Some(file) => {
                file.interpolate(path_context).ok().map(|file| repository.work_root.join(file))
            }
            None => Some(user.git_ignore.clone()),
        };
        let case = if is_true(&config, "core.ignoreCase") { Case::Fold } else { Case::Sensitive };
        Self { case, excludes_file }
    }
}

fn is_true(config: &File, key: &str) -> bool {
    matches!(config.boolean(key), Ok(Some(true)))
}

/// Adds the settings in `file` to `config`, without its includes.
fn append_file(config: &mut File, file: &Path) {
    // Opening a pipe would hang.
    if !file.is_file() {
        return;
    }
    let Ok(text) = fs::read(file) else { return };
    // git takes a section's name in any case, and prints this one in lower case. The library does not.
    let text = text.replace("[includeif", "[includeIf");
    let origin = Metadata::from(Source::Local).at(file);
    let options = init::Options { lossy: true, ..Default::default() };
    if let Ok(parsed) = File::from_bytes_no_includes(&text, origin, options) {
        let _ = config.append(parsed);
    }
}

/// Adds to `config` the files that its `include` and `includeIf` sections name.
fn follow_includes(config: &mut File, repository: &Repository, path_context: interpolate::Context) {
    if ["include", "includeIf"].into_iter().all(|name| config.sections_by_name(name).is_none()) {
        return;
    }
    let branch = repository.head().and_then(|head| head.branch);
    let branch = branch.map(|name| format!("refs/heads/{name}"));
    let conditions = includes::conditional::Context {
        git_dir: Some(&repository.git_dir),
        branch_name: branch.as_deref().and_then(|name| name.try_into().ok()),
    };
    let includes = includes::Options::follow(path_context, conditions);
    // After a failure, the config holds all that was included before it.
    let _ = config.resolve_includes(init::Options { includes, lossy: true, ..Default::default() });
}
