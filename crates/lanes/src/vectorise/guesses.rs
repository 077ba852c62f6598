//! Guesses how often loops run, from typical values of the variables that they count with.

use sigmac_kernel::range::passes;
use sigmac_kernel::walk::{assigned, blocks, mentions_any};
use sigmac_kernel::{Expression, Loop, Statement, VariableId};

use super::Vectoriser;
use crate::offsets::evaluate;

/// Of a loop that counts to a bound that can't be guessed, and of one that runs while a test holds.
const GUESSED_PASSES: f64 = 16.0;
const GUESSED_TESTS: f64 = 4.0;
/// A loop's arithmetic is followed this far.
const MOST_TESTS: usize = 4096;

impl Vectoriser<'_> {
    pub(super) fn note_guess(&mut self, variable: VariableId, value: &Expression) {
        let guess = evaluate(&self.kernel, value, &self.scope.guesses);
        self.scope.guesses.retain(|(known, _)| *known != variable);
        self.scope.guesses.extend(guess.map(|guess| (variable, guess)));
    }

    /// Runs the loop's own assignments, as in `half *= 2`. The guesses are then those of its middle pass.
    pub(super) fn guess_tests(&mut self, condition: &Expression, body: &[Statement]) -> f64 {
        let nested = body.iter().flat_map(blocks).flat_map(|inner| assigned(inner));
        nested.for_each(|variable| self.scope.guesses.retain(|(known, _)| *known != variable));
        let (first, changing) = (self.scope.guesses.clone(), assigned(body));
        let holds =
            |this: &Self| evaluate(&this.kernel, condition, &this.scope.guesses).map(|value| value != 0);
        let pass = |this: &mut Self| {
            for statement in body {
                if let Statement::Assign(variable, value) = statement {
                    this.note_guess(*variable, value);
                }
            }
        };
        let mut passes = 0;
        while passes < MOST_TESTS && mentions_any(condition, &changing) && holds(self) == Some(true) {
            pass(self);
            passes += 1;
        }
        let is_known = passes > 0 && holds(self).is_some();
        self.scope.guesses = first;
        (0..passes / 2).for_each(|_| pass(self));
        if is_known { passes as f64 } else { GUESSED_TESTS }
    }

    pub(super) fn guess_passes(&self, each: &Loop) -> f64 {
        let guess = |bound| evaluate(&self.kernel, bound, &self.scope.guesses).map(|value| value as f64);
        let guessed = || Some(((guess(&each.end)? - guess(&each.start)?) / each.step as f64).ceil().max(1.0));
        passes(each).map(|passes| passes as f64).or_else(guessed).unwrap_or(GUESSED_PASSES)
    }
}
