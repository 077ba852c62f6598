//! `examples/fm-stereo`, on a band with two stations.

use std::f64::consts::TAU;
use std::fs::File;

use crate::common::{Sandbox, finish, sigmac_in};
use crate::repository;

const RADIO_RATE: f64 = 1_920_000.0;
const SOUND_RATE: f64 = 48_000.0;
/// Of sound, for each setting of the knobs.
const FRAMES: usize = 4800;

/// At +400 kHz, 1 kHz on the left and 2 kHz on the right. At -300 kHz, 500 Hz in mono.
fn band() -> Vec<u8> {
    let mut phases = [0.0; 2];
    let sample = |at: usize| {
        let tone = |hertz: f64| (TAU * hertz * at as f64 / RADIO_RATE + hertz / 19e3).sin();
        let (left, right) = (tone(1e3) / 2.0, tone(2e3) / 2.0);
        let stereo = 0.45 * (left + right + (left - right) * tone(38e3)) + 0.1 * tone(19e3);
        phases[0] += TAU * (400e3 + 75e3 * stereo) / RADIO_RATE;
        phases[1] += TAU * (-300e3 + 75e3 * 0.45 * tone(500.0)) / RADIO_RATE;
        [f64::cos, f64::sin].map(|part| (128.0 + 60.0 * (part(phases[0]) + part(phases[1]))) as u8)
    };
    (0..3 * FRAMES * (RADIO_RATE / SOUND_RATE) as usize).flat_map(sample).collect()
}

#[test]
fn the_receiver_follows_its_tuning_and_volume() {
    let sandbox = Sandbox::new();
    sandbox.write("band", band());
    let source = repository().join("examples/fm-stereo/main.sc");
    let knobs = format!("-p tuning=400e3 --set tuning=-300e3@{FRAMES} --set volume=-20@{}", 2 * FRAMES);
    let mut command = sigmac_in(&sandbox.path("."), &format!("run '{}' -- {knobs}", source.display()));
    let ran = finish(command.stdin(File::open(sandbox.path("band")).unwrap()));
    ran.text();
    let sound = &ran.stdout[ran.stdout.len() - 3 * FRAMES * 4..];
    // In the second half of a part, when the filters have settled.
    let decibels = |part: usize, channel: usize, hertz: f64| {
        let mut sums = [0.0; 2];
        for frame in part * FRAMES + FRAMES / 2..(part + 1) * FRAMES {
            let sample =
                f64::from(i16::from_le_bytes([0, 1].map(|byte| sound[4 * frame + 2 * channel + byte])));
            let (sine, cosine) = (TAU * hertz * frame as f64 / SOUND_RATE).sin_cos();
            sums = [sums[0] + sample * sine, sums[1] + sample * cosine];
        }
        20.0 * (sums[0].hypot(sums[1]) * 4.0 / FRAMES as f64 / 32768.0).log10()
    };
    let levels = [(0, 0, 1e3), (0, 1, 2e3), (1, 0, 500.0), (1, 1, 500.0), (2, 0, 500.0)]
        .map(|it| decibels(it.0, it.1, it.2));
    // 0.45 is -6.9 dB, and the de-emphasis takes more of a higher tone.
    let expected = [-7.3, -8.4, -7.0, -7.0, -27.0];
    assert!(
        levels.iter().zip(expected).all(|(level, expected)| (level - expected).abs() < 0.3),
        "{levels:?}"
    );
    let leaks = [decibels(0, 0, 2e3), decibels(0, 1, 1e3), decibels(0, 0, 500.0), decibels(1, 0, 1e3)];
    assert!(leaks.iter().all(|&leak| leak < -47.0), "{leaks:?}");
}
