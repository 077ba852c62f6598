//! What became of each family of instances, and why not more.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use maud::{Markup, html};
use sigmac_graph::units::{count, counted, duration};
use sigmac_graph::{InstanceId, Role};

use super::Subject;
use super::widgets::{meter, name, prose, table};
use crate::explanation::{AgentFate, Explanation, because, listed, other_families};
use crate::families::{FamilyId, ROOT};
use crate::outcome::Outcome;
use crate::text::percent;

const EXPLANATIONS_SHOWN: usize = 40;

pub fn show(subject: &Subject) -> Markup {
    let Subject { graph, families, findings, .. } = subject;
    let explanation =
        findings.plan.map(|plan| Explanation::of_families(subject.program, plan, families, findings.method));
    let mut times =
        families.totals(|id| findings.repetitions.load(graph, id) as f64 / graph.ticks_per_nanosecond as f64);
    let mut fates = index_vec![None; families.list.len()];
    // With a plan, times are those of the built program.
    if let Some((plan, explanation)) = findings.plan.zip(explanation.as_ref()) {
        times[ROOT] = plan.tasks.iter().map(|task| task.nanoseconds).sum();
        for fate in &explanation.agents {
            (times[fate.family], fates[fate.family]) = (fate.share * times[ROOT], Some(fate));
        }
    }
    let users = families.list.iter_enumerated().filter_map(|(id, family)| Some((id, family.first?)));
    let mut users = users.filter(|&(_, first)| *graph.role(first) == Role::User).collect_vec();
    if subject.is_static() {
        users.sort_by(|(a, _), (b, _)| times[*b].total_cmp(&times[*a]));
    }
    let heirs = findings
        .outcome
        .filter(|_| findings.method != "auto")
        .map(|outcome| (outcome, heirs(subject, outcome)));
    let row = |&(family, first): &(FamilyId, InstanceId)| {
        let sentences = match (&explanation, &heirs) {
            (Some(_), _) => fates[family].map(sentences).unwrap_or_default(),
            (None, Some((outcome, heirs))) => in_graph(subject, outcome, family, first, &heirs[family]),
            (None, None) => vec![format!("Left as it is by `--reduce {}`.", findings.method)],
        };
        let entity = families.list[family].entity;
        let share = times[family] / times[ROOT].max(f64::MIN_POSITIVE);
        html! {
            td { (name(&families.label(family))) @if entity != families.list[family].name { br; small { (name(entity)) } } }
            @if subject.is_static() { td.number { (duration(times[family])) br; small { (percent(share)) } } (meter(share)) }
            td.words { @for sentence in sentences { (prose(&sentence)) " " } }
        }
    };
    let timed = ["Instances", ">Time", "", "What became of them, and why"];
    html! {
        (table(&if subject.is_static() { timed.to_vec() } else { vec![timed[0], timed[3]] }, users.iter().map(row)))
        @if !findings.explanations.is_empty() {
            ul.remarks { @for line in findings.explanations.iter().take(EXPLANATIONS_SHOWN) { li { (prose(line)) } } }
        }
    }
}

fn sentences(fate: &AgentFate) -> Vec<String> {
    let limits = fate.limits.iter().flat_map(|limit| [limit.why.as_str()].into_iter().chain(limit.advice));
    fate.facts.iter().cloned().chain(limits.map(str::to_owned)).collect()
}

/// For each family, the instances of the rewritten graph that run its code.
fn heirs(subject: &Subject, outcome: &Outcome) -> IndexVec<FamilyId, Vec<InstanceId>> {
    let mut heirs = index_vec![Vec::new(); subject.families.list.len()];
    for (heir, members) in outcome.members.iter_enumerated() {
        members
            .iter()
            .map(|&id| subject.families.of[id])
            .unique()
            .for_each(|family| heirs[family].push(heir));
    }
    heirs
}

fn in_graph(
    subject: &Subject,
    outcome: &Outcome,
    family: FamilyId,
    first: InstanceId,
    heirs: &[InstanceId],
) -> Vec<String> {
    let (graph, members) = (subject.graph, subject.families.list[family].members);
    let Some(&heir) = heirs.first() else { return vec!["Equivalent instances do its work.".into()] };
    let own = subject.families.of.iter_enumerated().filter(|&(_, &it)| it == family);
    let before: u64 = own.map(|(id, _)| subject.findings.repetitions.firings(graph, id)).sum();
    let after =
        heirs.iter().map(|&id| outcome.repetitions.firings(&outcome.graph, id)).fold(0, u64::saturating_add);
    let fewer = (heirs.len() as u64) < members;
    let mut sentences = Vec::from_iter(
        fewer.then(|| format!("{} became {}.", counted(members, "instance"), count(heirs.len() as u64))),
    );
    sentences.extend(
        listed(&other_families(
            subject.program,
            &subject.families,
            family,
            outcome.members[heir].iter().copied(),
        ))
        .map(|others| format!("Clustered with {others}.")),
    );
    sentences
        .extend((after != before).then(|| format!("{} became {}.", counted(before, "firing"), count(after))));
    let is_looped = graph.instances[first].inputs().any(|link| graph.links[link].from.instance == first);
    let state = graph
        .agent_of(first)
        .state
        .as_ref()
        .map(because)
        .or(is_looped.then(|| "keeps state on a link to itself".into()));
    let is_unchanged = sentences.is_empty();
    sentences.extend(match state {
        Some(state) if is_unchanged => Some(format!("Left as it is: it {state}.")),
        Some(state) => Some(format!("Its firings stay in order: it {state}.")),
        None if !is_unchanged => None,
        None if before <= subject.findings.cores.into() => {
            Some("Left as it is: it has no more firings than there are cores.".into())
        }
        None => Some(format!(
            "Left as it is: `--reduce {}` finds nothing to join it with, or nothing that pays.",
            subject.findings.method
        )),
    });
    sentences
}
