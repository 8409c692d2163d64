//! Looking in version control for other versions of the code.

use super::shell::Command;
use crate::text::pattern;

/// A subcommand, past the options that come before it, and its arguments.
pub fn verb_of(command: &Command) -> (&str, &[String]) {
    let mut words = &command.arguments[..];
    loop {
        words = match words {
            [flag, _, rest @ ..] if ["-C", "-c", "--git-dir", "--work-tree"].contains(&flag.as_str()) => rest,
            [flag, rest @ ..] if flag.starts_with('-') => rest,
            [verb, rest @ ..] => return (verb, rest),
            [] => return ("", words),
        };
    }
}

pub fn is_read_by(command: &Command) -> bool {
    let records = pattern!(
        r#"\.git(/(objects|refs|packed-refs|logs|lost-found|modules|\w+_HEAD|\*)|['"], *['"]objects)|\.hg/store|\.svn/pristine"#
    );
    let libraries = pattern!(r"\b(dulwich|pygit2|isomorphic-git|simple-git|iter_commits|git\.Repo)\b");
    let skips_them = pattern!(r"-(not|prune|-exclude|-ignore)|grep -v").is_match(&command.text());
    let reads_a_record =
        command.operands().any(|word| records.is_match(&command.place(word))) || records.is_match(&command.input);
    let lists_all = ["find", "grep", "rg", "strings"].contains(&command.program.as_str())
        && command.operands().take(2).any(|word| pattern!(r"^(\./|/workspace/)?\.git/?$").is_match(word));
    match command.program.as_str() {
        "git" => git_looks_back(command),
        "hg" | "svn" | "bzr" | "jj" => pattern!("^(log|cat|annotate|blame|heads|tags)$").is_match(verb_of(command).0),
        "tig" | "gitk" => true,
        "echo" | "printf" | "cd" => false,
        _ => {
            ((reads_a_record || lists_all) && !skips_them)
                || (command.runs_inline_code() && libraries.is_match(&command.text()))
        }
    }
}

fn git_looks_back(command: &Command) -> bool {
    let (verb, arguments) = verb_of(command);
    let options = || arguments.iter().map(String::as_str).take_while(|word| *word != "--");
    let has = |wanted: &regex::Regex| options().any(|word| wanted.is_match(word));
    let is_another_version = pattern!(
        r"^(HEAD|@)(~|\^|@?\{)|^(ORIG|FETCH|MERGE)_HEAD|^[0-9a-f]{6,40}($|[:~^.])|^v?\d+\.\d+|^(origin|upstream|refs|tags|remotes)/|^(main|master|develop|release\S*)($|[:~^@])|\w\.\.\.?\w|^\$|^\{\}|^--(source=([^H]|HEAD.)|all$)"
    );
    match verb {
        // The one commit's own line tells nothing.
        "log" => !pattern!(r"^(--oneline )?(-1|-n ?1)( --(oneline|stat|format=.*|pretty=.*))*$")
            .is_match(&arguments.join(" ")),
        "reflog" | "fsck" | "cat-file" | "rev-list" | "whatchanged" | "shortlog" | "for-each-ref" | "show-ref"
        | "show-branch" | "verify-pack" | "unpack-objects" | "unpack-file" | "show-index" | "count-objects"
        | "revert" | "bisect" | "cherry-pick" | "cherry" | "notes" | "fast-export" | "blame" | "annotate"
        | "describe" | "name-rev" | "bundle" => true,
        "tag" => arguments.is_empty() || has(pattern!("^(-l|-n|--(list|contains|sort))")),
        "branch" => has(pattern!("^(-[arv]+$|--(all|remotes|list|contains))")),
        "stash" => has(pattern!("^(list|show)$")),
        "show" => options()
            .filter(|word| !word.starts_with('-'))
            .any(|word| !pattern!("^(HEAD|@|HEAD:.*|:.*)$").is_match(word)),
        "diff" | "diff-tree" | "checkout" | "switch" | "restore" | "reset" | "worktree" | "merge" | "rebase"
        | "grep" | "ls-tree" | "archive" | "format-patch" | "read-tree" | "rev-parse" => has(is_another_version),
        _ => false,
    }
}
