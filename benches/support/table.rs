//! Markdown tables of results.

use super::inputs::NOT_REAL;
use std::fmt;
use std::time::Duration;

/// One figure. Columns of ratios and of shares get a geometric mean.
#[derive(Clone, Debug)]
pub enum Cell {
    Time(Duration),
    Ratio(f64),
    /// A fraction, shown as a percentage.
    Share(f64),
    Count(usize),
    Text(String),
}

impl Cell {
    /// How many times faster we are: the peer's time over ours.
    pub fn speedup(peer: Duration, ours: Duration) -> Self {
        Self::Ratio(peer.div_duration_f64(ours))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) if time.as_nanos() < 1000 => write!(f, "{time:.0?}"),
            Self::Time(time) => write!(f, "{time:.2?}"),
            Self::Ratio(ratio) => write!(f, "{ratio:.2}"),
            Self::Share(share) => write!(f, "{:.0}%", 100.0 * share),
            Self::Count(count) => write!(f, "{count}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// Rows of cells, one for each input. `Display` gives Markdown that ends with a row of means.
pub struct Table {
    pub(super) title: String,
    headers: Vec<String>,
    pub(super) rows: Vec<(String, Vec<Cell>)>,
    /// The columns that a chart shows, and what it calls them. None stands for every ratio.
    charted: Vec<(usize, String)>,
}

impl Table {
    /// `headers` name the cells; the column of input names comes before them.
    pub fn new(title: impl Into<String>, headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            title: title.into(),
            headers: headers.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
            charted: Vec::new(),
        }
    }

    /// Limits a chart to these columns of ratios, each with its label.
    pub fn charting(self, columns: &[(usize, &str)]) -> Self {
        Self { charted: Vec::from_iter(columns.iter().map(|&(column, label)| (column, label.into()))), ..self }
    }

    /// The label of each column to chart, and its ratios followed by their mean.
    pub(super) fn series(&self) -> Vec<(String, Vec<f64>)> {
        let ratios = |column: usize| {
            let cells = self.rows.iter().map(|(_, cells)| cells[column].clone()).chain([mean(&self.rows, column)]);
            cells.map(|cell| if let Cell::Ratio(ratio) = cell { Some(ratio) } else { None }).collect::<Option<_>>()
        };
        let all = Vec::from_iter(self.headers.iter().cloned().enumerate());
        let columns = if self.charted.is_empty() { &all } else { &self.charted };
        columns.iter().filter_map(|(column, label)| Some((label.clone(), ratios(*column)?))).collect()
    }

    /// Adds a row, and echoes it to standard error so that a run cut short still shows it.
    pub fn row(&mut self, name: &str, cells: impl IntoIterator<Item = Cell>) {
        let cells = Vec::from_iter(cells);
        assert_eq!(cells.len(), self.headers.len(), "a row needs one cell for each header");
        eprintln!("{}: {}", self.title, line(name, &cells));
        self.rows.push((name.into(), cells));
    }
}

/// Empty unless every row has a ratio, or every row a share: a mean of some would mislead.
fn mean(rows: &[(String, Vec<Cell>)], column: usize) -> Cell {
    let logarithm = |(_, cells): &(String, Vec<Cell>)| match cells[column] {
        Cell::Ratio(value) | Cell::Share(value) => Some(value.ln()),
        _ => None,
    };
    let mean = rows.iter().map(logarithm).sum::<Option<f64>>().map(|sum| (sum / rows.len() as f64).exp());
    match (mean, rows.first().map(|(_, cells)| &cells[column])) {
        (Some(mean), Some(Cell::Ratio(_))) => Cell::Ratio(mean),
        (Some(mean), Some(Cell::Share(_))) => Cell::Share(mean),
        _ => Cell::Text(String::new()),
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "### {}\n\n{}", self.title, line("input", &self.headers))?;
        writeln!(f, "{}", line("---", self.headers.iter().map(|_| "---:")))?;
        for (name, cells) in &self.rows {
            writeln!(f, "{}", line(name, cells))?;
        }
        let means = |name, rows| line(name, (0..self.headers.len()).map(|column| mean(rows, column)));
        let real = Vec::from_iter(self.rows.iter().filter(|(name, _)| !name.ends_with(NOT_REAL)).cloned());
        if real.len() < self.rows.len() {
            writeln!(f, "{}", means("**files with real values**", &real))?;
        }
        writeln!(f, "{}", means("**geometric mean**", &self.rows))
    }
}

fn line(name: &str, cells: impl IntoIterator<Item = impl fmt::Display>) -> String {
    cells.into_iter().fold(format!("| {name} |"), |line, cell| format!("{line} {cell} |"))
}
