//! git's side of the replay, in a scratch repository that borrows the objects of the real one.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use whydid::engine::query;
use whydid::engine::rewind::Plan;
use whydid::model::ProjectPath;
use whydid::store::Snapshot;
use whydid::text::{self, LineKind};

use crate::support::{Sandbox, run};

pub struct Repository {
    pub sandbox: Sandbox,
    /// The first-parent history, oldest first.
    pub commits: Vec<String>,
}

impl Repository {
    pub fn borrow(source: &Path) -> Result<Self> {
        let ask =
            |arguments: &[&str]| run(Command::new("git").arg("-C").arg(source).args(arguments));
        let commits = ask(&["rev-list", "--first-parent", "--reverse", "HEAD"])?;
        let objects = ask(&["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        let this =
            Self { sandbox: Sandbox::empty()?, commits: commits.lines().map(Into::into).collect() };
        this.git(&["init", "-q"])?;
        let own = this.sandbox.root.join(".git");
        fs::write(own.join("objects/info/alternates"), objects)?;
        fs::write(own.join("info/attributes"), "* -text -filter -ident !merge\n")?;
        Ok(this)
    }

    /// Exit code 1 is an answer, not a failure.
    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.sandbox.program("git").args(arguments).output()?;
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "git {arguments:?}: {}",
            output.stderr.as_bstr()
        );
        Ok(output.stdout)
    }

    /// HEAD stays where it is, so whydid sees an ordinary edit.
    pub fn check_out(&self, commit: usize) -> Result<()> {
        self.git(&["read-tree", "-u", "--reset", &self.commits[commit]]).map(drop)
    }

    pub fn is_untouched(&self) -> Result<bool> {
        let edited = self.git(&["diff", "--name-only", "--ignore-submodules"])?;
        Ok(edited.is_empty()
            && self.git(&["ls-files", "--others", "--exclude-standard"])?.is_empty())
    }

    pub fn differing(&self, one: &str, other: &str) -> Result<Vec<ProjectPath>> {
        let names =
            self.git(&["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", one, other])?;
        Ok(paths(&names))
    }

    /// The tree that `git revert` would leave, and the files with conflicts in it.
    pub fn revert(&self, commit: usize, now: usize) -> Result<(String, Vec<ProjectPath>)> {
        let [base, now, before] =
            [commit, now, commit - 1].map(|index| self.commits[index].as_str());
        let merge =
            ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--merge-base"];
        let mut fields = paths(&self.git(&[&merge[..], &[base, now, before]].concat())?);
        Ok((fields.remove(0).to_string(), fields))
    }

    pub fn read(&self, tree: &str, path: &ProjectPath) -> Option<Vec<u8>> {
        self.git(&["cat-file", "blob", &format!("{tree}:{}", path.as_bytes().as_bstr())]).ok()
    }

    /// Prints how whydid's result differs from git's, with its conflict markers.
    pub fn show(
        &self,
        case: &str,
        history: &Snapshot,
        plan: &Plan,
        conflicted: &[ProjectPath],
        tree: &str,
    ) -> Result<()> {
        for path in conflicted {
            println!("\n{case}: {path}");
            let planned = plan.steps().iter().find(|step| step.path == *path).map(|step| step.to);
            let ours = plan.bytes_of(
                history,
                planned.unwrap_or(query::current_files(history).slot(path)?.entry()),
            )?;
            let theirs = self.read(tree, path).unwrap_or_default();
            for line in text::diff(&theirs, &ours, 2).iter().flat_map(|hunk| &hunk.lines) {
                let sign = match line.kind {
                    LineKind::Context => ' ',
                    LineKind::Removed => '-',
                    LineKind::Added => '+',
                };
                println!(
                    "{sign}{}",
                    whydid::model::wording::printable(line.text.to_str_lossy().trim_end())
                );
            }
        }
        Ok(())
    }
}

fn paths(list: &[u8]) -> Vec<ProjectPath> {
    list.split_str("\0").filter(|name| !name.is_empty()).map(ProjectPath::new).collect()
}
