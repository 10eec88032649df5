//! Error over time, as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::Report;
use crate::format::ClipReport;
use crate::wording::decimal;

/// Okabe and Ito's colours, which the colour-blind can tell apart too. A panel holds one clip for
/// each.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(60, 60, 60),
];
const LIMIT_COLOUR: RGBColor = RGBColor(200, 0, 0);
const MOST_PANELS: usize = 8;
const WIDTH: u32 = 860;
const LEGEND_WIDTH: u32 = 190;
const PANEL_HEIGHT: u32 = 240;
const LONGEST_LABEL: usize = 22;
const FONT: (&str, u32) = ("sans-serif", 15);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn std::error::Error>>;

impl Report {
    /// The error of its clips over time, as an SVG image; of very many, those with the largest
    /// errors.
    pub fn to_svg(&self) -> String {
        plot(self.files.iter().flat_map(|file| &file.clips))
    }
}

/// Whether it was measured over time, so that there is something to draw.
pub(super) fn has_curve(clip: &ClipReport) -> bool {
    !clip.error_curve.is_empty()
}

pub(super) fn plot<'a>(clips: impl IntoIterator<Item = &'a ClipReport>) -> String {
    let mut clips: Vec<&ClipReport> = clips.into_iter().filter(|clip| has_curve(clip)).collect();
    if clips.len() > MOST_PANELS * COLOURS.len() {
        clips.sort_by(|a, b| b.max_error.total_cmp(&a.max_error));
        clips.truncate(MOST_PANELS * COLOURS.len());
    }
    let mut svg = String::new();
    draw(&mut svg, &clips).expect("drawing into a string cannot fail");
    svg
}

fn draw(svg: &mut String, clips: &[&ClipReport]) -> Drawn {
    let panels = clips.len().div_ceil(COLOURS.len()).max(1);
    let image =
        SVGBackend::with_string(svg, (WIDTH, PANEL_HEIGHT * panels as u32)).into_drawing_area();
    image.fill(&WHITE)?;
    for (panel, clips) in image.split_evenly((panels, 1)).iter().zip(clips.chunks(COLOURS.len())) {
        let (chart, legend) = panel.split_horizontally(WIDTH - LEGEND_WIDTH);
        draw_chart(&chart, clips)?;
        draw_legend(&legend, clips)?;
    }
    if clips.is_empty() {
        image.draw_text("No clip was measured.", &FONT.into(), (20, 20))?;
    }
    Ok(image.present()?)
}

fn draw_chart(area: &Area<'_>, clips: &[&ClipReport]) -> Drawn {
    // An axis without length, or without end, has no place for its ticks.
    let largest = |value: fn(&ClipReport) -> f64| {
        clips.iter().map(|clip| value(clip)).fold(1e-9, f64::max).min(1e12)
    };
    let (duration, highest) = (
        largest(|clip| clip.duration).max(1e-3),
        largest(|clip| clip.max_error.max(clip.tolerance)),
    );
    let (per_metre, unit) =
        if highest >= 1.0 { (1.0, "error in m") } else { (1000.0, "error in mm") };
    let mut chart = ChartBuilder::on(area)
        .margin(12)
        .x_label_area_size(38)
        .y_label_area_size(62)
        .build_cartesian_2d(0.0..duration, 0.0..1.08 * highest * per_metre)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .y_labels(6)
        .x_label_formatter(&|&seconds| decimal(seconds, 4))
        .y_label_formatter(&|&error| decimal(error, 7))
        .label_style(FONT)
        .x_desc("time in s")
        .y_desc(unit)
        .draw()?;
    let mut limits: Vec<f64> =
        clips.iter().map(|clip| clip.tolerance).filter(|&limit| limit > 0.0).collect();
    limits.dedup();
    for limit in limits.into_iter().map(|limit| limit.min(highest) * per_metre) {
        chart.draw_series(DashedLineSeries::new(
            [(0.0, limit), (duration, limit)],
            8,
            5,
            LIMIT_COLOUR.into(),
        ))?;
    }
    for (clip, colour) in clips.iter().zip(COLOURS) {
        let step = clip.duration / clip.error_curve.len() as f64;
        let point = |(slot, &error): (usize, &f32)| {
            ((slot as f64 + 0.5) * step, f64::from(error).min(highest) * per_metre)
        };
        chart.draw_series(LineSeries::new(
            clip.error_curve.iter().enumerate().map(point),
            colour.stroke_width(2),
        ))?;
    }
    Ok(())
}

fn draw_legend(area: &Area<'_>, clips: &[&ClipReport]) -> Drawn {
    let curves =
        clips.iter().zip(COLOURS).map(|(clip, colour)| (label(&clip.name), colour.stroke_width(2)));
    let limit = clips
        .iter()
        .any(|clip| clip.tolerance > 0.0)
        .then(|| ("tolerance".to_owned(), LIMIT_COLOUR.into()));
    for ((text, style), y) in curves.chain(limit).zip((24..).step_by(22)) {
        area.draw(&PathElement::new([(0, y), (18, y)], style))?;
        area.draw_text(&text, &FONT.into(), (24, y - 5))?;
    }
    Ok(())
}

/// Plotters escapes markup, but XML has no way to say a control character at all.
fn label(name: &str) -> String {
    let shown =
        name.chars().take(LONGEST_LABEL).chain(name.chars().nth(LONGEST_LABEL).map(|_| '…'));
    shown
        .map(
            |c| if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { c },
        )
        .collect()
}
