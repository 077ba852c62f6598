//! Shows the maps the start of their inputs, for the library's `_probe` functions. No byte is taken from a pipe.
//!
//! The questions and answers make a transcript. A cached build holds for any inputs that give the same answers.
//!
//! A question is an offset, or -1 for the file's size, then a path's length and the path. An answer is a length and
//! so many bytes, which are a message if the length is negative. Numbers have 64 bits.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// So far, an answer has one byte. Then the transcript holds nothing that follows a header.
const EXACT_BYTES: u64 = 1024;
const BLOCK_BYTES: usize = 1 << 16;
/// The most that Linux lets a user's pipe hold, by default.
const WIDE_PIPE_BYTES: i32 = 1 << 20;

#[derive(Debug, Default)]
pub struct Probes(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    may_open_pipes: bool,
    inputs: BTreeMap<PathBuf, Input>,
    transcript: Vec<u8>,
    is_long: bool,
}

#[derive(Debug)]
struct Input {
    file: File,
    /// Of a file that can seek. Any other shows only its start, which is kept here.
    origin: Option<u64>,
    start: Vec<u8>,
}

impl Probes {
    /// For a process that will become the program. A named pipe loses its bytes when its last reader goes.
    pub fn allow_named_pipes(&self) {
        self.state().may_open_pipes = true;
    }

    /// Gives the command a socket, whose number is its next argument, and answers until it closes that.
    pub fn serve(self: &Arc<Self>, command: &mut Command) -> io::Result<()> {
        let ((ours, theirs), probes) = (UnixStream::pair()?, self.clone());
        command.arg(theirs.as_raw_fd().to_string());
        // SAFETY: `fcntl` may be called between `fork` and `exec`.
        unsafe { command.pre_exec(move || Ok(_ = libc::fcntl(theirs.as_raw_fd(), libc::F_SETFD, 0))) };
        std::thread::Builder::new().spawn(move || probes.answer_all(&ours)).map(drop)
    }

    fn answer_all(&self, mut socket: &UnixStream) {
        while let Ok((offset, path)) = read_question(&mut socket) {
            let mut state = self.state();
            let answer = state.answer(offset, &path);
            let name = path.as_os_str().as_bytes();
            state.is_long |= offset >= EXACT_BYTES as i64;
            if !state.is_long {
                let numbers = [offset, name.len() as i64].map(i64::to_ne_bytes);
                state.transcript.extend([numbers.as_flattened(), name, &answer].concat());
            }
            if socket.write_all(&answer).is_err() {
                return;
            }
        }
    }

    /// `None` if it is too long to keep.
    pub(crate) fn transcript(&self) -> Option<Vec<u8>> {
        Some(self.state()).filter(|state| !state.is_long).map(|state| state.transcript.clone())
    }

    /// It stops at the first other answer, and so waits for no byte that the maps would not.
    pub(crate) fn agree_with(&self, mut transcript: &[u8]) -> bool {
        while let Ok((offset, path)) = read_question(&mut transcript) {
            match transcript.strip_prefix(&self.state().answer(offset, &path)[..]) {
                Some(rest) => transcript = rest,
                None => return false,
            }
        }
        true
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.state().inputs.keys().filter(|&path| path != "-").cloned().collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_question(source: &mut impl Read) -> io::Result<(i64, PathBuf)> {
    let mut numbers = [[0; 8]; 2];
    source.read_exact(numbers.as_flattened_mut())?;
    let ([offset, length], mut path) = (numbers.map(i64::from_ne_bytes), Vec::new());
    source.take(length as u64).read_to_end(&mut path)?;
    Ok((offset, OsStr::from_bytes(&path).into()))
}

impl State {
    fn answer(&mut self, offset: i64, path: &Path) -> Vec<u8> {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        let opened = match self.inputs.entry(path.to_owned()) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => Input::open(path, self.may_open_pipes).map(|input| entry.insert(input)),
        };
        let bytes = opened.map_err(|error| format!("cannot open {name}: {error}")).and_then(|input| {
            let bytes = u64::try_from(offset).map_or(input.size(), |offset| input.bytes_at(offset));
            bytes.map_err(|error| format!("cannot read {name}: {error}"))
        });
        match bytes {
            Ok(bytes) => [&(bytes.len() as i64).to_ne_bytes()[..], &bytes].concat(),
            Err(text) => [&(-(text.len() as i64)).to_ne_bytes()[..], text.as_bytes()].concat(),
        }
    }
}

impl Input {
    fn open(path: &Path, may_open_pipes: bool) -> io::Result<Self> {
        let is_named_pipe = path != "-" && path.metadata()?.file_type().is_fifo();
        if is_named_pipe && !may_open_pipes {
            return Err(io::Error::other(
                "it is a pipe, which only `sigmac run` can probe without losing its bytes",
            ));
        }
        let mut file =
            if path == "-" { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
        if file.is_terminal() {
            return Err(io::Error::other("it is a terminal, and has no header to probe"));
        }
        if is_named_pipe {
            // SAFETY: it only lets our descriptor outlive `exec`.
            unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFD, 0) };
        }
        Ok(Self { origin: file.stream_position().ok(), file, start: Vec::new() })
    }

    /// 0 if it is unknown.
    fn size(&self) -> io::Result<Vec<u8>> {
        let length = self.file.metadata()?.len();
        Ok(self.origin.map_or(0, |origin| length.saturating_sub(origin)).to_ne_bytes().into())
    }

    /// None at the end.
    fn bytes_at(&mut self, offset: u64) -> io::Result<Vec<u8>> {
        let most = if offset < EXACT_BYTES { 1 } else { BLOCK_BYTES };
        let Some(origin) = self.origin else {
            self.wait_for(offset as usize)?;
            return Ok(self.start.iter().skip(offset as usize).take(most).copied().collect());
        };
        let mut bytes = vec![0; most];
        let count = self.file.read_at(&mut bytes, origin + offset)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Until `start` has that byte, or the writer has gone.
    fn wait_for(&mut self, offset: usize) -> io::Result<()> {
        let (fd, is_pipe) = (self.file.as_raw_fd(), self.file.metadata()?.file_type().is_fifo());
        // SAFETY: these only get and set the capacity of a pipe.
        let capacity =
            || if is_pipe { unsafe { libc::fcntl(fd, libc::F_GETPIPE_SZ) as usize } } else { BLOCK_BYTES };
        let widen = |fd| unsafe { libc::fcntl(fd, libc::F_SETPIPE_SZ, WIDE_PIPE_BYTES) };
        while offset >= self.start.len() {
            // A pipe's pages may be only half full, and then its writer waits for us.
            if offset >= capacity() / 2 && (widen(fd) < 0 || offset >= capacity() / 2) {
                return Err(io::Error::other("its header is too long to wait in a pipe; give a file"));
            }
            let mut request = libc::pollfd { fd, events: libc::POLLIN | libc::POLLRDHUP, revents: 0 };
            let (mut copy, sink) = io::pipe()?;
            self.start = vec![0; capacity()];
            // SAFETY: the kernel writes only to `request`, and to `start` within its length.
            let count = unsafe {
                libc::poll(&mut request, 1, -1);
                libc::fcntl(sink.as_raw_fd(), libc::F_SETPIPE_SZ, capacity() as i32);
                match is_pipe {
                    true => libc::tee(fd, sink.as_raw_fd(), self.start.len(), 0),
                    false => libc::recv(fd, self.start.as_mut_ptr().cast(), self.start.len(), libc::MSG_PEEK),
                }
            };
            self.start.truncate(count.max(0) as usize);
            if count < 0 {
                return Err(io::Error::last_os_error());
            }
            if is_pipe {
                copy.read_exact(&mut self.start)?;
            }
            if offset < self.start.len() || request.revents & (libc::POLLHUP | libc::POLLRDHUP) != 0 {
                break;
            }
            // Nothing tells when a pipe that has bytes gets more.
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}
