//! Finds where passing turns to failing in a row of points, the last of which is the present.
//!
//! The search only decides what to test next. It knows a point by its index, and asks a [`Tester`].

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::progress::Purpose;
use crate::sandbox::Leftovers;

/// The most rounds of confirmation. A round has as many reruns as the boundary has sides.
const MAX_ROUNDS: usize = 5;

/// The rounds of confirmation once two results have disagreed, so that luck cannot name a culprit.
const WARY_ROUNDS: usize = 6;

/// After the first round of confirmation, reruns stop once they have taken this long in all.
const RERUN_TIME_LIMIT: Duration = Duration::from_secs(60);

/// What a test says about a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Pass,
    /// The point fails. The signature is equal for failures that look alike.
    Fail(u64),
    Skip,
}

impl Finding {
    /// Returns whether two findings are the same, apart from how they fail.
    fn agrees_with(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }

    fn fails(self) -> bool {
        matches!(self, Self::Fail(_))
    }
}

/// How a finding came about, which says how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// An earlier command found it, perhaps with other dependencies installed.
    Remembered,
    /// The test ran beside what earlier runs had built, which may have been stale.
    Warm,
    /// The test ran without anything that earlier runs had built.
    Clean,
}

/// The result of testing a point.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub finding: Finding,
    pub basis: Basis,
    pub took: Duration,
}

/// A request to test a point, with where the search stands.
pub struct Probe {
    pub point: usize,
    pub purpose: Purpose,
    pub leftovers: Leftovers,
    /// The newest point known to pass.
    pub good: Option<usize>,
    /// The first point after `good` known to fail.
    pub bad: usize,
    /// An estimate of the runs that will follow this one.
    pub runs_left: usize,
}

/// A function that tests a point.
pub type Tester<'a> = dyn FnMut(Probe) -> Result<Trial> + 'a;

/// How a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchEnd {
    PresentPasses,
    PresentSkipped,
    /// The first point was said to pass, and fails.
    GoodFails,
    /// No point that was tried passes.
    NothingPassed {
        oldest_failure: usize,
    },
    /// This point gave two different results in clean runs.
    Flaky(usize),
    /// `good` passes and `bad` fails. Any points between the two could not be tested.
    Boundary {
        good: usize,
        bad: usize,
    },
}

/// The points to search.
#[derive(Clone, Copy)]
pub struct SearchRange {
    /// How many points there are.
    pub points: usize,
    /// Whether the user has said that the first passes.
    pub first_is_good: bool,
}

/// Returns how often `count` must be halved to reach one.
pub fn halvings(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}

/// Returns the most runs that naming one of so many changes takes, which is 2·log2(n) + 4, unless
/// states are skipped or results disagree.
fn run_bound(changes: usize) -> usize {
    (changes.max(2) as u128).pow(2).ilog2() as usize + 4
}

/// Two tested points that have only untested ones, and at least one, between them.
#[derive(Clone, Copy)]
struct Gap {
    left: usize,
    right: usize,
}

impl Gap {
    fn width(self) -> usize {
        self.right - self.left
    }

    fn middle(self) -> usize {
        self.left.midpoint(self.right)
    }
}

/// A search in progress.
pub struct Search {
    present: usize,
    first_is_good: bool,
    /// The latest result of each point that has one.
    known: BTreeMap<usize, Trial>,
    runs: usize,
    /// How many of the runs passed.
    passes: usize,
    /// The point of the latest run.
    last_point: usize,
    /// Whether a stale build is suspected, so that every run must be clean.
    is_wary: bool,
}

impl Search {
    /// Starts a search from what earlier commands found. Only their newest pass, and what comes
    /// after it, is used: with no pass to check them against, old failures could hide a passing
    /// state for ever.
    pub fn new(range: SearchRange, remembered: &[(usize, Finding)]) -> Self {
        let present = range.points.saturating_sub(1);
        let newest_pass = remembered
            .iter()
            .filter(|&&(point, finding)| point < present && finding == Finding::Pass)
            .map(|&(point, _)| point)
            .max();
        let mut known = BTreeMap::new();
        for &(point, finding) in remembered {
            if newest_pass.is_some_and(|good| (good..present).contains(&point)) {
                known.insert(
                    point,
                    Trial { finding, basis: Basis::Remembered, took: Duration::ZERO },
                );
            }
        }
        Self {
            present,
            first_is_good: range.first_is_good,
            known,
            runs: 0,
            passes: 0,
            last_point: present,
            is_wary: false,
        }
    }

    /// Tests points until the search ends. It can be called again after [`Self::find_later_pass`].
    pub fn run(&mut self, test: &mut Tester) -> Result<SearchEnd> {
        if !self.known.contains_key(&self.present) {
            match self.learn(test, self.present, Purpose::Present)? {
                Finding::Pass => return Ok(SearchEnd::PresentPasses),
                Finding::Skip => return Ok(SearchEnd::PresentSkipped),
                Finding::Fail(_) => {}
            }
        }
        loop {
            if self.first_is_good && self.good().is_none() {
                let first = match self.known.get(&0) {
                    Some(trial) => trial.finding,
                    None => self.learn(test, 0, Purpose::Search)?,
                };
                if first.fails() {
                    return Ok(SearchEnd::GoodFails);
                }
            }
            if let Some(point) = self.next_point() {
                self.learn(test, point, Purpose::Search)?;
            } else if let Some(end) = self.confirm(test)? {
                return Ok(end);
            }
        }
    }

    /// Looks for a pass after the boundary, which would mean that this break was mended and the
    /// present fails for a later reason. Returns whether it found one. `likely` points are tried
    /// first, with up to half of the runs.
    pub fn find_later_pass(&mut self, test: &mut Tester, likely: &[usize]) -> Result<bool> {
        let bad = self.bad();
        let budget = run_bound(self.present) / 2;
        let mut likely = likely.iter().copied().filter(|&point| point > bad).take(budget / 2);
        for _ in 0..budget {
            let next_likely = likely.find(|point| !self.known.contains_key(point));
            let Some(point) = next_likely.or_else(|| self.likeliest_pass(bad)) else { break };
            if self.learn(test, point, Purpose::LookLater)? == Finding::Pass {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the newest point known to pass.
    fn good(&self) -> Option<usize> {
        let (&point, _) = self.known.iter().rfind(|(_, trial)| trial.finding == Finding::Pass)?;
        Some(point)
    }

    /// Returns the first point after `good` known to fail, or else the present.
    fn bad(&self) -> usize {
        let mut later = self.known.range(self.good().unwrap_or(0)..);
        later.find(|(_, trial)| trial.finding.fails()).map_or(self.present, |(&point, _)| point)
    }

    /// Returns the gaps between the points `from` and `to`.
    fn gaps(&self, from: usize, to: usize) -> impl Iterator<Item = Gap> {
        let tested = self.known.range(from..=to).map(|(&point, _)| point);
        let pairs = tested.clone().zip(tested.skip(1));
        pairs.map(|(left, right)| Gap { left, right }).filter(|gap| gap.width() > 1)
    }

    /// Returns the point to test next, or `None` if it is time to confirm.
    fn next_point(&self) -> Option<usize> {
        match self.good() {
            Some(good) => self.next_point_after(good),
            None => self.next_point_to_find_a_pass(),
        }
    }

    /// Goes back from the present in strides that double.
    fn next_point_to_find_a_pass(&self) -> Option<usize> {
        let oldest = self.known.keys().next().copied().unwrap_or(0);
        if oldest > 0 {
            let stride = self.present - oldest + 1;
            return Some(oldest.saturating_sub(stride));
        }
        // The strides may have jumped over the time in which the test passed.
        if self.has_spare_run() { self.likeliest_pass(0) } else { None }
    }

    /// Halves the range after `good`. Around skipped points, it closes in from both ends first, and
    /// searches among them only for so long.
    fn next_point_after(&self, good: usize) -> Option<usize> {
        let bad = self.bad();
        let may_search_among_skips = self.runs < 3 * run_bound(self.present);
        let is_at_an_end = |gap: Gap| gap.left == good || gap.right == bad;
        self.gaps(good, bad)
            .filter(|&gap| is_at_an_end(gap) || may_search_among_skips)
            .max_by_key(|&gap| (is_at_an_end(gap), gap.width()))
            .map(Gap::middle)
    }

    /// Returns the untested point after `from` that is most likely to pass. A pass most likely hides
    /// where one kind of failure turns into another.
    fn likeliest_pass(&self, from: usize) -> Option<usize> {
        let ends_differ =
            |gap: Gap| self.known[&gap.left].finding != self.known[&gap.right].finding;
        self.gaps(from, self.present)
            .max_by_key(|&gap| (ends_differ(gap), gap.width()))
            .map(Gap::middle)
    }

    /// Returns whether another run stays within the bound. One run of it is kept for trying the undo.
    fn has_spare_run(&self) -> bool {
        self.runs + 1 < run_bound(self.present)
    }

    /// Tests the boundary again with clean runs. Returns how the search ends, or `None` if a rerun
    /// overturned results, so that the search must go on.
    fn confirm(&mut self, test: &mut Tester) -> Result<Option<SearchEnd>> {
        let bad = self.bad();
        let Some(good) = self.good() else {
            return Ok(match self.rerun(test, bad)? {
                Rerun::Agrees { .. } => Some(SearchEnd::NothingPassed { oldest_failure: bad }),
                Rerun::Flaky => Some(SearchEnd::Flaky(bad)),
                Rerun::Overturns => None,
            });
        };

        // Running one point twice in a row saves a checkout, and exposes a test that alternates.
        let sides = if self.last_point == good { [good, bad] } else { [bad, good] };
        let mut time_spent = Duration::ZERO;
        for round in 0..WARY_ROUNDS {
            for side in sides {
                let point = if round == 0 || self.is_wary {
                    side
                } else if round < MAX_ROUNDS
                    && self.has_spare_run()
                    && time_spent <= RERUN_TIME_LIMIT
                {
                    // Spare runs go to the result that has been rarer, and so is more likely a fluke.
                    if 2 * self.passes <= self.runs { good } else { bad }
                } else {
                    return Ok(Some(SearchEnd::Boundary { good, bad }));
                };
                match self.rerun(test, point)? {
                    Rerun::Agrees { took } => time_spent += took,
                    Rerun::Flaky => return Ok(Some(SearchEnd::Flaky(point))),
                    Rerun::Overturns => return Ok(None),
                }
            }
        }
        Ok(Some(SearchEnd::Boundary { good, bad }))
    }

    /// Tests a known point again with a clean run, and compares the two results.
    fn rerun(&mut self, test: &mut Tester, point: usize) -> Result<Rerun> {
        let earlier = self.known[&point];
        let trial = self.probe(test, point, Purpose::Confirm)?;
        if trial.finding.agrees_with(earlier.finding) {
            self.known.insert(point, trial);
            return Ok(Rerun::Agrees { took: trial.took });
        }
        if earlier.basis == Basis::Clean {
            return Ok(Rerun::Flaky);
        }
        self.is_wary |= earlier.basis == Basis::Warm;
        self.known.retain(|_, known| known.basis != earlier.basis);
        self.known.insert(point, trial);
        Ok(Rerun::Overturns)
    }

    /// Tests a point, and keeps the result.
    fn learn(&mut self, test: &mut Tester, point: usize, purpose: Purpose) -> Result<Finding> {
        let trial = self.probe(test, point, purpose)?;
        self.known.insert(point, trial);
        Ok(trial.finding)
    }

    /// Tests a point, and counts the run.
    fn probe(&mut self, test: &mut Tester, point: usize, purpose: Purpose) -> Result<Trial> {
        let good = self.good();
        let bad = self.bad();
        let runs_left = match (purpose, good) {
            (Purpose::Confirm, _) => 1,
            (_, Some(good)) => halvings(bad - good) + 2,
            (_, None) => halvings(bad) + 3,
        };
        let is_claimed_good = self.first_is_good && point == 0;
        // The search rests on the present's result, so that must never be among those it drops.
        let must_be_clean = self.is_wary
            || is_claimed_good
            || matches!(purpose, Purpose::Present | Purpose::Confirm);
        let leftovers = if must_be_clean { Leftovers::Remove } else { Leftovers::Keep };
        self.runs += 1;
        self.last_point = point;
        let trial = test(Probe { point, purpose, leftovers, good, bad, runs_left })?;
        if trial.finding == Finding::Pass {
            self.passes += 1;
        }
        Ok(trial)
    }
}

/// How a clean rerun of a point compares with its earlier result.
enum Rerun {
    Agrees {
        took: Duration,
    },
    /// It contradicts another clean run.
    Flaky,
    /// It contradicts a remembered or warm result, so all results of that kind have been dropped.
    Overturns,
}

#[cfg(test)]
mod tests;
