//! Threads for work that mostly waits for the disk. A pool's idle threads would spin meanwhile.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, thread};

use anyhow::Result;

/// Runs `action` for each number below `count` on at most `threads` threads, this one included, and
/// starts no further batch of them after a failure.
pub(super) fn share_out(
    count: usize,
    threads: usize,
    action: impl Fn(usize) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    // Neighbours tend to share a folder, in which threads would only wait for each other.
    let batch = (count / (threads * 16)).max(1);
    let work = || {
        let starts = std::iter::repeat_with(|| next.fetch_add(batch, Relaxed));
        let batches = starts.take_while(|start| *start < count);
        let result =
            batches.flat_map(|start| start..count.min(start + batch)).try_for_each(&action);
        next.fetch_max(count, Relaxed);
        result
    };
    thread::scope(|scope| {
        // Without a helper, the work only takes longer.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads.min(count)).filter_map(start).collect();
        let own = work();
        let ended =
            helpers.into_iter().map(|it| it.join().unwrap_or_else(|p| panic::resume_unwind(p)));
        ended.fold(own, Result::and)
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn each_number_is_taken_once_and_any_failure_is_returned() {
        let taken = Mutex::new(Vec::new());
        let take = |number| {
            taken.lock().unwrap().push(number);
            Ok(())
        };
        share_out(1000, 4, take).unwrap();
        let mut taken = taken.into_inner().unwrap();
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter(0..1000));
        for failing in 0..8 {
            let action = |number| if number == failing { anyhow::bail!("no") } else { Ok(()) };
            assert!(share_out(8, 4, action).is_err());
        }
    }
}
