//! Proves that two links carry the same tokens, whatever the program's input is.

use rustc_hash::FxHashSet;
use sigmac_graph::{Graph, LinkId, Role};

/// Both are copies of one link, and the same initial tokens lie on the way to each.
pub(crate) fn carry_the_same(graph: &Graph, first: LinkId, second: LinkId) -> bool {
    let ways = [first, second].map(|link| originals(graph, link));
    let on_first_way: FxHashSet<_> = ways[0].iter().collect();
    let Some(common) = ways[1].iter().find(|link| on_first_way.contains(link)) else { return false };
    let [first, second] =
        ways.each_ref().map(|way| initial_content(graph, way.iter().take_while(|link| *link != common)));
    first == second
}

/// The link, the one that it is a copy of, and so on.
fn originals(graph: &Graph, link: LinkId) -> Vec<LinkId> {
    let original = |link: &LinkId| {
        let producer = &graph.instances[graph.links[*link].from.instance];
        let copies = graph.agents[producer.agent].role == Role::Dup || graph.relays.contains(&producer.agent);
        producer.inputs().next().filter(|_| copies)
    };
    let mut seen = FxHashSet::default();
    std::iter::successors(Some(link), original).take_while(|&link| seen.insert(link)).collect()
}

/// How many bytes start on links in a row, and those that are not zero with their places.
fn initial_content<'a>(graph: &Graph, way: impl Iterator<Item = &'a LinkId>) -> (u128, Vec<(u128, u8)>) {
    let (mut length, mut bytes) = (0, Vec::new());
    for &id in way {
        let link = &graph.links[id];
        bytes.extend((length..).zip(link.initial_bytes.iter().copied()).filter(|&(_, byte)| byte != 0));
        length += u128::from(link.initial_tokens) * u128::from(graph.token_bytes(id));
    }
    (length, bytes)
}
