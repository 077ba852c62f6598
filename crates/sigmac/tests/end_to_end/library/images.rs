use super::{build, noise};
use crate::common::{Sandbox, compare, is_installed};

/// Reads colour images of 11 by 2, and writes their samples raw and as images of 8 and 16 bits.
fn copier() -> Sandbox {
    build(
        "#include <sigmac/pnm.sc>
         #include <sigmac/convert.sc>
         agent Unit() {
           interface { in<uint16_t> input; out<float> output; spec { input; output }; }
           void start() exchange(input x, output y) { y = x / 65535.0f; }
         }
         subgraph root() { map {
           agent copies = new Dup<uint16_t>(3, 1);
           chain(new PnmReader<uint16_t>(\"-\", 11, 2, 3), copies);
           chain(copies.output[0], new StreamWriter<uint16_t>(\"raw\", 1));
           chain(copies.output[1], new PnmWriter<uint16_t>(\"deep.ppm\", 11, 2, 3));
           chain(copies.output[2], new Unit(), new PnmWriter<float>(\"-\", 11, 2, 3));
         } }",
        "",
    )
}

#[test]
fn images_are_read_in_every_form_and_bad_ones_explained() {
    let (sandbox, pixels) = (copier(), noise(66));
    let plain: String = pixels.iter().map(|pixel| format!("{pixel}\r\n")).collect();
    let deep: Vec<_> = pixels.iter().flat_map(|&pixel| [pixel; 2]).collect();
    let forms: [&[u8]; 6] = [
        b"P6\n# a comment\n11 2\n255\n",
        &pixels,
        b"P6 11\t2 65535#to the end\n",
        &deep,
        "\u{feff}P3\r\n11 # wide\r\n2\r\n255\r\n".as_bytes(),
        plain.as_bytes(),
    ];
    let clean = [b"P6\n11 2\n255\n", &pixels[..]].concat();
    compare(&sandbox.feed_program(&forms.concat()).stdout, &clean.repeat(3)).unwrap();
    compare(&sandbox.bytes_of("deep.ppm"), &[b"P6\n11 2\n65535\n", &deep[..]].concat().repeat(3)).unwrap();

    let first_samples = |image: &[u8]| {
        sandbox.feed_program(image).text();
        sandbox.numbers_of("raw", u16::from_ne_bytes).into_iter().step_by(3).take(12).collect::<Vec<_>>()
    };
    let bits = [0, 65535, 0, 65535, 65535, 65535, 65535, 65535, 65535, 65535, 0, 0];
    assert_eq!(first_samples(b"P4 11 2 \xa0\x3f\x80\x00"), bits);
    assert_eq!(first_samples(b"P1 11 2 10100000001\n1 0 0 0 0 0 0 0 0 0 0"), bits);
    assert_eq!(
        first_samples(&[b"P5 11 2 1023 \x02\x00\x03\xff", &[0; 40][..]].concat())[..3],
        [32800, 65535, 0]
    );

    for (image, phrase) in [
        (&b"\x89PNG"[..], "standard input is not a PBM, PGM or PPM image"),
        (b"P7\nWIDTH 11", "is a PAM image"),
        (b"P6 3 2 255 ", "an image of 3x2, and the program is built for 11x2"),
        (b"P6 11 -2 255 ", "the height must be a whole number"),
        (b"P6 99999999999999999999 2 255 ", "the width must be"),
        (b"P6 11 2 65536 ", "the maxval must be a whole number from 1 to 65535"),
        (b"P5 11 2 15 aaaaaaaaaaaaaaaaaaaaaa", "the sample 97 is above the maxval, 15"),
        (b"P2 11 2 15 1 x", "a sample must be"),
        (&clean[..50], "cut short"),
    ] {
        sandbox.feed_program(image).fails(1, phrase);
    }
    sandbox.write("deep.ppm", &clean);
    sandbox.shell_output("! ./program < deep.ppm 2> said; grep -q 'are the same file' said");
    assert_eq!(sandbox.bytes_of("deep.ppm"), clean);

    if !is_installed("identify") || !is_installed("ffmpeg") {
        return;
    }
    sandbox.write("source.rgb", noise(3 * 132));
    let magick =
        |options: &str| format!("convert -size 11x2 -depth 16 rgb:source.rgb -comment 'a\nb' {options}");
    let ffmpeg = "ffmpeg -v error -f rawvideo -pix_fmt rgb48le -s 11x2 -i source.rgb -f image2pipe";
    for writer in [
        magick("ppm:-"),
        magick("-depth 8 -compress none ppm:-"),
        magick("-depth 10 pgm:-"),
        magick("pbm:-"),
        format!("{ffmpeg} -c:v ppm -"),
        format!("{ffmpeg} -c:v pgm -pix_fmt gray -"),
    ] {
        let decoded = sandbox.shell_output(&format!(
            "{writer} > theirs; ./program < theirs > /dev/null; convert pnm:theirs -depth 16 rgb:-"
        ));
        assert_eq!(decoded.len(), 3 * 132);
        compare(&sandbox.bytes_of("raw"), &decoded).expect(&writer);
        compare(&sandbox.shell_output("convert deep.ppm -depth 16 rgb:-"), &decoded).expect(&writer);
    }
}
