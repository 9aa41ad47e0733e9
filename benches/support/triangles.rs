//! The matrices that triangular solves are measured on.

use super::{Args, Input, Set};
use sparsile::generate::with_random_values;
use sparsile::{Csr, Exec, Pattern, Result, expr};

/// The families, or the square real files of 20,000 entries or more. Enlarged, those are repeated along the diagonal.
pub fn inputs(args: &Args, set: Set, scale: f64, entries: f64) -> Result<Box<dyn Iterator<Item = Result<Input>> + '_>> {
    if set == Set::Families {
        return Ok(args.inputs(set, scale));
    }
    let files = ["matrices", "systems"].into_iter().map(super::inputs::files).collect::<Result<Vec<_>>>()?;
    let read = move |(name, path): (String, std::path::PathBuf)| {
        let pattern: Pattern = sparsile::io::read_pattern(path)?;
        let is_complex = ["mhd1280b", "young1c", "young3c"].contains(&&*name);
        if is_complex || pattern.nnz() < 20_000 || pattern.rows() != pattern.cols() {
            return Ok(None);
        }
        let copies = if set == Set::Files { 1.0 } else { entries * args.scale.unwrap_or(1.0) / pattern.nnz() as f64 };
        let (one, copies) =
            (with_random_values::<f64, _>(&pattern)?, Csr::identity(pattern.exec(), copies.ceil() as usize)?);
        Ok(Some(Input { name, pattern: copies.kron(&one)?.pattern().clone() }))
    };
    let files = files.into_iter().flatten().filter(|(name, _)| args.wants(name));
    Ok(Box::new(files.filter_map(move |file| read(file).transpose())))
}

/// The pattern with ones on the diagonal. The other entries are negative, so that no sum cancels, and add up to less.
pub fn dominant(input: &Input, exec: &Exec) -> Result<Csr<f64>> {
    let a = input.matrix::<f64>()?.to(exec)?.plus_identity(1.0, 1.0)?;
    let sums = expr::row_sums(&a, |value| value)?;
    let inputs = (&a, expr::by_row(&sums), expr::row(), expr::column());
    expr::map(inputs, |(value, sum, row, col)| row.eq(col).select(1.0, -value / sum))
}
