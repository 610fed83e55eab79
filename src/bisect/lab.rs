//! Tests versions of the project in the scratch copy, reports each run, and keeps the results.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::line::Line;
use super::report::{Denial, Progress, Purpose, Request, Run, Step, Verdict};
use super::search::{Basis, Finding, Probe, Trial};
use super::undone;
use crate::engine::project::Engine;
use crate::engine::rewind::UndoRequest;
use crate::engine::{query, record};
use crate::model::{ContentHash, ProjectPath, Slot, StateId, TestResult, Tree};
use crate::sandbox::{Ran, SKIP, Scratch, Version, failure_lines};
use crate::store;

pub struct Lab<'a> {
    pub engine: &'a Engine,
    pub line: &'a Line,
    pub runs: usize,
    pub saw_project: bool,
    request: &'a Request,
    present: &'a Tree,
    scratch: Scratch<'a>,
    progress: &'a mut dyn FnMut(Progress),
    timeout: Duration,
    /// Contents that an undo made, which the store does not hold.
    merged: HashMap<ContentHash, Vec<u8>>,
    /// The latest run on each version, and whether it was clean.
    tried: HashMap<Version, (Run, bool)>,
    /// The latest run on each point that did not pass.
    failures: HashMap<usize, Run>,
    results: BTreeMap<StateId, TestResult>,
    /// Breaks that were mended later, each with its point. They are undone in every version from there.
    mended: Vec<(usize, UndoRequest)>,
    /// The points between which the culprit is thought to lie.
    range: (Option<usize>, usize),
    /// The writes that were denied in runs that passed, and so fail no test.
    harmless_denials: Vec<Denial>,
    /// The writes that were denied in other runs.
    other_denials: Vec<Denial>,
}

/// An undo to try, and how.
pub struct Attempt<'a> {
    pub point: usize,
    pub undo: &'a UndoRequest,
    pub purpose: Purpose,
    pub clean: bool,
    pub runs_left: usize,
}

pub enum Tried {
    Ran(Box<Run>),
    Overlaps(Vec<ProjectPath>),
    ChangesNothing,
}

impl Tried {
    pub fn passes(&self) -> bool {
        matches!(self, Self::Ran(run) if run.verdict == Verdict::Pass)
    }
}

impl<'a> Lab<'a> {
    pub fn new(
        engine: &'a Engine,
        request: &'a Request,
        line: &'a Line,
        present: &'a Tree,
        scratch: Scratch<'a>,
        progress: &'a mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let (merged, tried, failures, results, mended) = Default::default();
        let timeout =
            request.test.timeout.unwrap_or(Duration::from_secs(engine.config().test_timeout_s));
        let range = (None, line.points.len() - 1);
        let mut lab = Self {
            engine,
            line,
            runs: 0,
            saw_project: false,
            request,
            present,
            scratch,
            progress,
            timeout,
            merged,
            tried,
            failures,
            results,
            mended,
            range,
            harmless_denials: Vec::new(),
            other_denials: Vec::new(),
        };
        lab.show(&Version::new(), false)?;
        Ok(lab)
    }

    pub fn present(&self) -> usize {
        self.line.points.len() - 1
    }

    pub fn has_good(&self) -> bool {
        self.request.good.is_some()
    }

    /// Whether every version has today's copy of this path.
    pub fn is_overlaid(&self, path: &ProjectPath) -> bool {
        self.request.with.iter().any(|with| path.is_within(with))
    }

    /// What earlier commands found. With files laid over them, these are other versions.
    pub fn remembered(&self) -> Result<Vec<(usize, Finding)>> {
        let results = query::results_of(&self.engine.snapshot()?, &self.request.test.command)?;
        let on_line = results.into_iter().filter(|_| self.request.with.is_empty()).filter_map(
            |(state, result)| {
                let point = self.line.point_from(state);
                let finding = if result.status? == 0 { Finding::Pass } else { Finding::Fail(0) };
                (self.line.points.get(point)?.state == state).then_some((point, finding))
            },
        );
        Ok(on_line.collect())
    }

    pub fn save_results(&mut self) -> Result<()> {
        record::save_test_results(self.engine, std::mem::take(&mut self.results))
    }

    /// For results that may say more about the scratch copy, or about luck, than about the code.
    pub fn distrust_results(&mut self) {
        self.results.clear();
    }

    pub fn failure_at(&self, point: usize) -> Result<Run> {
        self.failures
            .get(&point)
            .cloned()
            .context("the test's results contradict each other; run bisect again")
    }

    /// Tells whether a run may have failed only because the sandbox denied it a write.
    pub fn may_be_sandboxs_doing(&self, run: &Run) -> bool {
        run.denied.iter().any(|denial| !denial.is_among(&self.harmless_denials))
    }

    /// Lists every denied write, with those that may have made a run fail first.
    pub fn denials(&self) -> Vec<Denial> {
        let harmless = &self.harmless_denials;
        let suspect = self.other_denials.iter().filter(|denial| !denial.is_among(harmless));
        suspect.chain(harmless).cloned().collect()
    }

    pub fn test(&mut self, probe: Probe) -> Result<Trial> {
        self.range = (probe.good, probe.bad);
        let (version, _) = self.version(probe.point, None)?;
        let (run, is_clean) =
            self.run(version, probe.point, probe.purpose, probe.clean, probe.runs_left)?;
        // Only what a clean run found is shown in lists.
        if is_clean
            && self.request.with.is_empty()
            && self.mended.is_empty()
            && run.verdict != Verdict::Skip
            && run.denied.is_empty()
        {
            self.results.insert(run.step.point.state, run.ran.result(&self.request.test.command));
        }
        let finding = match run.verdict {
            Verdict::Pass => Finding::Pass,
            Verdict::Fail => Finding::Fail(run.ran.signature()),
            Verdict::Skip => Finding::Skip,
        };
        let trial = Trial {
            finding,
            basis: if is_clean { Basis::Clean } else { Basis::Warm },
            took: run.ran.took,
        };
        if finding != Finding::Pass {
            self.failures.insert(probe.point, run);
        }
        Ok(trial)
    }

    /// Tests a point with some edits undone. A version that was tested before is not run again.
    pub fn try_undo(&mut self, attempt: Attempt) -> Result<Tried> {
        let (before, _) = self.version(attempt.point, None)?;
        let (version, blocked) = self.version(attempt.point, Some(attempt.undo))?;
        // A pass without the blocked files is evidence enough, but a fix must apply as it was tried.
        if attempt.purpose == Purpose::TryUndo && !blocked.is_empty() {
            return Ok(Tried::Overlaps(blocked));
        }
        if version == before {
            return Ok(Tried::ChangesNothing);
        }
        let run = match self.tried.get(&version) {
            Some((run, was_clean)) if *was_clean || !attempt.clean => run.clone(),
            _ => {
                self.run(version, attempt.point, attempt.purpose, attempt.clean, attempt.runs_left)?
                    .0
            }
        };
        Ok(Tried::Ran(Box::new(run)))
    }

    /// Makes the next attempt at any undo a real run.
    pub fn forget_undos(&mut self) {
        self.tried.retain(|_, (run, _)| run.step.purpose != Purpose::TellApart);
    }

    /// From now on, takes a break out of every version that has it, to uncover what lies behind it.
    /// False if that was done already.
    pub fn look_past(&mut self, point: usize, undo: UndoRequest) -> bool {
        let is_new = self.mended.iter().all(|(mended, _)| *mended != point);
        self.mended.extend(is_new.then_some((point, undo)));
        is_new
    }

    /// The version at a point with `undo` applied, and the files in which that is blocked.
    fn version(
        &mut self,
        point: usize,
        undo: Option<&UndoRequest>,
    ) -> Result<(Version, Vec<ProjectPath>)> {
        let snapshot = self.engine.snapshot()?;
        let (now, then) = (self.line.points[self.present()].state, self.line.points[point].state);
        let mended =
            self.mended.iter().filter(|(mended, _)| *mended <= point).map(|(_, undo)| undo);
        let undone = undone::undo_each_at(&snapshot, then, mended.chain(undo))?;
        self.merged.extend(undone.merged);
        // For a file that was not being recorded then, today's is the best guess.
        let known = query::diff_states(&snapshot, now, then)?
            .into_iter()
            .filter(|(_, (_, slot))| *slot != Slot::Unobserved);
        let mut version: Version = known.map(|(path, (_, slot))| (path, slot.entry())).collect();
        version.extend(undone.entries);
        version.retain(|path, entry| {
            self.present.get(path) != entry.as_ref() && !self.is_overlaid(path)
        });
        Ok((version, undone.blocked))
    }

    fn show(&mut self, version: &Version, clean: bool) -> Result<bool> {
        let snapshot = self.engine.snapshot()?;
        let read = |hash| {
            self.merged
                .get(&hash)
                .map_or_else(|| store::read_blob(&snapshot, hash), |bytes| Ok(bytes.clone()))
        };
        self.scratch.show(version, clean, &read)
    }

    fn run(
        &mut self,
        version: Version,
        point: usize,
        purpose: Purpose,
        clean: bool,
        runs_left: usize,
    ) -> Result<(Run, bool)> {
        self.runs += 1;
        let (points, (good, bad)) = (&self.line.points, self.range);
        let step = Step {
            number: self.runs,
            purpose,
            point: points[point],
            good: good.map(|good| points[good]),
            bad: points[bad],
            suspects: self.line.changes_between(good.unwrap_or(0), bad).len(),
            runs_left,
        };
        (self.progress)(Progress::Started(step.clone()));
        // The copy was made for the first run.
        let mut is_warm = self.runs > 1 && self.show(&version, clean)?;
        let (mut ran, mut denied) = self.run_command()?;
        if self.scratch.make_room_for(&denied)? {
            is_warm = self.show(&version, clean || self.runs == 1)?;
            (ran, denied) = self.run_command()?;
        }
        for denial in &denied {
            if !denial.is_among(&self.other_denials) {
                self.other_denials.push(denial.clone());
            }
        }
        self.saw_project |= self.scratch.names_project(&ran.output);
        let run = Run { step, verdict: self.judge(&ran, &denied)?, ran, denied };
        (self.progress)(Progress::Finished(run.clone()));
        self.tried.insert(version, (run.clone(), !is_warm));
        Ok((run, !is_warm))
    }

    /// Runs the command on the copy as it is. Returns the denied writes that may have made it fail.
    fn run_command(&mut self) -> Result<(Ran, Vec<Denial>)> {
        let mut on_output = |text: &str| (self.progress)(Progress::Output(text.into()));
        let (ran, mut denied) = self.scratch.run(self.timeout, &mut on_output)?;
        denied.retain(|denial| !denial.is_among(&self.harmless_denials));
        if ran.status == Some(0) {
            self.harmless_denials.append(&mut denied);
        }
        Ok((ran, denied))
    }

    fn judge(&self, ran: &Ran, denied: &[Denial]) -> Result<Verdict> {
        let present = self.failures.get(&self.present());
        // A denial that the present shares counts as a failure for now. If no run passes in spite of
        // it, the search ends at one of these, and blames nobody.
        let has_denial_of_its_own = present
            .is_some_and(|present| denied.iter().any(|denial| !denial.is_among(&present.denied)));
        Ok(match ran.status {
            Some(0) => Verdict::Pass,
            Some(SKIP) => Verdict::Skip,
            _ if ran.could_not_start() && present.is_none() => bail!(
                "`{}` cannot start in the scratch copy: {}\n\
                 hint: check that it runs in the project itself (is its environment active?); \
                 if it needs an ignored folder such as build/, add the build step or --with",
                self.request.test.command.text,
                failure_lines(&ran.output, 3).join(" ")
            ),
            // Its script may not have been written yet.
            _ if ran.could_not_start() => Verdict::Skip,
            // A hang is the failure to look for only if the present hangs.
            None if present.is_some_and(|present| present.ran.status.is_some()) => Verdict::Skip,
            _ if has_denial_of_its_own => Verdict::Skip,
            _ => Verdict::Fail,
        })
    }
}
