//! From C to an executable, and the cache around the whole pipeline.

use std::borrow::Borrow;
use std::path::PathBuf;

use sigmac_emit::{FileKind, HOST_FILE, Host, SourceFile};
use sigmac_toolchain::{Kind, Mpi, Object, Optimization, Source};

use super::{Driver, Loaded};
use crate::{Result, messages};

impl Driver {
    /// The built program, in the cache. If nothing has changed, only the preprocessor runs.
    pub fn executable(&self) -> Result<PathBuf> {
        let (toolchain, mpi) = (self.toolchain()?, self.mpi()?);
        let build = || self.link_program(mpi.as_ref(), || self.load());
        if self.job.is_preesm() {
            // Only loading tells which files it is made of. Its objects and their link are cached all the same.
            return build();
        }
        if self.job.debugging.dump.is_some() {
            // The passes must run to be seen.
            return build();
        }
        let mut key = toolchain.key();
        key.add(format!(
            "{:?}",
            (&self.job, self.job.cores(), &self.timings, &self.tuning, &self.architecture, &mpi)
        ));
        for input in &self.job.inputs {
            key.add(toolchain.preprocess(input, &[])?);
        }

        if let Some(entry) = toolchain.recall(&key) {
            let (said, stream_inputs) = split_note(&entry.messages);
            self.stream_inputs.replace(stream_inputs);
            self.check_tap_files()?;
            messages::replay(said);
            return Ok(entry.path);
        }
        // What has been said so far is said again without the cache.
        let said = self.warnings().len();
        let executable = build()?;
        let shown: String = self.warnings()[said..].iter().map(messages::render).collect();
        toolchain.remember(&key, &executable, &note(&shown, &self.stream_inputs.borrow()))?;
        Ok(executable)
    }

    /// The executable of what `load` returns, for the job's back end.
    pub fn link_program<L: Borrow<Loaded>>(
        &self,
        mpi: Option<&Mpi>,
        load: impl FnOnce() -> Result<L>,
    ) -> Result<PathBuf> {
        if let Some(mpi) = mpi {
            let loaded = load()?;
            return self.link_ranks(mpi, |reserved| self.translate_to_ranks(loaded.borrow(), reserved));
        }
        self.link(|| self.translate(load()?.borrow()))
    }

    /// Compiles and links what `generate` returns.
    pub fn link(&self, generate: impl FnOnce() -> Result<Vec<SourceFile>>) -> Result<PathBuf> {
        let executable = self.toolchain()?.link(&self.objects(&[], generate)?)?;
        self.warn(Vec::new());
        Ok(executable)
    }

    /// Compiles what `generate` returns. The runtime is compiled meanwhile, if it is not cached.
    pub(super) fn objects(
        &self,
        flags: &[&str],
        generate: impl FnOnce() -> Result<Vec<SourceFile>>,
    ) -> Result<Vec<Object>> {
        let (toolchain, product) = (self.toolchain()?, self.product()?);
        let mut runtime = product.runtime();
        runtime.extend((product.host() == Host::Board).then(|| SourceFile::of_runtime(HOST_FILE)));
        let headers: Vec<_> = runtime.iter().filter(|file| file.kind == FileKind::Header).cloned().collect();
        std::thread::scope(|scope| {
            let runtime = scope.spawn(|| toolchain.compile_with(&sources(runtime), flags));
            let probes = product.stack_flags(toolchain.predefined("__clang__").is_some());
            let own_flags = [flags, probes].concat();
            let own = toolchain.compile_with(&sources(generate()?.into_iter().chain(headers)), &own_flags)?;
            Ok([own, runtime.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?].concat())
        })
    }
}

/// What a cached build keeps besides the program: its messages, a zero byte, and its readers' paths as JSON.
fn note(shown: &str, stream_inputs: &[PathBuf]) -> Vec<u8> {
    format!("{shown}\0{}", serde_json::json!(stream_inputs)).into()
}

fn split_note(note: &[u8]) -> (&[u8], Vec<PathBuf>) {
    let (said, paths) = note.split_at(note.iter().rposition(|&byte| byte == 0).unwrap_or(note.len()));
    (said, paths.get(1..).and_then(|paths| serde_json::from_slice(paths).ok()).unwrap_or_default())
}

/// The files as the C compiler shall take them.
pub(super) fn sources(files: impl IntoIterator<Item = SourceFile>) -> Vec<Source> {
    let source = |SourceFile { name, text, kind }| {
        let (kind, optimization) = match kind {
            FileKind::Unit => (Kind::Preprocessed, Optimization::Full),
            FileKind::Tables => (Kind::C, Optimization::None),
            FileKind::Nests => (Kind::C, Optimization::OfNests),
            FileKind::Runtime => (Kind::C, Optimization::Moderate),
            FileKind::Header => (Kind::Header, Optimization::None),
        };
        Source { name, text, kind, optimization }
    };
    files.into_iter().map(source).collect()
}
