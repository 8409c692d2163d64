//! Runs our own git outside the sandbox, and only ever on folders that we made.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::store::Cache;
use crate::text::tail;
use crate::tree::Tree;
use crate::tree::patch::{self, Section};

pub struct Git {
    prefix: PathBuf,
    cache: Arc<Cache>,
}

impl Git {
    pub(super) fn new(prefix: PathBuf, cache: Arc<Cache>) -> Self {
        Self { prefix, cache }
    }

    fn program(&self, folder: &Path) -> Command {
        let mut command = super::command(&self.prefix.join("bin/git"));
        command.current_dir(folder);
        command
    }

    /// With none of the user's settings, so that it does the same everywhere.
    pub fn isolated(&self, folder: &Path) -> Command {
        let mut command = self.program(folder);
        command
            .env_clear()
            .env("GIT_EXEC_PATH", self.prefix.join("libexec/git-core"))
            .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
            .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_ATTR_NOSYSTEM", "1")]);
        command
    }

    /// With the user's credentials, proxy and keys, for fetching.
    pub fn connected(&self, folder: &Path) -> Command {
        let mut command = self.program(folder);
        command.env("GIT_EXEC_PATH", self.prefix.join("libexec/git-core")).env("GIT_TERMINAL_PROMPT", "0");
        command.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        // Set when we are run from a hook; they would aim git at the user's own repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(name);
        }
        if std::env::var_os("GIT_SSL_CAINFO").is_none() {
            command.env(
                "GIT_SSL_CAINFO",
                super::certificate_bundle().unwrap_or_else(|| self.prefix.join("ssl/cacert.pem")),
            );
        }
        command
    }

    pub fn output(command: &mut Command) -> Result<Vec<u8>> {
        let output = command.output().context("cannot start git")?;
        ensure!(output.status.success(), "git failed: {}", tail(&output.stderr, 6));
        Ok(output.stdout)
    }

    /// Applies strictly: no fuzz, no reversal, no merge. The inner error is the patch's fault.
    pub fn apply(&self, tree: &Tree, sections: &[Section]) -> Result<Result<Tree, String>> {
        if sections.is_empty() {
            return Ok(Ok(tree.clone()));
        }
        let touched: std::collections::BTreeSet<&str> =
            sections.iter().flat_map(|section| &section.paths).map(String::as_str).collect();
        let scratch = self.cache.scratch()?;
        let (work, patch_file) = (scratch.path().join("tree"), scratch.path().join("patch"));
        tree.filtered(|path| touched.contains(path)).write_directory(&work)?;
        for alike in sections.chunk_by(|one, next| one.bare_names == next.bare_names) {
            std::fs::write(
                &patch_file,
                alike.iter().flat_map(|section| section.bytes.iter().copied()).collect::<Vec<u8>>(),
            )?;
            let strip = if alike[0].bare_names { "-p0" } else { "-p1" };
            // Git takes a hunk with no context for one at the end of its file, unless it is told that none has any.
            let has_context = alike.iter().any(|section| section.bytes.windows(2).any(|pair| pair == b"\n "));
            let mut command = self.isolated(&work);
            let output = bounded(&mut command)
                .args(["apply", "--whitespace=nowarn", strip, "../patch"])
                .args((!has_context).then_some("--unidiff-zero"))
                .output()
                .context("cannot start git")?;
            if !output.status.success() {
                let complaint = tail(&output.stderr, 4).replace("error: ", "").replace('\n', "; ");
                let is_ours = output.status.code().is_none_or(|code| code == 127)
                    || complaint.contains("No space left on device");
                ensure!(!is_ours, "git could not apply it ({}): {complaint}", output.status);
                return Ok(Err(format!("the patch does not apply: {complaint}")));
            }
        }
        let mut patched = tree.filtered(|path| !touched.contains(path));
        for (path, file) in Tree::read_directory(&work, |_| false)?.files() {
            patched.set(path, Some(file.clone()));
        }
        Ok(match patched.path_through_link() {
            Some(path) => Err(format!("the patch reaches outside the tree: {path} lies beneath a link or a file")),
            None => Ok(patched),
        })
    }

    /// Applies a patch that we wrote. `None` if it has been damaged since.
    pub fn apply_stored(&self, tree: &Tree, patch: &str) -> Result<Option<Tree>> {
        let Ok(sections) = patch::split(patch.as_bytes()) else { return Ok(None) };
        Ok(self.apply(tree, &sections)?.ok())
    }

    /// Merges two edits of a text. `favour` is git's option for settling conflicts. `None` if they are not text.
    pub fn merge(&self, [ours, base, theirs]: [&[u8]; 3], favour: &str) -> Result<Option<Vec<u8>>> {
        let (scratch, names) = (self.cache.scratch()?, ["ours", "base", "theirs"]);
        names
            .iter()
            .zip([ours, base, theirs])
            .try_for_each(|(name, bytes)| std::fs::write(scratch.path().join(name), bytes))?;
        Ok(Self::output(self.isolated(scratch.path()).args(["merge-file", "--stdout", favour]).args(names)).ok())
    }

    /// Makes `folder` a repository with one commit of all that is in it, and no other object.
    pub fn commit_all(&self, folder: &Path, ignored: &[String]) -> Result<()> {
        let run = |arguments: &[&str]| {
            let mut command = self.isolated(folder);
            command.env("GIT_AUTHOR_DATE", "2001-09-09T01:46:40Z").env("GIT_COMMITTER_DATE", "2001-09-09T01:46:40Z");
            let settings = ["-c", "core.logAllRefUpdates=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"];
            Self::output(command.args(settings).args(arguments)).map(drop)
        };
        run(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
        let git = folder.join(".git");
        // The project's own attributes could convert line ends, and then `git diff` would not match the files.
        crate::store::files::write(&git.join("info/attributes"), b"* -text -ident -filter -working-tree-encoding\n")?;
        crate::store::files::write(&git.join("info/exclude"), (ignored.join("\n") + "\n").as_bytes())?;
        run(&["config", "user.name", "developer"])?;
        run(&["config", "user.email", "developer@localhost"])?;
        run(&["add", "--all", "--force"])?;
        run(&["commit", "--quiet", "--allow-empty", "--message", "Initial commit"])
    }
}

/// A small binary patch can describe a huge file.
fn bounded(command: &mut Command) -> &mut Command {
    // SAFETY: between fork and exec this makes only system calls.
    unsafe {
        command.pre_exec(|| {
            for (resource, bytes) in
                [(libc::RLIMIT_FSIZE, patch::MOST_BYTES as u64), (libc::RLIMIT_DATA, 1 << 30), (libc::RLIMIT_CORE, 0)]
            {
                libc::setrlimit(resource, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            }
            Ok(())
        })
    }
}
