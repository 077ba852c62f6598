//! Builds programs together, with sigmac and as plain C, and compares what they write.

use std::path::Path;
use std::process::Command;
use std::{env, fmt, fs};

use fastrand::Rng;

use super::program::Program;
use super::source;
use crate::common::{Sandbox, compare, finish};

/// A miscompiled loop may never end. This counts processor time, of which a run needs a few milliseconds.
const RUN: &str = "ulimit -t 5 && exec";

/// GCC folds `0.0 - (double)i` to a negation unless it must respect the rounding mode.
const REFERENCE_FLAGS: &str = "-std=gnu11 -O0 -w -ffp-contract=off -frounding-math";

/// How programs are built.
#[derive(Clone)]
pub struct Build {
    /// For sigmac.
    pub compiler: String,
    pub flags: String,
    /// The compilers of the plain C, and more flags for them.
    pub references: Vec<&'static str>,
    pub reference_flags: &'static str,
}

impl Build {
    pub fn new(seed: u64, references: &[&'static str]) -> Self {
        let mut random = Rng::with_seed(!seed);
        let method = match random.u8(..20) {
            0 => "--reduce none",
            1 => "--reduce pattern",
            2 => "--reduce merge",
            3 => "--reduce cluster",
            4 | 5 => "--tuning tuning.toml",
            _ => "",
        };
        let flags = format!("--cores {} {method}", [1, 2, 2, 4, 7, 16][random.usize(..6)]);
        let compiler = references[if random.u8(..6) == 0 { references.len() - 1 } else { 0 }];
        let wrapper = if random.u8(..8) == 0 { "" } else { "sh quick_cc.sh " };
        Self {
            compiler: format!("{wrapper}{compiler}"),
            flags: env::var("SIGMAC_FLAGS").unwrap_or(flags),
            references: references.to_vec(),
            reference_flags: "",
        }
    }
}

pub enum Fault {
    /// The plain C does not compile, fails, or depends on its compiler.
    Generator(String),
    Compiler(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Generator(what) => write!(formatter, "THE GENERATOR'S FAULT: {what}"),
            Self::Compiler(what) => write!(formatter, "{what}"),
        }
    }
}

pub struct Trial<'a> {
    programs: &'a [Program],
    build: &'a Build,
    pub sandbox: Sandbox,
}

impl<'a> Trial<'a> {
    pub fn new(programs: &'a [Program], build: &'a Build) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("main.sc", source::sigma_c(programs));
        sandbox.write("quick_cc.sh", include_str!("quick_cc.sh"));
        sandbox.write("plain.c", source::plain_c(programs));
        sandbox.write("tuning.toml", "vector_bytes = 16\nbatch_bytes = 5000\ntile_bytes = 1000\n");
        programs.iter().for_each(|program| sandbox.write(&format!("{}.in", program.seed), &program.input));
        Self { programs, build, sandbox }
    }

    /// The verdict on each program, unless they fail together.
    pub fn run(&self) -> Result<Vec<Result<(), Fault>>, Fault> {
        self.run_references()?;
        self.sigmac("build main.sc -o program")?;
        self.shell(&format!("{RUN} ./program")).map_err(Fault::Compiler)?;
        Ok(self.programs.iter().map(|program| self.judge(program)).collect())
    }

    pub fn run_references(&self) -> Result<(), Fault> {
        self.build.references.iter().try_for_each(|compiler| {
            let flags = format!("{REFERENCE_FLAGS} {} -DSUFFIX='\"{compiler}\"'", self.build.reference_flags);
            let command = format!("{compiler} {flags} plain.c -lm -o plain && {RUN} ./plain");
            self.shell(&command).map_err(Fault::Generator)
        })
    }

    pub fn sigmac(&self, arguments: &str) -> Result<(), Fault> {
        let sigmac = env::var("SIGMAC").unwrap_or(env!("CARGO_BIN_EXE_sigmac").into());
        let (sigmac, Build { compiler, flags, .. }) = (shlex::try_quote(&sigmac).unwrap(), self.build);
        self.shell(&format!("CC='{compiler}' {sigmac} {arguments} {flags}")).map_err(Fault::Compiler)
    }

    /// Adds the command to `commands.sh`, for those who repeat a failure.
    fn shell(&self, command: &str) -> Result<(), String> {
        let earlier = fs::read_to_string(self.sandbox.path("commands.sh")).unwrap_or_default();
        self.sandbox.write("commands.sh", format!("{earlier}({command})\n"));
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(self.sandbox.path(""));
        shell.env("SIGMAC_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        let ran = finish(shell.env("ASAN_OPTIONS", "detect_leaks=0"));
        let said = ran.stderr.lines().skip_while(|line| !line.contains("error") && !line.contains("ERROR"));
        let said = said.take(8).collect::<Vec<_>>().join("\n");
        (ran.status == Some(0))
            .then_some(())
            .ok_or(format!("`{command}` ended with {:?}\n{said}", ran.status))
    }

    fn judge(&self, program: &Program) -> Result<(), Fault> {
        let output = |suffix: &str| {
            program.specified(&fs::read(self.sandbox.path(&format!("{}.{suffix}", program.seed))).unwrap())
        };
        let (first, expected) = (self.build.references[0], output(self.build.references[0]));
        for other in &self.build.references[1..] {
            compare(&output(other), &expected)
                .map_err(|how| Fault::Generator(format!("{other} differs from {first}: {how}")))?;
        }
        let Build { compiler, flags, .. } = self.build;
        compare(&output("out"), &expected)
            .map_err(|how| Fault::Compiler(format!("with CC='{compiler}' {flags}, it wrote {how}")))
    }
}
