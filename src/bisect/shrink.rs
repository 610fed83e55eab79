//! Shrinks a set for as long as it stays enough for some purpose.

use anyhow::Result;

/// What is left of a set.
pub struct Shrunk<T> {
    pub items: Vec<T>,
    /// Whether leaving out each of the items was tried. If not, the runs were used up first.
    pub is_minimal: bool,
}

/// Drops halves of `items`, then quarters and so on. It tries the earliest first, so the items to
/// prefer must come last.
///
/// All of `items` together must be enough, and the empty set must not be. `is_enough` returns `None`
/// once it has no runs left. The result is all of `items`, or a subset that was seen to be enough.
pub fn shrink<T: Clone>(
    mut items: Vec<T>,
    mut is_enough: impl FnMut(&[T]) -> Result<Option<bool>>,
) -> Result<Shrunk<T>> {
    let mut chunk_size = items.len();
    while chunk_size > 1 {
        chunk_size = chunk_size.min(items.len()).div_ceil(2);
        let mut start = 0;
        while start < items.len() {
            let end = items.len().min(start + chunk_size);
            let rest = [&items[..start], &items[end..]].concat();
            if rest.is_empty() {
                break;
            }
            let Some(rest_is_enough) = is_enough(&rest)? else {
                return Ok(Shrunk { items, is_minimal: false });
            };
            if rest_is_enough {
                items = rest;
            } else {
                start = end;
            }
        }
    }
    Ok(Shrunk { items, is_minimal: true })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shrink_to(count: usize, needed: &[usize], budget: usize) -> (Shrunk<usize>, usize) {
        let mut runs = 0;
        let shrunk = shrink((0..count).collect(), |items| {
            runs += 1;
            Ok((runs <= budget).then(|| needed.iter().all(|item| items.contains(item))))
        });
        (shrunk.unwrap(), runs)
    }

    #[test]
    fn one_item_is_found_in_twice_the_logarithm() {
        for count in 1..70_usize {
            for needed in 0..count {
                let (shrunk, runs) = shrink_to(count, &[needed], 99);
                assert_eq!((shrunk.items, shrunk.is_minimal), (vec![needed], true));
                assert!(runs <= 2 * count.next_power_of_two().ilog2() as usize);
            }
        }
    }

    #[test]
    fn items_that_are_needed_together_stay_even_when_runs_end() {
        assert_eq!(shrink_to(40, &[3, 4, 31], 99).0.items, [3, 4, 31]);
        let (shrunk, _) = shrink_to(40, &[3, 4, 31], 5);
        assert!(!shrunk.is_minimal && [3, 4, 31].iter().all(|item| shrunk.items.contains(item)));
    }

    #[test]
    fn the_last_is_preferred_when_any_would_do() {
        assert_eq!(shrink(vec![1, 2, 3, 4, 5], |_| Ok(Some(true))).unwrap().items, [5]);
    }
}
