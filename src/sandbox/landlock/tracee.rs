//! Reads and changes one stopped thread of a sandbox, through ptrace.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use libc::{c_uint, c_void, iovec, user_regs_struct};
use rustix::io::Errno;

use super::file_view::errno_of;

const PAGE_BYTES: u64 = 4096;
const MAX_PATH_BYTES: usize = 4096;

/// A thread that we trace, by its id.
#[derive(Clone, Copy)]
pub struct Tracee(pub i32);

/// A thread's registers, as they are while it makes a system call on x86-64.
#[derive(Clone, Copy)]
pub struct Registers(pub user_regs_struct);

impl Registers {
    pub fn call(&self) -> i64 {
        self.0.orig_rax as i64
    }

    pub fn arguments(&self) -> [u64; 6] {
        [self.0.rdi, self.0.rsi, self.0.rdx, self.0.r10, self.0.r8, self.0.r9]
    }

    pub fn set_arguments(&mut self, arguments: [u64; 6]) {
        [self.0.rdi, self.0.rsi, self.0.rdx, self.0.r10, self.0.r8, self.0.r9] = arguments;
    }

    /// Makes the kernel skip the call, and give this result.
    pub fn answer(&mut self, result: Result<u64, Errno>) {
        self.0.orig_rax = u64::MAX;
        self.0.rax = result.unwrap_or_else(|errno| -i64::from(errno.raw_os_error()) as u64);
    }

    /// Makes the thread repeat the call that it had begun with these registers.
    pub fn rewind(&mut self) {
        const SYSCALL_INSTRUCTION_BYTES: u64 = 2;
        self.0.rax = self.0.orig_rax;
        self.0.rip -= SYSCALL_INSTRUCTION_BYTES;
    }
}

fn checked(result: i64) -> Result<i64, Errno> {
    if result < 0 { Err(errno_of(std::io::Error::last_os_error())) } else { Ok(result) }
}

impl Tracee {
    /// Makes a request whose data is a number: to attach with options, or to go on with a signal.
    pub fn request(self, request: c_uint, data: i32) -> Result<(), Errno> {
        // SAFETY: these requests read and write none of our memory.
        checked(unsafe { libc::ptrace(request, self.0, 0_usize, data as usize) }).map(drop)
    }

    pub fn registers(self) -> Result<Registers, Errno> {
        // SAFETY: the struct holds only numbers, and the request fills exactly one of it.
        unsafe {
            let mut registers: user_regs_struct = std::mem::zeroed();
            checked(libc::ptrace(libc::PTRACE_GETREGS, self.0, 0_usize, &raw mut registers))?;
            Ok(Registers(registers))
        }
    }

    pub fn set_registers(self, registers: &Registers) -> Result<(), Errno> {
        // SAFETY: the request reads exactly one such struct.
        checked(unsafe { libc::ptrace(libc::PTRACE_SETREGS, self.0, 0_usize, &raw const registers.0) }).map(drop)
    }

    /// After a fork, the child's id. After an exec, the id that the thread had before.
    pub fn id_in_event(self) -> Result<i32, Errno> {
        let mut id: u64 = 0;
        // SAFETY: the request writes one word.
        checked(unsafe { libc::ptrace(libc::PTRACE_GETEVENTMSG, self.0, 0_usize, &raw mut id) })?;
        Ok(id as i32)
    }

    pub fn read(self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; length];
        let ours = iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = iovec { iov_base: address as *mut c_void, iov_len: length };
        // SAFETY: `ours` is exactly our buffer, and the kernel checks the other address.
        let copied = unsafe { libc::process_vm_readv(self.0, &ours, 1, &theirs, 1, 0) };
        if copied == length as isize { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> Result<(), Errno> {
        let ours = iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let theirs = iovec { iov_base: address as *mut c_void, iov_len: bytes.len() };
        // SAFETY: `ours` is exactly our buffer, which is only read, and the kernel checks the other address.
        let copied = unsafe { libc::process_vm_writev(self.0, &ours, 1, &theirs, 1, 0) };
        if copied == bytes.len() as isize { Ok(()) } else { Err(Errno::FAULT) }
    }

    pub fn read_word(self, address: u64) -> Result<u64, Errno> {
        let bytes = self.read(address, size_of::<u64>())?;
        Ok(u64::from_ne_bytes(bytes.try_into().expect("one word was read")))
    }

    /// Reads page by page, since the next page may not be there.
    pub fn read_path(self, address: u64) -> Result<PathBuf, Errno> {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_PATH_BYTES {
            let next = address.wrapping_add(bytes.len() as u64);
            let chunk = self.read(next, (PAGE_BYTES - next % PAGE_BYTES) as usize)?;
            let end = chunk.iter().position(|byte| *byte == 0);
            bytes.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(bytes).into());
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The link in the host's `/proc` to what a descriptor refers to. `AT_FDCWD` stands for the working folder.
    pub fn descriptor_link(self, descriptor: i32) -> PathBuf {
        if descriptor == libc::AT_FDCWD {
            return format!("/proc/{}/cwd", self.0).into();
        }
        format!("/proc/{}/fd/{descriptor}", self.0).into()
    }
}

/// Waits until any traced thread or child stops or ends. Returns it with its raw status, or `None` once there are none.
pub fn wait_for_any() -> Option<(Tracee, i32)> {
    loop {
        let mut status = 0;
        // SAFETY: the call writes one number.
        match checked(unsafe { libc::waitpid(-1, &mut status, libc::__WALL) }.into()) {
            Ok(id) => return Some((Tracee(id as i32), status)),
            Err(Errno::INTR) => {}
            Err(_) => return None,
        }
    }
}

/// The signal may be any number, or 0 to send none. A negative id is that of a group.
pub fn send_signal(id: i32, signal: i32) -> Result<(), Errno> {
    // SAFETY: the call takes no pointer.
    checked(unsafe { libc::kill(id, signal) }.into()).map(drop)
}
