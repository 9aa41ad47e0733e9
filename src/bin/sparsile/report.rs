//! What a command found, for people or as JSON.

use serde_json::Value as Json;
use sparsile::io::Outputs;
use sparsile::{Csr, Error, ErrorKind, Index, Result, Value};
use std::io::{self, IsTerminal, Write};

/// Lines for people, in order, and the keys for `--json`.
#[derive(Default)]
pub struct Report {
    lines: Vec<(String, String)>,
    json: serde_json::Map<String, Json>,
    failure: Option<Error>,
}

impl Report {
    /// Starts with a matrix's shape.
    pub fn of<T: Value, I: Index>(matrix: &Csr<T, I>) -> Self {
        Self::default().fact("rows", matrix.rows()).fact("cols", matrix.cols()).fact("nnz", matrix.nnz())
    }

    /// Adds what does the work on `matrix`.
    pub fn engine<T: Value, I: Index>(self, matrix: &Csr<T, I>) -> Self {
        self.fact("executor", matrix.exec().name())
            .fact("values", T::TYPE.to_string())
            .fact("index", I::TYPE.to_string())
    }

    /// A key, and a line that shows the same.
    pub fn fact(self, key: &str, value: impl Into<Json>) -> Self {
        let value = value.into();
        let shown = match &value {
            Json::String(text) => text.clone(),
            Json::Bool(holds) => if *holds { "yes" } else { "no" }.into(),
            other => other.to_string(),
        };
        self.line(key.replace('_', " "), shown).key(key, value)
    }

    /// A time under the key `LABEL_seconds`, and a line with it in a handy unit.
    pub fn seconds(self, label: &str, seconds: f64) -> Self {
        let shown = format!("{:.2?}", std::time::Duration::from_secs_f64(seconds));
        self.line(format!("{label} time"), shown).key(&format!("{label}_seconds"), seconds)
    }

    /// A line for people only.
    pub fn line(mut self, label: impl Into<String>, shown: impl Into<String>) -> Self {
        self.lines.push((label.into(), shown.into()));
        self
    }

    /// A key for JSON only. A number that is not finite becomes `null`.
    pub fn key(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.json.insert(key.into(), value.into());
        self
    }

    /// Makes the command fail, once the report is printed.
    pub fn failing(self, cause: Error) -> Self {
        Self { failure: Some(cause), ..self }
    }

    /// Prints to standard output, or else to standard error, but never into one of the `outputs`.
    pub fn print(self, as_json: bool, outputs: &Outputs) -> Result<()> {
        let mut out: Box<dyn Write> = match (outputs.uses_stdout(), outputs.uses_stderr()) {
            (false, _) => Box::new(io::stdout().lock()),
            (true, true) if !io::stderr().is_terminal() => Box::new(io::sink()),
            (true, _) => Box::new(io::stderr().lock()),
        };
        let printed = if as_json {
            writeln!(out, "{}", Json::Object(self.json))
        } else {
            let width = self.lines.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
            self.lines.iter().try_for_each(|(label, shown)| writeln!(out, "{label:width$}  {shown}"))
        };
        match printed {
            // A reader such as `head` may leave early.
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::new(ErrorKind::Io, format!("cannot print: {cause}")))
            }
            _ => self.failure.map_or(Ok(()), Err),
        }
    }
}
