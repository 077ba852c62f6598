//! What the C library keeps for each thread: `errno` and the floating-point environment.
//!
//! The code of an agent that uses one *enters* the instance's own when it gets a thread, and *leaves* it when it gives
//! the thread back.

use sigmac_c::{Cause, Name, Object};

use super::{is_in, uses_of};
use crate::source::{Module, Usage, Usages};

#[derive(Debug, PartialEq, Eq)]
pub struct Context {
    name: &'static str,
    pub(super) text: &'static str,
    /// The functions that call for it.
    pub(super) names: &'static str,
    /// Whether it matters to code that calls nothing, and so to all of the agent's.
    pub affects_arithmetic: bool,
}

/// In glibc and musl, in newlib and on macOS.
pub(super) const ERRNO: Context = Context {
    name: "errno",
    text: include_str!("../../support/libc/errno.c"),
    names: "__errno_location __errno __error",
    affects_arithmetic: false,
};

const FLOATING_POINT: Context = Context {
    name: "fenv",
    text: include_str!("../../support/libc/fenv.c"),
    names: "fesetround fesetenv feupdateenv feholdexcept fesetmode feenableexcept fedisableexcept fetestexcept \
        fegetexceptflag _mm_setcsr _mm_getcsr __builtin_ia32_ldmxcsr __builtin_ia32_stmxcsr _MM_SET_ROUNDING_MODE \
        _MM_SET_FLUSH_ZERO_MODE _MM_SET_DENORMALS_ZERO_MODE _MM_SET_EXCEPTION_MASK _MM_GET_EXCEPTION_STATE",
    affects_arithmetic: true,
};

impl Context {
    pub(super) const ALL: [&Self; 2] = [&ERRNO, &FLOATING_POINT];

    pub(super) fn is_used_in(&self, module: &Module) -> bool {
        uses_of(module, self.names).any(|at| is_the_users(module, at))
    }

    /// `way` is "enter" or "leave".
    pub fn function(&self, way: &str) -> String {
        format!("sc_libc_{way}_{}", self.name)
    }
}

/// The standard library reads `errno` only just after a call has failed, and is spared the cost.
fn is_the_users(module: &Module, at: usize) -> bool {
    !sigmac_toolchain::is_library_file(&module.tokens.location(at).file)
}

/// Gives the agent the contexts that it uses, and the statics that hold them.
pub fn add_contexts(usages: &Usages, is_stateless: bool, usage: &mut Usage) {
    let Some(libc) = usages.sources.libc else { return };
    for context in Context::ALL {
        let uses_it = usage.reach.keys().filter(|user| user.unit != libc).any(|&user| {
            usages.named_by(user).any(|(at, name)| {
                let symbol = usages.linked.symbol(name);
                !symbol.is_defined
                    && is_in(context.names, &symbol.name)
                    && is_the_users(&usages.sources.modules[user.unit], at)
            })
        });
        // No `errno` passes through a `start` that calls nothing unknown, or that promises to keep nothing.
        if !uses_it || !context.affects_arithmetic && (is_stateless || usage.start.world.is_none()) {
            usage.clears_errno |= uses_it;
            continue;
        }
        let find =
            |way| Some(Name { unit: libc, symbol: usages.linked.units[libc].find(&context.function(way))? });
        let reach = usages.reach(&Vec::from_iter(["enter", "leave"].into_iter().filter_map(find)));
        for &name in reach.keys().filter(|name| usages.statics.contains_key(name)) {
            usage.written.insert(Object::Static(name));
            if context.affects_arithmetic {
                let text = "has its own floating-point environment".into();
                let cause = Cause { unit: libc, span: usages.linked.symbol(name).span, text };
                usage.start.writes.insert(Object::Static(name), cause);
            }
        }
        reach.into_iter().for_each(|(name, way)| _ = usage.reach.entry(name).or_insert(way));
        usage.contexts.push(context);
    }
}
