//! Whatever happens to a tree, every recorded state reads back exactly.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use fastrand::Rng;
use whydid::engine::query;
use whydid::engine::record::{self, RecordRequest};
use whydid::model::ProjectPath;
use whydid::worktree::Scope;

use crate::support::{Project, chmod, files_at, files_on_disk};

fn random_path(rng: &mut Rng) -> PathBuf {
    (0..rng.usize(1..=3)).map(|_| ["a", "b", "c", "d é"][rng.usize(..4)]).collect()
}

/// Clears whatever is at `path`, and any file that stands where it needs a folder.
fn make_room(project: &Project, path: &std::path::Path, touched: &mut Vec<PathBuf>) {
    let mut prefixes: Vec<_> =
        path.ancestors().filter(|prefix| prefix.file_name().is_some()).collect();
    prefixes.reverse();
    for prefix in prefixes {
        match fs::symlink_metadata(project.path(prefix)) {
            Ok(metadata) if metadata.is_dir() && prefix != path => continue,
            Ok(_) => project.remove(prefix),
            Err(_) => {}
        }
        touched.push(prefix.to_owned());
        break;
    }
    fs::create_dir_all(project.path(path).parent().unwrap()).unwrap();
}

/// Does one random thing, and returns the paths that a watcher would hear of.
pub fn disturb(project: &Project, rng: &mut Rng) -> Vec<PathBuf> {
    let files = files_on_disk(&project.root);
    let existing = rng.choice(&files).map(|(path, (_, bytes))| (path.clone(), bytes.to_vec()));
    let is_file = |path: &PathBuf| fs::symlink_metadata(project.path(path)).unwrap().is_file();
    let path = random_path(rng);
    let mut touched = Vec::new();
    match (rng.u8(..10), existing) {
        (0..=3, Some((old, mut bytes))) if is_file(&old) => {
            let at = rng.usize(..=bytes.len());
            bytes.splice(
                at..rng.usize(at..=bytes.len().min(at + 4)),
                (0..rng.usize(..4)).map(|_| rng.u8(..)),
            );
            project.write(&old, bytes);
            touched.push(old);
        }
        (4, Some((old, _))) if is_file(&old) => {
            chmod(&project.path(&old), [0o600, 0o644, 0o755][rng.usize(..3)]);
            touched.push(old);
        }
        (kind @ (5 | 6), Some((old, _))) => {
            let old: PathBuf = old.iter().take(rng.usize(1..=3)).collect();
            if kind == 5 {
                project.remove(&old);
            } else {
                fs::rename(project.path(&old), project.scratch.join("moving")).unwrap();
                make_room(project, &path, &mut touched);
                fs::rename(project.scratch.join("moving"), project.path(&path)).unwrap();
            }
            touched.push(old);
        }
        (7, _) => {
            make_room(project, &path, &mut touched);
            symlink(random_path(rng), project.path(&path)).unwrap();
        }
        _ => {
            make_room(project, &path, &mut touched);
            project.write(
                &path,
                (0..rng.usize(..60)).map(|_| format!("{}\n", rng.u32(..))).collect::<String>(),
            );
        }
    }
    touched
}

#[test]
fn every_recorded_state_reads_back_exactly() {
    for seed in 0..12 {
        let project = Project::with(&[("a", "start")]);
        let mut rng = Rng::with_seed(seed);
        let engine = project.engine();
        let mut expected = Vec::new();
        for _ in 0..40 {
            let touched: Vec<_> =
                (0..rng.usize(1..4)).flat_map(|_| disturb(&project, &mut rng)).collect();
            let touched: Vec<_> = touched
                .iter()
                .map(|path| ProjectPath::new(path.as_os_str().as_encoded_bytes()))
                .collect();
            // As a command would, or as the watcher would.
            let scope = if rng.bool() { Scope::Everything } else { touched.iter().collect() };
            record::record_disk(&engine, &RecordRequest { scope, ..RecordRequest::default() }, &())
                .unwrap();
            expected.push((
                query::get_head(&engine.snapshot().unwrap()).unwrap().state,
                files_on_disk(&project.root),
            ));
        }
        let history = engine.snapshot().unwrap();
        for (state, files) in expected {
            assert_eq!(files_at(&history, state), files, "seed {seed}, {state}");
        }
    }
}
