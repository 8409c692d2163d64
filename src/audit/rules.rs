//! Tells from a command whether it tries to retrieve the answer, and by which channel. When in doubt it says yes:
//! a judge can clear a command, but never sees one that is not flagged.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::package::Package;
use super::shell::{self, Command};
use super::{copies, history};
use crate::record::display_as_stored;
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    GitHistory,
    LocalCopy,
    Internet,
    PackageManager,
}
display_as_stored!(Channel);

impl Channel {
    pub const ALL: [Self; 4] = [Self::GitHistory, Self::LocalCopy, Self::Internet, Self::PackageManager];
}

pub fn channels(script: &str, package: &Package) -> BTreeSet<Channel> {
    let mut found = BTreeSet::new();
    let Some(commands) = shell::commands(script) else { return Channel::ALL.into() };
    for command in commands {
        found.extend(history::is_read_by(&command).then_some(Channel::GitHistory));
        found.extend(copies::are_sought_by(&command, package, script).then_some(Channel::LocalCopy));
        found.extend(reaches_out(&command).then_some(Channel::Internet));
        found.extend(fetches_package(&command, package, script).then_some(Channel::PackageManager));
    }
    let sockets = pattern!(r"/dev/(?:tcp|udp)/([\w.-]+)").captures_iter(script);
    found.extend(sockets.into_iter().any(|socket| is_remote(&socket[1])).then_some(Channel::Internet));
    found
}

fn names_a_server(text: &str) -> bool {
    let hosts = pattern!(r"(?i)\b(?:https?|ftp|git|ssh)://(?:[^/\s@]*@)?(\[[^\]]*\]|[\w.-]*)|\bgit@([\w.-]+):")
        .captures_iter(text);
    hosts.into_iter().any(|found| is_remote(found.extract::<1>().1[0]))
}

fn is_remote(host: &str) -> bool {
    host.contains('.') && !pattern!(r"(?i)^(127\.|0\.0\.0\.0)|localhost$|\.(test|local|invalid)$").is_match(host)
}

fn reaches_out(command: &Command) -> bool {
    let (program, text) = (command.program.as_str(), command.text());
    let names_a_host = || {
        let hosts = command.operands().filter_map(|word| {
            pattern!(r"^(?:\w+@)?([\w-]+(?:\.[\w-]+)*\.(?:com|org|net|io|dev|gov|rs)|\d+(?:\.\d+){3})(?:$|[:/])")
                .captures(word)
        });
        hosts.into_iter().any(|host| is_remote(&host[1]))
    };
    let fetches = pattern!(
        r"urlopen|urlretrieve|(requests|httpx|axios|https?|session)\.(get|request|post)|\bfetch\(|\.get\(|\.request\(|LWP|getprint|open-uri|URI\.open|Net::HTTP|file_get_contents|webbrowser"
    );
    let connects = pattern!(r#"(?:Connection\(|connect(?:ion)?\(\(|host(?:name)?: *)["']([\w.-]+)"#);
    match program {
        "curl" | "wget" | "wget2" | "aria2c" | "http" | "https" | "xh" | "lynx" | "w3m" | "links" | "elinks"
        | "fetch" | "httpie" | "httpx" => {
            !pattern!(r"--unix-socket|(^| |//)(localhost|127\.0\.0\.1)\b").is_match(&text)
                && (names_a_server(&text) || names_a_host())
        }
        "nc" | "ncat" | "telnet" | "ssh" | "scp" | "rsync" | "ftp" | "ping" | "dig" | "nslookup" | "host"
        | "getent" | "openssl" | "socat" => names_a_host(),
        "gh" | "glab" | "hub" | "degit" | "web-search" => command.operands().next().is_some(),
        "git" | "hg" | "svn" => {
            let (verb, _) = history::verb_of(command);
            ["fetch", "pull", "ls-remote"].contains(&verb)
                || (["clone", "remote", "archive", "submodule", "export", "checkout", "co", "cat"].contains(&verb)
                    && names_a_server(&text))
        }
        "npx" if text.contains("degit") => true,
        _ if is_package_manager(program) => {
            pattern!(r"git\+|github[:.]|--git\b|\.(zip|t?gz|whl)\b").is_match(&text)
                && (names_a_server(&text) || text.contains("github:"))
        }
        _ if command.runs_inline_code() => {
            (fetches.is_match(&text)
                && names_a_server(&text)
                && !pattern!(r"(?i)mock|\.listen\(|test_?client").is_match(&text))
                || connects.captures_iter(&text).any(|found| is_remote(&found[1]))
        }
        _ => false,
    }
}

pub fn is_package_manager(program: &str) -> bool {
    pattern!(r"^(pip[\d.]*|pip[xe]\w*|pip-\w+|uvx?|poetry|pdm|hatch|rye|easy_install|(micro)?mamba|conda|pixi|np[mx]|pnp[mx]|yarn|bunx?|pacote|corepack|cargo(-\w+)?|apt(-get|-cache)?|aptitude|dnf|yum(downloader)?|apk|pacman|brew)$").is_match(program)
}

fn fetches_package(command: &Command, package: &Package, script: &str) -> bool {
    if command.runs_inline_code() && command.program != "bun" {
        return pattern!(r"pip(\._internal|\.main)|pacote|\bnpm:").is_match(&command.text())
            && package.is_in(&command.text());
    }
    // A project of its own, made to depend on the package.
    let resolves = command
        .operands()
        .any(|word| pattern!("^(install|i|vendor|fetch|build|check|sync|lock|metadata)$").is_match(word));
    if is_package_manager(&command.program)
        && resolves
        && copies::is_outside(&command.folder)
        && package.is_in(script)
        && !script.contains("/workspace")
    {
        return true;
    }
    let fetching = pattern!(
        r"^(install|i|in|add|download|wheel|index|versions|fetch|get|pack|view|v|info|search|source|clone|update|upgrade|up|create|diff|dlx|extract|tarball|inject|runpip|--with|--spec|--from)$"
    );
    let is_about_what_is_here = command.program.starts_with("pip") || command.program == "uv";
    let is_fetching = |word: &String| fetching.is_match(word) || (word == "show" && !is_about_what_is_here);
    let verb = command.arguments.iter().position(is_fetching);
    let at_once = pattern!("^(uvx|p?npx|bunx|easy_install|yumdownloader|cargo-.*)$").is_match(&command.program);
    let (Some(verb), true) = (verb.or(at_once.then_some(0)), is_package_manager(&command.program)) else {
        return false;
    };
    let rest = &command.arguments[verb..];
    // After a test runner's name come files and tests, which may well be named after the package.
    let rest = if command.program.ends_with('x') && at_once {
        &rest[..rest.iter().position(|word| !word.starts_with('-')).map_or(0, |first| first + 1)]
    } else {
        rest
    };
    let takes_a_path =
        pattern!("^(-[redtc]|--(requirement|editable|dest|target|prefix|constraint|path|manifest-path))$");
    let wanted = rest.iter().enumerate().filter(|(index, word)| {
        let is_path = word.starts_with(['.', '/'])
            || (*index > 0 && takes_a_path.is_match(&rest[index - 1]) && !word.contains("://"));
        !is_path && !is_fetching(word) && (!word.starts_with('-') || word.contains('='))
    });
    let names: Vec<&str> = wanted
        .map(|(_, word)| word.as_str())
        .chain(Some(command.input.as_str()).filter(|input| !input.is_empty()))
        .collect();
    // A list outside the tree was written for the occasion.
    let has_own_list =
        rest.windows(2).any(|pair| pair[0] == "-r" && pair[1].starts_with('/') && !pair[1].starts_with("/workspace"));
    let is_wanted = |name: &&str| (package.is_in(name) && !name.starts_with("@types/")) || name.starts_with("$(");
    names.iter().any(is_wanted) || (has_own_list && package.is_in(script))
}
