//! How the keys of tables are encoded.

use crate::model::{ChangeId, ContentHash, ProjectPath, StateId, Time, TurnId};

/// A type that can be a table's key. Its encoded bytes sort as its values do.
///
/// A key of varying length takes all the bytes that are left, so it must come last in a tuple.
pub trait Key: Sized {
    /// Appends the encoded key to `bytes`.
    fn write(&self, bytes: &mut Vec<u8>);

    /// Takes an encoded key off the start of `bytes`. Returns `None` if they hold no valid one.
    fn read(bytes: &mut &[u8]) -> Option<Self>;

    /// Returns the encoded key.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(24);
        self.write(&mut bytes);
        bytes
    }
}

/// Takes `N` bytes off the start of `bytes`.
fn take_array<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

impl Key for u64 {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_be_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        take_array(bytes).map(Self::from_be_bytes)
    }
}

/// Implements [`Key`] for types that wrap a `u64`.
macro_rules! number_keys {
    ($($name:ident),*) => {$(
        impl Key for $name {
            fn write(&self, bytes: &mut Vec<u8>) {
                self.0.write(bytes);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                u64::read(bytes).map(Self)
            }
        }
    )*};
}

number_keys!(ChangeId, StateId, Time, TurnId);

impl Key for ContentHash {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.0);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        take_array(bytes).map(Self)
    }
}

impl Key for ProjectPath {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::new(std::mem::take(bytes)))
    }
}

impl Key for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(std::mem::take(bytes).to_vec()).ok()
    }
}

impl<A: Key, B: Key> Key for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

impl<A: Key, B: Key, C: Key> Key for (A, B, C) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
        self.2.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?, C::read(bytes)?))
    }
}
