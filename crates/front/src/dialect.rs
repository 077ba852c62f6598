//! The analysis of C assumes the machine's usual types. Some of the C compiler's flags change them.

use sigmac_graph::Diagnostic;
use sigmac_toolchain::{Target, Toolchain};

const CHANGE_LAYOUTS: [&str; 6] =
    ["-fshort-enums", "-fpack-struct", "-fsso-struct", "-mms-bitfields", "-m32", "-mx32"];
const CHANGE_VALUES: [&str; 17] = [
    "-fwrapv",
    "-fno-strict-overflow",
    "-ftrapv",
    "-frounding-math",
    "-fsignaling-nans",
    "-mfpmath=387",
    "-mlong-double",
    "-fms-extensions",
    "-fplan9-extensions",
    "-fwide-exec-charset",
    "-funsigned-char",
    "-fsigned-char",
    "-fno-signed-char",
    "-fno-unsigned-char",
    "-fsingle-precision-constant",
    "-fshort-wchar",
    "-fexec-charset",
];

#[derive(Clone, Copy, Debug)]
pub enum Dialect {
    Usual,
    /// Only the C compiler knows what expressions mean, so no code may be lowered to a kernel.
    Changed {
        flag: &'static str,
    },
}

impl Dialect {
    pub fn of(toolchain: &Toolchain) -> Result<Self, Diagnostic> {
        let options = toolchain.options();
        let is_given =
            |flag: &&str| options.compiler.iter().chain(&options.flags).any(|word| word.starts_with(flag));
        // A response file, or another spelling, can change this too.
        let is_unsigned = toolchain.macros().contains("#define __CHAR_UNSIGNED__ ");
        let is_native = toolchain.target() == Target::ThisMachine;
        let char_flag = (is_native && is_unsigned != (std::ffi::c_char::MIN == 0))
            .then_some(if is_unsigned { "-funsigned-char" } else { "-fsigned-char" });
        match CHANGE_LAYOUTS.into_iter().find(is_given) {
            Some(flag) => Err(Diagnostic::error(format!(
                "`{flag}` is not supported: it changes the layout of C's types"
            ))),
            None => Ok(CHANGE_VALUES
                .into_iter()
                .find(is_given)
                .or(char_flag)
                .map_or(Self::Usual, |flag| Self::Changed { flag })),
        }
    }
}
