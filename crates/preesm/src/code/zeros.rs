//! Which outputs a firing must clear first. Buffers are reused, so a byte that an actor leaves unwritten would depend on
//! the plan.

use sigmac_c::{Binding, Linked, Name, lower};
use sigmac_graph::Direction;
use sigmac_lanes::body::{Output, clear_unwritten};
use sigmac_lanes::simplify;

use super::wrappers::Wrapper;
use crate::network::Network;

/// Less is cleared faster than the proof would ever pay back.
const FEWEST_PROVED_BYTES: u64 = 1024;

/// Each such port, with its bytes. `function` is the wrapper's loop function.
pub(super) fn outputs_to_clear(
    linked: &Linked,
    function: Name,
    wrapper: &Wrapper,
    network: &Network,
) -> Vec<(usize, u64)> {
    if wrapper.actor.replaced_tokens.is_some() {
        return Vec::new();
    }
    let plugs = wrapper.plugs(network);
    let token_bytes =
        |port: usize| network.graph.token_types[network.pipes[plugs[port].pipe].token_type].bytes;
    let outputs = (0..plugs.len()).filter(|&port| plugs[port].direction == Direction::Out);
    let mut outputs: Vec<_> =
        outputs.map(|port| (port, plugs[port].rate.saturating_mul(token_bytes(port)))).collect();
    let is_worth_proving = |bytes| (FEWEST_PROVED_BYTES..=u32::MAX.into()).contains(&bytes);
    let parameters = linked.symbol(function).function.as_ref().map_or(&[][..], |it| &it.parameters);
    let bind = |name: Name| {
        let port = parameters.iter().position(|&symbol| name == Name { symbol, ..function })?;
        Some(Binding::Tokens { declaration: port as u32, element: 0 })
    };
    if outputs.iter().any(|&(_, bytes)| is_worth_proving(bytes))
        && let Ok(mut kernel) = lower(linked, function, &bind)
    {
        simplify(&mut kernel);
        outputs.retain(|&(port, bytes)| {
            let (declaration, tokens) = (port as u32, vec![plugs[port].rate as i64]);
            !is_worth_proving(bytes) || {
                let mut cleared = kernel.clone();
                clear_unwritten(
                    &mut cleared,
                    &Output { declaration, token_bytes: token_bytes(port) as i64, tokens },
                );
                cleared.body.len() > kernel.body.len()
            }
        });
    }
    outputs
}
