//! The compilers and processors that nests are tried on. Those that are missing are skipped, except in CI.

use std::io::Write;
use std::process::Command;

use itertools::Itertools;
use sigmac_machine::Machine;

/// It has a Cortex-M55, which also runs the M4's code.
const BOARD: &str = "qemu-system-arm -machine mps3-an547 -nographic -semihosting -kernel";

macro_rules! for_the_board {
    ($processor:literal) => {
        concat!(
            "arm-none-eabi-gcc -mfloat-abi=hard --specs=rdimon.specs -Wl,-Ttext-segment=0x60000000 ",
            "-Wl,--section-start=.vectors=0 -mcpu=",
            $processor
        )
    };
}

#[derive(Clone, Debug)]
pub struct Platform {
    pub machine: Machine,
    /// With its flags.
    pub compiler: Vec<&'static str>,
    /// What runs its programs, if this processor doesn't.
    pub emulator: Vec<&'static str>,
}

fn is_installed(tool: &str) -> bool {
    let is_found = Command::new(tool).arg("--version").output().is_ok();
    if !is_found {
        assert!(std::env::var_os("CI").is_none(), "{tool} is missing");
        // The test harness hides what `eprintln!` writes.
        std::io::stderr().write_all(format!("skipped: {tool} is missing\n").as_bytes()).unwrap();
    }
    is_found
}

impl Platform {
    pub fn new(compiler: &'static str, emulator: &'static str) -> Option<Self> {
        let [mut compiler, emulator] =
            [compiler, emulator].map(|words| words.split_whitespace().collect_vec());
        if [&compiler, &emulator]
            .into_iter()
            .filter_map(|words| words.first())
            .any(|tool| !is_installed(tool))
        {
            return None;
        }
        let output = Command::new(compiler[0])
            .args(&compiler[1..])
            .args(["-dM", "-E", "-x", "c", "/dev/null"])
            .output();
        let macros = String::from_utf8(output.unwrap().stdout).unwrap();
        compiler.extend(sigmac_toolchain::NEST_FLAGS.into_iter().filter(|_| !macros.contains("__clang__")));
        Some(Self { machine: Machine::from_macros(&macros), compiler, emulator })
    }

    pub fn native() -> Self {
        Self::new(if cfg!(target_arch = "x86_64") { "cc -march=native" } else { "cc" }, "").unwrap()
    }

    /// This processor's own target and those with narrower vectors, with both compilers.
    pub fn of_this_processor() -> Vec<Self> {
        let compilers: &[_] = match cfg!(target_arch = "x86_64") {
            true => &[
                "cc -march=native -mno-avx512f",
                "cc -msse4.1",
                "cc",
                "clang -march=native",
                "clang -msse4.1",
            ],
            false => &["clang"],
        };
        let all = [Self::native()]
            .into_iter()
            .chain(compilers.iter().filter_map(|compiler| Self::new(compiler, "")));
        all.unique_by(|platform| (platform.compiler[0], platform.machine.target.name)).collect()
    }

    pub fn of_arm() -> Vec<Self> {
        let platforms = [
            ("neon64", "aarch64-linux-gnu-gcc -static", "qemu-aarch64"),
            ("neon64", "clang --target=aarch64-linux-gnu -static", "qemu-aarch64"),
            ("neon32", "arm-linux-gnueabihf-gcc -mfpu=neon-vfpv4 -static", "qemu-arm"),
            (
                "neon32",
                "clang --target=arm-linux-gnueabihf -march=armv7-a -mfpu=neon-vfpv4 -static",
                "qemu-arm",
            ),
            ("helium", for_the_board!("cortex-m55"), BOARD),
            ("dsp", for_the_board!("cortex-m4"), BOARD),
        ];
        // Clang links with GCC's tools.
        let can_link = is_installed("aarch64-linux-gnu-gcc") && is_installed("arm-linux-gnueabihf-gcc");
        let found = platforms.into_iter().filter(|_| can_link).filter_map(|(name, compiler, emulator)| {
            Self::new(compiler, emulator).inspect(|platform| assert_eq!(platform.machine.target.name, name))
        });
        found.collect()
    }

    /// Code for one target, compiled for a processor that lacks it.
    pub fn lacking(target: &str) -> Self {
        Self { machine: Machine::named(target).unwrap(), ..Self::new("cc -Wno-psabi", "").unwrap() }
    }
}
