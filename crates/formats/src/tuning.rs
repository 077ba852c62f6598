//! The tuning file: the choices that `sigmac tune` or the user made. None of them changes a program's output.
//!
//! ```toml
//! version = 2
//! batch_bytes = 65536
//!
//! [[schedule]]
//! nest = "Fir"
//! rewrites = "pair, promote"
//! loops = "step: 32 lanes"
//! ```

use std::ops::RangeInclusive;
use std::path::Path;

use sigmac_graph::Diagnostic;
use sigmac_lanes::{Override, Schedule};
use toml::Spanned;
use toml::de::DeValue;
use toml_writer::ToTomlValue;

use crate::text::Text;
use crate::versioned;

/// Version 1 has no schedules, and is otherwise the same.
const VERSION: u64 = 2;
const SIZES: RangeInclusive<u32> = 0..=1 << 30;

/// What is `None`, the compiler chooses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    pub batch_bytes: Option<u32>,
    pub tile_bytes: Option<u32>,
    pub fuse_bytes: Option<u32>,
    pub pieces: Option<u32>,
    pub vector_bytes: Option<u32>,
    pub schedules: Vec<Override>,
}

impl Tuning {
    fn fields(&mut self) -> [(&'static str, &mut Option<u32>, RangeInclusive<u32>); 5] {
        [
            ("batch_bytes", &mut self.batch_bytes, SIZES),
            ("tile_bytes", &mut self.tile_bytes, SIZES),
            ("fuse_bytes", &mut self.fuse_bytes, SIZES),
            ("pieces", &mut self.pieces, 1..=1 << 20),
            ("vector_bytes", &mut self.vector_bytes, 16..=64),
        ]
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let text = Text::decode(path, bytes, encoding_rs::UTF_8)?;
        let mut tuning = Self::default();
        for (key, value) in &versioned::parse(&text, VERSION)? {
            if key.get_ref() == "schedule" {
                tuning.schedules = parse_schedules(&text, value)?;
                continue;
            }
            let Some((name, field, range)) =
                tuning.fields().into_iter().find(|(name, ..)| name == key.get_ref())
            else {
                let known = Self::default().fields().map(|(name, ..)| name).join(", ");
                return Err(text
                    .error(key.span().start, format!("unknown key `{key}`"))
                    .note(format!("the keys are {known}, schedule")));
            };
            let number = value
                .get_ref()
                .as_integer()
                .and_then(|number| u32::from_str_radix(number.as_str(), number.radix()).ok());
            let is_width = name == "vector_bytes";
            *field =
                number.filter(|number| range.contains(number) && (!is_width || number.is_power_of_two()));
            if field.is_none() {
                let kind = if is_width { "power of two" } else { "whole number" };
                let message = format!("`{name}` must be a {kind} from {} to {}", range.start(), range.end());
                return Err(text.error(value.span().start, message));
            }
        }
        Ok(tuning)
    }

    pub fn write(&self) -> String {
        let mut text = format!("version = {VERSION}\n");
        for (name, value, _) in self.clone().fields() {
            text.extend(value.map(|value| format!("{name} = {value}\n")));
        }
        for Override { nest, schedule } in &self.schedules {
            let loops = Some(schedule.loops_text()).filter(|loops| !loops.is_empty());
            text += "\n[[schedule]]\n";
            for (key, value) in
                [("nest", nest.clone()), ("rewrites", Some(schedule.rewrites_text())), ("loops", loops)]
            {
                text.extend(value.map(|value| format!("{key} = {}\n", value.to_toml_value())));
            }
        }
        text
    }
}

fn parse_schedules(text: &Text, value: &Spanned<DeValue>) -> Result<Vec<Override>, Diagnostic> {
    let misshapen = |at: &Spanned<DeValue>| {
        text.error(at.span().start, "each schedule must be a table under `[[schedule]]`")
    };
    let mut overrides = Vec::<Override>::new();
    for entry in value.get_ref().as_array().ok_or_else(|| misshapen(value))?.iter() {
        let (mut nest, mut rewrites, mut loops) = (None, None, Vec::new());
        for (key, value) in entry.get_ref().as_table().ok_or_else(|| misshapen(entry))? {
            let at_fault = |message: String| text.error(value.span().start, message);
            let words =
                || value.get_ref().as_str().ok_or_else(|| at_fault(format!("`{key}` must be a string")));
            match &**key.get_ref() {
                "nest" => nest = Some(words()?.to_owned()),
                "rewrites" => rewrites = Some(Schedule::parse_rewrites(words()?).map_err(at_fault)?),
                "loops" => loops = Schedule::parse_loops(words()?).map_err(at_fault)?,
                _ => {
                    let error = text.error(key.span().start, format!("unknown key `{key}` in a schedule"));
                    return Err(error.note("its keys are nest, rewrites and loops; the other settings go before the first schedule"));
                }
            }
        }
        let at_fault = |message: &str| text.error(entry.span().start, message);
        let rewrites = rewrites.ok_or_else(|| {
            at_fault("the schedule has no `rewrites`").help("`sigmac explain` shows those in use")
        })?;
        if overrides.iter().any(|earlier| earlier.nest == nest) {
            return Err(at_fault(&format!(
                "a second schedule for {}",
                nest.map_or("all nests".into(), |name| format!("`{name}`"))
            )));
        }
        overrides.push(Override { nest, schedule: Schedule { rewrites, loops } });
    }
    Ok(overrides)
}
