//! Typical nests: they must be right, and get the form that makes them fast.

use itertools::Itertools;
use sigmac_kernel::Comparison::*;
use sigmac_kernel::Scalar::{self, *};
use sigmac_kernel::Statement;
use sigmac_kernel::build::{integer, long, place};

use super::harness::{check, run};
use super::platforms::Platform;
use super::writer::{Case, Term, Writer};
use sigmac_lanes::{Schedule, Way, compile, compile_as};
use sigmac_machine::Machine;
use sigmac_vector::Instruction;
use sigmac_vector::walk::each_instruction;

const TAPS: [i64; 7] = [-1, 4, -17, 30, -17, 4, -1];

fn row_stencil() -> Case {
    Writer::nest(4, |w| {
        let (input, output, taps) = (w.argument(U8, 300, 0), w.argument(I32, 300, 0), w.table(I32, TAPS));
        w.steps(true, |w, step| {
            w.repeat("x", 300, |w, x| {
                let here = || step * 300 + x;
                w.store(output, here(), 0);
                w.when(x.get().is(GreaterOrEqual, 3).choose(x.get().is(Less, 297), 0), |w| {
                    w.repeat("t", 7, |w, t| {
                        w.store(output, here(), output.at(here()) + taps.at(t) * input.at(here() - 3 + t))
                    });
                });
            });
        });
    })
}

fn column_stencil() -> Case {
    Writer::nest(16, |w| {
        let (input, output, taps) =
            (w.argument(I32, 200, 6 * 200), w.argument(I16, 200, 0), w.table(I32, TAPS));
        w.steps(true, |w, step| {
            let y = w.variable(I32, (w.first + step) % 23);
            w.instances("column", 200, |w, x| {
                let sum = w.variable(I32, 0);
                w.when(y.get().is(GreaterOrEqual, 3), |w| {
                    w.repeat("t", 7, |w, t| w.set(sum, sum + taps.at(t) * input.at((step + t) * 200 + x)))
                });
                w.store(output, step * 200 + x, sum >> 9);
            });
        });
    })
}

fn recursive_rows() -> Case {
    Writer::nest(64, |w| {
        let (input, output) = (w.argument(U8, 100, 0), w.argument(F32, 100, 0));
        w.steps(true, |w, step| {
            let line = w.local(F32, 100);
            w.instances("firing", 100, |w, x| w.store(line, x, input.at(step * 100 + x)));
            let y = w.variable(F32, 0);
            w.repeat("i", 100, |w, i| {
                w.set(y, line.at(i) * 0.3 + y * 0.7);
                w.store(output, step * 100 + i, y);
            });
            w.counted("i", [99, -1].map(|bound| integer(I32, bound)), -1, false, |w, i| {
                w.set(y, line.at(i) * 0.2 + y * 0.8);
                w.store(output, step * 100 + i, output.at(step * 100 + i) + y);
            });
        });
    })
}

fn matrix_product() -> Case {
    Writer::nest(1, |w| {
        let (left, right, output) =
            (w.argument(F32, 9 * 20, 0), w.argument(F32, 0, 20 * 32), w.argument(F32, 9 * 32, 0));
        w.steps(true, |w, step| {
            w.instances("i", 9, |w, i| {
                w.instances("j", 32, |w, j| {
                    let sum = w.variable(F32, 0);
                    w.repeat("k", 20, |w, k| {
                        w.set(sum, sum + left.at((step * 9 + i) * 20 + k) * right.at(k * 32 + j))
                    });
                    w.store(output, (step * 9 + i) * 32 + j, sum);
                });
            });
        });
    })
}

fn wired_network() -> Case {
    Writer::nest(256, |w| {
        let (input, output) = (w.argument(I16, 48, 0), w.argument(I16, 48, 0));
        let [near, far] = [0, 24].map(|first| w.table(I32, (first..first + 24).map(|at| at * 29 % 48)));
        w.steps(true, |w, step| {
            let mut from = (input, step * 48);
            for to in
                [(w.local(I16, 48), Term(long(0))), (w.local(I16, 48), Term(long(0))), (output, step * 48)]
            {
                w.instances("instance", 24, |w, i| {
                    let [a, b] = [near, far].map(|table| from.0.at(from.1.clone() + table.at(i)).to(I32));
                    w.store(
                        to.0,
                        to.1.clone() + i * 2,
                        a.clone().is(Less, b.clone()).choose(a.clone(), b.clone()),
                    );
                    w.store(to.0, to.1.clone() + i * 2 + 1, a.clone().is(Less, b.clone()).choose(b, a));
                });
                from = to;
            }
        });
    })
}

fn butterflies() -> Case {
    Writer::nest(256, |w| {
        let (input, output) = (w.argument(F32, 64, 0), w.argument(F32, 64, 0));
        w.steps(true, |w, step| {
            let mut from = (input, step * 64);
            for half in (0..6).map(|stage| 1 << stage) {
                let to = if half < 32 { (w.local(F32, 64), Term(long(0))) } else { (output, step * 64) };
                let gains = w.table(F32, (0..32).map(|at| ((at % half) as f64).cos()));
                w.instances("instance", 32, |w, i| {
                    let top = || i / half * 2 * half + i % half;
                    let [a, b] = [0, half].map(|far| from.0.at(from.1.clone() + top() + far));
                    w.store(to.0, to.1.clone() + top(), a.clone() + b.clone() * gains.at(i));
                    w.store(to.0, to.1.clone() + top() + half, a - b * gains.at(i));
                });
                from = to;
            }
        });
    })
}

fn decimator() -> Case {
    Writer::nest(1024, |w| {
        let (input, output) = (w.argument(I8, 6, 74), w.argument(F32, 2, 0));
        let taps = w.table(F32, (0..40).map(|t| f64::from(t).sin()));
        w.steps(true, |w, step| {
            let sums = [0, 1].map(|_| w.variable(F32, 0));
            w.repeat("t", 40, |w, t| {
                (0..2).for_each(|part| {
                    w.set(sums[part], sums[part] + taps.at(t) * input.at(step * 6 + t * 2 + part as i64))
                })
            });
            (0..2).for_each(|part| w.store(output, step * 2 + part as i64, sums[part]));
        });
    })
}

fn filters(count: i64, is_chain: bool) -> Case {
    Writer::nest(4096, |w| {
        let width = if is_chain { 1 } else { count };
        let (input, output, state) =
            (w.argument(I16, width, 0), w.argument(I16, width, 0), w.argument(F32, 0, 2 * count));
        let gains = w.table(F32, (0..count).map(|at| 0.1 + at as f64 / 50.0));
        w.steps(false, |w, step| {
            let link = w.local(F32, count + width);
            w.instances("firing", width, |w, at| {
                w.store(link, at, input.at(step * width + at).to(F32) * 0.25)
            });
            w.counted("section", [long(0), long(count)], 1, !is_chain, |w, i| {
                w.store(link, i + width, link.at(i) * gains.at(i) + state.at(i));
                w.store(state, i, link.at(i) * 0.5 + state.at(i + count) - link.at(i + width) * gains.at(i));
                w.store(state, i + count, link.at(i) * 0.3 - link.at(i + width) * 0.2);
            });
            w.instances("firing", width, |w, at| {
                w.store(output, step * width + at, link.at(at + count).to(I32).limit(-999, 999))
            });
        });
    })
}

fn escape_times() -> Case {
    Writer::nest(1024, |w| {
        let (input, output) = (w.argument(F32, 1, 0), w.argument(U8, 1, 0));
        w.steps(true, |w, step| {
            let (c, z, time) = (w.variable(F32, input.at(step)), w.variable(F32, 0), w.variable(I32, 0));
            let body = w.block(|w| {
                w.set(z, z * z + c);
                w.set(time, time + 1);
            });
            w.push(Statement::While(time.get().is(Less, 30).choose((z * z).is(Less, 4), 0).0, body));
            w.store(output, step, time);
        });
    })
}

fn totals() -> Case {
    Writer::nest(1, |w| {
        let (input, output) = (w.argument(U8, 1000, 0), w.argument(I32, 2, 0));
        w.steps(true, |w, step| {
            let (sum, most, at) = (w.variable(I32, 5), w.variable(I32, 0), w.variable(I64, step * 1000));
            w.repeat("x", 500, |w, _| {
                let difference = w.variable(I32, input.at(at).to(I32) - input.at(at + 1));
                w.set(at, at + 2);
                w.set(sum, sum + difference * difference);
                w.when(difference.get().is(Greater, most), |w| w.set(most, difference));
            });
            w.store(output, step * 2, sum);
            w.store(output, step * 2 + 1, most);
        });
    })
}

fn delay_line() -> Case {
    Writer::nest(4096, |w| {
        let (input, output, line) = (w.argument(I16, 1, 0), w.argument(F32, 1, 0), w.argument(F32, 0, 20));
        w.steps(false, |w, step| {
            w.repeat("t", 19, |w, t| w.store(line, t, line.at(t + 1)));
            w.store(line, 19, input.at(step));
            let sum = w.variable(F32, 0);
            w.repeat("t", 20, |w, t| w.set(sum, sum + line.at(t) * t));
            w.store(output, step, sum);
        });
    })
}

fn substituted_ring() -> Case {
    Writer::nest(1, |w| {
        let (input, output, table) =
            (w.argument(U8, 128, 0), w.argument(U8, 128, 0), w.table(U8, (0..256).map(|at| at * at / 7)));
        w.steps(true, |w, step| {
            w.repeat("x", 128, |w, x| {
                let [left, right] = [127, 1].map(|shift| input.at(step * 128 + (x + shift) % 128));
                w.store(output, step * 128 + x, table.at(left ^ right));
            });
        });
    })
}

fn colour_stages() -> Case {
    Writer::nest(1024, |w| {
        let (input, output) = (w.argument(U8, 3, 0), w.argument(U8, 3, 0));
        w.steps(true, |w, step| {
            let link = w.local(I16, 3);
            w.instances("channel", 3, |w, c| w.store(link, c, input.at(step * 3 + c).to(I32) * 5 - 100));
            w.instances("channel", 3, |w, c| {
                w.store(output, step * 3 + c, (link.at(c).to(I32) >> 2).limit(0, 255))
            });
        });
    })
}

/// The lanes must be those of a short loop, around a shorter one.
fn leaky_channels() -> Case {
    Writer::nest(8, |w| {
        let (input, output, state) = (w.argument(F32, 48, 0), w.argument(F32, 16, 0), w.argument(F32, 0, 16));
        w.steps(false, |w, step| {
            w.repeat("c", 16, |w, c| {
                let level = w.variable(F32, state.at(c));
                w.repeat("t", 3, |w, t| w.set(level, level * 0.5 + input.at(step * 48 + t * 16 + c)));
                w.store(state, c, level);
                w.store(output, step * 16 + c, level);
            });
        });
    })
}

fn sliding_window((scalar, stride, length): (Scalar, i64, i64)) -> Case {
    Writer::nest(4096, |w| {
        let (input, output) = (w.argument(scalar, stride, length - stride), w.argument(F32, 1, 0));
        let taps = w.table(F32, (0..length).map(|t| (t as f64).sin()));
        w.steps(true, |w, step| {
            let sum = w.variable(F32, 0);
            w.repeat("t", length, |w, t| w.set(sum, sum + taps.at(t) * input.at(step * stride + t)));
            w.store(output, step, sum);
        });
    })
}

/// Doubles a row's width, with other weights for even and odd pixels.
fn widened_row() -> Case {
    Writer::nest(4, |w| {
        let (input, output, weights) =
            (w.argument(F32, 256, 1), w.argument(F32, 512, 0), w.table(F32, [0.25, 0.75]));
        w.steps(true, |w, step| {
            w.repeat("x", 512, |w, x| {
                let [left, right] = [0, 1].map(|next| input.at(step * 256 + x / 2 + next));
                w.store(output, step * 512 + x, left.clone() + (right - left) * weights.at(x % 2));
            });
        });
    })
}

/// A filter over a local array of pairs.
fn complex_line() -> Case {
    Writer::nest(4, |w| {
        let (input, output) = (w.argument(F32, 264, 0), w.argument(F32, 256, 0));
        w.steps(true, |w, step| {
            let pairs = w.local(F32, 2 * 264);
            w.repeat("i", 264, |w, i| {
                w.store(pairs, i * 2, input.at(step * 264 + i) * 0.6);
                w.store(pairs, i * 2 + 1, input.at(step * 264 + i) + 0.8);
            });
            w.repeat("x", 256, |w, x| {
                let product = |t: i64| pairs.at((x + t) * 2) * pairs.at((x + 8 - t) * 2 + 1);
                w.store(output, step * 256 + x, (1..9).fold(product(0), |sum, t| sum + product(t)));
            });
        });
    })
}

/// Each instance moves the row by an offset of its own.
fn shifted_rows() -> Case {
    Writer::nest(1, |w| {
        let (input, output) = (w.argument(I16, 400, 0), w.argument(I16, 20 * 400, 0));
        w.steps(true, |w, step| {
            w.instances("shift", 20, |w, shift| {
                w.instances("x", 400, |w, x| {
                    w.store(output, (step * 20 + shift) * 400 + x, 0);
                    w.when(x.get().is(GreaterOrEqual, shift), |w| {
                        w.store(output, (step * 20 + shift) * 400 + x, input.at(step * 400 + x - shift))
                    });
                });
            });
        });
    })
}

fn adaptive_filters() -> Case {
    Writer::nest(256, |w| {
        let (input, output) = (w.argument(F32, 16, 40 * 16), w.argument(F32, 16, 0));
        let weights = w.argument(F32, 0, 40 * 16);
        w.instances("channel", 16, |w, channel| {
            w.steps(false, |w, step| {
                let (error, sample) = (w.variable(F32, 1), |t| input.at((step + t) * 16 + channel));
                w.repeat("t", 40, |w, t| w.set(error, error - weights.at(t * 16 + channel) * sample(t)));
                let gain = w.variable(F32, error * 0.01);
                w.repeat("t", 40, |w, t| {
                    w.store(weights, t * 16 + channel, weights.at(t * 16 + channel) + gain * sample(t))
                });
                w.store(output, step * 16 + channel, error);
            });
        });
    })
}

/// The energy and the peak of one field of the last 53 records.
fn moving_totals() -> Case {
    Writer::nest(4096, |w| {
        let (input, output) = (w.argument(I8, 2, 2 * 52), w.argument(I32, 1, 0));
        w.steps(true, |w, step| {
            let (energy, peak) = (w.variable(I32, 7), w.variable(I32, -100));
            w.repeat("t", 53, |w, t| {
                let sample = w.variable(I32, input.at((step + t) * 2 + 1));
                w.set(energy, energy + sample * sample);
                w.set(peak, sample.get().is(Greater, peak).choose(sample.get(), peak));
            });
            w.store(output, step, energy ^ peak);
        });
    })
}

fn quantised_layer() -> Case {
    Writer::nest(1, |w| {
        let (input, output) = (w.argument(U8, 24 * 40, 0), w.argument(I32, 24 * 32, 0));
        let weights = w.table(I8, (0..40 * 32).map(|at| at * at % 251 - 125));
        w.steps(true, |w, step| {
            w.instances("neuron", 32, |w, neuron| {
                w.repeat("x", 24, |w, x| {
                    let sum = w.variable(I32, 3);
                    w.repeat("k", 40, |w, k| {
                        let value = input.at((step * 24 + x) * 40 + k).to(I32);
                        w.set(sum, sum + weights.at(k * 32 + neuron).to(I32) * value)
                    });
                    w.store(output, (step * 24 + x) * 32 + neuron, sum);
                });
            });
        });
    })
}

/// Half a matrix of state for each of more channels than whole vectors hold.
fn covariances() -> Case {
    Writer::nest(256, |w| {
        let (input, state) = (w.argument(F32, 4 * 39, 0), w.argument(F32, 0, 16 * 39));
        w.steps(false, |w, step| {
            w.instances("channel", 39, |w, channel| {
                w.repeat("i", 4, |w, i| {
                    w.counted("j", [i.get().0, integer(I32, 4)], 1, false, |w, j| {
                        let [left, right] = [i, j].map(|row| input.at((step * 4 + row) * 39 + channel));
                        let at = || (i * 4 + j) * 39 + channel;
                        w.store(state, at(), state.at(at()) * 0.9 + left * right);
                    });
                });
            });
        });
    })
}

/// Each with what its schedule must have.
pub fn shapes() -> Vec<(Case, &'static [&'static str])> {
    vec![
        (totals(), &["lanes over `x`"]),
        (row_stencil(), &["lanes over `x`", "borders", "sums", "narrow"]),
        (column_stencil(), &["lanes over `column`"]),
        (recursive_rows(), &["lanes over `step`"]),
        (matrix_product(), &["lanes over `j`", "at once"]),
        (wired_network(), &["lanes over `step`"]),
        (butterflies(), &["lanes over `step`", "inline"]),
        (delay_line(), &["lanes over `step`", "delays"]),
        (substituted_ring(), &["lanes over `x`"]),
        (decimator(), &["lanes over `step`"]),
        (filters(12, true), &["section: 16 lanes", "distribute, skew"]),
        (filters(12, false), &["16 lanes over", "interchange"]),
        (escape_times(), &["lanes over `step`"]),
        (colour_stages(), &["lanes over `step`", "fuse, flatten"]),
        (sliding_window((F32, 1, 63)), &["lanes over `step`", "pair"]),
        (leaky_channels(), &["lanes over `c`", "unroll-serial"]),
        (widened_row(), &["lanes over `x`", "phases"]),
        (complex_line(), &["lanes over `x`", "fields"]),
        (shifted_rows(), &["x#2: 32 lanes", "split"]),
        (adaptive_filters(), &["lanes over `channel`", "rotate"]),
        (moving_totals(), &["lanes over `step`", "slide"]),
        (quantised_layer(), &["lanes over `neuron`", "dots"]),
        (covariances(), &["lanes over `channel`", "interchange"]),
    ]
}

#[test]
fn typical_nests_get_their_fast_forms() {
    let machine = Machine::named("avx512").unwrap();
    let fault = |(index, (case, marks)): (usize, (Case, &[&str]))| {
        let compiled = compile(&case.nest, &machine);
        let text = format!("{}; {}", compiled.description(), compiled.schedule);
        let scalar = compile(&case.nest, &machine.without_vectors());
        let is_fast = 2.0 * compiled.cycles_per_step < scalar.cycles_per_step;
        (!is_fast || !marks.iter().all(|mark| text.contains(mark)))
            .then(|| format!("nest {index}: {text}\n{compiled}"))
    };
    let faults = shapes().into_iter().enumerate().filter_map(fault).join("\n");
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn typical_nests_match_the_interpreter() {
    let cases = shapes().into_iter().map(|(case, _)| case).collect_vec();
    for platform in Platform::of_this_processor().into_iter().step_by(2) {
        check(&cases[..5], &[1, 19], &platform);
        check(&cases[5..], &[1, 23, 137], &platform);
    }
    check(&[filters(5, true), filters(3, false), delay_line()], &[2047, 2049, 4100], &Platform::native());
}

#[test]
fn a_loop_whose_work_is_calls_is_not_called_vectorised() {
    let case = Writer::nest(1024, |w| {
        let (input, output) = (w.argument(F32, 1, 0), w.argument(F32, 1, 0));
        w.steps(true, |w, step| {
            let sine =
                sigmac_kernel::Expression::Call(F32, "__builtin_sinf".into(), vec![(input.at(step) * 3.0).0]);
            w.store(output, step, Term(sine) * 0.5);
        });
    });
    let loops = vec![("step".to_owned(), Way::Lanes(8))];
    let schedule = Schedule { loops, ..Schedule::usual() };
    let compiled = compile_as(&case.nest, &Machine::named("avx2").unwrap(), &schedule).unwrap();
    assert_eq!(compiled.description(), "mostly scalar over `step`");
}

#[test]
fn sliding_windows_run_in_pairs() {
    let cases = [(F32, 1, 63), (I16, 1, 40), (U8, 3, 100), (F32, 2, 90), (I16, 5, 121)].map(sliding_window);
    let (platform, rewrites) = (Platform::native(), Schedule::parse_rewrites("pair, promote").unwrap());
    let compile = |case: &Case| {
        compile_as(&case.nest, &platform.machine, &Schedule { rewrites: rewrites.clone(), loops: Vec::new() })
    };
    let compiled = cases.each_ref().map(|case| compile(case).unwrap());
    // The pairs, each with three loops over taps, and the step that is left over.
    assert!(compiled.iter().all(|compiled| compiled.loops.iter().any(|each| each.name == "step#2")));
    run(&cases, &compiled.each_ref().map(|it| &it.function), &[1, 2, 33, 256, 301], &platform);
}

#[test]
fn zero_minus_zero_is_positive() {
    let case = Writer::nest(64, |w| {
        let (input, output) = (w.argument(I16, 1, 0), w.argument(F64, 1, 0));
        w.steps(true, |w, step| {
            let zero = w.variable(F64, 0);
            w.store(output, step, zero - (input.at(step) & 1));
        });
    });
    check(&[case], &[3, 70], &Platform::native());
}

/// Each round can be narrowed in part only, and each loop could be jammed or run as lanes.
#[test]
fn long_chains_and_deep_nests_compile() {
    fn nest(w: &mut Writer, depth: u32, index: Term, body: &dyn Fn(&mut Writer, Term)) {
        match depth {
            0 => body(w, index),
            _ => w.instances("level", 2, |w, bit| nest(w, depth - 1, index * 2 + bit, body)),
        }
    }
    let chain = Writer::nest(1024, |w| {
        let (input, output) = (w.argument(U8, 1, 0), w.argument(U8, 1, 0));
        w.steps(true, |w, step| {
            let (key, state) = (w.variable(I32, input.at(step)), w.variable(U8, 1));
            (0..150).for_each(|round| w.set(state, state.get().to(I32) ^ ((key * (2 * round + 3)) >> 3)));
            w.store(output, step, state);
        });
    });
    let deep = Writer::nest(1, |w| {
        let data = w.argument(I32, 1 << 12, 0);
        w.steps(true, |w, step| nest(w, 12, step.get(), &|w, at| w.store(data, at.clone(), data.at(at) * 3)));
    });
    check(&[chain], &[1, 200], &Platform::native());
    check(&[deep], &[2], &Platform::native());
}

#[test]
fn blame_is_only_stored_before_what_can_fail() {
    let body = |last: fn(&mut Writer, super::writer::Array)| {
        let case = Writer::nest(64, |w| {
            let data = w.argument(I32, 0, 2);
            w.push(Statement::Blame(long(70)));
            w.store(data, 0, data.at(0) / 3);
            w.push(Statement::Blame(long(71)));
            last(w, data);
        });
        let mut blamed = Vec::new();
        each_instruction(
            &compile(&case.nest, &Machine::named("avx2").unwrap()).function.body,
            &mut |instruction| {
                if let Instruction::Blame(instance) = instruction {
                    blamed.push(instance.clone());
                }
            },
        );
        blamed
    };
    assert_eq!(body(|w, data| w.store(data, 1, data.at(1) + 1)), []);
    assert_eq!(body(|w, data| w.store(data, 1, data.at(1) / data.at(0))), [long(71)]);
    assert_eq!(
        body(|w, data| w.push(Statement::Opaque("f".into(), vec![place(data.1, long(0)); 2]))),
        [long(71)]
    );
}
