//! Estimates against measurements, on logarithmic axes.

use std::fmt::Write;

use crate::Group;

const SIZE: f64 = 480.0;
const LEFT: f64 = 70.0;
const TOP: f64 = 16.0;
/// The cycles at the axes' ends.
const RANGE: [f64; 2] = [4e3, 8e5];
const TICKS: [(f64, &str); 7] =
    [(5e3, "5k"), (1e4, "10k"), (2e4, "20k"), (5e4, "50k"), (1e5, "100k"), (2e5, "200k"), (5e5, "500k")];
/// The groups that share a mark, and its label, colour and radius.
const SERIES: [(&[&str], &str, &str, f64); 3] = [
    (&["micro", "mechanism"], "micro-benchmarks", "#a8adb5", 2.2),
    (&["app"], "applications", "#0072b2", 3.4),
    (&["unseen", "reserve"], "unseen applications", "#d55e00", 3.4),
];

fn along(cycles: f64) -> f64 {
    SIZE * (cycles / RANGE[0]).ln() / (RANGE[1] / RANGE[0]).ln()
}

fn point(measured: f64, estimated: f64) -> (f64, f64) {
    (LEFT + along(measured), TOP + SIZE - along(estimated))
}

pub fn svg(groups: &[Group]) -> String {
    let (width, height, bottom) = (LEFT + SIZE + 20.0, TOP + SIZE + 54.0, TOP + SIZE);
    let mut svg = String::new();
    let mut add = |element: String| _ = writeln!(svg, "{element}");
    add(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="13" fill="#333">"##
    ));
    add(format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#));
    for (cycles, label) in TICKS {
        let (x, y) = point(cycles, cycles);
        add(format!(r##"<path d="M{x:.1} {TOP}v{SIZE}M{LEFT} {y:.1}h{SIZE}" stroke="#e8e8e8"/>"##));
        add(format!(r#"<text x="{x:.1}" y="{}" text-anchor="middle">{label}</text>"#, bottom + 18.0));
        add(format!(r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#, LEFT - 8.0, y + 4.0));
    }
    for (factor, dashes) in [(1.0_f64, "none"), (1.1, "4 4"), (0.9, "4 4")] {
        let ends = [RANGE[0] / factor.min(1.0), RANGE[1] / factor.max(1.0)];
        let [(x1, y1), (x2, y2)] = ends.map(|cycles| point(cycles, cycles * factor));
        add(format!(
            r##"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="#888" stroke-dasharray="{dashes}"/>"##
        ));
    }
    for ((names, label, colour, radius), row) in SERIES.into_iter().zip(1..) {
        let y = TOP + 20.0 * f64::from(row);
        let scores =
            groups.iter().filter(|group| names.contains(&&*group.name)).flat_map(|group| &group.given);
        for (x, y) in
            scores.map(|score| point(score.measured as f64, score.estimated as f64)).chain([(LEFT + 16.0, y)])
        {
            add(format!(
                r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}" fill-opacity="0.85"/>"#
            ));
        }
        add(format!(r#"<text x="{}" y="{}">{label}</text>"#, LEFT + 28.0, y + 4.0));
    }
    let (x, y) = (LEFT + SIZE / 2.0, TOP + SIZE / 2.0);
    add(format!(
        r#"<text x="{x}" y="{}" text-anchor="middle">cycles on an H100 (dashes: 10% off)</text>"#,
        bottom + 42.0
    ));
    add(format!(
        r#"<text transform="translate(18 {y}) rotate(-90)" text-anchor="middle">cycles in lanesim</text>"#
    ));
    svg + "</svg>\n"
}
