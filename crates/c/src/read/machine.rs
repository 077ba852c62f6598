//! The machine whose types a text is read with, and the edition of C that its compiler speaks.

use rucc_session::Std;
use rucc_target::{TargetInfo, Triple};

/// By a macro that tells the processor: its name with pointers of 4 bytes, and of 8.
const PROCESSORS: [(&str, [&str; 2]); 4] = [
    ("__arm__", ["armv7", ""]),
    ("__aarch64__", ["", "aarch64"]),
    ("__riscv", ["riscv32", "riscv64"]),
    ("__x86_64__", ["", "x86_64"]),
];

/// By default this one, with GNU C11.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Machine {
    other: Option<Processor>,
    is_c23: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Processor {
    name: &'static str,
    char_is_signed: bool,
    short_enums: bool,
}

impl Machine {
    /// This one, with the compiler that has these predefined macros.
    pub fn this<'a>(predefined: impl Fn(&str) -> Option<&'a str>) -> Self {
        let version =
            predefined("__STDC_VERSION__").and_then(|it| it.trim_end_matches('L').parse::<u32>().ok());
        Self { other: None, is_c23: version > Some(201710) }
    }

    /// A cross compiler's target, by its predefined macros. `None` if its types are unknown, or it is big-endian.
    pub fn other<'a>(predefined: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        let (_, names) = PROCESSORS.iter().find(|(name, _)| predefined(name).is_some())?;
        let processor = Processor {
            name: names[usize::from(predefined("__SIZEOF_POINTER__")? == "8")],
            char_is_signed: predefined("__CHAR_UNSIGNED__").is_none(),
            short_enums: predefined("__ARM_SIZEOF_MINIMAL_ENUM") == Some("1"),
        };
        (!processor.name.is_empty() && predefined("__BYTE_ORDER__")? == "__ORDER_LITTLE_ENDIAN__")
            .then(|| Self { other: Some(processor), ..Self::this(predefined) })
    }

    pub(super) fn target(self) -> Option<TargetInfo> {
        let Some(Processor { name, char_is_signed, .. }) = self.other else {
            return Triple::host().map(TargetInfo::new);
        };
        let system = if name == "armv7" { "linux-gnueabihf" } else { "linux-gnu" };
        let mut target = TargetInfo::for_tuple(format!("{name}-{system}").parse().ok()?);
        target.char_is_signed = char_is_signed;
        Some(target)
    }

    pub(super) fn has_short_enums(self) -> bool {
        self.other.is_some_and(|processor| processor.short_enums)
    }

    pub(super) fn standard(self) -> Std {
        if self.is_c23 { Std::C23 } else { Std::C17 }
    }
}
