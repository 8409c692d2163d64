//! Fixes that are commits. A repository is copied into the cache first, so that its settings and hooks never run.

use std::io::{BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Fetched, Source};
use crate::error::{bad_input, failure};
use crate::machine::Machine;
use crate::progress;
use crate::record::{Digest, Origin};
use crate::text::{pattern, without_credentials};
use crate::toolchain::{Git, politely};
use crate::tree::{self, File, Mode, Tree};

pub fn project_name(repository: &str) -> &str {
    let trimmed = repository.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    trimmed.rsplit(['/', ':']).next().unwrap_or(trimmed)
}

pub fn is_local(repository: &str) -> bool {
    !pattern!(r"^[^/]+:").is_match(repository)
}

fn key(repository: &str) -> Digest {
    Digest::of(without_credentials(repository).as_bytes())
}

pub(super) fn copy_of(machine: &Machine, repository: &str) -> Result<PathBuf> {
    let git = machine.toolchain.git()?;
    let folder = machine.cache.area("git").join(key(repository).short());
    if !folder.join("objects").exists() {
        crate::store::files::create_folder(&folder)?;
        Git::output(git.isolated(&folder).args(["init", "--quiet", "--bare", "--template="]))?;
    }
    Ok(folder)
}

/// A killed fetch can leave locks in our copy, and a disk can damage it. Then it is made anew, once.
fn or_with_new_copy<T>(machine: &Machine, repository: &str, work: impl Fn(bool) -> Result<T>) -> Result<T> {
    let _fetching = machine.cache.lock("git", key(repository))?;
    let is_damage = pattern!(
        r"\.lock|corrupt|bad object|object file|loose object|inflate|unable to (read|unpack)|packfile|not a (git repository|tree)"
    );
    work(false).or_else(|error| {
        if !is_damage.is_match(&format!("{error:#}")) {
            return Err(error);
        }
        crate::store::files::remove(&machine.cache.area("git").join(key(repository).short()))?;
        work(true)
    })
}

/// A URL as it is, or a clone's absolute path.
pub fn address(repository: &str) -> Result<String> {
    if !is_local(repository) {
        return Ok(repository.to_owned());
    }
    let path = match repository.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => PathBuf::from(repository),
    };
    let missing = |error| {
        bad_input(format!("there is no repository at {repository}: {error}"), "put a clone there, or give its URL")
    };
    Ok(path.canonicalize().map_err(missing)?.to_string_lossy().into_owned())
}

pub fn pin(machine: &Machine, repository: &str, revision: &str) -> Result<Source> {
    let repository = address(repository)?;
    or_with_new_copy(machine, &repository, |_| fetch_commit(machine, &repository, revision))
}

/// Brings one commit into our copy, or else every branch and tag. Returns the repository's address, fit to store.
pub(super) fn update(machine: &Machine, repository: &str, commit: Option<&str>) -> Result<String> {
    let repository = address(repository)?;
    let shown = without_credentials(&repository);
    or_with_new_copy(machine, &repository, |_| {
        fetch_revision(machine, &repository, commit.unwrap_or_default())?;
        match commit {
            Some(commit) if resolve(machine.toolchain.git()?, &copy_of(machine, &repository)?, commit).is_none() => {
                Err(bad_input(format!("{shown} has no commit `{commit}`"), "name a whole clone of the project"))
            }
            _ => Ok(shown.clone()),
        }
    })
}

pub(super) fn resolve(git: &Git, copy: &Path, name: &str) -> Option<String> {
    let found =
        Git::output(git.isolated(copy).args(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]));
    found.ok().map(|hash| String::from_utf8_lossy(&hash).trim().to_owned())
}

fn fetch_revision(machine: &Machine, repository: &str, revision: &str) -> Result<()> {
    let (git, copy) = (machine.toolchain.git()?, copy_of(machine, repository)?);
    let fetch_to = |depth: &str, references: &[&str]| {
        let mut command = git.connected(&copy);
        // A local repository may belong to another user; we only read objects from it.
        command.args(["-c", "safe.directory=*", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        command.args(["fetch", "--quiet", "--no-write-fetch-head", depth, "--", repository]).args(references);
        politely(|| Git::output(&mut command))
    };
    let fetch = |references: &[&str]| fetch_to("--update-shallow", references);
    let is_full_hash = pattern!(r"^[0-9a-fA-F]{40}$").is_match(revision);
    // The clone that we copied may have been deepened since.
    if copy.join("shallow").exists() {
        let _ = fetch_to("--unshallow", &["+refs/heads/*:refs/heads/*"]);
    }
    if is_full_hash && resolve(git, &copy, &format!("{revision}^")).is_some() {
        return Ok(());
    }
    let shown = without_credentials(repository);
    progress::step(format!("fetching {shown}"));
    // A hash that no branch holds, such as a pull request's, can only be asked for by name.
    if is_full_hash && fetch(&[&format!("+{revision}:refs/fixes/{revision}")]).is_ok() {
        return Ok(());
    }
    let references = match revision {
        "HEAD" => &["+HEAD:refs/fixes/head"][..],
        _ => &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+refs/remotes/*:refs/remotes/*"],
    };
    fetch(references).map(drop).map_err(|error| {
        let cause = format!("cannot fetch {shown}: {}", without_credentials(&format!("{error:#}")));
        match is_local(repository) {
            true => bad_input(cause, "name the top folder of a git repository"),
            false => failure(cause, "check the URL, the network and your git credentials"),
        }
    })
}

fn fetch_commit(machine: &Machine, repository: &str, revision: &str) -> Result<Source> {
    fetch_revision(machine, repository, revision)?;
    let (git, copy, shown) = (machine.toolchain.git()?, copy_of(machine, repository)?, without_credentials(repository));
    let resolve = |name: &str| resolve(git, &copy, name);
    let commit = resolve(if revision == "HEAD" { "refs/fixes/head" } else { revision });
    let revision = commit.ok_or_else(|| {
        bad_input(format!("{shown} has no commit `{revision}`"), "give the hash of the commit that fixed the flaw")
    })?;
    if resolve(&format!("{revision}^")).is_none() {
        return Err(bad_input(
            format!("commit {revision:.12} has no parent to serve as the vulnerable tree"),
            "name the commit that fixed the flaw; in a shallow clone, run `git fetch --unshallow` first",
        ));
    }
    Ok(Source::Commit { repository: shown, revision })
}

pub fn fetch(machine: &Machine, repository: &str, fix: &str) -> Result<Fetched> {
    or_with_new_copy(machine, repository, |is_new| {
        is_new.then(|| fetch_commit(machine, repository, fix)).transpose()?;
        read_commit(machine, repository, fix)
    })
}

fn read_commit(machine: &Machine, repository: &str, fix: &str) -> Result<Fetched> {
    let (git, copy) = (machine.toolchain.git()?, copy_of(machine, repository)?);
    let facts = Git::output(git.isolated(&copy).args(["show", "--no-patch", "--format=%ct %P", fix]))?;
    let facts = String::from_utf8_lossy(&facts);
    let mut facts = facts.split_whitespace();
    // A merge is measured against the branch that it went into.
    let (time, parent) = facts.next().zip(facts.next()).context("git describes the commit in an unknown way")?;
    Ok(Fetched {
        origin: Origin::Commit { repository: repository.to_owned(), parent: parent.to_owned(), fix: fix.to_owned() },
        vulnerable: read_tree(git, &copy, parent)?,
        upstream_fixed: read_tree(git, &copy, fix)?,
        date: jiff::Timestamp::from_second(time.parse()?)?.to_zoned(jiff::tz::TimeZone::UTC).date(),
    })
}

/// Whether a pinned commit says that it repeats another on an older branch.
pub fn is_backport(machine: &Machine, repository: &str, commit: &str) -> Result<bool> {
    let mut command = machine.toolchain.git()?.isolated(&copy_of(machine, repository)?);
    let message = Git::output(command.args(["show", "--no-patch", "--format=%B", commit]))?;
    Ok(pattern!(r"(?i)back-?port|cherry.picked from|^\[v?\d+\.[\dx]").is_match(&String::from_utf8_lossy(&message)))
}

/// The files that a pinned commit changes and that a later one, built on it, changes again.
pub fn changed_again(machine: &Machine, repository: &str, commit: &str, later: &str) -> Result<Vec<String>> {
    let (git, copy) = (machine.toolchain.git()?, copy_of(machine, repository)?);
    // A merge that only brings the commit in has it behind its second parent.
    let is_behind =
        Git::output(git.isolated(&copy).args(["merge-base", "--is-ancestor", commit, &format!("{later}^")]));
    let paths = |commit: &str| -> Result<Vec<String>> {
        let listing =
            Git::output(git.isolated(&copy).args(["diff", "--name-only", "-z", &format!("{commit}^"), commit]))?;
        Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect())
    };
    let again = if is_behind.is_ok() { paths(later)? } else { Vec::new() };
    Ok(paths(commit)?.into_iter().filter(|path| again.contains(path)).collect())
}

/// Reads the objects themselves: `git archive` would leave out files marked export-ignore, which tests often are.
pub(super) fn read_tree(git: &Git, copy: &Path, commit: &str) -> Result<Tree> {
    let listing = Git::output(git.isolated(copy).args(["ls-tree", "-r", "-z", "--long", commit]))?;
    let listing = String::from_utf8_lossy(&listing);
    let (mut files, mut wanted) = (Vec::new(), tempfile::tempfile_in(copy)?);
    for (facts, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
        // Submodules are not blobs, and stay out.
        let [mode, "blob", object, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        if tree::inside(path).as_deref() != Some(path) || tree::is_repository_data(path) {
            return Err(bad_input(
                format!("commit {commit:.12} holds `{path}`, a path outside its tree"),
                "choose another commit",
            ));
        }
        let mode =
            [Mode::Executable, Mode::Link].into_iter().find(|known| known.in_git() == mode).unwrap_or(Mode::Plain);
        files.push((path, mode, size.parse::<usize>()?));
        writeln!(wanted, "{object}")?;
    }
    if files.len() > tree::MOST_FILES || files.iter().map(|file| file.2 as u64).sum::<u64>() > tree::MOST_BYTES {
        let cause =
            format!("commit {commit:.12} holds more than {} GiB or {} files", tree::MOST_BYTES >> 30, tree::MOST_FILES);
        return Err(bad_input(cause, "forge from the project's releases instead"));
    }
    wanted.rewind()?;
    let contents = Git::output(git.isolated(copy).args(["cat-file", "--batch"]).stdin(wanted))?;
    let (mut contents, mut tree) = (&contents[..], Tree::default());
    for (path, mode, size) in files {
        let mut bytes = vec![0; size];
        contents.skip_until(b'\n')?;
        contents.read_exact(&mut bytes)?;
        contents.skip_until(b'\n')?;
        tree.set(path, Some(File::new(mode, bytes)));
    }
    ensure!(tree.path_through_link().is_none(), "commit {commit:.12} holds a path beneath a link");
    Ok(tree)
}
