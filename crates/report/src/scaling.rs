//! The plot of `sigmac scale`.

use itertools::Itertools;
use maud::html;

use crate::legible;

const LEFT: f64 = 56.0;
const TOP: f64 = 40.0;
const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 300.0;

/// An SVG file. `points` are cores, in rising order, with the speed-up over one. Both axes are logarithmic.
pub fn speed_ups(name: &str, points: &[(u32, f64)]) -> String {
    let most_cores = f64::from(points.last().map_or(2, |point| point.0.max(2)));
    let (least, most) =
        points.iter().fold((1.0f64, most_cores), |all, it| (all.0.min(it.1), all.1.max(it.1)));
    let (low, high) = (least.max(1.0 / 1024.0).log2().floor(), most.log2().ceil());
    let x = |cores: f64| (LEFT + WIDTH * cores.log2() / most_cores.log2()).round();
    let y = |speed_up: f64| (TOP + HEIGHT * (high - speed_up.log2().max(low)) / (high - low)).round();
    let line =
        points.iter().map(|&(cores, speed_up)| format!("{},{}", x(cores.into()), y(speed_up))).join(" ");
    let (width, height) = (LEFT + WIDTH + 40.0, TOP + HEIGHT + 50.0);
    let plot = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
            font-family="sans-serif" font-size="13" fill="#222" text-anchor="middle" {
            rect width="100%" height="100%" fill="white" {}
            text x=(width / 2.0) y="18" font-weight="bold" { (legible(name)) ": measured speed-up over one core" }
            @for tick in (low as i32..=high as i32).map(|power| 2f64.powi(power)) {
                line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y(tick)) y2=(y(tick)) stroke="#ddd" {}
                text x=(LEFT - 10.0) y=(y(tick) + 4.0) text-anchor="end" { (tick) "×" }
            }
            line x1=(x(1.0)) y1=(y(1.0)) x2=(x(most_cores)) y2=(y(most_cores)) stroke="#888" stroke-dasharray="5 4" {}
            polyline points=(line) fill="none" stroke="#1f6feb" stroke-width="2" {}
            @for &(cores, speed_up) in points {
                @let (x, y) = (x(cores.into()), y(speed_up));
                circle cx=(x) cy=(y) r="4" fill="#1f6feb" {}
                @if cores > 1 { text x=(x + 8.0) y=(y + 16.0) fill="#1f6feb" { (format!("{speed_up:.2}×")) } }
                text x=(x) y=(TOP + HEIGHT + 22.0) { (cores) }
            }
            text x=(LEFT + WIDTH / 2.0) y=(height - 8.0) { "cores (dashed: the ideal)" }
        }
    };
    plot.into_string() + "\n"
}
