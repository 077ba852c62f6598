//! Checks and prints what each pass leaves.

use std::sync::{Arc, Mutex, MutexGuard};

use sigmac_graph::Diagnostic;

/// Clones share one dump.
#[derive(Clone, Debug)]
pub struct Watch {
    /// Whether each pass's result is checked. It starts on in builds with debug assertions.
    pub checks: bool,
    pub dump: Option<Dump>,
}

/// Collects a name and a text for each pass.
#[derive(Clone, Debug, Default)]
pub struct Dump(Arc<Mutex<Pages>>);

#[derive(Debug, Default)]
struct Pages {
    pages: Vec<(String, String)>,
    /// The attempts that are under way, outermost first.
    attempts: Vec<String>,
}

impl Default for Watch {
    fn default() -> Self {
        Self { checks: cfg!(debug_assertions), dump: None }
    }
}

impl Watch {
    /// To be called after the pass `name`. Its text is kept even if its check fails, which is when it is wanted most.
    pub fn pass(
        &self,
        name: &str,
        text: impl FnOnce() -> String,
        check: impl FnOnce() -> Result<(), String>,
    ) -> Result<(), Diagnostic> {
        let outcome = if self.checks { check() } else { Ok(()) };
        self.show(name, text);
        outcome.map_err(|finding| {
            Diagnostic::error(format!("the pass `{name}` broke an invariant: {finding}"))
                .note("this is a fault of sigmac, not of the program")
                .help("try another `--reduce` method, and please report this")
        })
    }

    /// Adds a text that has no check, such as the reason for a choice.
    pub fn show(&self, name: &str, text: impl FnOnce() -> String) {
        if let Some(dump) = &self.dump {
            let text = text();
            let mut dump = dump.lock();
            let name = [&dump.attempts[..], &[name.to_owned()]].concat().join("-");
            dump.pages.push((name, text));
        }
    }

    /// Puts the attempt's name, if it has one, before those of the passes in `work`.
    pub fn within<T>(&self, attempt: Option<&str>, work: impl FnOnce() -> T) -> T {
        let Some((dump, attempt)) = self.dump.as_ref().zip(attempt) else { return work() };
        dump.lock().attempts.push(attempt.to_owned());
        let result = work();
        dump.lock().attempts.pop();
        result
    }
}

impl Dump {
    /// The names and texts so far, in order.
    pub fn pages(&self) -> Vec<(String, String)> {
        self.lock().pages.clone()
    }

    fn lock(&self) -> MutexGuard<'_, Pages> {
        self.0.lock().expect("no pass runs under the lock")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_check_blames_its_pass_and_keeps_its_text() {
        let dump = Dump::default();
        let watch = Watch { checks: true, dump: Some(dump.clone()) };
        let clone = watch.clone();
        let fail = || clone.pass("slice", || "text".into(), || Err("f3 has no steps".into()));
        let error = watch.within(Some("second"), fail).unwrap_err();
        assert_eq!(error.message, "the pass `slice` broke an invariant: f3 has no steps");
        watch.show("after", String::new);
        assert_eq!(dump.pages(), [("second-slice".into(), "text".into()), ("after".into(), String::new())]);
    }

    #[test]
    fn what_is_not_asked_for_costs_nothing() {
        let watch = Watch { checks: false, dump: None };
        assert_eq!(watch.pass("slice", || panic!("printed"), || panic!("checked")), Ok(()));
    }
}
