//! The history's pack files, and bytes that take their full size in them.

use std::fs;
use std::path::PathBuf;

use super::Project;

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn packs(project: &Project) -> Vec<PathBuf> {
    let packs = fs::read_dir(project.path(".whydid/packs")).unwrap();
    let mut packs: Vec<_> = packs.map(|pack| pack.unwrap().path()).collect();
    packs.sort();
    packs
}

pub fn pack_bytes(project: &Project) -> u64 {
    packs(project).iter().map(|pack| pack.metadata().unwrap().len()).sum()
}
