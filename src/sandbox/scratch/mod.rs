//! A copy of the project, outside it, that can be turned into any version and tested there.

mod clones;
mod databases;
mod denials;
mod dependencies;
mod environment;
mod home;
mod installs;
mod links;
mod mirror;
mod redirect;
mod sources;
mod stand_in;
mod surroundings;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

pub use surroundings::Surroundings;

use self::clones::Clones;
use self::denials::DenialFinder;
use self::dependencies::Dependencies;
use self::home::Home;
use self::links::Links;
use self::mirror::{Mirror, ReadContent, Writer};
use self::redirect::Redirects;
use self::sources::Sources;
use super::TestRequest;
use super::shell::{Environment, Ran, Shell};
use crate::bisect::{Denial, Protection, Request};
use crate::engine::project::Engine;
use crate::model::{Entry, ProjectPath, Time, Tree};
use crate::platform::{Dir, Sandbox};
use crate::worktree::{Repository, check_writable};

/// A version of the project, as the files in which it differs from the present.
pub type Version = BTreeMap<ProjectPath, Option<Entry>>;

/// Longer than a tick of the clock that filesystems stamp files with.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct Scratch<'a> {
    test: &'a TestRequest,
    sources: Sources<'a>,
    copy: PathBuf,
    links: Links,
    clones: Clones,
    sandbox: Option<Sandbox>,
    /// How a denied write is worded in the user's language.
    denial_wording: Option<String>,
    environment: Environment,
    mirror: Mirror,
    shown: Version,
    last_run_ended: Option<Time>,
    home: Home,
}

impl<'a> Scratch<'a> {
    pub fn create(
        engine: &'a Engine,
        request: &'a Request,
        present: &'a Tree,
        around: Surroundings,
    ) -> Result<Self> {
        let project = engine.root();
        let test = &request.test;
        let protection = around.setup.protection;
        let home = Home::create(&request.temp, project)?;
        let copy = home.create_copy_folder(project)?;
        let sandbox =
            (protection == Protection::Sandbox).then(|| sandbox_for(engine, test, home.path()));

        let mut redirects = Redirects::default();
        redirects.add(project, &copy);
        if let Some(alias) = alias_of(project, &test.environment) {
            redirects.add(&alias, &copy);
        }
        let dependencies = Dependencies::choose(
            &dependencies::Places { project, copy: &copy, scratch: home.path() },
            &around.setup.installed,
            present,
            test,
            sandbox.as_ref(),
            &mut redirects,
        )?;

        let places = environment::Places {
            home: home.path(),
            real_folder: &test.command.folder.on_disk(project),
            redirects: &redirects,
        };
        let mut environment = environment::for_copy(&test.environment, &places);
        environment::contain_installs(&mut environment, home.path(), present, &dependencies);
        if sandbox.is_none() {
            environment::refuse_global_installs(&mut environment, home.path(), &dependencies);
        }
        environment::add_python_path(&mut environment, &dependencies.python_path);

        let mut mirror = Mirror::default();
        mirror.reserve(&".git".into());
        for path in &dependencies.reserved {
            mirror.reserve(path);
        }
        for folder in around.folders.iter().chain([&test.command.folder]) {
            mirror.pin(folder);
        }
        let sources = Sources { project, present, from_disk: around.files.into_iter().collect() };
        for path in present.keys() {
            check_writable(path)?;
        }
        for path in sources.from_disk.iter().chain(present.keys()) {
            mirror.want(path, sources.of(path, &Version::new()));
        }

        let mut scratch = Self {
            test,
            sources,
            links: Links::new(project, &copy, home.path(), redirects, protection),
            copy,
            clones: Clones::default(),
            sandbox,
            denial_wording: denials::local_wording(test, home.path())?,
            environment,
            mirror,
            shown: Version::new(),
            last_run_ended: None,
            home,
        };
        for (real, clone) in &dependencies.clones {
            scratch.protect(real);
            scratch.clones.add(real, clone, &scratch.links, &test.cancel)?;
        }
        clones::borrow_repository(project, &scratch.copy, &scratch.links, &test.cancel)?;
        Ok(scratch)
    }

    /// Turns the copy into `version`. Returns whether what earlier runs built is still there.
    pub fn show(&mut self, version: &Version, clean: bool, read: &ReadContent) -> Result<bool> {
        let no_longer_differing = self.shown.keys().filter(|path| !version.contains_key(path));
        for changed in no_longer_differing.chain(version.keys()) {
            for path in databases::side_files(changed).iter().chain([changed]) {
                let wanted = self.sources.of(path, version);
                if wanted != self.sources.of(path, &self.shown) {
                    check_writable(path)?;
                    self.mirror.want(path, wanted);
                }
            }
        }
        self.shown.clone_from(version);

        let dir = Dir::open(&self.copy)?;
        let root = ProjectPath::root();
        let is_warm = self.mirror.survey(&dir, &root, Time::now() - CLOCK_TICK) && !clean;
        if is_warm && let Some(ended) = self.last_run_ended {
            // Some makes compare whole seconds, and sources must be newer than what was built.
            let next_second = Time(ended.0.next_multiple_of(1_000_000));
            std::thread::sleep(next_second.since(Time::now()).min(Duration::from_secs(1)));
        }
        let writer = Writer {
            project: self.sources.project,
            copy: &self.copy,
            links: &self.links,
            read,
            cancel: &self.test.cancel,
            clean,
        };
        self.mirror.write(&dir, &root, &writer)?;
        if self.last_run_ended.is_some() {
            self.clones.restore(&self.links, &self.test.cancel)?;
        }
        self.secure_link_targets()?;
        Ok(is_warm)
    }

    /// Runs the command, and returns with its result the writes that the sandbox denied it.
    ///
    /// In the result, paths in the copy are made relative: the copy will be gone when they are read.
    pub fn run(
        &mut self,
        timeout: Duration,
        on_output: &mut dyn FnMut(&str),
    ) -> Result<(Ran, Vec<Denial>)> {
        if let Some(sandbox) = &self.sandbox {
            stand_in::replace_temp(&mut self.environment, sandbox, self.home.path())?;
        }
        let command = self.links.redirects().value(self.test.command.text.as_ref());
        let folder = self.test.command.folder.on_disk(&self.copy);
        let shell = Shell {
            command: &command.to_string_lossy(),
            folder: &folder,
            environment: &self.environment,
            timeout,
            separate_streams: false,
            cancel: &self.test.cancel,
            sandbox: self.sandbox.as_ref(),
        };
        let wording = self.denial_wording.as_deref();
        let mut finder =
            self.sandbox.as_ref().map(|sandbox| DenialFinder::new(sandbox, &folder, wording));
        let mut ran = shell.run(&mut |_, text| {
            if let Some(finder) = &mut finder {
                finder.push(text);
            }
            on_output(text);
        })?;
        self.last_run_ended = Some(Time::now());
        let copy = self.copy.to_string_lossy();
        ran.output = ran
            .output
            .replace(&format!("{copy}{}", std::path::MAIN_SEPARATOR), "")
            .replace(&*copy, ".");
        Ok((ran, finder.map(DenialFinder::finish).unwrap_or_default()))
    }

    /// Gives the command a home that takes new files, if it may have been denied making one in the
    /// real home. Returns whether it did, and the run is therefore worth repeating.
    pub fn make_room_for(&mut self, denied: &[Denial]) -> Result<bool> {
        let Some(sandbox) = &self.sandbox else { return Ok(false) };
        let is_harmless = |it: &Denial| it.path.as_ref().is_none_or(|path| !sandbox.protects(path));
        if !denied.iter().any(is_harmless) {
            return Ok(false);
        }
        let redirects = self.links.redirects();
        Ok(stand_in::replace_home(&mut self.environment, sandbox, redirects, self.home.path())?)
    }

    /// Whether a run's output names a recorded file by its path in the real project.
    pub fn names_project(&self, output: &str) -> bool {
        let project = self.sources.project.join("");
        output.as_bytes().split_str(project.as_os_str().as_encoded_bytes()).skip(1).any(|rest| {
            let end = rest.find_byteset(b" \t\n:'\"),").unwrap_or(rest.len());
            self.sources.present.contains_key(&ProjectPath::new(&rest[..end]))
        })
    }

    /// Clones or protects whatever the links that were just made lead to. A clone may hold more links.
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

    fn protect(&mut self, path: &Path) {
        if let Some(sandbox) = &mut self.sandbox {
            sandbox.protect(path);
        }
    }
}

/// Returns a sandbox that protects the project, its repository, its history and what is installed.
fn sandbox_for(engine: &Engine, test: &TestRequest, scratch: &Path) -> Sandbox {
    let mut protected = vec![engine.root().to_owned(), engine.location().dir().to_owned()];
    protected.extend(Some(engine.user().state.clone()).filter(|state| state.exists()));
    if let Some(repository) = Repository::around(engine.root()) {
        protected.extend([repository.git_dir, repository.common_dir]);
    }
    protected.extend(installs::python_environments(test));
    protected.extend(installs::global_installs(&test.environment));

    let mut sandbox = Sandbox::new(scratch);
    for path in &protected {
        sandbox.protect(path);
    }
    sandbox
}

/// The project's path as the user's shell knows it, if that goes through a link.
fn alias_of(project: &Path, users: &Environment) -> Option<PathBuf> {
    let mut above = Path::new(users.get(OsStr::new("PWD"))?).ancestors();
    above
        .find(|folder| dunce::canonicalize(folder).is_ok_and(|real| real == project))
        .map(Path::to_owned)
}
