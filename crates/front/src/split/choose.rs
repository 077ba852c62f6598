//! Decides what is split: what the user asks for, and then what a profile shows to hold the other cores up.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use sigmac_formats::timings::names_of;
use sigmac_graph::{Diagnostic, Graph, InstanceId, Role};

use super::process::Process;
use super::request::MOST_WAYS;
use super::{Block, Split, SplitRequest, design};
use crate::source::{Definition, Usages};
use crate::spelling::suggest;
use crate::{Options, Remarks};

/// Above this share of an iteration, following it costs about as much as running it.
const MOST_STEERING: f64 = 0.5;
/// An instance may exceed a core's even share of the work by this much before it is split.
const SLACK: f64 = 1.1;
const PROFILE_ROWS: usize = 6;
/// The analyses recurse over the user's code.
const STACK_BYTES: usize = 512 << 20;

struct Chooser<'a, 'b> {
    usages: &'a Usages<'a>,
    graph: &'b Graph,
    definition: &'b (dyn Fn(InstanceId) -> Option<Definition<'a>> + Sync),
    splits: Vec<Split<'a>>,
    decided: FxHashSet<InstanceId>,
    remarks: &'b mut Remarks,
}

pub fn choose<'a>(
    usages: &'a Usages,
    graph: &Graph,
    definition: &(dyn Fn(InstanceId) -> Option<Definition<'a>> + Sync),
    is_dynamic: bool,
    options: &Options,
    remarks: &mut Remarks,
) -> Result<Vec<Split<'a>>, Diagnostic> {
    if !is_dynamic || (options.splits.is_empty() && options.profile.is_empty()) {
        return Ok(Vec::new());
    }
    let mut chooser =
        Chooser { usages, graph, definition, splits: Vec::new(), decided: FxHashSet::default(), remarks };
    let work = move || {
        // A later request overrides an earlier one.
        options.splits.iter().rev().try_for_each(|request| chooser.grant(request))?;
        chooser.follow_profile(&options.profile, options.cores);
        Ok(chooser.splits)
    };
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Err(Diagnostic::error(format!("cannot start the analysis for splitting: {error}"))),
        }
    })
}

impl<'a> Chooser<'a, '_> {
    fn users(&self) -> impl Iterator<Item = InstanceId> + '_ {
        self.graph.instances.indices().filter(|&id| *self.graph.role(id) == Role::User)
    }

    fn design(&self, instances: Vec<InstanceId>, request: &SplitRequest) -> Result<Split<'a>, Diagnostic> {
        let definition = (self.definition)(instances[0]).expect("user instances have definitions");
        Ok(Split { instances, ..design(&Process::new(self.usages, definition)?, request)? })
    }

    fn grant(&mut self, request: &SplitRequest) -> Result<(), Diagnostic> {
        let (graph, name) = (self.graph, &request.name);
        let mut named = self.users().filter(|&id| names_of(graph, id).contains(name)).collect_vec();
        if named.is_empty() {
            let error = Diagnostic::error(format!(
                "--split names `{name}`, which is neither an agent of the program nor an instance of one"
            ));
            let known =
                self.users().flat_map(|id| names_of(graph, id).into_iter().take(3)).unique().collect_vec();
            return Err(suggest(error, name, "names", known.iter().map(String::as_str)));
        }
        named.retain(|&id| self.decided.insert(id));
        let by_agent =
            named.into_iter().filter(|_| request.ways > 1).into_group_map_by(|&id| graph.instances[id].agent);
        for (_, instances) in by_agent.into_iter().sorted() {
            let split = self.design(instances, request)?;
            let warn = |message: String| Diagnostic::warning(message).at(split.location.clone(), "");
            if split.steering_share > MOST_STEERING {
                let warning = warn(format!("splitting `{name}` may gain little"));
                self.remarks.warnings.push(warning.note(
                    "most of an iteration's work decides which tokens it moves, and that work is repeated",
                ));
            }
            self.accept(name, split);
        }
        Ok(())
    }

    fn accept(&mut self, name: &str, split: Split<'a>) {
        self.remarks.explanations.push(format!(
            "`{name}` is split {} ways at {} ({}): by={}, input={}, output={}",
            split.ways,
            if split.inner_loop.is_some() { "a loop" } else { "`start`" },
            split.location,
            if matches!(split.block, Block::Fixed(1)) { "counter" } else { "block" },
            if split.filters { "filter" } else { "all" },
            if split.tells { "told" } else { "known" },
        ));
        self.splits.push(split);
    }

    fn follow_profile(&mut self, profile: &[(String, f64)], cores: u32) {
        let graph = self.graph;
        let by_name: FxHashMap<_, _> = profile.iter().map(|(name, time)| (name.as_str(), *time)).collect();
        let load = |id| {
            names_of(graph, id)
                .iter()
                .rev()
                .find_map(|name| by_name.get(name.as_str()))
                .map(|&time| (id, time))
        };
        let loads = self.users().filter_map(load).sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
        let total: f64 = loads.iter().map(|(_, time)| time).sum();
        if total <= 0.0 {
            return;
        }
        let row = |&(id, time): &(InstanceId, f64)| {
            format!("`{}` {:.0}%", graph.short_path(id), 100.0 * time / total)
        };
        let rest = if loads.len() > PROFILE_ROWS { ", …" } else { "" };
        self.remarks.explanations.push(format!(
            "The work in the profile: {}{rest}",
            loads.iter().take(PROFILE_ROWS).map(row).join(", ")
        ));

        for (id, time) in loads {
            let (ways, name) =
                (((time / total * f64::from(cores) / SLACK).ceil() as u32).min(MOST_WAYS), graph.path(id));
            // The reduction spreads a stateless static agent, without copy nodes.
            if ways < 2 || self.decided.contains(&id) || graph.agent_of(id).state.is_none() {
                continue;
            }
            match self.design(vec![id], &SplitRequest { ways, ..SplitRequest::default() }) {
                Ok(split) if split.steering_share <= MOST_STEERING => self.accept(&name, split),
                Ok(_) => self
                    .remarks
                    .explanations
                    .push(format!("`{name}` is not split: most of its work decides which tokens it moves")),
                Err(refusal) => {
                    let place = refusal
                        .labels
                        .first()
                        .map(|label| format!(" ({})", label.location))
                        .unwrap_or_default();
                    self.remarks
                        .explanations
                        .push(format!("`{name}` stays whole: {}{place}", refusal.message));
                }
            }
        }
    }
}
