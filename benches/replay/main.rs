//! Replays a git history and undoes sampled commits, with whydid and with `git merge-tree`.
//!
//!     cargo bench --bench replay -- REPOSITORY

mod checks;
mod repository;
#[path = "../support/mod.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use repository::Repository;
use whydid::engine::project::Engine;
use whydid::engine::record;
use whydid::engine::rewind::{self, Choice, Dispute, UndoPlan, UndoRequest};
use whydid::model::{ChangeId, UserDirs};

const DISTANCES: [usize; 3] = [1, 5, 20];

const MOST_FILES: usize = 40;

#[derive(Parser)]
struct Options {
    /// Any git repository. It is only read
    repository: PathBuf,
    /// How many first-parent commits to undo, each 1, 5 and 20 commits later
    #[arg(long, default_value_t = 150)]
    samples: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Carry out each blocked undo with `partial` and with `cascade`, and take it back
    #[arg(long)]
    apply: bool,
    /// Also undo each commit right after `ruff format` or `prettier` has rewritten its files
    #[arg(long)]
    format: bool,
    /// A shell command that prints the undefined names in the files it is given, one to a line
    #[arg(long, value_name = "COMMAND")]
    judge: Option<String>,
    /// Print the diff of each automatic result at which git stopped
    #[arg(long)]
    show: bool,
    #[arg(long, hide = true)]
    bench: bool,
}

struct Replay {
    options: Options,
    repository: Repository,
    engine: Engine,
    counts: BTreeMap<&'static str, usize>,
    cascade_sizes: Vec<usize>,
}

/// One commit, undone at a later one.
struct Case {
    name: String,
    change: ChangeId,
    commit: usize,
    now: usize,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let repository = Repository::borrow(&options.repository)?;
    let samples = sample(&repository, &options)?;
    let needed: BTreeSet<_> =
        samples.iter().flat_map(|&commit| commit - 1..=commit + DISTANCES[2]).collect();
    repository.check_out(*needed.first().context("the history is too short")?)?;
    let sandbox = &repository.sandbox;
    sandbox.whydid(&["init"])?;
    let engine = Engine::open(&sandbox.root, UserDirs::under(&sandbox.home))?;
    let mut replay =
        Replay { options, repository, engine, counts: BTreeMap::new(), cascade_sizes: Vec::new() };
    record::checkpoint(&replay.engine, None)?;
    let mut changes = BTreeMap::new();
    for now in needed {
        replay.repository.check_out(now)?;
        changes.insert(now, record::checkpoint(&replay.engine, None)?.map(|change| change.id));
        for distance in std::iter::once(0).chain(DISTANCES) {
            let Some(commit) = now.checked_sub(distance).filter(|commit| samples.contains(commit))
            else {
                continue;
            };
            let Some(change) = changes[&commit] else { continue };
            let name = format!("{} at +{distance}", &replay.repository.commits[commit][..10]);
            let case = Case { name, change, commit, now };
            let result =
                if distance == 0 { replay.undo_formatted(&case) } else { replay.undo(&case) };
            result.with_context(|| case.name.clone())?;
        }
    }
    replay.print();
    Ok(())
}

fn sample(repository: &Repository, options: &Options) -> Result<BTreeSet<usize>> {
    let mut commits: Vec<_> = (1..repository.commits.len().saturating_sub(DISTANCES[2])).collect();
    fastrand::Rng::with_seed(options.seed).shuffle(&mut commits);
    let mut samples = BTreeSet::new();
    while let Some(commit) = commits.pop().filter(|_| samples.len() < options.samples) {
        let files =
            repository.differing(&repository.commits[commit - 1], &repository.commits[commit])?;
        samples.extend((1..=MOST_FILES).contains(&files.len()).then_some(commit));
    }
    Ok(samples)
}

impl Replay {
    fn count(&mut self, what: &'static str, holds: bool) {
        *self.counts.entry(what).or_default() += usize::from(holds);
    }

    /// Counts something that should not happen, and says where it did.
    fn flag(&mut self, what: &'static str, case: &Case, found: &[impl ToString]) {
        self.count(what, !found.is_empty());
        if !found.is_empty() {
            let found: Vec<_> = found.iter().map(ToString::to_string).collect();
            println!(
                "{}: {}: {}",
                case.name,
                what.trim_start_matches(|c: char| !c.is_alphabetic()),
                found.join(", ")
            );
        }
    }

    fn plan(&self, change: ChangeId, otherwise: &[Choice]) -> Result<(UndoRequest, UndoPlan)> {
        let request = UndoRequest {
            changes: vec![change],
            otherwise: otherwise.to_vec(),
            ..UndoRequest::default()
        };
        let plan = rewind::plan_undo(&self.engine.snapshot()?, &request)?;
        Ok((request, plan))
    }

    fn undo(&mut self, case: &Case) -> Result<()> {
        let (tree, conflicted) = self.repository.revert(case.commit, case.now)?;
        let (_, undo) = self.plan(case.change, &[])?;
        let history = self.engine.snapshot()?;
        self.count("01 Undos", true);
        if conflicted.is_empty() {
            self.count("02 Clean in git", true);
            let blocked: Vec<_> =
                undo.overlaps.iter().map(|overlap| overlap.path.clone()).collect();
            self.flag("03   blocked in whydid", case, &blocked);
            let differing = if blocked.is_empty() {
                checks::differing(&self.repository, &history, &undo.plan, case.now, &tree)?
            } else {
                Vec::new()
            };
            self.flag("04   other bytes in whydid", case, &differing);
        }
        let is_routine = |path| checks::is_routine(&undo, path);
        if !conflicted.iter().all(is_routine) {
            let left: Vec<_> =
                undo.overlaps.iter().filter(|overlap| !is_routine(&overlap.path)).collect();
            let is_proposed = !left.is_empty() && left.iter().all(|overlap| overlap.has_proposal);
            self.count("05 Conflicts in git, other than in routine files", true);
            self.count("06   automatic in whydid", left.is_empty());
            self.count("07   with a proposal", is_proposed);
            let stays_deleted = left.iter().any(|overlap| overlap.dispute == Dispute::Deleted);
            self.count("08     that a deleted file stay deleted", is_proposed && stays_deleted);
            if left.is_empty() && self.options.show {
                self.repository.show(&case.name, &history, &undo.plan, &conflicted, &tree)?;
            }
        }
        if undo.overlaps.is_empty() {
            self.count("09 Automatic in whydid", true);
            let (checked, broken) = checks::unparsed(&self.repository.sandbox, &history, &undo)?;
            *self.counts.entry("10   merged files given to a parser").or_default() += checked;
            self.flag("11   no longer parse", case, &broken);
            self.flag(
                "12   warned of a later use",
                case,
                &rewind::find_dependents(&history, &undo)?,
            );
        }
        drop(history);
        if !undo.overlaps.is_empty() {
            self.count("13 Blocked in whydid", true);
            self.go_on(case, Choice::Partial, "14   still blocked with partial")?;
            self.go_on(case, Choice::Cascade, "15   still blocked with cascade")?;
        }
        self.judge(case)
    }

    fn go_on(&mut self, case: &Case, choice: Choice, failure: &'static str) -> Result<()> {
        let (request, undo) = self.plan(case.change, std::slice::from_ref(&choice))?;
        let blocked: Vec<_> = undo.undecided().map(|overlap| overlap.path.clone()).collect();
        self.flag(failure, case, &blocked);
        self.cascade_sizes.extend((choice == Choice::Cascade).then_some(undo.cascaded.len()));
        if self.options.apply
            && blocked.is_empty()
            && let Some(done) = rewind::apply_undo(&self.engine, &request, &undo)?.change
        {
            let (request, redo) = self.plan(done, &[])?;
            rewind::apply_undo(&self.engine, &request, &redo)?;
            ensure!(
                self.repository.is_untouched()?,
                "taking back {} left files changed",
                choice.name()
            );
            self.count("16   carried out and taken back", true);
        }
        Ok(())
    }

    fn judge(&mut self, case: &Case) -> Result<()> {
        let Some(judge) = &self.options.judge else { return Ok(()) };
        let (_, undo) = self.plan(case.change, &[Choice::Partial])?;
        let history = self.engine.snapshot()?;
        let undefined = checks::newly_undefined(&self.repository, &history, &undo.plan, judge)?;
        let is_warned = !rewind::find_dependents(&history, &undo)?.is_empty();
        self.count(
            "17 Undos, whole or partial, that leave a name undefined",
            !undefined.is_empty(),
        );
        self.flag("18   with no warning", case, if is_warned { &[] } else { &undefined });
        Ok(())
    }

    fn undo_formatted(&mut self, case: &Case) -> Result<()> {
        if self.options.format {
            let history = self.engine.snapshot()?;
            let (rewritten, blocked) =
                checks::blocked_by_format(&self.repository.sandbox, &history, case.change)?;
            *self.counts.entry("19 Files that a formatter rewrote").or_default() += rewritten;
            self.flag("20   undos that this blocked", case, &blocked);
        }
        Ok(())
    }

    fn print(&mut self) {
        println!("\n| | |\n|---|---|");
        for (what, count) in &self.counts {
            println!("| {} | {count} |", &what[3..]);
        }
        self.cascade_sizes.sort_unstable();
        if let Some(median) = self.cascade_sizes.get(self.cascade_sizes.len() / 2) {
            println!("| Later changes in the median cascade | {median} |");
        }
    }
}
