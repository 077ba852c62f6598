//! What commands write. A file appears whole or not at all, and never in the place of an input.

use std::ffi::{CStr, CString};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use sigmac_graph::Diagnostic;
use tempfile::NamedTempFile;

use crate::Result;
use crate::arguments::has_extension;

const OPEN_FILES: &str = "/proc/self/fd";

/// A path that may be written.
#[derive(Clone)]
pub struct Destination(PathBuf);

/// A whole file that nobody sees yet. Files that belong together are all drafted before any is published.
#[must_use]
pub struct Draft {
    destination: Destination,
    /// Where symbolic links lead.
    path: PathBuf,
    storage: Storage,
}

enum Storage {
    /// It leaves nothing behind if we are killed, but not every file system has these.
    Nameless(File),
    Temporary(NamedTempFile),
    /// A device or a pipe.
    InPlace(File),
}

impl Destination {
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        check_is_no_input(path, inputs)?;
        let destination = Self(path.to_owned());
        if path.is_dir() {
            return Err(destination.failure(&io::ErrorKind::IsADirectory.into()));
        }
        fs::metadata(directory_of(path)).map_err(|error| destination.failure(&error))?;
        Ok(destination)
    }

    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.draft(contents)?.publish()
    }

    pub fn draft(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Draft> {
        self.fill(0o666, contents)
    }

    /// It is executable if the original is.
    pub fn draft_copy(&self, original: &Path) -> Result<Draft> {
        let is_executable = fs::metadata(original).is_ok_and(|file| file.mode() & 0o100 != 0);
        self.fill(if is_executable { 0o777 } else { 0o666 }, |out| {
            io::copy(&mut File::open(original)?, out).map(drop)
        })
    }

    fn fill(&self, mode: u32, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Draft> {
        let path = follow_links(&self.0);
        let fill = || {
            let old = fs::metadata(&path).ok().filter(fs::Metadata::is_file);
            // Whoever opened the draft before it had the old file's mode could go on reading it.
            let storage = Storage::for_path(&path, if old.is_some() { mode & 0o700 } else { mode })?;
            if let Some(old) = old {
                inherit_access(storage.file(), &path, &old, mode & 0o100 != 0);
            }
            let mut out = BufWriter::new(storage.file());
            contents(&mut out).and_then(|()| out.flush())?;
            drop(out);
            Ok(storage)
        };
        let storage = fill().map_err(|error| self.failure(&error))?;
        Ok(Draft { destination: self.clone(), path, storage })
    }

    fn failure(&self, error: &io::Error) -> crate::Failure {
        Diagnostic::error(format!("cannot write {}: {error}", self.0.display())).into()
    }
}

impl Draft {
    pub fn publish(self) -> Result<()> {
        let named = match self.storage {
            Storage::Nameless(file) => tempfile::Builder::new()
                .make_in(directory_of(&self.path), |name| give_name(&file, name))
                .map(NamedTempFile::into_temp_path),
            Storage::Temporary(file) => Ok(file.into_temp_path()),
            Storage::InPlace(_) => return Ok(()),
        };
        named
            .and_then(|named| named.persist(&self.path).map_err(|failed| failed.error))
            .map_err(|error| self.destination.failure(&error))
    }
}

impl Storage {
    fn for_path(path: &Path, mode: u32) -> io::Result<Self> {
        if path.exists() && !path.is_file() {
            return File::options().write(true).open(path).map(Self::InPlace);
        }
        match File::options().write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(directory_of(path)) {
            Ok(file) if Path::new(OPEN_FILES).is_dir() => Ok(Self::Nameless(file)),
            _ => tempfile::Builder::new()
                .permissions(Permissions::from_mode(mode))
                .tempfile_in(directory_of(path))
                .map(Self::Temporary),
        }
    }

    fn file(&self) -> &File {
        match self {
            Self::Nameless(file) | Self::InPlace(file) => file,
            Self::Temporary(file) => file.as_file(),
        }
    }
}

/// A replacement is open to nobody whom the old file was not. Some file systems have no owners or modes to set.
fn inherit_access(file: &File, path: &Path, old: &fs::Metadata, is_executable: bool) {
    let mut mode = old.mode() & if is_executable { 0o777 } else { 0o666 };
    if is_executable && mode & 0o100 == 0 {
        mode |= (mode & 0o444) >> 2;
    }
    if fchown(file, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(file, None, Some(old.gid())))
        .is_err()
    {
        // Our own group gets what others had.
        mode = mode & !0o070 | (mode & 0o007) << 3;
    }
    if !copy_access_list(path, file) {
        mode &= 0o700;
    }
    file.set_permissions(Permissions::from_mode(mode)).ok();
}

/// With an access control list, the mode's bits for the group apply to all whom the list names. So the file must have
/// the old one's list, and not the directory's default. False if it cannot.
fn copy_access_list(from: &Path, to: &File) -> bool {
    const NAME: &CStr = c"system.posix_acl_access";
    let Ok(from) = CString::new(from.as_os_str().as_encoded_bytes()) else { return false };
    let (mut list, to) = (vec![0u8; 1 << 16], to.as_raw_fd());
    // SAFETY: the strings and the list outlive the calls, and no size exceeds the list's.
    let result = unsafe {
        match libc::getxattr(from.as_ptr(), NAME.as_ptr(), list.as_mut_ptr().cast(), list.len()) {
            size @ 0.. => libc::fsetxattr(to, NAME.as_ptr(), list.as_ptr().cast(), size as usize, 0),
            _ => libc::fremovexattr(to, NAME.as_ptr()),
        }
    };
    result == 0 || matches!(io::Error::last_os_error().raw_os_error(), Some(libc::ENODATA | libc::ENOTSUP))
}

/// Also to a file that is yet to be made.
fn follow_links(path: &Path) -> PathBuf {
    let is_missing = fs::metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    match fs::read_link(path) {
        Ok(target) if is_missing => follow_links(&directory_of(path).join(target)),
        _ => fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
    }
}

/// Links count as the files that they lead to, and the file on standard input is an input too.
pub fn check_is_no_input(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    let mut inputs = inputs.iter().map(PathBuf::as_path).chain([Path::new("/dev/stdin")]);
    let fault = match output.is_file() {
        true if inputs.any(|input| identity(input) == identity(output)) => "is also an input",
        // As after `sigmac build -o *.sc`.
        true if has_extension(output, "sc") => "is a ΣC source",
        _ => return Ok(()),
    };
    Err(Diagnostic::error(format!("the output {} {fault}", output.display()))
        .help("choose another name")
        .into())
}

fn give_name(file: &File, name: &Path) -> io::Result<()> {
    let from = CString::new(format!("{OPEN_FILES}/{}", file.as_raw_fd()))?;
    let to = CString::new(name.as_os_str().as_encoded_bytes())?;
    // SAFETY: both strings outlive the call.
    match unsafe {
        libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW)
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn create_directory(path: &Path) -> Result<()> {
    let failure =
        |error| Diagnostic::error(format!("cannot create the directory {}: {error}", path.display()));
    Ok(fs::create_dir_all(path).map_err(failure)?)
}

/// Writes to standard output. A reader that has had enough is no error.
pub fn print(text: &str) -> Result<()> {
    // `Stdout` itself passes over the error of a closed descriptor.
    match io::stdout().as_fd().try_clone_to_owned().and_then(|out| File::from(out).write_all(text.as_bytes()))
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {error}")).into())
        }
        _ => Ok(()),
    }
}
