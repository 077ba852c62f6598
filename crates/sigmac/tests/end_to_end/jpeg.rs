//! examples/jpeg beside libjpeg's own tools, which these tests need.

use std::fs::File;
use std::process::Command;

use crate::common::{Finished, Sandbox, compare, finish, sigmac_in};
use crate::repository;

const WIDTH: usize = 203;
const HEIGHT: usize = 117;

/// A sandbox with a picture of waves, edges and noise, if there are tools to encode it.
fn studio() -> Option<Sandbox> {
    if Command::new("cjpeg").arg("-version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "cjpeg is missing");
        eprintln!("skipped: cjpeg and djpeg (libjpeg-turbo-progs) are missing");
        return None;
    }
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let mut picture = format!("P6\n{WIDTH} {HEIGHT}\n255\n").into_bytes();
    for index in 0..3 * WIDTH * HEIGHT {
        let (colour, x, y) = (index % 3, index / 3 % WIDTH, index / 3 / WIDTH);
        let wave = ((x * (colour + 1)) as f64 / 9.0).sin() * ((y * (3 - colour)) as f64 / 7.0).cos();
        picture.push(
            (100.0 + 90.0 * wave) as u8
                + if (x / 23 + y / 19) % 3 == colour { 50 } else { 0 }
                + random.u8(..12),
        );
    }
    sandbox.write("picture.ppm", picture);
    sandbox.write("scans", "0;1;2;");
    Some(sandbox)
}

fn encode(sandbox: &Sandbox, flags: &str) -> Vec<u8> {
    let encoded = finish(
        Command::new("cjpeg").args(flags.split_whitespace()).arg("picture.ppm").current_dir(sandbox.path("")),
    );
    assert_eq!(encoded.status, Some(0), "{}", encoded.stderr);
    encoded.stdout
}

fn decode(sandbox: &Sandbox, jpeg: &[u8], flags: &str) -> Finished {
    sandbox.write("input", jpeg);
    let mut command = sigmac_in(&repository(), &format!("run examples/jpeg/main.sc {flags}"));
    finish(command.stdin(File::open(sandbox.path("input")).unwrap()))
}

#[test]
fn every_sampling_is_close_to_djpeg() {
    let Some(sandbox) = studio() else { return };
    let samplings = ["-grayscale", "-sample 1x1", "-sample 2x1", "-sample 2x2", "-sample 1x2", "-sample 4x1"];
    for flags in samplings.into_iter().chain([
        "-restart 3B -optimize",
        "-scans scans -restart 1",
        "-quality 100",
        "-quality 5",
    ]) {
        is_close_to_djpeg(&sandbox, flags, WIDTH * HEIGHT);
    }
    let mut random = fastrand::Rng::with_seed(1);
    for (width, flags) in [
        (1, "-sample 2x2"),
        (3, "-sample 2x1"),
        (4, "-sample 2x2"),
        (2, "-sample 1x2"),
        (5, "-sample 2x2"),
        (9, "-sample 2x4"),
    ] {
        let pixels = std::iter::repeat_with(|| random.u8(..)).take(3 * width * 19);
        sandbox.write("picture.ppm", Vec::from_iter(format!("P6 {width} 19 255 ").bytes().chain(pixels)));
        is_close_to_djpeg(&sandbox, flags, width * 19);
    }
}

fn is_close_to_djpeg(sandbox: &Sandbox, flags: &str, pixels: usize) {
    let found = decode(sandbox, &encode(sandbox, flags), "");
    found.text();
    let expected = finish(Command::new("djpeg").arg("-rgb").arg(sandbox.path("input"))).stdout;
    let header = expected.len() - 3 * pixels;
    assert_eq!(
        (found.stdout.len(), &found.stdout[..header]),
        (expected.len(), &expected[..header]),
        "{flags}"
    );
    let squares =
        found.stdout.iter().zip(&expected).map(|(&ours, &theirs)| f64::from(ours.abs_diff(theirs)).powi(2));
    let decibels = 10.0 * (255.0 * 255.0 * (3 * pixels) as f64 / squares.sum::<f64>()).log10();
    assert!(decibels > 45.0, "{flags}, {pixels} pixels: {decibels} dB");
}

/// Without the segments that have this marker, of those before the scan.
fn without(marker: u8, jpeg: &[u8]) -> Vec<u8> {
    let (mut kept, mut rest) = (jpeg[..2].to_vec(), &jpeg[2..]);
    while rest[1] != 0xDA {
        let segment = rest.split_off(..2 + usize::from(u16::from_be_bytes([rest[2], rest[3]]))).unwrap();
        kept.extend(segment.iter().filter(|_| segment[1] != marker));
    }
    [&kept, rest].concat()
}

#[test]
fn an_image_without_codes_gets_the_typical_or_the_last_ones() {
    let Some(sandbox) = studio() else { return };
    let [typical, own, restarting] = ["", "-optimize", "-restart 1"].map(|flags| encode(&sandbox, flags));
    let [bare, abbreviated, restarting] = [&typical, &own, &restarting].map(|file| without(0xC4, file));
    let stream = [&bare[..], &own, &abbreviated, &abbreviated, &own, &bare, &bare, &own, &restarting];
    let found = decode(&sandbox, &stream.concat(), "");
    found.text();
    assert_eq!(compare(&found.stdout, &decode(&sandbox, &typical, "").stdout.repeat(stream.len())), Ok(()));
}

#[test]
fn a_trailer_is_skipped_up_to_the_next_image() {
    let Some(sandbox) = studio() else { return };
    let (file, mut random) = (encode(&sandbox, ""), fastrand::Rng::with_seed(1));
    let mut video = b"\0\0\0\x10ftypisom".to_vec();
    for marker in 0..=255 {
        video.extend(
            [0xFF, 0xD8, 0xFF, marker].into_iter().chain(std::iter::repeat_with(|| random.u8(64..)).take(50)),
        );
    }
    let plain = without(0xE0, &file);
    let first = |segment: &[u8]| [&plain[..2], segment, &plain[2..]].concat();
    let thumbnail = [b"\xFF\xE1", &(8 + 300u16).to_be_bytes()[..], b"Exif\0\0", &file[..300]].concat();
    let files = [
        file.clone(),
        first(b"\xFF\xFF\xE5\0\x03\x01\xFF\xFE\0\x02\xFF"),
        first(&thumbnail),
        plain.clone(),
        file.clone(),
    ];
    let found = decode(&sandbox, &[files.join(&video[..]), video].concat(), "");
    found.text();
    assert_eq!(compare(&found.stdout, &decode(&sandbox, &file, "").stdout.repeat(files.len())), Ok(()));
    decode(&sandbox, &[&file[..], b"\r\n--frame\r\n", &file[..30]].concat(), "")
        .fails(1, "image 2: truncated");
}

#[test]
fn files_in_a_row_give_the_same_bytes_however_it_is_built() {
    let Some(sandbox) = studio() else { return };
    let files = ["-sample 2x2", "-grayscale", "-sample 2x1 -restart 1"].map(|flags| encode(&sandbox, flags));
    let expected = files.each_ref().map(|file| decode(&sandbox, file, "").stdout).concat();
    assert!(expected.len() > 9 * WIDTH * HEIGHT);
    let splits = ["--split Upsample=3", "--split RowIdct=2 --split ColumnIdct=2 --split Upsample=2"];
    for flags in ["", "--reduce none", "--cores 1", "--cores 7", "-p copies=4"].into_iter().chain(splits) {
        let found = decode(&sandbox, &files.join(&[0; 5][..]), flags);
        found.text();
        assert_eq!(compare(&found.stdout, &expected), Ok(()), "{flags}");
    }
}

#[test]
fn bad_files_are_refused() {
    let Some(sandbox) = studio() else { return };
    let good = encode(&sandbox, "-restart 1");
    decode(&sandbox, &encode(&sandbox, "-progressive"), "").fails(1, "progressive");
    decode(&sandbox, b"", "").fails(1, "not a JPEG");
    decode(&sandbox, b"GIF89a", "").fails(1, "not a JPEG");
    for length in [3, 100, good.len() / 2, good.len() - 1] {
        decode(&sandbox, &good[..length], "").fails(1, "truncated");
    }
    decode(&sandbox, &[&good[..good.len() / 2], &good[good.len() / 2 + 900..]].concat(), "")
        .fails(1, "corrupt");
    decode(&sandbox, &[&good[..], &[0], &good[1..]].concat(), "").fails(1, "image 2: corrupt");
    // Not every changed byte can be noticed, but none may crash the decoder.
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..25 {
        let mut damaged = good.clone();
        damaged[random.usize(2..700)] = random.u8(..);
        let ran = decode(&sandbox, &damaged, "");
        assert!(
            ran.status == Some(0) || (ran.status == Some(1) && ran.stderr.contains("image 1: ")),
            "{}",
            ran.stderr
        );
    }
}
