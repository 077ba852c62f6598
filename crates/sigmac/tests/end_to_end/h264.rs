//! examples/h264 beside ffmpeg's decoder, which these tests need.

use std::fs::{self, File};
use std::process::Command;

use crate::common::{Finished, Sandbox, compare, finish, in_parallel, is_installed, sigmac_in};
use crate::repository;

/// Waves that drift by fractions of a sample, a noisy square that moves against them, and a cut after six frames.
fn clip((width, height): (usize, usize), frames: usize) -> Vec<u8> {
    let (mut bytes, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    let texture: Vec<_> = (0..24 * 24).map(|_| random.u8(..)).collect();
    for frame in 0..frames {
        let (time, scene) = (frame as f64, (1 + frame / 6) as f64);
        for (plane, step) in [(0.0, 1), (1.0, 2), (2.0, 2)] {
            for (y, x) in itertools::iproduct!((0..height).step_by(step), (0..width).step_by(step)) {
                let (across, down) = (x as f64 + 1.75 * time, y as f64 - 1.25 * time);
                let wave = (across * scene / 7.0 + plane).sin() * (down / (3.0 + scene)).cos();
                bytes.push(match (x.wrapping_sub(3 * frame), y.wrapping_sub(2 * frame)) {
                    (x @ 0..24, y @ 0..24) => texture[24 * y + x],
                    _ => (125.0 + 120.0 * wave) as u8 + random.u8(..4),
                });
            }
        }
    }
    bytes
}

fn sigmac(command: &str, flags: &str) -> Command {
    let folder = repository().join("examples/h264");
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name());
    let mut sources: Vec<_> = files.filter(|name| name.to_string_lossy().ends_with(".c")).collect();
    sources.sort();
    let mut command = sigmac_in(&folder, &format!("{command} main.sc {flags}"));
    command.args(sources);
    command
}

struct Encoder(Sandbox);

impl Encoder {
    fn build((width, height): (usize, usize), flags: &str) -> Self {
        let sandbox = Sandbox::new();
        let flags = format!("-p width={width} -p height={height} {flags}");
        finish(sigmac("build", &flags).arg("-o").arg(sandbox.path("encoder"))).text();
        Self(sandbox)
    }

    fn encode(&self, frames: &[u8]) -> Finished {
        self.0.write("frames", frames);
        let input = File::open(self.0.path("frames")).unwrap();
        let finished = finish(Command::new(self.0.path("encoder")).current_dir(self.0.path("")).stdin(input));
        assert_eq!(finished.status, Some(0), "{}", finished.stderr);
        finished
    }

    /// Returns the stream, which ffmpeg must decode to the reconstruction, and the mean squared error of that.
    fn round_trip(&self, frames: &[u8]) -> (Vec<u8>, f64) {
        let stream = self.encode(frames).stdout;
        self.0.write("stream.264", &stream);
        let arguments = "-v warning -err_detect explode -f h264 -i stream.264 -f rawvideo -".split(' ');
        let decoded = finish(Command::new("ffmpeg").args(arguments).current_dir(self.0.path("")));
        assert_eq!((decoded.status, decoded.stderr.as_str()), (Some(0), ""));
        assert_eq!(decoded.stdout.len(), frames.len());
        compare(&fs::read(self.0.path("shown")).unwrap(), &decoded.stdout).unwrap();
        let errors = frames.iter().zip(&decoded.stdout).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2));
        (stream, errors.sum::<f64>() / frames.len() as f64)
    }
}

#[test]
fn ffmpeg_decodes_the_reconstruction_whatever_the_build() {
    if !is_installed("ffmpeg") {
        return;
    }
    const SIZE: (usize, usize) = (86, 70);
    const GROUPS: &str = "-p qp=27 -p bframes=2 -p keyint=9";
    let (encoder, frames) = (Encoder::build(SIZE, &format!("{GROUPS} -p recon=shown")), clip(SIZE, 12));
    let (stream, error) = encoder.round_trip(&frames);
    assert!(error < 20.0 && stream.len() < frames.len() / 5, "{error} for {} bytes", stream.len());
    let (one, _) = encoder.round_trip(&clip(SIZE, 1));
    encoder.round_trip(&clip(SIZE, 5));
    let cut_short = encoder.encode(&frames[..frames.len() / 12 + 100]);
    assert!(cut_short.stdout == one && cut_short.stderr.contains("100 bytes left over"));
    assert!(encoder.encode(&[]).stdout.is_empty());

    in_parallel(
        &["--backend single -p rows=1", "--cores 7 --verify --verify-effort 0.05 -p rows=3"],
        |flags| {
            let other = Encoder::build(SIZE, &format!("{GROUPS} {flags}")).encode(&frames);
            compare(&other.stdout, &stream).map_err(|fault| format!("{flags}: {fault}"))
        },
    );
    let encoder = Encoder::build((18, 34), "-p qp=10 -p bframes=0 -p recon=shown");
    let (_, error) = encoder.round_trip(&clip((18, 34), 8));
    assert!(error < 1.0, "{error}");
}

#[test]
fn saturated_colours_are_right_and_noise_keeps_the_limit_on_bits() {
    if !is_installed("ffmpeg") {
        return;
    }
    const SIZE: (usize, usize) = (64, 48);
    const MACROBLOCKS: usize = SIZE.0 * SIZE.1 / 256;
    // Five frames, from the number of the frame and of the macroblock.
    let frames = |sample: &mut dyn FnMut(usize, usize) -> u8| {
        let planes = itertools::iproduct!(0..5, [1, 2, 2]);
        let places = planes.flat_map(|(frame, step)| {
            itertools::iproduct!([frame], (0..SIZE.1).step_by(step), (0..SIZE.0).step_by(step))
        });
        Vec::from_iter(places.map(|(frame, y, x)| sample(frame, y / 16 * 5 + x / 16)))
    };
    let (encoder, mut random) =
        (Encoder::build(SIZE, "-p qp=0 -p recon=shown --cflags -O1"), fastrand::Rng::with_seed(1));
    let (_, error) = encoder.round_trip(&frames(&mut |frame, block| [0, 255][(frame / 2 + block) % 2]));
    assert!(error < 0.1, "{error}");
    let (stream, error) = encoder.round_trip(&frames(&mut |_, _| random.u8(..)));
    assert!(error == 0.0 && stream.len() <= 5 * MACROBLOCKS * 3200 / 8, "{error} for {} bytes", stream.len());
    // I_PCM beside every other kind of macroblock.
    let (_, error) = encoder.round_trip(&frames(&mut |frame, block| match (frame + block) % 4 {
        0 => random.u8(..),
        1 => random.u8(100..120),
        _ => 110,
    }));
    assert!(error < 0.2, "{error}");
}

#[test]
fn an_odd_size_is_refused() {
    finish(&mut sigmac("check", "-p width=175")).fails(1, "both must be even");
}
