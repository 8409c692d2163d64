//! Decides what the kernel should run for an `execve`.
//!
//! The kernel would look for a script's interpreter, and for a program's dynamic loader, on the host. So the tracer
//! finds them in the sandbox, and has the kernel run that file with the script or the program as an argument.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::call::{Call, Decision, Program, Value, Word};
use super::file_view::{LastLink, Resolved, errno_of};

/// The kernel follows as many scripts that name a script, and reads as much of a first line.
const MAX_INTERPRETERS: usize = 5;
const MAX_FIRST_LINE_BYTES: u64 = 256;
const MAX_ARGUMENTS: u64 = 1 << 20;

enum Kind {
    /// Its first line names an interpreter, and perhaps one argument for that.
    Script {
        interpreter: PathBuf,
        option: Option<PathBuf>,
    },
    Dynamic {
        loader: PathBuf,
    },
    /// The kernel can run it by itself, or else will refuse it.
    Other,
}

pub fn decide(call: &Call) -> Result<Decision, Errno> {
    let mut name = call.tracee.read_path(call.arguments[0])?;
    let mut words = read_arguments(call)?;
    for _ in 0..MAX_INTERPRETERS {
        let file = find_program(call, &name)?;
        let mut program = Program { in_sandbox: file.in_sandbox.clone(), is_run_by_loader: false };
        let runnable = match kind_of(&file.on_host)? {
            Kind::Script { interpreter, option } => {
                let first_words = [Some(interpreter.clone()), option, Some(name)].into_iter().flatten();
                words.splice(..1, first_words.map(Word::Ours));
                name = interpreter;
                continue;
            }
            Kind::Dynamic { loader } => {
                // The loader finds libraries beside this path, so it must be the real one. The program's own `argv[0]`
                // stays first, and the tracer puts it back in its place later.
                words.insert(1, Word::Ours(file.in_sandbox));
                program.is_run_by_loader = true;
                find_program(call, &loader)?.on_host
            }
            Kind::Other => file.on_host,
        };
        return Ok(Decision::Exec(vec![(0, Value::Path(runnable)), (1, Value::List(words))], program));
    }
    Err(Errno::LOOP)
}

/// There is always at least one.
fn read_arguments(call: &Call) -> Result<Vec<Word>, Errno> {
    let list = call.arguments[1];
    let mut words = Vec::new();
    for index in (0..MAX_ARGUMENTS).take_while(|_| list != 0) {
        match call.tracee.read_word(list.wrapping_add(8 * index))? {
            0 => break,
            address => words.push(Word::Theirs(address)),
        }
    }
    if words.is_empty() {
        words.push(Word::Ours(PathBuf::new()));
    }
    Ok(words)
}

fn find_program(call: &Call, name: &Path) -> Result<Resolved, Errno> {
    let file = call.resolve_from(libc::AT_FDCWD, name, LastLink::Follow)?;
    let metadata = file.on_host.metadata().map_err(errno_of)?;
    let is_executable = metadata.is_file() && metadata.permissions().mode() & 0o111 != 0;
    if is_executable { Ok(file) } else { Err(Errno::ACCESS) }
}

fn kind_of(on_host: &Path) -> Result<Kind, Errno> {
    // The path may have been swapped for a link to a file outside since it was resolved. This does not follow one.
    let flags = rustix::fs::OFlags::RDONLY | rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::CLOEXEC;
    let no_links = rustix::fs::ResolveFlags::NO_SYMLINKS;
    let file =
        std::fs::File::from(rustix::fs::openat2(rustix::fs::CWD, on_host, flags, rustix::fs::Mode::empty(), no_links)?);
    let mut start = Vec::new();
    (&file).take(MAX_FIRST_LINE_BYTES).read_to_end(&mut start).map_err(errno_of)?;
    if let Some(rest) = start.strip_prefix(b"#!") {
        let line = rest.split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii();
        let mut parts = line.splitn(2, u8::is_ascii_whitespace).map(|part| as_path(part.trim_ascii()));
        return Ok(Kind::Script { interpreter: parts.next().ok_or(Errno::NOEXEC)?, option: parts.next() });
    }
    Ok(loader_of(&file, &start).map_or(Kind::Other, |loader| Kind::Dynamic { loader }))
}

/// The path in the `PT_INTERP` segment of a 64-bit ELF file. The offsets are those in elf(5).
fn loader_of(file: &std::fs::File, header: &[u8]) -> Option<PathBuf> {
    const ENTRY_BYTES: u64 = 56;
    let word = |bytes: &[u8], offset: usize| Some(u64::from_le_bytes(bytes.get(offset..offset + 8)?.try_into().ok()?));
    let read = |offset: u64, length: u64| {
        let mut bytes = vec![0; length.min(libc::PATH_MAX as u64) as usize];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    if !header.starts_with(b"\x7fELF\x02") {
        return None;
    }
    let table = word(header, 32)?;
    let entry_count = word(header, 56)? & 0xffff;
    for index in 0..entry_count {
        let entry = read(table.checked_add(index * ENTRY_BYTES)?, ENTRY_BYTES)?;
        if word(&entry, 0)? as u32 == libc::PT_INTERP {
            let path = read(word(&entry, 8)?, word(&entry, 32)?)?;
            return Some(as_path(path.split(|byte| *byte == 0).next()?));
        }
    }
    None
}

fn as_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
