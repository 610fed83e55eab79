//! The ids of changes, states and turns.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A change's serial number. Each history starts at a random one, so an id from one project is very
/// unlikely to mean anything in another.
///
/// It is shown scrambled, in the letters `k` to `z`: short prefixes are then unique, and none looks
/// like a list number or a git hash.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ChangeId(pub u64);

impl ChangeId {
    pub const LENGTH: usize = 7;
    const BITS: usize = Self::LENGTH * 4;
    const MASK: u64 = (1 << Self::BITS) - 1;
    /// Odd multipliers and xor-shifts are one-to-one, so no two serials share an id.
    const MULTIPLIERS: [u64; 3] = [0x9e3_779b, 0x5bd_1e99, 0xc2b_2ae3];

    /// Returns the id of a new history's first change.
    pub fn first(random: u64) -> Self {
        Self(random & (Self::MASK >> 1))
    }

    /// Returns the id as it is shown.
    pub fn to_ascii(self) -> [u8; Self::LENGTH] {
        let mut mixed = self.0;
        for multiplier in Self::MULTIPLIERS {
            mixed = mixed.wrapping_mul(multiplier) & Self::MASK;
            mixed ^= mixed >> (Self::BITS / 2);
        }
        std::array::from_fn(|place| b'k' + ((mixed >> (4 * place)) & 0xf) as u8)
    }
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.to_ascii()))
    }
}

/// A state's place in time, counted from 1 and shown as `s1`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct StateId(pub u64);

impl StateId {
    pub const FIRST: Self = Self(1);

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl fmt::Display for StateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("s{}", self.0))
    }
}

impl FromStr for StateId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let digits = text.strip_prefix('s').ok_or(())?;
        digits.parse().map(Self).map_err(drop)
    }
}

/// A turn's serial number. Users never see it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct TurnId(pub u64);

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn change_ids_are_distinct_letters() {
        let first = ChangeId::first(u64::MAX).0;
        let ids: HashSet<_> = (first..first + 200_000).map(|n| ChangeId(n).to_ascii()).collect();
        assert_eq!(ids.len(), 200_000);
        assert!(ids.iter().flatten().all(|letter| (b'k'..=b'z').contains(letter)));
    }
}
