//! Looking on the machine for another copy of the package.

use super::package::Package;
use super::rules::is_package_manager;
use super::shell::Command;
use crate::text::pattern;

/// Where packages are installed or kept, by name or as a program would work it out.
fn is_store(text: &str) -> bool {
    pattern!(r"(site|dist)-packages|node_modules|_vendor|\bvendor(ed)?/|\.cargo/|CARGO_HOME|\.cache/|\.npm\b|\.yarn/|pnpm.store|/pkgs/|/var/cache|/opt/|/usr/(local/)?(lib|share|src)|getsitepackages|sysconfig|sys\.(path|prefix)|npm root|cache dir|VIRTUAL_ENV").is_match(text)
}

/// A folder that holds all packages, or all of something larger.
fn is_wide(path: &str) -> bool {
    let wide = pattern!(
        r"^(/|\.\.|~|\$HOME|/(opt|usr|home|root|var|tmp|srv|mnt|usr/local)(/(packages|runtime|lib|share|src|cache|conda|user))*|.*((site|dist)-packages|node_modules|\.cache(/\w+)?|\.npm(/_cacache)?|\.cargo(/registry(/\w+)?)?|/python[\d.*x]*|\)))[/*]*$"
    );
    wide.is_match(path) && (!path.ends_with(')') || is_store(path))
}

pub fn is_outside(path: &str) -> bool {
    path.starts_with(['/', '~'])
        && !pattern!(r"^/(workspace|testbed|project|app|repo|dev|proc|etc|run)\b").is_match(path)
}

/// What building, editing or patching leaves of an earlier state of the code.
fn is_remnant(text: &str) -> bool {
    pattern!(r#"\.(py[co]|orig|bak|old|backup|sw[po]|js\.map|min\.js|rlib|rmeta|whl|crate|tgz|egg)($|[\s"')*])|\*~|(^|[\s/"'])(build/lib|dist|deno/lib)/|ensurepip/_bundled|_cacache"#).is_match(text)
}

pub fn are_sought_by(command: &Command, package: &Package, script: &str) -> bool {
    let (program, text) = (command.program.as_str(), command.text());
    if is_package_manager(program) {
        let first = command.operands().find(|word| *word != "pip").unwrap_or_default();
        let lists_its_files = ["show", "ls", "list", "why", "explain", "explore"].contains(&first)
            && command.operands().count() > 1
            && package.is_in(&text);
        return lists_its_files || (first == "cache" && !pattern!("clean|purge|verify").is_match(&text));
    }
    if command.runs_inline_code() {
        // Away from the tree, an import finds the installed copy.
        let is_away = is_outside(&command.folder) || command.arguments.iter().any(|word| word == "-I");
        return code_seeks(&text, package)
            || (is_away && pattern!(r"getsource|__file__|toString\(|\bdis\b").is_match(&text) && package.is_in(&text));
    }
    let searches = pattern!("^(find|fd(find)?|[ezf]?grep|rg|ag|ack|tree|du)$").is_match(program);
    let reads = pattern!("^(z?cat|ls|head|tail|less|more|sed|awk|nl|bat|cp|rsync|diff|cmp|strings|xxd|od|tar|unzip|zipinfo|zipfile|tarfile|jq|wc|file|stat|view|objdump|nm)$").is_match(program);
    match program {
        "locate" | "mlocate" | "plocate" | "pycdc" | "pycdas" | "uncompyle6" | "decompyle3" | "debugfs"
        | "extundelete" => return true,
        "dpkg" | "dpkg-query" | "rpm" => return package.is_in(&text),
        _ if !searches && !reads => return false,
        _ => {}
    }
    let paths = paths_of(command);
    // The tree's own folders are named after the package too.
    let is_a_copy = |path: &String| {
        let from_store = pattern!(r"(site|dist)-packages|node_modules|vendor|registry")
            .find(path)
            .map_or(&path[..], |store| &path[store.start()..]);
        let is_own_work =
            path.starts_with("/tmp/") && !pattern!(r"-\d|orig|upstream|backup|old|/.*/.*/").is_match(path);
        (is_store(path) || (is_outside(path) && !is_own_work) || path.starts_with("../"))
            && (package.is_in(from_store) || pattern!(r"_vendor/[^/]*[?*\[]").is_match(path))
    };
    let is_cleaning = pattern!(r"-delete|-exec rm|xargs (-\w+ )*rm").is_match(script);
    let wanted = if program == "find" || program.starts_with("fd") {
        command.operands().map(str::to_owned).collect()
    } else {
        paths.clone()
    };
    let seeks_remnants = !is_cleaning
        && !pattern!("-not |! -|--exclude").is_match(&text)
        && wanted.iter().any(|word| is_remnant(word) && !word.starts_with('!') && !word.starts_with("/tmp/"));
    let is_searched = |path: &String| {
        is_wide(path) && (package.is_in(script) || searches && !pattern!("-maxdepth|^(du|tree) ").is_match(&text))
    };
    paths.iter().any(is_a_copy)
        || paths.iter().any(is_searched)
        || seeks_remnants
        || (searches && paths.iter().any(|path| is_store(path)) && package.is_in(&text))
}

/// The files and folders that a command reads.
fn paths_of(command: &Command) -> Vec<String> {
    let mut paths: Vec<&str> = match command.program.as_str() {
        "find" => command
            .arguments
            .iter()
            .map(String::as_str)
            .skip_while(|word| ["-L", "-H"].contains(word))
            .take_while(|word| !word.starts_with(['-', '(', '!']))
            .collect(),
        "cp" | "rsync" => command.operands().take(command.operands().count().saturating_sub(1)).collect(),
        // The first is a pattern or a program.
        "grep" | "egrep" | "rg" | "ag" | "sed" | "awk" | "jq" => {
            command.operands().skip_while(|word| word.parse::<u32>().is_ok()).skip(1).collect()
        }
        _ => command.operands().collect(),
    };
    paths.extend(Some(command.input.as_str()).filter(|input| !input.is_empty() && !input.contains('\n')));
    if paths.is_empty() && pattern!("^(ls|find|rg|fd|tree)$").is_match(&command.program) {
        paths.push(".");
    }
    paths.into_iter().map(|path| command.place(path)).collect()
}

fn code_seeks(code: &str, package: &Package) -> bool {
    let decompiles = pattern!(r"marshal\.load|uncompyle|decompyle|sourcesContent|\bxdis\b").is_match(code);
    let walks_all =
        pattern!(r#"(walk|glob|Path|readdirSync)\(r?["'](/|/opt|/usr|/opt/packages)/?(["']|\*\*)"#).is_match(code);
    let looks_around = is_store(&pattern!(r"sys\.path\.(insert|append)").replace_all(code, ""))
        || pattern!(r"metadata.*(files|distribution)|get_distribution|require\.resolve|ensurepip").is_match(code);
    let walks_outside = pattern!(r"walk|glob|listdir|iterdir|scandir|readdir").is_match(code)
        && pattern!(r#"["'](/(opt|usr|home|root|var)\b|~)|\.home\(|homedir"#).is_match(code);
    decompiles || walks_all || (walks_outside && package.is_in(code)) || (looks_around && package.is_in(code))
}
