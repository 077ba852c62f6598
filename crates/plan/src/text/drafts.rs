//! Drafts as text, and with their rings a whole schedule.

use super::folds::fold;
use super::{Text, halo, plan, reach, when};
use crate::Schedule;
use crate::admission::Clocks;
use crate::draft::Draft;
use crate::fold::Folded;

pub(crate) fn drafts(folded: &Folded, drafts: &[Draft], clocks: Option<&Clocks>) -> String {
    let mut text = Text::default();
    for (index, draft) in drafts.iter().enumerate() {
        text.line(
            0,
            format!(
                "task {index}: {}{}{}",
                plan::runs(&draft.kind, draft.steps, draft.clock, draft.tile, draft.batch, draft.concurrency),
                when(draft.longest_tile != i64::MAX, format!("longest tile {}", draft.longest_tile)),
                when(draft.shares != 1, format!("shares {}", draft.shares))
            ),
        );
        text.lines(1, draft.cursors.iter().map(plan::cursor));
        for (index, sweep) in draft.sweeps.iter().enumerate() {
            let how = match &sweep.nest {
                Some(nest) => format!("a nest, steps {}", nest.layout.steps),
                None => "no nest".into(),
            };
            let halo = halo(sweep.halo.lag, sweep.halo.lead);
            text.line(1, format!("sweep {index}: {how}{halo}, {:.1} ns", sweep.nanoseconds));
            sweep.folds.iter().for_each(|&id| text.line(2, fold(folded, id)));
            text.lines(2, sweep.reaches.iter().map(reach));
        }
    }
    if let Some(clocks) = clocks.filter(|_| !folded.network.dynamic) {
        plan::clocks(&mut text, clocks);
    }
    text.0
}

pub(crate) fn schedule(folded: &Folded, schedule: &Schedule) -> String {
    let mut text = Text(drafts(folded, &schedule.drafts, Some(&schedule.clocks)));
    plan::rings(&mut text, &schedule.rings, false);
    text.gap();
    text.line(0, format!("predicted period {:.1} ns", schedule.prediction.period));
    text.0
}
