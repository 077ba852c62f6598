//! Runs builds of one program on the same input. Their streams go to scratch files, never to the user's.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, IsTerminal, PipeReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sigmac_graph::{Diagnostic, Graph, Role};
use tempfile::TempDir;

use crate::arguments::Job;
use crate::driver::Driver;
use crate::units::duration;
use crate::{Failure, Result, child};

/// So much of standard input is kept, since a live stream never ends.
const MOST_INPUT_BYTES: u64 = 256 << 20;
const SHORTEST_USEFUL_RUN: Duration = Duration::from_millis(20);

pub struct Bench {
    job: Job,
    pub arguments: Vec<OsString>,
    /// The streams that the program writes, besides standard output.
    streams: Vec<String>,
    scratch: TempDir,
}

impl Bench {
    /// Its input is empty at first.
    pub fn new(driver: &Driver, graph: &Graph, arguments: &[OsString]) -> Result<Self> {
        let streams = graph.instances.indices().filter_map(|id| match graph.role(id) {
            Role::Writer { stream } if stream != "-" => Some(stream.clone()),
            _ => None,
        });
        let (job, scratch) = (driver.job.clone(), driver.toolchain()?.scratch()?);
        // A sample may end anywhere. A later --pad overrides this.
        let arguments = ["--truncate".into()].into_iter().chain(arguments.iter().cloned()).collect();
        let bench = Self { job, arguments, streams: streams.collect(), scratch };
        bench.new_input()?;
        Ok(bench)
    }

    /// Keeps standard input.
    pub fn take_input(&self) -> Result<()> {
        let most = if io::stdin().is_terminal() { 0 } else { MOST_INPUT_BYTES };
        io::copy(&mut io::stdin().take(most), &mut self.new_input()?).map(drop).map_err(failure)
    }

    /// Keeps standard input as it passes into the pipe that is returned.
    pub fn overhear_input(&self) -> Result<PipeReader> {
        let (mut file, (reader, mut writer)) = (self.new_input()?, io::pipe().map_err(failure)?);
        // It is never joined, since a live stream may keep it waiting after the program has ended.
        std::thread::spawn(move || -> io::Result<()> {
            let (mut stdin, mut kept) = (io::stdin().lock(), 0);
            while let bytes @ [_, ..] = stdin.fill_buf()? {
                let length = bytes.len();
                if kept < MOST_INPUT_BYTES {
                    kept = file.write_all(bytes).map_or(MOST_INPUT_BYTES, |()| kept + length as u64);
                }
                writer.write_all(bytes)?;
                stdin.consume(length);
            }
            Ok(())
        });
        Ok(reader)
    }

    /// Cuts the input to whole records of so many bytes, and repeats it until there are `count`.
    pub fn repeat_input(&self, record_bytes: u64, count: u64) -> Result<()> {
        let (mut bytes, wanted) = (Vec::new(), record_bytes.saturating_mul(count));
        File::open(self.path("input"))
            .and_then(|file| file.take(wanted).read_to_end(&mut bytes))
            .map_err(failure)?;
        bytes.truncate(bytes.len() - bytes.len() % record_bytes.max(1) as usize);
        // Whoever overhears may still be writing to the old file.
        fs::remove_file(self.path("input")).map_err(failure)?;
        let mut file = BufWriter::new(self.new_input()?);
        let copies = if bytes.is_empty() { 0 } else { wanted.div_ceil(bytes.len() as u64) };
        (0..copies).try_for_each(|_| file.write_all(&bytes)).and_then(|()| file.flush()).map_err(failure)
    }

    fn new_input(&self) -> Result<File> {
        File::create(self.path("input")).map_err(failure)
    }

    /// `None` if the run takes longer than `limit`.
    pub fn time(&self, executable: &Path, limit: Duration) -> Result<Option<Duration>> {
        self.run(executable, &vec!["/dev/null".into(); self.streams.len() + 1], limit)
    }

    /// Like [`Bench::time`], but the program writes to files, as it does in earnest.
    pub fn time_writing(&self, executable: &Path, limit: Duration) -> Result<Option<Duration>> {
        // Some file systems write a file to the disk at once if it replaces another.
        self.outputs().iter().for_each(|old| _ = fs::remove_file(old));
        self.run(executable, &self.outputs(), limit)
    }

    /// A warning, if starting the program outweighs the work of such a run.
    pub fn doubt(time: Duration) -> Option<Diagnostic> {
        let message =
            format!("a run takes only {}, so its time is mostly noise", duration(time.as_nanos() as f64));
        (time < SHORTEST_USEFUL_RUN).then(|| Diagnostic::warning(message).help("give the program more input"))
    }

    fn outputs(&self) -> Vec<PathBuf> {
        (0..=self.streams.len()).map(|index| self.path(&format!("output{index}"))).collect()
    }

    /// A hash of all that the program writes.
    pub fn fingerprint(&self, executable: &Path, limit: Duration) -> Result<Option<blake3::Hash>> {
        let outputs = self.outputs();
        if self.run(executable, &outputs, limit)?.is_none() {
            return Ok(None);
        }
        let mut hasher = blake3::Hasher::new();
        for output in &outputs {
            let length =
                File::open(output).and_then(|file| hasher.update_reader(file)).map_err(failure)?.count();
            hasher.update(&length.to_le_bytes());
            fs::remove_file(output).map_err(failure)?;
        }
        Ok(Some(hasher.finalize()))
    }

    /// `outputs` has the path for standard output, and then one for each stream.
    fn run(&self, executable: &Path, outputs: &[PathBuf], limit: Duration) -> Result<Option<Duration>> {
        let mut command = child::command(&self.job, executable, &self.arguments);
        for (stream, path) in self.streams.iter().zip(&outputs[1..]) {
            command.arg("--stream").arg(OsString::from_iter([
                stream.as_ref(),
                "=".as_ref(),
                path.as_os_str(),
            ]));
        }
        command.stdin(File::open(self.path("input")).map_err(failure)?);
        command.stdout(File::create(&outputs[0]).map_err(failure)?);
        command.stderr(File::create(self.path("errors")).map_err(failure)?);
        let began = Instant::now();
        match child::wait_at_most(&mut command, limit)
            .map_err(|error| child::cannot_start(executable, &error))?
        {
            Some(status) if !status.success() => {
                let said =
                    String::from_utf8_lossy(&fs::read(self.path("errors")).unwrap_or_default()).into_owned();
                let last = said.lines().skip(said.lines().count().saturating_sub(10));
                Err(last
                    .fold(Diagnostic::error(format!("the program failed ({status})")), Diagnostic::note)
                    .into())
            }
            ended => Ok(ended.map(|_| began.elapsed())),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}

fn failure(error: io::Error) -> Failure {
    Diagnostic::error(format!("cannot keep the program's input and output in the cache: {error}")).into()
}
