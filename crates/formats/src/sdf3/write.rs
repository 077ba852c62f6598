//! A graph to SDF3 XML that means the same to other tools.
//!
//! They let every actor overlap itself, so one that must not gets a self-loop. They know no capacities,
//! so each becomes a reverse channel whose tokens are the free places.

use std::io::{self, Write};

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use sigmac_graph::{Graph, InstanceId, Link, Runs};

use super::list::show;
use super::unit;
use crate::xml::escape;

struct Channel {
    name: String,
    /// The source and the destination, each with the wanted name of its port and its rates.
    ends: [(InstanceId, String, Runs); 2],
    tokens: u64,
    bytes: u64,
}

/// `capacities` has one for each link, in tokens. Those of self-loops are not used.
pub fn write(graph: &Graph, capacities: Option<&[u64]>, out: &mut dyn Write) -> io::Result<()> {
    let mut channels = channels(graph, capacities);
    let mut taken = FxHashSet::default();
    let actors: IndexVec<InstanceId, _> =
        graph.instances.indices().map(|id| unique(&graph.path(id), &mut taken)).collect();
    let mut taken = FxHashSet::default();
    let mut ports: IndexVec<InstanceId, Vec<_>> = index_vec![Vec::new(); actors.len()];
    for (index, channel) in channels.iter_mut().enumerate() {
        channel.name = unique(&channel.name, &mut taken);
        channel.ends.iter().enumerate().for_each(|(side, end)| ports[end.0].push((index, side)));
    }
    let model =
        if graph.instances.iter().all(|instance| instance.transitions() == 1) { "sdf" } else { "csdf" };
    let (name, unit) = (escape(&graph.name), unit::ticks(graph));

    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    write!(out, "{}", unit::instruction(graph.ticks_per_nanosecond / unit))?;
    writeln!(out, r#"<sdf3 type="{model}" version="1.0">"#)?;
    writeln!(out, r#"  <applicationGraph name="{name}">"#)?;
    writeln!(out, r#"    <{model} name="{name}" type="{name}">"#)?;
    for (id, actor) in actors.iter_enumerated() {
        writeln!(out, r#"      <actor name="{actor}" type="{}">"#, escape(&graph.agent_of(id).name))?;
        let mut taken = FxHashSet::default();
        for &(channel, side) in &ports[id] {
            let (_, port, rates) = &mut channels[channel].ends[side];
            *port = unique(port, &mut taken);
            let direction = ["out", "in"][side];
            writeln!(out, r#"        <port name="{port}" type="{direction}" rate="{}"/>"#, show(rates, 1))?;
        }
        writeln!(out, "      </actor>")?;
    }
    for Channel { name, ends: [from, to], tokens, bytes } in &channels {
        write!(out, r#"      <channel name="{name}" srcActor="{}" srcPort="{}""#, actors[from.0], from.1)?;
        write!(out, r#" dstActor="{}" dstPort="{}""#, actors[to.0], to.1)?;
        writeln!(out, r#" size="{bytes}" initialTokens="{tokens}"/>"#)?;
    }
    writeln!(out, "    </{model}>\n    <{model}Properties>")?;
    for (actor, instance) in actors.iter().zip(&graph.instances) {
        writeln!(out, r#"      <actorProperties actor="{actor}">"#)?;
        writeln!(out, r#"        <processor type="core" default="true">"#)?;
        writeln!(out, r#"          <executionTime time="{}"/>"#, show(&instance.times, unit))?;
        writeln!(out, "        </processor>\n      </actorProperties>")?;
    }
    for Channel { name, bytes, .. } in &channels {
        writeln!(
            out,
            r#"      <channelProperties channel="{name}"><tokenSize sz="{bytes}"/></channelProperties>"#
        )?;
    }
    writeln!(out, "    </{model}Properties>\n  </applicationGraph>\n</sdf3>")
}

fn channels(graph: &Graph, capacities: Option<&[u64]>) -> Vec<Channel> {
    let forward = graph.links.iter_enumerated().map(|(id, link)| Channel {
        name: link.name.as_deref().map_or_else(|| format!("link{}", id.index()), String::from),
        ends: [&link.from, &link.to].map(|end| (end.instance, graph.port_name(end), end.rates.clone())),
        tokens: link.initial_tokens,
        bytes: graph.token_bytes(id),
    });
    let mut channels: Vec<_> = forward.collect();
    for (index, capacity) in capacities.unwrap_or_default().iter().enumerate() {
        let Channel { name, ends: [from, to], tokens, bytes } = &channels[index];
        if from.0 != to.0 {
            let ends = [to, from]
                .map(|(instance, port, rates)| (*instance, format!("feedback_{port}"), rates.clone()));
            let (name, tokens) = (format!("feedback_{name}"), capacity.saturating_sub(*tokens));
            channels.push(Channel { name, ends, tokens, bytes: *bytes });
        }
    }
    for (id, instance) in graph.instances.iter_enumerated() {
        let once_each = Runs::repeat(instance.transitions(), 1);
        let serializes = |link: &Link| {
            link.from.instance == id
                && link.initial_tokens == 1
                && [&link.from.rates, &link.to.rates] == [&once_each; 2]
        };
        if !instance.overlaps_itself && !instance.inputs().any(|link| serializes(&graph.links[link])) {
            let ends = ["serial_out", "serial_in"].map(|port| (id, port.to_owned(), once_each.clone()));
            channels.push(Channel { name: format!("serial_{}", graph.path(id)), ends, tokens: 1, bytes: 1 });
        }
    }
    channels
}

/// The name, escaped, with a number if it is taken.
fn unique(wanted: &str, taken: &mut FxHashSet<String>) -> String {
    let mut name = escape(wanted);
    while !taken.insert(name.clone()) {
        name = format!("{name}_{}", taken.len());
    }
    name
}
