//! The residuals of a solve: a progress bar while it runs, and a chart afterwards.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use plotters::prelude::*;
use sparsile::solve::Progress;
use sparsile::{Result, io};
use std::path::Path;

const BAR_STEPS: f64 = 1000.0;

pub struct History {
    /// The common logarithm of each iteration's residual.
    digits: Vec<f64>,
    wanted: f64,
    max_iterations: usize,
    bar: ProgressBar,
}

impl History {
    /// The bar goes to standard error, and only if that is a terminal.
    pub fn new(tolerance: f64, max_iterations: usize, shows: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {msg}, {elapsed}").expect("the template is valid");
        let bar = if shows { ProgressBar::new(BAR_STEPS as u64) } else { ProgressBar::hidden() };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Self { digits: Vec::new(), wanted: tolerance.log10(), max_iterations, bar }
    }

    pub fn push(&mut self, progress: Progress) {
        let (iteration, residual) = (progress.iteration(), progress.residual());
        self.digits.push(residual.log10());
        if !self.bar.is_hidden() {
            // Whichever end is nearer: the digits wanted, or the iterations allowed.
            let done = (residual.log10() / self.wanted).max(iteration as f64 / self.max_iterations as f64);
            self.bar.set_position(self.bar.position().max((done.min(1.0) * BAR_STEPS) as u64));
            self.bar.set_message(format!("iteration {iteration}, residual {residual:.1e}"));
        }
    }

    pub fn draw(&self, path: &Path) -> Result<()> {
        io::write_whole(path, |out| out.write_all(self.chart().map_err(std::io::Error::other)?.as_bytes()))
    }

    fn chart(&self) -> Result<String, DrawingAreaErrorKind<std::io::Error>> {
        let points = (0..).zip([0.0].iter().chain(&self.digits).copied()).filter(|(_, digits)| digits.is_finite());
        let (low, high) = points.clone().fold((-1.0f64, 0.0f64), |(low, high), (_, at)| (low.min(at), high.max(at)));
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (800, 500)).into_drawing_area();
            area.fill(&WHITE)?;
            let mut chart = ChartBuilder::on(&area)
                .margin(20)
                .x_label_area_size(40)
                .y_label_area_size(60)
                .build_cartesian_2d(0..self.digits.len().max(1), low.floor()..high.ceil())?;
            let label =
                |digits: &f64| if digits.fract() == 0.0 { format!("1e{}", *digits as i32) } else { String::new() };
            let mut axes = chart.configure_mesh();
            axes.light_line_style(TRANSPARENT)
                .x_desc("iteration")
                .y_desc("relative residual")
                .y_label_formatter(&label)
                .draw()?;
            chart.draw_series(LineSeries::new(points, BLUE.stroke_width(2)))?;
            area.present()?;
        }
        Ok(svg)
    }
}
