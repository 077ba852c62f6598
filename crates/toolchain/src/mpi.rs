//! The system's MPI. Its wrapper of the C compiler tells the flags, so that the compiler stays the user's.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sigmac_graph::Diagnostic;

use crate::{Options, messages};

#[derive(Clone, Debug)]
pub struct Mpi {
    pub compile_flags: Vec<String>,
    library_directories: Vec<String>,
    link_flags: Vec<String>,
    /// The command that starts programs of this MPI.
    pub mpirun: PathBuf,
}

impl Mpi {
    pub fn find() -> Result<Self, Diagnostic> {
        let wrapper = std::env::var_os("MPICC").filter(|name| !name.is_empty()).unwrap_or("mpicc".into());
        let name = wrapper.display();
        let advise = |error: Diagnostic| {
            error.help(
                "install Open MPI or MPICH, as with `apt install openmpi-bin libopenmpi-dev`, \
                 or name its mpicc in the environment variable MPICC",
            )
        };
        let shown = Command::new(&wrapper).arg("-show").stdin(Stdio::null()).output().map_err(|error| {
            advise(Diagnostic::error(format!("--backend mpi needs MPI, and cannot run `{name}`: {error}")))
        })?;
        let words = shlex::split(&String::from_utf8_lossy(&shown.stdout)).filter(|_| shown.status.success());
        let failure = || advise(messages::failure(&format!("`{name} -show` failed"), &shown.stderr));
        let mut mpi = Self {
            compile_flags: Vec::new(),
            library_directories: Vec::new(),
            link_flags: Vec::new(),
            mpirun: mpirun_beside(wrapper.as_ref()),
        };
        mpi.take_flags(words.ok_or_else(failure)?);
        Ok(mpi)
    }

    /// The command starts with a compiler, which may be several words with options of their own.
    fn take_flags(&mut self, command: Vec<String>) {
        let mut words = command.into_iter().skip(1);
        while let Some(mut word) = words.next() {
            if ["-I", "-D", "-L", "-l"].contains(&word.as_str()) {
                word.extend(words.next());
            }
            match word.split_at_checked(2) {
                Some(("-I" | "-D", _)) => self.compile_flags.push(word),
                Some(("-L", directory)) => self.library_directories.push(directory.to_owned()),
                Some(("-l", _)) => self.link_flags.push(word),
                _ if word == "-isystem" => self.compile_flags.extend([word].into_iter().chain(words.next())),
                _ if word == "-Xlinker" => self.link_flags.extend([word].into_iter().chain(words.next())),
                _ if word.starts_with("-Wl,") || is_library(&word) => self.link_flags.push(word),
                // The rest is how MPI itself was compiled, which must not change the user's code.
                _ => {}
            }
        }
    }

    pub fn add_libraries(&self, options: &mut Options) {
        options.library_directories.extend_from_slice(&self.library_directories);
        options.flags.extend_from_slice(&self.link_flags);
    }
}

/// As `/opt/lib/libmpi.so.40` is, and `LD_PRELOAD=/lib/x.so` is not.
fn is_library(word: &str) -> bool {
    let name =
        word.rsplit('/').next().unwrap_or(word).trim_end_matches(|it: char| it == '.' || it.is_ascii_digit());
    [".a", ".so", ".dylib", ".o"].iter().any(|suffix| name.ends_with(suffix)) && Path::new(word).is_file()
}

/// `/opt/bin/mpicc.mpich` gives `/opt/bin/mpirun.mpich`.
fn mpirun_beside(wrapper: &Path) -> PathBuf {
    let suffix = wrapper.file_name().and_then(|name| name.to_str()?.strip_prefix("mpicc")).unwrap_or("");
    let path = wrapper.with_file_name(format!("mpirun{suffix}"));
    let is_bare = path.components().count() == 1;
    if is_bare { path } else { std::path::absolute(&path).unwrap_or(path) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_of_several_words_is_left_out() {
        let library = tempfile::Builder::new().suffix(".so.40").tempfile().unwrap();
        let library = library.path().to_str().unwrap();
        let command = "env -u A B=b.so /bin/sh cc -target x -I/i -isystem /s -L /l -Xlinker -rpath -Xlinker /l -O2 -lmpi";
        let (compile_flags, library_directories, link_flags, mpirun) = Default::default();
        let mut mpi = Mpi { compile_flags, library_directories, link_flags, mpirun };
        mpi.take_flags(command.split(' ').chain([library]).map(String::from).collect());
        assert_eq!(mpi.compile_flags, ["-I/i", "-isystem", "/s"]);
        assert_eq!(mpi.library_directories, ["/l"]);
        assert_eq!(mpi.link_flags, ["-Xlinker", "-rpath", "-Xlinker", "/l", "-lmpi", library]);
    }

    #[test]
    fn mpirun_is_named_as_its_mpicc_is() {
        let found = ["mpicc", "mpicc.mpich", "/opt/mpi/bin/mpicc"].map(|name| mpirun_beside(name.as_ref()));
        assert_eq!(found, ["mpirun", "mpirun.mpich", "/opt/mpi/bin/mpirun"].map(PathBuf::from));
    }
}
