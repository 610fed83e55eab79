//! The scratch copy: makes it, checks versions out in it, and runs the test command there.

use std::ffi::OsStr;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

use super::clones::{self, Clones};
use super::denials::{self, Denial, DenialFinder};
use super::dependencies::Dependencies;
use super::file_writer::{FileWriter, ReadBlob};
use super::ignored_files::IgnoredFiles;
use super::links::Links;
use super::mirror::{Leftovers, Mirror};
use super::protection::{Protection, sandbox_for};
use super::redirect::Redirects;
use super::scratch_dir::{ScratchDir, ScratchPaths};
use super::sources::{Sources, TreeDelta};
use super::{databases, environment, stand_in};
use crate::engine::project::Engine;
use crate::model::{ProjectPath, Time, Tree};
use crate::platform::{Dir, Sandbox};
use crate::sandbox::request::{Environment, TestRequest};
use crate::sandbox::run_result::RunResult;
use crate::sandbox::shell::Shell;
use crate::worktree::check_writable;

/// A time that is longer than a tick of the clock that filesystems stamp files with.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// What a scratch copy is made from.
pub struct ScratchRequest<'a> {
    pub test: &'a TestRequest,
    /// The directory in which to make the copy.
    pub temp_dir: &'a Path,
    pub protection: Protection,
    /// The recorded files as they are today.
    pub present: &'a Tree,
    pub ignored: IgnoredFiles,
}

/// A copy of the project in which the tests can run. It is removed when dropped.
pub struct ScratchCopy<'a> {
    test: &'a TestRequest,
    sources: Sources<'a>,
    /// The copy of the project's root.
    root: PathBuf,
    links: Links,
    clones: Clones,
    sandbox: Option<Sandbox>,
    /// How a denied write is worded in the user's language.
    denial_wording: Option<String>,
    environment: Environment,
    mirror: Mirror,
    checked_out: TreeDelta,
    last_run_ended: Option<Time>,
    scratch: ScratchDir,
}

impl<'a> ScratchCopy<'a> {
    /// Makes the copy with its dependencies. The project's own files come with the first
    /// [`Self::check_out`].
    pub fn create(engine: &'a Engine, request: ScratchRequest<'a>) -> Result<Self> {
        let ScratchRequest { test, temp_dir, protection, present, ignored } = request;
        let project = engine.root();
        let scratch = ScratchDir::create(temp_dir, project)?;
        let root = scratch.create_copy_root(project)?;
        let paths = ScratchPaths { project, copy: &root, scratch: scratch.path() };
        let sandbox =
            (protection == Protection::Sandbox).then(|| sandbox_for(engine, test, paths.scratch));

        let mut redirects = Redirects::default();
        redirects.add(project, &root);
        if let Some(alias) = alias_of(project, &test.environment) {
            redirects.add(&alias, &root);
        }
        let dependencies = Dependencies::choose(
            paths,
            &ignored.installed,
            present,
            test,
            sandbox.as_ref(),
            &mut redirects,
        )?;

        let real_dir = test.command.folder.on_disk(project);
        let mut environment =
            environment::for_copy(&test.environment, &real_dir, paths.scratch, &redirects);
        environment::contain_installs(&mut environment, paths.scratch, present, &dependencies);
        if sandbox.is_none() {
            environment::refuse_global_installs(&mut environment, paths.scratch, &dependencies);
        }
        environment::add_python_path(&mut environment, &dependencies.python_path);

        let sources = Sources { project, present, from_disk: ignored.files.into_iter().collect() };
        let empty_dirs = ignored.dirs.iter().chain([&test.command.folder]);
        let mirror = mirror_of_present(&sources, &dependencies.reserved, empty_dirs)?;

        let mut copy = Self {
            test,
            sources,
            links: Links::new(paths, redirects, protection),
            clones: Clones::default(),
            sandbox,
            denial_wording: denials::local_wording(test, paths.scratch)?,
            environment,
            mirror,
            checked_out: TreeDelta::new(),
            last_run_ended: None,
            root,
            scratch,
        };
        for (real, clone) in &dependencies.clones {
            copy.protect(real);
            copy.clones.add(real, clone, &copy.links, &test.cancel)?;
        }
        clones::borrow_repository(project, &copy.root, &copy.links, &test.cancel)?;
        Ok(copy)
    }

    /// Turns the copy into `version`. Returns whether what earlier runs built is still there.
    pub fn check_out(
        &mut self,
        version: &TreeDelta,
        leftovers: Leftovers,
        read_blob: &ReadBlob,
    ) -> Result<bool> {
        self.want(version)?;

        let dir = Dir::open(&self.root)?;
        let root = ProjectPath::root();
        let has_leftovers = self.mirror.scan(&dir, &root, Time::now() - CLOCK_TICK);
        let is_warm = has_leftovers && leftovers == Leftovers::Keep;
        if is_warm && let Some(ended) = self.last_run_ended {
            // Some makes compare whole seconds, and sources must be newer than what was built.
            let next_second = Time(ended.0.next_multiple_of(1_000_000));
            std::thread::sleep(next_second.since(Time::now()).min(Duration::from_secs(1)));
        }

        let writer = FileWriter {
            project: self.sources.project,
            copy: &self.root,
            links: &self.links,
            read_blob,
            cancel: &self.test.cancel,
        };
        self.mirror.write(&dir, &root, &writer, leftovers)?;
        if self.last_run_ended.is_some() {
            self.clones.restore(&self.links, &self.test.cancel)?;
        }
        self.secure_link_targets()?;
        Ok(is_warm)
    }

    /// Tells the mirror of each file that differs between `version` and the one checked out.
    fn want(&mut self, version: &TreeDelta) -> Result<()> {
        let back_to_present = self.checked_out.keys().filter(|path| !version.contains_key(path));
        for changed in back_to_present.chain(version.keys()) {
            for path in databases::side_files(changed).iter().chain([changed]) {
                let wanted = self.sources.of(path, version);
                if wanted != self.sources.of(path, &self.checked_out) {
                    check_writable(path)?;
                    self.mirror.want(path, wanted);
                }
            }
        }
        self.checked_out.clone_from(version);
        Ok(())
    }

    /// Runs the command, and returns with its result the writes that the sandbox denied it.
    ///
    /// In the result, paths in the copy are made relative: the copy will be gone when they are read.
    pub fn run(
        &mut self,
        timeout: Duration,
        on_output: &mut dyn FnMut(&str),
    ) -> Result<(RunResult, Vec<Denial>)> {
        if let Some(sandbox) = &self.sandbox {
            stand_in::replace_temp(&mut self.environment, sandbox, self.scratch.path())?;
        }
        let command = self.links.redirects().rewrite_value(self.test.command.text.as_ref());
        let dir = self.test.command.folder.on_disk(&self.root);
        let shell = Shell {
            command: &command.to_string_lossy(),
            dir: &dir,
            environment: &self.environment,
            timeout,
            separate_streams: false,
            cancel: &self.test.cancel,
            sandbox: self.sandbox.as_ref(),
        };
        let wording = self.denial_wording.as_deref();
        let mut finder =
            self.sandbox.as_ref().map(|sandbox| DenialFinder::new(sandbox, &dir, wording));
        let mut result = shell.run(&mut |_, text| {
            if let Some(finder) = &mut finder {
                finder.push(text);
            }
            on_output(text);
        })?;
        self.last_run_ended = Some(Time::now());

        let root = self.root.to_string_lossy();
        result.output =
            result.output.replace(&format!("{root}{MAIN_SEPARATOR}"), "").replace(&*root, ".");
        Ok((result, finder.map(DenialFinder::finish).unwrap_or_default()))
    }

    /// Gives the command a home directory that takes new files, if it may have been denied making
    /// one in the real home. Returns whether it did, in which case the run is worth repeating.
    pub fn replace_home_if_denied(&mut self, denied: &[Denial]) -> Result<bool> {
        let Some(sandbox) = &self.sandbox else { return Ok(false) };
        let all_are_protected = denied
            .iter()
            .all(|denial| denial.path.as_ref().is_some_and(|path| sandbox.protects(path)));
        if all_are_protected {
            return Ok(false);
        }
        let redirects = self.links.redirects();
        Ok(stand_in::replace_home(&mut self.environment, sandbox, redirects, self.scratch.path())?)
    }

    /// Returns whether a run's output names a recorded file by its path in the real project.
    pub fn names_real_file(&self, output: &str) -> bool {
        let project = self.sources.project.join("");
        let prefix = project.as_os_str().as_encoded_bytes();
        output.as_bytes().split_str(prefix).skip(1).any(|rest| {
            let end = rest.find_byteset(b" \t\n:'\"),").unwrap_or(rest.len());
            self.sources.present.contains_key(&ProjectPath::new(&rest[..end]))
        })
    }

    /// Clones or protects whatever the links that were just made lead to. It repeats, since a clone
    /// may hold more links.
    fn secure_link_targets(&mut self) -> Result<()> {
        loop {
            let pending = self.links.take_pending();
            for real in &pending.to_protect {
                self.protect(real);
            }
            if pending.to_clone.is_empty() {
                return Ok(());
            }
            for (real, clone) in &pending.to_clone {
                self.clones.add(real, clone, &self.links, &self.test.cancel)?;
            }
        }
    }

    /// Denies the command any write to a real path, if there is a sandbox.
    fn protect(&mut self, path: &Path) {
        if let Some(sandbox) = &mut self.sandbox {
            sandbox.protect(path);
        }
    }
}

/// Returns a mirror that wants today's files and `empty_dirs`, and that leaves `.git` and the
/// `reserved` paths alone.
fn mirror_of_present<'p>(
    sources: &Sources,
    reserved: &[ProjectPath],
    empty_dirs: impl Iterator<Item = &'p ProjectPath>,
) -> Result<Mirror> {
    let mut mirror = Mirror::default();
    mirror.reserve(&".git".into());
    for path in reserved {
        mirror.reserve(path);
    }
    for dir in empty_dirs {
        mirror.pin(dir);
    }
    for path in sources.present.keys() {
        check_writable(path)?;
    }
    for path in sources.from_disk.iter().chain(sources.present.keys()) {
        mirror.want(path, sources.of(path, &TreeDelta::new()));
    }
    Ok(mirror)
}

/// Returns the project's path as the user's shell knows it, which may go through a link.
fn alias_of(project: &Path, user_environment: &Environment) -> Option<PathBuf> {
    Path::new(user_environment.get(OsStr::new("PWD"))?)
        .ancestors()
        .find(|dir| dunce::canonicalize(dir).is_ok_and(|real| real == project))
        .map(Path::to_owned)
}
