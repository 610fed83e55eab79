//! Tests versions of the project in the scratch copy, reports each run, and keeps the results.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::candidates::Candidates;
use super::combined_undo::{read_blob, undo_all_at};
use super::progress::{BisectProgress, BisectRun, Purpose, RunVerdict, Step};
use super::request::BisectRequest;
use super::search::{Basis, Finding, Probe, Trial};
use crate::engine::project::Engine;
use crate::engine::rewind::UndoRequest;
use crate::engine::{query, record};
use crate::model::{
    ChangeId, ContentHash, Error, ErrorKind, Hint, ProjectPath, Slot, StateId, TestResult, Tree,
};
use crate::sandbox::{
    Denial, Leftovers, RunResult, SKIP_STATUS, ScratchCopy, TreeDelta, failure_lines,
};

/// An undo to try at a point, and how.
pub struct UndoAttempt<'a> {
    pub point: usize,
    pub undo: &'a UndoRequest,
    pub purpose: Purpose,
    pub leftovers: Leftovers,
    /// An estimate of the runs that will follow this one.
    pub runs_left: usize,
}

/// What came of trying an undo.
pub enum UndoResult {
    /// The undo applied, and this run tested it.
    Tested(Box<BisectRun>),
    /// Later work overlaps the undo in these files.
    Overlaps(Vec<ProjectPath>),
    /// The undo changes no file.
    ChangesNothing,
}

impl UndoResult {
    /// Returns whether the tests pass with the undo.
    pub fn passes(&self) -> bool {
        matches!(self, Self::Tested(run) if run.verdict == RunVerdict::Pass)
    }
}

/// A run, and whether it was made without anything that earlier runs had built.
#[derive(Clone)]
struct PastRun {
    run: BisectRun,
    was_clean: bool,
}

/// A break whose edits are gone from today's files.
struct MendedBreak {
    /// The first point that has the break.
    point: usize,
    undo: UndoRequest,
}

/// Makes the runs of one bisect.
pub struct Runner<'a> {
    pub engine: &'a Engine,
    pub candidates: &'a Candidates,
    request: &'a BisectRequest,
    present: &'a Tree,
    copy: ScratchCopy<'a>,
    on_progress: &'a mut dyn FnMut(BisectProgress),
    timeout: Duration,
    runs: usize,
    saw_project: bool,
    /// The blobs that undos have made, which the store does not hold.
    merged_blobs: HashMap<ContentHash, Vec<u8>>,
    /// The latest run on each version.
    past_runs: HashMap<TreeDelta, PastRun>,
    /// The latest run that did not pass on each point.
    failures: HashMap<usize, BisectRun>,
    /// The results to store in the history.
    results: BTreeMap<StateId, TestResult>,
    /// The breaks to undo in every version that has them.
    mended_breaks: Vec<MendedBreak>,
    /// The point after which the culprit is thought to lie.
    good: Option<usize>,
    /// The point by which the culprit is thought to lie.
    bad: usize,
    /// The writes that were denied in runs that passed, and so fail no test.
    harmless_denials: Vec<Denial>,
    /// The writes that were denied in other runs.
    other_denials: Vec<Denial>,
}

impl<'a> Runner<'a> {
    /// Takes over a new scratch copy, and checks today's files out in it for the first run.
    pub fn new(
        engine: &'a Engine,
        request: &'a BisectRequest,
        candidates: &'a Candidates,
        present: &'a Tree,
        copy: ScratchCopy<'a>,
        on_progress: &'a mut dyn FnMut(BisectProgress),
    ) -> Result<Self> {
        let configured_timeout = Duration::from_secs(engine.config().test_timeout_s);
        let mut runner = Self {
            engine,
            candidates,
            request,
            present,
            copy,
            on_progress,
            timeout: request.test.timeout.unwrap_or(configured_timeout),
            runs: 0,
            saw_project: false,
            merged_blobs: HashMap::new(),
            past_runs: HashMap::new(),
            failures: HashMap::new(),
            results: BTreeMap::new(),
            mended_breaks: Vec::new(),
            good: None,
            bad: candidates.present(),
            harmless_denials: Vec::new(),
            other_denials: Vec::new(),
        };
        runner.check_out(&TreeDelta::new(), Leftovers::Keep)?;
        Ok(runner)
    }

    /// Returns how many runs have been made.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// Returns whether any run has printed the real path of a recorded file.
    pub fn saw_project(&self) -> bool {
        self.saw_project
    }

    /// Returns whether the user has said that the first point passes.
    pub fn first_is_good(&self) -> bool {
        self.request.good.is_some()
    }

    /// Returns whether every version has today's copy of a path.
    pub fn is_overlaid(&self, path: &ProjectPath) -> bool {
        self.request.with.iter().any(|overlay| path.is_within(overlay))
    }

    /// Returns the paths that a change edited.
    pub fn paths_of(&self, change: ChangeId) -> Result<Vec<ProjectPath>> {
        let snapshot = self.engine.snapshot()?;
        let files = query::change_files(&snapshot, &query::get_change(&snapshot, change)?)?;
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    /// Returns what earlier commands found at each point with the same test. None of it applies if
    /// files are overlaid, since that makes other versions.
    pub fn remembered_findings(&self) -> Result<Vec<(usize, Finding)>> {
        if !self.request.with.is_empty() {
            return Ok(Vec::new());
        }
        let results = query::test_results_of(&self.engine.snapshot()?, &self.request.test.command)?;
        let mut findings = Vec::new();
        for (state, result) in results {
            let point = self.candidates.first_point_from(state);
            let is_a_point =
                self.candidates.points.get(point).is_some_and(|point| point.state == state);
            if is_a_point && let Some(status) = result.status {
                findings.push((point, if status == 0 { Finding::Pass } else { Finding::Fail(0) }));
            }
        }
        Ok(findings)
    }

    /// Stores the results so far in the history.
    pub fn save_results(&mut self) -> Result<()> {
        record::save_test_results(self.engine, std::mem::take(&mut self.results))
    }

    /// Keeps the results so far from being stored, because they may say more about the scratch
    /// copy, or about luck, than about the code.
    pub fn discard_results(&mut self) {
        self.results.clear();
    }

    /// Returns the latest run on a point that did not pass.
    pub fn failure_at(&self, point: usize) -> Result<BisectRun> {
        self.failures
            .get(&point)
            .cloned()
            .context("the test's results contradict each other; run bisect again")
    }

    /// Returns whether a run may have failed only because the sandbox denied it a write.
    pub fn may_have_failed_by_denial(&self, run: &BisectRun) -> bool {
        run.denied.iter().any(|denial| !denial.is_among(&self.harmless_denials))
    }

    /// Lists every denied write, with those that may have made a run fail first.
    pub fn denials(&self) -> Vec<Denial> {
        let harmless = &self.harmless_denials;
        let suspect = self.other_denials.iter().filter(|denial| !denial.is_among(harmless));
        suspect.chain(harmless).cloned().collect()
    }

    /// Tests a point for the search.
    pub fn test(&mut self, probe: Probe) -> Result<Trial> {
        self.good = probe.good;
        self.bad = probe.bad;
        let (version, _) = self.version_at(probe.point, None)?;
        let step = self.next_step(probe.point, probe.purpose, probe.runs_left);
        let PastRun { run, was_clean } = self.run(version, step, probe.leftovers)?;

        // Lists show stored results, so only a clean run's verdict on the state as it was is stored.
        let is_unaltered = self.request.with.is_empty() && self.mended_breaks.is_empty();
        if was_clean && is_unaltered && run.verdict != RunVerdict::Skip && run.denied.is_empty() {
            let result = run.result.to_test_result(&self.request.test.command, self.engine.now());
            self.results.insert(run.step.point.state, result);
        }

        let finding = match run.verdict {
            RunVerdict::Pass => Finding::Pass,
            RunVerdict::Fail => Finding::Fail(run.result.signature()),
            RunVerdict::Skip => Finding::Skip,
        };
        let basis = if was_clean { Basis::Clean } else { Basis::Warm };
        let trial = Trial { finding, basis, took: run.result.took };
        if finding != Finding::Pass {
            self.failures.insert(probe.point, run);
        }
        Ok(trial)
    }

    /// Tests a point with some edits undone. A version that was tested before is not run again,
    /// unless this attempt must be clean and that one was not.
    pub fn try_undo(&mut self, attempt: UndoAttempt) -> Result<UndoResult> {
        let (without_undo, _) = self.version_at(attempt.point, None)?;
        let (version, blocked) = self.version_at(attempt.point, Some(attempt.undo))?;
        // A pass without the blocked files is evidence enough, but a fix must apply as it was tried.
        if attempt.purpose == Purpose::TryUndo && !blocked.is_empty() {
            return Ok(UndoResult::Overlaps(blocked));
        }
        if version == without_undo {
            return Ok(UndoResult::ChangesNothing);
        }
        if let Some(past) = self.past_runs.get(&version)
            && (past.was_clean || attempt.leftovers == Leftovers::Keep)
        {
            return Ok(UndoResult::Tested(Box::new(past.run.clone())));
        }
        let step = self.next_step(attempt.point, attempt.purpose, attempt.runs_left);
        let PastRun { run, .. } = self.run(version, step, attempt.leftovers)?;
        Ok(UndoResult::Tested(Box::new(run)))
    }

    /// Forgets the runs that told changes apart, so that the same undos are run again if tried.
    pub fn forget_tell_apart_runs(&mut self) {
        self.past_runs.retain(|_, past| past.run.step.purpose != Purpose::TellApart);
    }

    /// Takes the break at `point` out of every version that is tested from here on, to uncover what
    /// lies behind it. Returns false if that was done already.
    pub fn look_past_break(&mut self, point: usize, undo: UndoRequest) -> bool {
        if self.mended_breaks.iter().any(|mended| mended.point == point) {
            return false;
        }
        self.mended_breaks.push(MendedBreak { point, undo });
        true
    }

    /// Returns the version at a point with `undo` applied, and the files in which that is blocked.
    fn version_at(
        &mut self,
        point: usize,
        undo: Option<&UndoRequest>,
    ) -> Result<(TreeDelta, Vec<ProjectPath>)> {
        let snapshot = self.engine.snapshot()?;
        let present_state = self.candidates.state_of(self.candidates.present());
        let state = self.candidates.state_of(point);
        let mended = self.mended_breaks.iter().filter(|mended| mended.point <= point);
        let undone = undo_all_at(&snapshot, state, mended.map(|mended| &mended.undo).chain(undo))?;
        self.merged_blobs.extend(undone.merged);

        let mut version = TreeDelta::new();
        for (path, (_, slot)) in query::diff_states(&snapshot, present_state, state)? {
            // For a file that was not being recorded then, today's is the best guess.
            if slot != Slot::Unobserved {
                version.insert(path, slot.entry());
            }
        }
        version.extend(undone.entries);
        version.retain(|path, entry| {
            self.present.get(path) != entry.as_ref() && !self.is_overlaid(path)
        });
        Ok((version, undone.blocked))
    }

    /// Turns the copy into `version`. Returns whether what earlier runs built is still there.
    fn check_out(&mut self, version: &TreeDelta, leftovers: Leftovers) -> Result<bool> {
        let snapshot = self.engine.snapshot()?;
        let merged_blobs = &self.merged_blobs;
        self.copy.check_out(version, leftovers, &|hash| read_blob(&snapshot, merged_blobs, hash))
    }

    /// Describes the next run.
    fn next_step(&self, point: usize, purpose: Purpose, runs_left: usize) -> Step {
        let points = &self.candidates.points;
        Step {
            number: self.runs + 1,
            purpose,
            point: points[point],
            good: self.good.map(|good| points[good]),
            bad: points[self.bad],
            suspects: self.candidates.changes_between(self.good.unwrap_or(0), self.bad).len(),
            runs_left,
        }
    }

    /// Runs the command on a version, and reports the run's start and end.
    fn run(&mut self, version: TreeDelta, step: Step, leftovers: Leftovers) -> Result<PastRun> {
        self.runs += 1;
        (self.on_progress)(BisectProgress::Started(step.clone()));

        // The first run is on today's files, which `new` has checked out.
        let is_first = self.runs == 1;
        let mut is_warm = if is_first { false } else { self.check_out(&version, leftovers)? };
        let (mut result, mut denied) = self.run_command()?;
        if self.copy.replace_home_if_denied(&denied)? {
            let leftovers = if is_first { Leftovers::Remove } else { leftovers };
            is_warm = self.check_out(&version, leftovers)?;
            (result, denied) = self.run_command()?;
        }

        for denial in &denied {
            if !denial.is_among(&self.other_denials) {
                self.other_denials.push(denial.clone());
            }
        }
        self.saw_project |= self.copy.names_real_file(&result.output);
        let run = BisectRun { step, verdict: self.judge(&result, &denied)?, result, denied };
        (self.on_progress)(BisectProgress::Finished(run.clone()));
        let past = PastRun { run, was_clean: !is_warm };
        self.past_runs.insert(version, past.clone());
        Ok(past)
    }

    /// Runs the command on the copy as it is. Returns its result, and the denied writes that may
    /// have made it fail.
    fn run_command(&mut self) -> Result<(RunResult, Vec<Denial>)> {
        let (result, mut denied) = self.copy.run(self.timeout, &mut |text| {
            (self.on_progress)(BisectProgress::Output(text.into()));
        })?;
        denied.retain(|denial| !denial.is_among(&self.harmless_denials));
        if result.status == Some(0) {
            self.harmless_denials.append(&mut denied);
        }
        Ok((result, denied))
    }

    /// Decides what a run says about its state. Fails if the command cannot start on today's files.
    fn judge(&self, result: &RunResult, denied: &[Denial]) -> Result<RunVerdict> {
        match result.status {
            Some(0) => return Ok(RunVerdict::Pass),
            Some(SKIP_STATUS) => return Ok(RunVerdict::Skip),
            _ => {}
        }
        let Some(present) = self.failures.get(&self.candidates.present()) else {
            // This is the first run, on today's files.
            if result.could_not_start() {
                bail!(self.cannot_start_error(result));
            }
            return Ok(RunVerdict::Fail);
        };
        // A past state may not have the command's script yet.
        let lacks_program = result.could_not_start();
        // A hang is the failure to look for only if the present hangs.
        let hangs_unlike_present = result.status.is_none() && present.result.status.is_some();
        // A denial that the present shares counts as a failure. If no run passes in spite of it,
        // the search ends at such a run, and blames no change.
        let is_denied_unlike_present =
            denied.iter().any(|denial| !denial.is_among(&present.denied));
        if lacks_program || hangs_unlike_present || is_denied_unlike_present {
            return Ok(RunVerdict::Skip);
        }
        Ok(RunVerdict::Fail)
    }

    fn cannot_start_error(&self, result: &RunResult) -> Error {
        let message = format!(
            "`{}` cannot start in the scratch copy: {}",
            self.request.test.command.text,
            failure_lines(&result.output, 3).join(" ")
        );
        Error::new(ErrorKind::Failed, message).hint(Hint::advice(
            "check that it runs in the project itself (is its environment active?); \
             if it needs an ignored folder such as build/, add the build step or --with",
        ))
    }
}
