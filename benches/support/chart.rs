//! A table's ratios as bars.

use super::Table;
use plotters::prelude::*;
use sparsile::{Result, io};
use std::path::Path;

/// Colours that stay apart for colour-blind readers.
const COLOURS: [RGBColor; 4] =
    [RGBColor(86, 180, 233), RGBColor(0, 90, 160), RGBColor(230, 159, 0), RGBColor(0, 158, 115)];
/// The part of an input's place that its bars fill.
const FILLED: f64 = 0.8;

pub fn draw(table: &Table, path: &Path) -> Result<()> {
    io::write_whole(path, |out| out.write_all(svg(table).map_err(std::io::Error::other)?.as_bytes()))
}

fn svg(table: &Table) -> Result<String, DrawingAreaErrorKind<std::io::Error>> {
    let (series, mut svg) = (table.series(), String::new());
    let names = Vec::from_iter(table.rows.iter().map(|(name, _)| name.as_str()).chain(["mean"]));
    let top = series.iter().flat_map(|(_, ratios)| ratios).fold(1.0, |top, &ratio| ratio.max(top));
    let (left, right, width) = (-0.5, names.len() as f64 - 0.5, FILLED / series.len() as f64);
    {
        let area = SVGBackend::with_string(&mut svg, (100 + 90 * names.len() as u32, 360)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(&table.title, ("sans-serif", 20))
            .margin(10)
            .x_label_area_size(25)
            .y_label_area_size(50)
            .build_cartesian_2d(left..right, 0.0..1.3 * top)?;
        let name = |at: &f64| names.get(at.round() as usize).map_or(String::new(), |name| name.to_string());
        let mut axes = chart.configure_mesh();
        axes.disable_mesh().label_style(("sans-serif", 15)).x_labels(names.len()).x_label_formatter(&name);
        axes.y_desc("the peer's time over ours").draw()?;
        for (number, (label, ratios)) in series.iter().enumerate() {
            let fill = COLOURS[number % COLOURS.len()].filled();
            let tops =
                (0..).zip(ratios).map(|(at, &ratio)| (f64::from(at) - FILLED / 2.0 + number as f64 * width, ratio));
            let bars = tops.clone().map(|(x, ratio)| Rectangle::new([(x, 0.0), (x + width, ratio)], fill));
            chart
                .draw_series(bars)?
                .label(label)
                .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], fill));
            let figure = |top: (f64, f64)| {
                EmptyElement::at(top) + Text::new(format!("{:.2}", top.1), (5, -13), ("sans-serif", 14))
            };
            chart.draw_series(tops.map(figure))?;
        }
        chart.draw_series(LineSeries::new([(left, 1.0), (right, 1.0)], BLACK))?;
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 15))
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}
