//! What each actor's function does besides filling its outputs, and which actors must therefore take turns.

use std::collections::BTreeSet;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use sigmac_c::{Cause, Designation, Effects, Linkage, Linked, Name, Object, Storage, effects, operations};
use sigmac_graph::{InstanceId, Reason};

use super::sources::{GLUE, Sources};
use super::wrappers::{STOP_FLAGS, Wrapper, token_name};
use crate::network::{Network, Plug};

/// An actor that reaches more functions is not worth a copy of them all.
const MOST_INLINED_FUNCTIONS: usize = 8;
/// Nor is a function that more actors call.
const MOST_INLINED_CALLERS: usize = 32;

/// These change what arithmetic, or a function that seems pure, gives on the calling thread.
const THREAD_SETTERS: &str = "fesetround fesetenv feupdateenv feholdexcept fesetmode uselocale _mm_setcsr \
    ia32_ldmxcsr __builtin_ia32_ldmxcsr _MM_SET_ROUNDING_MODE _MM_SET_FLUSH_ZERO_MODE _MM_SET_DENORMALS_ZERO_MODE";
/// It does so on all threads, which is harmless before the first firing.
const PROCESS_SETTER: &str = "setlocale";

/// All tokens that hold pointers are one object, so that an address which one actor sends is followed in the others.
const POINTER_TOKENS: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writing {
    Never,
    /// The tokens reach code that sigmac can't see, or hold pointers.
    Unknown,
    Seen,
}

pub(super) struct Behaviour {
    pub state: Option<Reason>,
    pub acts_on_world: bool,
    /// Its firings must then all be on the thread of `init`.
    pub uses_thread_local: bool,
    /// Whether it may still be firing when the next iteration starts: it shares no memory, and can't stop the program.
    pub may_lag: bool,
    /// For each of its own ports.
    pub writing: Vec<Writing>,
    /// The file for its `fire`, and whether that is the one of its function.
    pub home: usize,
    pub is_small: bool,
    pub operations: f64,
}

pub(super) struct Findings {
    /// For each wrapper.
    pub behaviours: Vec<Behaviour>,
    /// Of actors that reach one variable which a firing writes. The world is one such variable.
    pub classes: Vec<Vec<InstanceId>>,
    /// The project's variables that a firing or an `init` may write.
    pub written: BTreeSet<Name>,
}

pub(super) fn find(sources: &Sources, linked: &Linked, wrappers: &[Wrapper], network: &Network) -> Findings {
    let glue = sources.glue_names();
    let loops: Vec<_> = wrappers.iter().map(|wrapper| glue[&*wrapper.loop_name()]).collect();
    let (mut designations, mut ports) = (FxHashMap::default(), Vec::new());
    let holds_pointer = |plug: &Plug| {
        let variable = glue[&*token_name(network.pipes[plug.pipe].token_type.index())];
        linked.units[GLUE].types.holds_pointer(linked.symbol(variable).ty)
    };
    for (&function, wrapper) in loops.iter().zip(wrappers) {
        let parameters = linked.symbol(function).function.iter().flat_map(|function| &function.parameters);
        let mut keys = Vec::new();
        for (&symbol, plug) in parameters.zip(&network.parts[wrapper.actor.instance].plugs) {
            let key = if holds_pointer(plug) { POINTER_TOKENS } else { designations.len() as u32 + 1 };
            designations.insert(Name { unit: GLUE, symbol }, Designation { key, indirection: 1 });
            keys.push(key);
        }
        ports.push(keys);
    }
    // The pointers that `init` stores are followed in the firings.
    let inits = wrappers.iter().filter_map(|wrapper| Some(glue[&*wrapper.init_name()?]));
    let mut all = effects(linked, &loops.iter().copied().chain(inits).collect_vec(), &designations);
    let variables = all.iter().flat_map(|effects| effects.writes.keys()).filter_map(|object| match *object {
        Object::Static(name) => Some(name).filter(|&name| linked.symbol(name).is_defined),
        Object::Designated(_) => None,
    });
    let variables: BTreeSet<_> = variables.collect();
    let differs_by_thread = |object: &Object| match *object {
        Object::Static(name) => variables.contains(&name) && linked.symbol(name).storage == Storage::Thread,
        Object::Designated(_) => false,
    };
    let setting = setting_for_all(&all, loops.len());
    let may_stop = |effects: &Effects| {
        let is_flag = |name: Name| STOP_FLAGS.contains(&&*linked.symbol(name).name);
        effects.writes.keys().any(|object| matches!(*object, Object::Static(name) if is_flag(name)))
    };
    let is_all_understood = sources.files.iter().all(|file| file.is_understood);
    // Addresses are followed only through tokens whose type has room for a pointer. Any actor may use the others.
    let mut holders = all.iter().flat_map(|effects| &effects.address_holders);
    let hides_addresses = holders.any(|it| matches!(*it, Object::Designated(key) if key != POINTER_TOKENS));
    all.truncate(loops.len());
    all.iter_mut().for_each(|effects| effects.world = effects.world.take().or(setting.clone()));
    if !is_all_understood {
        all.iter_mut().for_each(|effects| suspect_globals(linked, effects));
    }

    let classes = classes(&all);
    let shares_globals: BTreeSet<_> =
        classes.iter().flatten().map(|&index| wrappers[index].actor.instance).collect();
    let callers = wrappers.iter().map(|wrapper| &wrapper.callee().function).counts();
    let reason = |cause: &Cause| Reason {
        text: cause.text.clone(),
        location: sources.files[cause.unit].locate(cause.span.start),
    };
    let behaviours =
        wrappers.iter().zip(&all).zip(loops).zip(ports).map(|(((wrapper, effects), function), ports)| {
            let name = &wrapper.callee().function;
            let is_callee = |own: &&Name| {
                *linked.symbol(**own).name == **name && linked.symbol(**own).linkage == Linkage::External
            };
            let is_small = effects.world.is_none()
                && !wrapper.init_takes_ports()
                && effects.functions.len() <= MOST_INLINED_FUNCTIONS
                && callers[name] <= MOST_INLINED_CALLERS;
            let home =
                effects.functions.iter().find(is_callee).filter(|_| is_small).map(|callee| callee.unit);
            let written = effects
                .writes
                .iter()
                .find(|(object, _)| matches!(object, Object::Static(_)))
                .map(|(_, cause)| cause);
            let local =
                effects.writes.iter().chain(&effects.reads).find(|(object, _)| differs_by_thread(object));
            let access = |key| match Object::Designated(key) {
                port if !effects.writes.contains_key(&port) => Writing::Never,
                port if key == POINTER_TOKENS || effects.escapes.contains_key(&port) => Writing::Unknown,
                _ => Writing::Seen,
            };
            Behaviour {
                state: effects.world.as_ref().or(written).or(local.map(|(_, cause)| cause)).map(reason),
                uses_thread_local: local.is_some(),
                acts_on_world: effects.world.is_some(),
                may_lag: !(shares_globals.contains(&wrapper.actor.instance)
                    || ports.contains(&POINTER_TOKENS)
                    || hides_addresses
                    || may_stop(effects)
                    || (!is_all_understood && effects.world.is_some())),
                writing: ports.into_iter().map(access).collect(),
                home: home.unwrap_or(GLUE),
                is_small: home.is_some(),
                operations: operations(linked, function, &|_| None),
            }
        });
    let classes = classes
        .into_iter()
        .map(|class| class.into_iter().map(|index| wrappers[index].actor.instance).collect());
    Findings { behaviours: behaviours.collect(), classes: classes.collect(), written: variables }
}

/// A call after which any actor may compute otherwise. The first `firings` effects are those of firings.
fn setting_for_all(all: &[Effects], firings: usize) -> Option<Cause> {
    all.iter().enumerate().find_map(|(index, effects)| {
        let mut setters =
            THREAD_SETTERS.split_whitespace().chain((index < firings).then_some(PROCESS_SETTER));
        let (name, cause) = setters.find_map(|name| effects.library_calls.get_key_value(name))?;
        Some(Cause { text: format!("may depend on what `{name}` sets"), ..cause.clone() })
    })
}

/// A file that can't be read may use any variable that others can name.
fn suspect_globals(linked: &Linked, effects: &mut Effects) {
    let is_exposed = |object: &Object| {
        matches!(*object, Object::Static(name) if linked.symbol(name).linkage == Linkage::External
            && !linked.units[name.unit].types[linked.symbol(name).ty].is_const)
    };
    let exposed = effects.writes.iter().chain(&effects.reads).find(|(object, _)| is_exposed(object));
    effects.world = effects.world.take().or(exposed.map(|(_, cause)| cause.clone()));
}

fn classes(all: &[Effects]) -> Vec<Vec<usize>> {
    let written: BTreeSet<_> = all
        .iter()
        .flat_map(|effects| effects.writes.keys())
        .filter(|object| matches!(object, Object::Static(_)))
        .collect();
    let (mut classes, mut first_users) = (UnionFind::new(all.len()), FxHashMap::default());
    for (index, effects) in all.iter().enumerate() {
        let variables =
            effects.reads.keys().chain(effects.writes.keys()).filter(|object| written.contains(object));
        for variable in variables.map(Some).chain(effects.world.as_ref().map(|_| None)) {
            classes.union(*first_users.entry(variable).or_insert(index), index);
        }
    }
    let members = (0..all.len()).into_group_map_by(|&index| classes.find(index));
    members.into_values().filter(|class| class.len() > 1).sorted().collect()
}
