use std::path::Path;

use sigmac_formats::timings::{self, Timings};
use sigmac_formats::tuning::Tuning;
use sigmac_formats::{dot, sdf3};
use sigmac_graph::{Diagnostic, Graph, Runs};

const THREE: &str = include_str!("samples/three.xml");
const TIMINGS_1: &str = include_str!("samples/timings-1.toml");
const SUMMARY: &str = "\
café [5]
filter [1, 2, 3]
sink [4, 4]
café.o [2] -> filter.i [0, 1, 1]: 0 of 4 bytes
filter.o [3, 0, 0] -> sink.i [1, 2]: 0 of 8 bytes
sink.back [0, 1] -> café.back [1]: 2 of 1 bytes
";

fn parse(bytes: impl AsRef<[u8]>) -> Result<Graph, Diagnostic> {
    sdf3::parse(Path::new("g.xml"), bytes.as_ref(), &mut Vec::new())
}

fn edited(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(THREE.into(), |text: String, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    })
}

fn list(runs: &Runs) -> Vec<u64> {
    runs.values().collect()
}

fn summary(graph: &Graph) -> String {
    let instances =
        graph.instances.iter().map(|instance| format!("{} {:?}\n", instance.name, list(&instance.times)));
    let links = graph.links.iter_enumerated().map(|(id, link)| {
        let [from, to] =
            [&link.from, &link.to].map(|end| format!("{} {:?}", graph.port_path(end), list(&end.rates)));
        format!("{from} -> {to}: {} of {} bytes\n", link.initial_tokens, graph.token_bytes(id))
    });
    instances.chain(links).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let latin = edited(&[("UTF-8", "ISO-8859-1")]).chars().map(|character| character as u8).collect();
    let wide = format!("\u{feff}{}", edited(&[("UTF-8", "UTF-16")]))
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    let texts = [
        THREE.to_owned(),
        format!("\u{feff}{}", THREE.replace('\n', "\r\n")),
        edited(&[("0,2*1", " 0 ,\t2 * 1 "), ("\"5\"", "\"0.5e1\""), ("\"", "'")]),
        edited(&[
            ("<csdf ", "<!-- <a> --><sdf "),
            ("</csdf>", "</sdf>"),
            ("csdfProperties", "sdfProperties"),
        ]),
        edited(&[("<sdf3 ", "<!DOCTYPE sdf3><sdf3 xmlns=\"uri:sdf3\" ")]),
        edited(&[("type=\"Sink\">", "type=\"Sink\"><port name=\"unused\" type=\"in\" rate=\"1,1\"/>")]),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([latin, wide]) {
        assert_eq!(summary(&parse(bytes).unwrap()), SUMMARY);
    }
}

#[test]
fn bad_input_is_refused_at_its_line() {
    let deep = "<a>".repeat(100_000);
    for (from, to, line, cause) in [
        ("</csdf>", "</sdf>", 20, "malformed XML"),
        ("</sdf3>", "", 34, "malformed XML"),
        ("UTF-8", "EBCDIC", 1, "unknown encoding"),
        ("sdf3", "tdma", 2, "not an SDF3 graph"),
        ("type=\"csdf\"", "type=\"sadf\"", 2, "`sadf` is not supported"),
        ("</csdf>", &deep, 20, "nest more than"),
        ("dstPort=\"back\"", "dstPort=\"bak\"", 19, "unknown port `bak`"),
        ("dstActor=\"sink\"", "dstActor=\"sunk\"", 18, "unknown actor `sunk`"),
        ("channel=\"b\"", "channel=\"d\"", 32, "unknown channel `d`"),
        ("dstPort=\"back\"", "dstPort=\"o\"", 19, "is an output"),
        ("dstActor=\"sink\"", "dstActor=\"filter\"", 18, "two channels"),
        ("name=\"sink\"", "name=\"filter\"", 13, "two actors"),
        (" rate=\"2\"", "", 6, "lacks the attribute `rate`"),
        ("3,0,0", "3,0", 11, "unequal lengths"),
        ("1,2,3", "1", 26, "unequal lengths"),
        ("3,0,0", "3,,0", 11, "a number is missing"),
        ("3,0,0", "3,-1,0", 11, "negative"),
        ("3,0,0", "1.5,0,0", 11, "whole number"),
        ("3,0,0", "3:4,0,0", 11, "threshold"),
        ("3,0,0", "99999999999999999999,0,0", 11, "too large"),
        ("3,0,0", "3*9223372036854775807", 11, "overflows"),
        ("3,0,0", "1000000000000*1", 11, "the limit is"),
        ("3,0,0", "0*1", 11, "no phase"),
        ("<channel name=\"b\"", "<Channel name=\"b\"", 18, "has no element `Channel`"),
        ("initialTokens", "initalTokens", 19, "has no attribute `initalTokens`"),
        ("initialTokens", "tokens", 19, "has no attribute `tokens`"),
        ("executionTime time=\"1,2,3", "execTime time=\"1,2,3", 26, "has no element `execTime`"),
        ("</csdf>", "</csdf><channel/>", 20, "`channel` does not belong in `applicationGraph`"),
        ("tokenSize sz=\"8\"", "tokenSize size=\"8\"", 32, "lacks the attribute `sz`"),
        ("<sdf3 ", "<?sigmac unitsPerNanosecond=\"0\"?><sdf3 ", 2, "expected `unitsPerNanosecond"),
    ] {
        let error = parse(edited(&[(from, to)])).unwrap_err();
        assert!(error.message.contains(cause), "{cause}: {error}");
        assert_eq!(error.labels[0].location.to_string(), format!("g.xml:{line}"), "{error}");
    }
}

#[test]
fn fractional_times_stay_exact() {
    let graph = parse(edited(&[("1,2,3", "1,2.25,3")])).unwrap();
    assert_eq!((graph.ticks_per_nanosecond, list(&graph.instances[1].times)), (100, vec![100, 225, 300]));
}

#[test]
fn fractional_times_are_written_whole_in_a_finer_unit() {
    let graph = parse(edited(&[("1,2,3", "1,2.25,3")])).unwrap();
    let mut text = Vec::new();
    sdf3::write(&graph, None, &mut text).unwrap();
    assert!(str::from_utf8(&text).unwrap().contains(r#"time="100,225,300""#));
    assert!(sdf3::warnings_of_writing(&graph)[0].message.contains("units of 0.01 ns"));
    let again = parse(text).unwrap();
    assert_eq!((again.ticks_per_nanosecond, list(&again.instances[1].times)), (100, vec![100, 225, 300]));
    assert_eq!(sdf3::warnings_of_writing(&parse(THREE).unwrap()), []);
}

#[test]
fn what_is_ignored_and_may_be_a_lost_channel_is_warned_of() {
    let (text, mut warnings) = (edited(&[("<channel name=\"c\"", "<edge name=\"c\"")]), Vec::new());
    sdf3::parse(Path::new("g.xml"), text.as_bytes(), &mut warnings).unwrap();
    assert_eq!(
        warnings.iter().map(|warning| &warning.message).collect::<Vec<_>>(),
        [
            "`csdf` has no element `edge`, so it is ignored",
            "port `back` of actor `café` and 1 more have no channel, so they are ignored"
        ]
    );
}

#[test]
fn initial_phases_are_run_and_pull_their_neighbours_along() {
    let edits = [("\"1,2\"", "\"2;1,2\""), ("\"0,1\"", "\"5;0,1\""), ("2*4", "7;2*4")];
    let expected = "\
café [5]
filter [2, 3, 1]
sink [4, 4]
café.o [2] -> filter.i [1, 1, 0]: 0 of 4 bytes
filter.o [0, 0, 3] -> sink.i [1, 2]: 1 of 8 bytes
sink.back [0, 1] -> café.back [1]: 7 of 1 bytes
";
    assert_eq!(summary(&parse(edited(&edits)).unwrap()), expected);
    let starved = parse(edited(&edits).replace("2;1,2", "10;1,2")).unwrap_err();
    assert_eq!(starved.message, "the initial phases of `sink` deadlock");
}

#[test]
fn what_is_written_reads_back_with_capacities_and_self_loops() {
    let mut graph = parse(THREE).unwrap();
    graph.instances[0].overlaps_itself = true;
    graph.instances[1].overlaps_itself = true;
    let again = |graph: &Graph, capacities| {
        let mut text = Vec::new();
        sdf3::write(graph, capacities, &mut text).unwrap();
        parse(text).unwrap()
    };
    let added = "\
filter.feedback_i [0, 1, 1] -> café.feedback_o [2]: 2 of 4 bytes
sink.feedback_i [1, 2] -> filter.feedback_o [3, 0, 0]: 3 of 8 bytes
café.feedback_back [1] -> sink.feedback_back [0, 1]: 5 of 1 bytes
sink.serial_out [1, 1] -> sink.serial_in [1, 1]: 1 of 1 bytes
";
    assert_eq!(summary(&again(&graph, Some(&[2, 3, 7]))), format!("{SUMMARY}{added}"));

    graph.instances[0].name.stem = "<a & \"b\">\n".into();
    let once = again(&again(&graph, None), None);
    assert_eq!(once.instances[0].name, graph.instances[0].name);
    assert_eq!(summary(&again(&once, None)), summary(&once));
}

#[test]
fn dot_quotes_names_and_shows_rates() {
    let mut graph = parse(THREE).unwrap();
    graph.instances[0].name.stem = "a\"];\\".into();
    let mut text = Vec::new();
    dot::write(&graph, None, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains(r#"n0 [label="a\"];\\\nSource"];"#), "{text}");
    assert!(text.contains(r#"n2 -> n0 [label="0,1 → 1\ninitial 2"];"#), "{text}");
}

fn timed(text: &str) -> Result<(Vec<Vec<u64>>, Vec<Diagnostic>), Diagnostic> {
    let (mut graph, mut warnings) = (parse(THREE)?, Vec::new());
    Timings::parse(Path::new("t.toml"), text.as_bytes())?.apply(&mut graph, &mut warnings)?;
    Ok((graph.instances.iter().map(|instance| list(&instance.times)).collect(), warnings))
}

#[test]
fn timings_of_version_1_are_read_and_written() {
    let expected = (vec![vec![50], vec![42, 42, 41], vec![400, 20]], vec![]);
    assert_eq!(timed(TIMINGS_1).unwrap(), expected);
    assert_eq!(
        timed(&format!("\u{feff}{}", TIMINGS_1.replace("version = 1", "").replace('\n', "\r\n"))).unwrap(),
        expected
    );
    assert_eq!(timings::write(&[("Filter".into(), vec![12.5]), ("sink".into(), vec![40.0, 2.0])]), TIMINGS_1);
}

#[test]
fn a_path_wins_over_a_type_and_a_stray_entry_is_warned_of() {
    let (times, warnings) = timed("[ns]\nfilter = 3_000\nFilter = 9\nrows.cf = 1\n").unwrap();
    assert_eq!(times[1], [1000; 3]);
    let warnings: Vec<_> = warnings.iter().map(Diagnostic::to_string).collect();
    assert_eq!(warnings, ["the timing `rows.cf` matches no agent type or instance\n  t.toml:4: "]);
}

#[test]
fn bad_timings_are_refused_at_their_line() {
    for (text, cause) in [
        ("\nversion = 2", "unknown version 2"),
        ("\nsink = 1", "unexpected `sink`"),
        ("[ns]\nsink = ", "malformed TOML"),
        ("[ns]\nsink = -1", "negative"),
        ("[ns]\nsink = nan", "not a number"),
        ("[ns]\nsink = \"3 ms\"", "found a string"),
        ("[ns]\nsink = [1, 2, 3]", "a cycle of length 2"),
    ] {
        let error = timed(text).unwrap_err();
        assert!(error.message.contains(cause) && error.labels[0].location.line == 2, "{error}");
    }
}

#[test]
fn tuning_of_each_version_is_read() {
    let (sample, parse) = (include_str!("samples/tuning-1.toml"), |text: &str| {
        Tuning::parse(Path::new("t.toml"), text.as_bytes())
    });
    let [batch_bytes, tile_bytes, fuse_bytes, pieces, vector_bytes] = [65536, 4096, 0, 3, 16].map(Some);
    let expected =
        Tuning { batch_bytes, tile_bytes, fuse_bytes, pieces, vector_bytes, schedules: Vec::new() };
    assert_eq!((parse(sample), parse(&expected.write())), (Ok(expected.clone()), Ok(expected)));
    let (sample, shown) = (include_str!("samples/tuning-2.toml"), |tuning: Tuning| {
        tuning.schedules.into_iter().map(|it| (it.nest, it.schedule.to_string())).collect::<Vec<_>>()
    });
    let first = "pair, unroll, promote; step: 32 lanes, t: single, i#2: 4 jammed, x: 8 gathered";
    assert_eq!(
        shown(parse(sample).unwrap()),
        [(Some("Fir<float>, Gain".into()), first.into()), (None, "plain; ".into())]
    );
    assert_eq!(parse(sample).unwrap().write(), sample);
    assert_eq!(parse("pieces = 3").unwrap(), Tuning { pieces, ..Tuning::default() });
    for (text, cause) in [
        ("version = 3", "unknown version"),
        ("[schedule]", "a table under `[[schedule]]`"),
        ("[[schedule]]\nnest = 'A'", "no `rewrites`"),
        ("[[schedule]]\nrewrites = 'unrol'", "`unrol` is no rewrite"),
        ("[[schedule]]\nrewrites = ['unroll']", "must be a string"),
        ("[[schedule]]\nrewrites = 'plain'\nloops = 'x: 12 lanes'", "a power of two"),
        ("[[schedule]]\nrewrites = 'plain'\nloops = 'x: single, x: 4 lanes'", "given twice"),
        ("[[schedule]]\nrewrites = 'plain'\npieces = 2", "unknown key `pieces` in a schedule"),
        (
            "[[schedule]]\nrewrites = 'plain'\n[[schedule]]\nrewrites = 'sums'",
            "a second schedule for all nests",
        ),
        ("peaces = 2", "unknown key `peaces`"),
        ("pieces = 0", "from 1"),
        ("batch_bytes = '1k'", "whole number"),
        ("vector_bytes = 48", "power of two"),
    ] {
        assert!(parse(text).unwrap_err().message.contains(cause), "{text}");
    }
}
