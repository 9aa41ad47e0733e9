//! `--distributed`: one command on all the ranks of an MPI job.

use crate::input::MatrixName;
use crate::report::Report;
use crate::settings::Settings;
use crate::{Command, exit};
use sparsile::distributed::mpi::traits::Communicator;
use sparsile::distributed::{Distribution, Matrix, Ranks, Split, mpi};
use sparsile::io::NodeIds;
use sparsile::{Float, Result, Vector};
use std::path::PathBuf;
use std::process::ExitCode;

/// Rank 0 prints, and every rank exits with the same status.
pub fn main(command: Command, settings: &Settings) -> ExitCode {
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts only here");
    let world = universe.world();
    // The ranks of a machine share its cores.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let started = settings.start_threads((cores / world.split_shared(0).size() as usize).max(1));
    let outcome = Ranks::open(&world, &settings.executor).and_then(|ranks| {
        ranks.agree(started)?;
        let outputs = ranks.agree((world.rank() == 0).then(|| command.files().check()).transpose())?;
        let report = match command {
            Command::Spmv(spmv) => spmv.run_on(&ranks, settings),
            Command::Solve(solve) => solve.run_on(&ranks, settings),
            _ => unreachable!("no other command has the option"),
        }?;
        let printed = outputs.map_or(Ok(()), |outputs| report.print(settings.json, &outputs));
        // Rank 0 keeps its own message, which needs no rank in front.
        let shared = ranks.agree(printed.as_ref().copied().map_err(|cause| sparsile::Error::new(cause.kind(), "")));
        printed.and(shared)
    });
    if world.rank() == 0 || outcome.is_ok() { exit(outcome) } else { ExitCode::FAILURE }
}

impl crate::settings::Spread {
    /// The matrix, cut at multiples of `block` rows.
    pub fn load<T: Float>(
        &self,
        ranks: &Ranks,
        name: &MatrixName,
        block: usize,
        settings: &Settings,
    ) -> Result<Matrix<T>> {
        let mut split = Split::new().multiple_of(block);
        if let Some(path) = &self.assignment {
            let rows = match name {
                MatrixName::File(_) => {
                    name.open(settings).map(|input| input.header().map_or(0, |header| header.rows()))
                }
                MatrixName::Generated(family, scale) => family.rows(*scale),
            };
            let parts = rows.and_then(|rows| NodeIds::counted(1, rows)?.read_parts::<usize>(path)?.into_vec());
            split = split.assignment(&ranks.agree(parts)?);
        }
        match *name {
            MatrixName::File(ref path) => Matrix::read_with(ranks, path, &split, &settings.read_options()),
            MatrixName::Generated(family, scale) => Matrix::generate(ranks, family, scale, &split),
        }
    }
}

pub fn describe<T: Float>(matrix: &Matrix<T>) -> Report {
    let ranks = matrix.row_distribution().ranks();
    let shape = Report::default().fact("rows", matrix.rows()).fact("cols", matrix.cols());
    shape
        .fact("nnz", matrix.nnz())
        .fact("ranks", ranks.size())
        .fact("executor", ranks.exec().name())
        .fact("values", T::TYPE.to_string())
}

/// The vector in the file, or else all ones.
pub fn input_vector<T: Float>(of: &Distribution, path: &Option<PathBuf>, settings: &Settings) -> Result<Vector<T>> {
    match path {
        Some(path) => of.read_vector_with(path, &settings.read_options()),
        None => of.filled(T::ONE),
    }
}

/// Writes the vector if a file was named, and returns enough of its start to show.
pub fn output_vector<T: Float>(of: &Distribution, part: &Vector<T>, path: &Option<PathBuf>) -> Result<Vec<T>> {
    if let Some(path) = path {
        of.write(path, part)?;
    }
    of.fetch(part, 0..of.total().min(crate::spmv::SHOWN + 1))
}
