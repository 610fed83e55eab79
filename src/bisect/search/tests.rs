//! Simulates searches with tests that pass, fail, skip or are flaky at chosen points.

use super::Finding::{Fail, Pass, Skip};
use super::*;

fn clean(finding: Finding) -> Result<Trial> {
    Ok(Trial { finding, basis: Basis::Clean, took: Duration::ZERO })
}

fn broken_from(first_bad: usize) -> impl Fn(usize) -> Finding {
    move |point| if point < first_bad { Pass } else { Fail(0) }
}

fn range_of(points: usize) -> SearchRange {
    SearchRange { points, first_is_good: false }
}

fn boundary(bad: usize) -> SearchEnd {
    SearchEnd::Boundary { good: bad - 1, bad }
}

/// Runs a search. Returns how it ends, and in how many runs.
fn finish(mut search: Search, mut finding: impl FnMut(usize) -> Finding) -> (SearchEnd, usize) {
    let end = search.run(&mut |probe| clean(finding(probe.point))).unwrap();
    (end, search.runs)
}

fn search(points: usize, finding: impl FnMut(usize) -> Finding) -> (SearchEnd, usize) {
    finish(Search::new(range_of(points), &[]), finding)
}

#[test]
fn every_break_is_found_within_the_bound() {
    for points in (2..140).chain([201, 256, 257, 1001]) {
        let bound = 2.0 * ((points - 1).max(2) as f64).log2() + 4.0;
        for bad in 1..points {
            for first_is_good in [false, true] {
                let (end, runs) = finish(
                    Search::new(SearchRange { points, first_is_good }, &[]),
                    broken_from(bad),
                );
                assert_eq!(end, boundary(bad));
                assert!(runs as f64 <= bound, "{runs} runs for {bad} of {points}");
            }
        }
    }
}

#[test]
fn a_search_that_cannot_name_a_change_says_why() {
    assert_eq!(search(50, |_| Pass), (SearchEnd::PresentPasses, 1));
    assert_eq!(search(50, |_| Skip), (SearchEnd::PresentSkipped, 1));
    assert_eq!(search(1, |_| Fail(0)).0, SearchEnd::NothingPassed { oldest_failure: 0 });
    assert_eq!(
        search(200, |_| Fail(0)),
        (SearchEnd::NothingPassed { oldest_failure: 0 }, run_bound(200))
    );
    assert_eq!(
        finish(Search::new(SearchRange { points: 50, first_is_good: true }, &[]), |_| Fail(0)),
        (SearchEnd::GoodFails, 2)
    );
}

#[test]
fn skips_leave_the_tightest_range() {
    let skipping = |skipped: std::ops::Range<usize>| {
        search(200, |point| if skipped.contains(&point) { Skip } else { broken_from(100)(point) })
    };
    assert_eq!(skipping(20..98).0, boundary(100));
    assert_eq!(skipping(100..101).0, SearchEnd::Boundary { good: 99, bad: 101 });
    let (end, runs) = skipping(10..190);
    assert_eq!(end, SearchEnd::Boundary { good: 9, bad: 190 });
    assert!(runs <= 3 * run_bound(200) + 2);
}

#[test]
fn a_pass_that_the_strides_jumped_over_is_found() {
    let finding = |point| match point {
        0..80 => Fail(1),
        80..85 => Pass,
        _ => Fail(2),
    };
    assert_eq!(search(200, finding).0, boundary(85));
}

#[test]
fn a_break_that_was_mended_gives_way_to_the_later_one() {
    let mut test = |probe: Probe| match probe.point {
        100..150 => clean(Fail(1)),
        160.. => clean(Fail(2)),
        _ => clean(Pass),
    };
    let mut search = Search::new(range_of(200), &[]);
    assert_eq!(search.run(&mut test).unwrap(), boundary(100));
    assert!(search.find_later_pass(&mut test, &[]).unwrap());
    assert_eq!(search.run(&mut test).unwrap(), boundary(160));
    assert!(!search.find_later_pass(&mut test, &[]).unwrap());
}

#[test]
fn remembered_results_save_runs_but_never_decide() {
    let right = [(99, Pass), (100, Fail(0))];
    let (end, runs) = finish(Search::new(range_of(200), &right), broken_from(100));
    assert_eq!((end, runs), (boundary(100), 1 + 2 * MAX_ROUNDS));
    for wrong in [&[(150, Pass)][..], &[(10, Pass), (11, Fail(0))], &[(0, Fail(0)), (199, Pass)]] {
        assert_eq!(finish(Search::new(range_of(200), wrong), broken_from(100)).0, boundary(100));
    }
}

#[test]
fn a_stale_build_cannot_name_the_wrong_change() {
    let mut test = |probe: Probe| match probe.leftovers {
        Leftovers::Remove => clean(broken_from(100)(probe.point)),
        Leftovers::Keep => Ok(Trial {
            finding: broken_from(30)(probe.point),
            basis: Basis::Warm,
            took: Duration::ZERO,
        }),
    };
    assert_eq!(Search::new(range_of(200), &[]).run(&mut test).unwrap(), boundary(100));
}

#[test]
fn a_test_that_alternates_is_flaky() {
    let mut findings = [Fail(0), Pass].into_iter().cycle();
    assert_eq!(search(3, |_| findings.next().unwrap()).0, SearchEnd::Flaky(1));
}

#[test]
fn a_test_that_fails_at_random_is_hardly_ever_blamed_on_a_change() {
    let mut random = fastrand::Rng::with_seed(5);
    for percent in [10, 30, 50, 70] {
        let mut blamed = 0;
        for _ in 0..2000 {
            let end = search(200, |_| if random.u8(..100) < percent { Fail(0) } else { Pass }).0;
            if matches!(end, SearchEnd::Boundary { .. }) {
                blamed += 1;
            }
        }
        assert!(blamed <= 20, "{blamed} of 2000 at {percent}%");
    }
}
