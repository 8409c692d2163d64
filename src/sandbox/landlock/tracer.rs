//! The tracer's main loop: follows every thread of a sandbox from stop to stop, until the command ends.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{getpid, set_child_subreaper};

use super::call::{Call, Decision, Value, Word};
use super::file_view::FileView;
use super::plan::Plan;
use super::threads::{Buffer, Thread, Threads, Unfinished};
use super::tracee::{Registers, Tracee, send_signal, wait_for_any};
use super::{disk_limit, exec, file_calls, metadata, other_calls, start};

const MIN_BUFFER_BYTES: usize = 16 << 10;
/// What a stop at the end of a system call has in place of a signal.
const CALL_RETURNED: i32 = libc::SIGTRAP | 0x80;
/// The list of processes that have ended is looked through once it has this many, or the sandbox is at its limit.
const MAX_UNCHECKED_ENDINGS: usize = 256;

/// Runs the plan's command, and returns its exit status as a shell gives it. No process is left afterwards.
pub fn run(plan: &Plan) -> Result<u8> {
    let view = FileView::new(plan);
    set_child_subreaper(Some(getpid()))?;
    let first = start::start_command(plan, &view)?;
    // The user's Ctrl-C in a terminal is meant for the command, which is in our process group.
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    let mut tracer =
        Tracer { plan, view, threads: Threads::default(), unannounced: HashSet::new(), process_ids: Arc::default() };
    tracer.threads.by_id.insert(first.0, Thread { process_id: first.0, ..Thread::default() });
    tracer.publish_process_ids();
    watch_disk(plan, first, tracer.process_ids.clone());

    let status = loop {
        let (tracee, status) = wait_for_any().context("the sandbox's processes have vanished")?;
        if libc::WIFSTOPPED(status) {
            // This fails only if the thread has just been killed, and then its end is reported next.
            let _ = tracer.handle_stop(tracee, status);
            continue;
        }
        tracer.forget(tracee);
        if tracee.0 == first.0 {
            break if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { 128 + libc::WTERMSIG(status) };
        }
    };
    tracer.end_all();
    Ok(status as u8)
}

/// Ends the command once it has filled a folder, with the words that a full disk would give.
fn watch_disk(plan: &Plan, first: Tracee, process_ids: Arc<Mutex<HashSet<i32>>>) {
    let places = plan.places.clone();
    std::thread::spawn(move || {
        let full = disk_limit::wait_until_exceeded(&places, &process_ids);
        eprintln!("{}: No space left on device", full.in_sandbox.display());
        let _ = send_signal(first.0, libc::SIGKILL);
    });
}

struct Tracer<'a> {
    plan: &'a Plan,
    view: FileView,
    threads: Threads,
    /// New threads that stopped before their parents told us of them. They wait until then.
    unannounced: HashSet<i32>,
    /// A copy for the thread that watches the disk.
    process_ids: Arc<Mutex<HashSet<i32>>>,
}

impl Tracer<'_> {
    fn thread(&mut self, tracee: Tracee) -> &mut Thread {
        self.threads.by_id.entry(tracee.0).or_default()
    }

    fn publish_process_ids(&self) {
        *self.process_ids.lock().expect("no holder panics") = self.threads.process_ids();
    }

    fn forget(&mut self, tracee: Tracee) {
        self.unannounced.remove(&tracee.0);
        if self.threads.by_id.remove(&tracee.0).is_some_and(|thread| thread.process_id == tracee.0) {
            self.threads.ended.insert(tracee.0);
            self.publish_process_ids();
        }
    }

    fn end_all(&mut self) {
        for id in self.threads.by_id.keys().chain(&self.unannounced) {
            let _ = send_signal(*id, libc::SIGKILL);
        }
        // A process that was being forked meanwhile shows up with its first stop.
        while let Some((tracee, status)) = wait_for_any() {
            if libc::WIFSTOPPED(status) {
                let _ = send_signal(tracee.0, libc::SIGKILL);
            }
        }
    }

    fn handle_stop(&mut self, tracee: Tracee, status: i32) -> Result<(), Errno> {
        let signal = libc::WSTOPSIG(status);
        let event = status >> 16;
        if event != libc::PTRACE_EVENT_EXEC && !self.threads.by_id.contains_key(&tracee.0) {
            self.unannounced.insert(tracee.0);
            return Ok(());
        }
        let mut signal_to_deliver = 0;
        match event {
            libc::PTRACE_EVENT_SECCOMP => self.begin_call(tracee)?,
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => self.add_child(tracee)?,
            libc::PTRACE_EVENT_EXEC => self.begin_program(tracee)?,
            // The process has been stopped by a signal, and must stay so until it is sent SIGCONT.
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => return tracee.request(libc::PTRACE_LISTEN, 0),
            libc::PTRACE_EVENT_STOP => {}
            _ if signal == CALL_RETURNED => self.finish_call(tracee)?,
            _ => signal_to_deliver = signal,
        }
        let request = if self.thread(tracee).unfinished.is_some() { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT };
        tracee.request(request, signal_to_deliver)
    }

    fn add_child(&mut self, parent: Tracee) -> Result<(), Errno> {
        let id = parent.id_in_event()?;
        let registers = parent.registers()?;
        let flags = if registers.call() == libc::SYS_clone { registers.arguments()[0] as i32 } else { 0 };
        let mut child = self.thread(parent).clone();
        if flags & libc::CLONE_THREAD == 0 {
            child.process_id = id;
        }
        // After a `vfork` the parent waits, so the two can share a buffer. Others that share memory cannot.
        if flags & libc::CLONE_VM != 0 && flags & libc::CLONE_VFORK == 0 {
            child.buffer = Buffer::default();
        }
        // A child may have been killed, and its end reported, before we hear of its birth.
        if Path::new(&format!("/proc/{id}")).exists() {
            self.threads.by_id.insert(id, child);
        }
        self.publish_process_ids();
        if self.unannounced.remove(&id) {
            let _ = Tracee(id).request(libc::PTRACE_CONT, 0);
        }
        Ok(())
    }

    fn begin_program(&mut self, tracee: Tracee) -> Result<(), Errno> {
        // A thread that runs a new program takes over the id of its process.
        let before = self.threads.by_id.remove(&tracee.id_in_event()?).unwrap_or_default();
        let program = before.next_program.unwrap_or_default();
        // A new program's stack starts with the number of its arguments, and then their addresses.
        let arguments = tracee.registers()?.0.rsp + 8;
        let loaders_arguments = if program.is_run_by_loader { Some(arguments) } else { None };
        *self.thread(tracee) = Thread { process_id: tracee.0, program, loaders_arguments, ..Thread::default() };
        Ok(())
    }

    fn begin_call(&mut self, tracee: Tracee) -> Result<(), Errno> {
        let mut registers = tracee.registers()?;
        let is_at_limit = self.threads.count() >= self.plan.max_processes;
        if self.threads.ended.len() >= MAX_UNCHECKED_ENDINGS || (is_at_limit && !self.threads.ended.is_empty()) {
            self.threads.forget_those_waited_for();
        }
        if registers.call() == libc::SYS_openat {
            self.give_program_its_name(tracee);
        }
        let call = Call {
            number: registers.call(),
            arguments: registers.arguments(),
            tracee,
            threads: &self.threads,
            view: &self.view,
            plan: self.plan,
        };
        let result = match decide(&call) {
            Ok(Decision::Allow) => return Ok(()),
            Ok(Decision::Answer(value)) => Ok(value),
            Ok(Decision::Rewrite(values)) => return self.rewrite(tracee, registers, &values),
            Ok(Decision::Exec(values, program)) => {
                self.thread(tracee).next_program = Some(program);
                return self.rewrite(tracee, registers, &values);
            }
            Err(errno) => Err(errno),
        };
        registers.answer(result);
        tracee.set_registers(&registers)
    }

    /// The loader drops its own `argv[0]`, which is the name that the program was called by, and leaves the program's
    /// real path in that place. Once the loader opens its first file it has taken the path, and the name can go back.
    fn give_program_its_name(&mut self, tracee: Tracee) {
        if let Some(arguments) = self.thread(tracee).loaders_arguments.take()
            && let Ok(name) = tracee.read_word(arguments)
        {
            let _ = tracee.write(arguments + 8, &name.to_ne_bytes());
        }
    }

    /// Puts the values into the thread's buffer, and points the call's arguments at them.
    fn rewrite(&mut self, tracee: Tracee, original: Registers, values: &[(usize, Value)]) -> Result<(), Errno> {
        let thread = self.thread(tracee);
        let mut content = BufferContent { address: thread.buffer.address, bytes: Vec::new() };
        let mut arguments = original.arguments();
        for (position, value) in values {
            arguments[*position] = content.add(value);
        }
        let mut changed = original;
        if content.bytes.len() <= thread.buffer.length && tracee.write(content.address, &content.bytes).is_ok() {
            changed.set_arguments(arguments);
            thread.unfinished = Some(Unfinished::Restore(original));
        } else {
            let length = content.bytes.len().max(MIN_BUFFER_BYTES);
            let protection = (libc::PROT_READ | libc::PROT_WRITE) as u64;
            let kind = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64;
            changed.0.orig_rax = libc::SYS_mmap as u64;
            changed.set_arguments([0, length as u64, protection, kind, u64::MAX, 0]);
            thread.unfinished = Some(Unfinished::Repeat(original, length));
        }
        tracee.set_registers(&changed)
    }

    fn finish_call(&mut self, tracee: Tracee) -> Result<(), Errno> {
        let result = tracee.registers()?.0.rax;
        let thread = self.thread(tracee);
        let registers = match thread.unfinished.take() {
            None => return Ok(()),
            Some(Unfinished::Repeat(mut original, length)) if result as i64 > 0 => {
                thread.buffer = Buffer { address: result, length };
                original.rewind();
                original
            }
            Some(Unfinished::Restore(mut original) | Unfinished::Repeat(mut original, _)) => {
                original.0.rax = result;
                original
            }
        };
        tracee.set_registers(&registers)
    }
}

fn decide(call: &Call) -> Result<Decision, Errno> {
    if call.number == libc::SYS_execve {
        return exec::decide(call);
    }
    file_calls::decide(call).or_else(|| metadata::decide(call)).unwrap_or_else(|| other_calls::decide(call))
}

/// What is to be written at `address` in a thread's memory.
struct BufferContent {
    address: u64,
    bytes: Vec<u8>,
}

impl BufferContent {
    /// Returns the address that the value will have.
    fn add(&mut self, value: &Value) -> u64 {
        let words = match value {
            Value::Path(path) => return self.add_path(path),
            Value::List(words) => words,
        };
        let mut addresses = Vec::new();
        for word in words {
            addresses.push(match word {
                Word::Theirs(address) => *address,
                Word::Ours(path) => self.add_path(path),
            });
        }
        addresses.push(0);
        let list: Vec<u8> = addresses.into_iter().flat_map(u64::to_ne_bytes).collect();
        self.add_bytes(&list)
    }

    fn add_path(&mut self, path: &Path) -> u64 {
        self.add_bytes(&[path.as_os_str().as_bytes(), b"\0"].concat())
    }

    fn add_bytes(&mut self, bytes: &[u8]) -> u64 {
        let address = self.address + self.bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
        address
    }
}
