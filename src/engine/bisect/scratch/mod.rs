//! A copy of the project, outside it, that can be turned into any version and tested there.

mod environment;
mod home;
mod installed;
mod mirror;
mod redirect;
mod surroundings;

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

use self::home::Home;
use self::mirror::{Mirror, ReadContent, Source, Writer};
use self::redirect::Redirects;
pub use self::surroundings::Surroundings;
use super::report::Request;
use crate::engine::testing::{Environment, Ran, Shell};
use crate::model::{Entry, ProjectPath, Time, Tree};
use crate::platform::Dir;
use crate::worktree::check_writable;

/// A version of the project, as the files in which it differs from the present.
pub type Version = BTreeMap<ProjectPath, Option<Entry>>;

/// Longer than a tick of the clock that filesystems stamp files with.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct Scratch<'a> {
    request: &'a Request,
    project: &'a Path,
    present: &'a Tree,
    copy: PathBuf,
    from_disk: HashSet<ProjectPath>,
    redirects: Redirects,
    environment: Environment,
    mirror: Mirror,
    shown: Version,
    last_run_ended: Time,
    _home: Home,
}

impl<'a> Scratch<'a> {
    pub fn create(
        request: &'a Request,
        project: &'a Path,
        present: &'a Tree,
        around: Surroundings,
    ) -> Result<Self> {
        let (users, cancel) = (&request.test.environment, &request.test.cancel);
        let home = Home::create(&request.temp, project)?;
        // The name stays, since some tools name a package after its folder.
        let copy =
            home.path().join("copy").join(project.file_name().unwrap_or(OsStr::new("project")));
        std::fs::create_dir_all(&copy)?;
        let mut redirects = Redirects::default();
        redirects.add(project, &copy);
        if let Some(alias) = alias_of(project, users) {
            redirects.add(&alias, &copy);
        }

        let python_sources =
            environment::python_sources(project, present, &request.test.command.folder);
        let mut clones: Vec<_> = around
            .setup
            .installed
            .iter()
            .map(|path| (path.on_disk(project), path.on_disk(&copy)))
            .collect();
        // An active environment outside the project may hold an editable install of it too.
        for name in ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"]
            .into_iter()
            .filter(|_| !python_sources.is_empty())
        {
            let active = users.get(OsStr::new(name)).map(PathBuf::from);
            if let Some(active) =
                active.filter(|active| active.is_absolute() && active.join("pyvenv.cfg").is_file())
                && redirects.path(&active).is_none()
            {
                let clone = home.path().join("active").join(name);
                redirects.add(&active, &clone);
                clones.push((active, clone));
            }
        }
        // The folder may be a link to another disk.
        for (from, to) in &mut clones {
            *from = dunce::canonicalize(&from)?;
            if !from.starts_with(project) {
                redirects.add(from, to);
            }
        }
        for (from, to) in &clones {
            installed::clone_folder(from, to, &redirects, cancel)?;
        }
        installed::borrow_repository(project, &copy, cancel)?;

        let real_folder = request.test.command.folder.on_disk(project);
        let places = environment::Places {
            home: home.path(),
            real_folder: &real_folder,
            redirects: &redirects,
        };
        let mut environment = environment::for_copy(users, &places);
        // Windows' launchers are programs, whose path to the real environment cannot be redirected.
        if cfg!(windows)
            || !clones.iter().any(|(from, _)| surroundings::is_python_environment(from))
        {
            environment::add_python_path(
                &mut environment,
                python_sources.iter().map(|path| path.on_disk(&copy)),
            );
        }

        let mut mirror = Mirror::default();
        mirror.reserve(&".git".into());
        around.setup.installed.iter().for_each(|path| mirror.reserve(path));
        around
            .folders
            .iter()
            .chain([&request.test.command.folder])
            .for_each(|folder| mirror.pin(folder));
        around.files.iter().for_each(|path| mirror.want(path, Some(Source::Disk)));
        for (path, entry) in present {
            check_writable(path)?;
            mirror.want(path, Some(Source::Recorded(*entry)));
        }
        Ok(Self {
            request,
            project,
            present,
            copy,
            from_disk: around.files.into_iter().collect(),
            redirects,
            environment,
            mirror,
            shown: Version::new(),
            last_run_ended: Time::default(),
            _home: home,
        })
    }

    /// Turns the copy into `version`. Returns whether what earlier runs built is still there.
    pub fn show(&mut self, version: &Version, clean: bool, read: &ReadContent) -> Result<bool> {
        let source = |path: &ProjectPath, version: &Version| {
            let entry =
                version.get(path).copied().unwrap_or_else(|| self.present.get(path).copied());
            entry
                .map(Source::Recorded)
                .or_else(|| self.from_disk.contains(path).then_some(Source::Disk))
        };
        for path in
            self.shown.keys().filter(|path| !version.contains_key(path)).chain(version.keys())
        {
            let wanted = source(path, version);
            if wanted != source(path, &self.shown) {
                check_writable(path)?;
                self.mirror.want(path, wanted);
            }
        }
        self.shown.clone_from(version);

        let (dir, root) = (Dir::open(&self.copy)?, ProjectPath::root());
        let is_warm = self.mirror.survey(&dir, &root, Time::now() - CLOCK_TICK) && !clean;
        if is_warm {
            // Some makes compare whole seconds, and sources must be newer than what was built.
            let next_second = Time(self.last_run_ended.0.next_multiple_of(1_000_000));
            std::thread::sleep(next_second.since(Time::now()).min(Duration::from_secs(1)));
        }
        let (project, copy, redirects) = (self.project, &self.copy, &self.redirects);
        let writer =
            Writer { project, copy, redirects, read, cancel: &self.request.test.cancel, clean };
        self.mirror.write(&dir, &root, &writer)?;
        Ok(is_warm)
    }

    /// In the result, paths in the copy are made relative: the copy will be gone when they are read.
    pub fn run(&mut self, timeout: Duration, on_output: &mut dyn FnMut(&str)) -> Result<Ran> {
        let test = &self.request.test;
        let command = self.redirects.value(test.command.text.as_ref());
        let shell = Shell {
            command: &command.to_string_lossy(),
            folder: &test.command.folder.on_disk(&self.copy),
            environment: &self.environment,
            timeout,
            separate_streams: false,
            cancel: &test.cancel,
        };
        let mut ran = shell.run(&mut |_, text| on_output(text))?;
        self.last_run_ended = Time::now();
        let copy = self.copy.to_string_lossy();
        ran.output = ran
            .output
            .replace(&format!("{copy}{}", std::path::MAIN_SEPARATOR), "")
            .replace(&*copy, ".");
        Ok(ran)
    }

    /// Whether a run's output names a recorded file by its path in the real project.
    pub fn names_project(&self, output: &str) -> bool {
        let project = self.project.join("");
        output.as_bytes().split_str(project.as_os_str().as_encoded_bytes()).skip(1).any(|rest| {
            let end = rest.find_byteset(b" \t\n:'\"),").unwrap_or(rest.len());
            self.present.contains_key(&ProjectPath::new(&rest[..end]))
        })
    }
}

/// The project's path as the user's shell knows it, if that goes through a link.
fn alias_of(project: &Path, users: &Environment) -> Option<PathBuf> {
    let mut above = Path::new(users.get(OsStr::new("PWD"))?).ancestors();
    above
        .find(|folder| dunce::canonicalize(folder).is_ok_and(|real| real == project))
        .map(Path::to_owned)
}
