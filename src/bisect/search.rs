//! Finds where passing turns to failing on a line of points, the last of which is the present.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::report::Purpose;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Pass,
    /// With a signature that is equal for failures that look alike.
    Fail(u64),
    Skip,
}

impl Finding {
    fn agrees_with(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }

    fn fails(self) -> bool {
        matches!(self, Self::Fail(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// An earlier command found it, perhaps with other dependencies installed.
    Remembered,
    /// Run beside what earlier runs had built, which may have been stale.
    Warm,
    Clean,
}

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub finding: Finding,
    pub basis: Basis,
    pub took: Duration,
}

pub struct Probe {
    pub point: usize,
    pub purpose: Purpose,
    /// Whether to remove what earlier runs built.
    pub clean: bool,
    /// The newest point known to pass, and the first after it known to fail.
    pub good: Option<usize>,
    pub bad: usize,
    pub runs_left: usize,
}

pub type Tester<'a> = dyn FnMut(Probe) -> Result<Trial> + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    PresentPasses,
    PresentSkipped,
    /// The first point was said to pass, and fails.
    GoodFails,
    NothingPassed {
        oldest_failure: usize,
    },
    Flaky(usize),
    /// Any points between the two could not be tested.
    Boundary {
        good: usize,
        bad: usize,
    },
}

/// The most runs that naming one of so many changes takes, unless states are skipped or results disagree.
pub fn run_bound(changes: usize) -> usize {
    (changes.max(2) as u128).pow(2).ilog2() as usize + 4
}

/// A round is a rerun for each side of the boundary.
const MOST_ROUNDS: usize = 5;

/// After the first round, reruns stop once they have taken this long in all.
const SPARE_TIME: Duration = Duration::from_secs(60);

/// Once two results have disagreed, luck must not be able to name a culprit.
const WARY_ROUNDS: usize = 6;

pub struct Search {
    present: usize,
    first_is_good: bool,
    known: BTreeMap<usize, Trial>,
    runs: usize,
    passes: usize,
    last_run: usize,
    /// A stale build is suspected, so every run is clean.
    wary: bool,
}

impl Search {
    pub fn new(points: usize, first_is_good: bool, remembered: &[(usize, Finding)]) -> Self {
        let present = points.saturating_sub(1);
        let past = || remembered.iter().filter(|(point, _)| *point < present);
        // With no pass to check them against, old failures could hide a passing state for ever.
        let good =
            past().filter(|(_, finding)| *finding == Finding::Pass).map(|found| found.0).max();
        let known = past()
            .filter(|(point, _)| good.is_some_and(|good| *point >= good))
            .map(|&(point, finding)| {
                (point, Trial { finding, basis: Basis::Remembered, took: Duration::ZERO })
            })
            .collect();
        Self { present, first_is_good, known, runs: 0, passes: 0, last_run: present, wary: false }
    }

    pub fn run(&mut self, test: &mut Tester) -> Result<End> {
        if !self.known.contains_key(&self.present) {
            match self.learn(test, self.present, Purpose::Present)? {
                Finding::Pass => return Ok(End::PresentPasses),
                Finding::Skip => return Ok(End::PresentSkipped),
                Finding::Fail(_) => {}
            }
        }
        loop {
            if self.first_is_good && self.good().is_none() {
                let first = self.known.get(&0).map(|trial| trial.finding);
                if first.map_or_else(|| self.learn(test, 0, Purpose::Search), Ok)?.fails() {
                    return Ok(End::GoodFails);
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
    /// present fails for a later reason. `likely` points are tried first.
    pub fn find_later_pass(&mut self, test: &mut Tester, likely: &[usize]) -> Result<bool> {
        let (bad, budget) = (self.bad(), run_bound(self.present) / 2);
        let likely = likely.iter().copied().filter(|point| *point > bad).take(budget / 2);
        let mut likely = likely.collect::<Vec<_>>().into_iter();
        for _ in 0..budget {
            let hinted = likely.find(|point| !self.known.contains_key(point));
            let Some(point) = hinted.or_else(|| self.likeliest_pass(bad)) else { break };
            if self.learn(test, point, Purpose::LookLater)? == Finding::Pass {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn good(&self) -> Option<usize> {
        self.known
            .iter()
            .rfind(|(_, trial)| trial.finding == Finding::Pass)
            .map(|(point, _)| *point)
    }

    fn bad(&self) -> usize {
        let mut later = self.known.range(self.good().unwrap_or(0)..);
        later.find(|(_, trial)| trial.finding.fails()).map_or(self.present, |(point, _)| *point)
    }

    /// Pairs of tested points with only untested ones, and at least one, between them.
    fn gaps(&self, from: usize, to: usize) -> impl Iterator<Item = (usize, usize)> {
        let tested = self.known.range(from..=to).map(|(point, _)| *point);
        tested.clone().zip(tested.skip(1)).filter(|(left, right)| right - left > 1)
    }

    fn next_point(&self) -> Option<usize> {
        let bound = run_bound(self.present);
        let Some(good) = self.good() else {
            let oldest = self.known.keys().next().copied().unwrap_or(0);
            return match oldest {
                // The strides may have jumped over the time in which the test passed.
                0 => self.likeliest_pass(0).filter(|_| self.runs + 1 < bound),
                _ => Some(oldest.saturating_sub(self.present - oldest + 1)),
            };
        };
        // Around skips, close in from both ends first. Among them, search only for so long.
        let bad = self.bad();
        let is_at_an_end = |(left, right): (usize, usize)| left == good || right == bad;
        (self.gaps(good, bad).filter(|gap| is_at_an_end(*gap) || self.runs < 3 * bound))
            .max_by_key(|&(left, right)| (is_at_an_end((left, right)), right - left))
            .map(|(left, right)| left.midpoint(right))
    }

    /// A pass most likely hides where one kind of failure turns into another.
    fn likeliest_pass(&self, from: usize) -> Option<usize> {
        let differ = |left, right| self.known[&left].finding != self.known[&right].finding;
        (self
            .gaps(from, self.present)
            .max_by_key(|&(left, right)| (differ(left, right), right - left)))
        .map(|(left, right)| left.midpoint(right))
    }

    /// Reruns the boundary from clean. `None` if that overturned results, and the search goes on.
    fn confirm(&mut self, test: &mut Tester) -> Result<Option<End>> {
        let bad = self.bad();
        let (sides, end) = match self.good() {
            Some(good) => (vec![bad, good], End::Boundary { good, bad }),
            None => (vec![bad], End::NothingPassed { oldest_failure: bad }),
        };
        // Running one point twice in a row saves a rewrite, and exposes a test that alternates.
        let first = sides.iter().position(|side| *side == self.last_run).unwrap_or(0);
        let mut spent = Duration::ZERO;
        for rerun in 0..sides.len() * WARY_ROUNDS {
            let round = rerun / sides.len();
            // One run of the bound is kept for trying the undo.
            let has_a_run_to_spare = self.runs + 1 < run_bound(self.present);
            let is_quick = spent <= SPARE_TIME;
            if round > 0 && !self.wary && !(round < MOST_ROUNDS && has_a_run_to_spare && is_quick) {
                break;
            }
            // Spare runs go to the result that has been rarer, and so is more likely a fluke.
            let side = match round == 0 || self.wary {
                true => sides[(first + rerun) % sides.len()],
                false => sides[usize::from(2 * self.passes <= self.runs)],
            };
            let (earlier, trial) = (self.known[&side], self.probe(test, side, Purpose::Confirm)?);
            spent += trial.took;
            let agrees = trial.finding.agrees_with(earlier.finding);
            if !agrees && earlier.basis == Basis::Clean {
                return Ok(Some(End::Flaky(side)));
            } else if !agrees {
                self.wary |= earlier.basis == Basis::Warm;
                self.known.retain(|_, trial| trial.basis != earlier.basis);
            }
            self.known.insert(side, trial);
            if !agrees || sides.len() == 1 {
                return Ok(agrees.then_some(end));
            }
        }
        Ok(Some(end))
    }

    fn learn(&mut self, test: &mut Tester, point: usize, purpose: Purpose) -> Result<Finding> {
        let trial = self.probe(test, point, purpose)?;
        self.known.insert(point, trial);
        Ok(trial.finding)
    }

    fn probe(&mut self, test: &mut Tester, point: usize, purpose: Purpose) -> Result<Trial> {
        let (good, bad) = (self.good(), self.bad());
        let halvings = |span: usize| span.next_power_of_two().ilog2() as usize;
        let runs_left = match (purpose, good) {
            (Purpose::Confirm, _) => 1,
            (_, Some(good)) => halvings(bad - good) + 2,
            (_, None) => halvings(bad) + 3,
        };
        let is_claimed_good = self.first_is_good && point == 0;
        // The search rests on the present's result, so that must never be among those it drops.
        let clean =
            self.wary || matches!(purpose, Purpose::Present | Purpose::Confirm) || is_claimed_good;
        self.runs += 1;
        self.last_run = point;
        let trial = test(Probe { point, purpose, clean, good, bad, runs_left })?;
        self.passes += usize::from(trial.finding == Finding::Pass);
        Ok(trial)
    }
}

#[cfg(test)]
#[path = "search_tests.rs"]
mod tests;
