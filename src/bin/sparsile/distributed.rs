//! `--distributed`: one command on all the ranks of an MPI job.

use crate::input::MatrixName;
use crate::report::Report;
use crate::settings::Settings;
use crate::{Arguments, Command, exit};
use clap::CommandFactory;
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
    let mut speaks = world.rank() == 0;
    let outcome = Ranks::open(&world, &settings.executor).and_then(|ranks| {
        let outcome = ranks.agree(started).and_then(|()| run(&ranks, command, settings));
        // Rank 0 may not know the cause if one rank failed alone.
        speaks |= ranks.ensure_same(outcome.is_ok(), "the outcome").is_err();
        outcome
    });
    if speaks || outcome.is_ok() { exit(outcome) } else { ExitCode::FAILURE }
}

fn run(ranks: &Ranks, command: Command, settings: &Settings) -> Result<()> {
    ensure_same_options(ranks)?;
    let outputs = ranks.agree((ranks.rank() == 0).then(|| command.files().check()).transpose())?;
    let report = match command {
        Command::Spmv(spmv) => spmv.run_on(ranks, settings),
        Command::Solve(solve) => solve.run_on(ranks, settings),
        _ => unreachable!("no other command has the option"),
    }?;
    let printed = outputs.map_or(Ok(()), |outputs| report.print(settings.json, &outputs));
    // Rank 0 keeps its own message, which needs no rank in front.
    let shared = ranks.agree(printed.clone());
    printed.and(shared)
}

/// Only the executor and the threads are a rank's own to choose.
fn ensure_same_options(ranks: &Ranks) -> Result<()> {
    let mut program = Arguments::command();
    let matches = program.get_matches_mut();
    let (name, given) = matches.subcommand().expect("a command is required");
    ranks.ensure_same(name, "the command")?;
    for option in program.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments) {
        let id = option.get_id().as_str();
        if !["executor", "threads"].contains(&id) {
            let values = Vec::from_iter(given.try_get_raw(id).ok().flatten().into_iter().flatten());
            ranks.ensure_same(values, &option.get_long().map_or(format!("the {id}"), |long| format!("--{long}")))?;
        }
    }
    Ok(())
}

/// Whether the arithmetic is complex. Only rank 0 opens files.
pub fn is_complex(ranks: &Ranks, name: &MatrixName, arrays: &[&Option<PathBuf>], settings: &Settings) -> Result<bool> {
    let found = from_rank_0(ranks, || {
        let input = name.open(settings)?;
        arrays.iter().map(|path| Ok(input.is_complex_with(&settings.open(path)?).into())).collect()
    })?;
    Ok(found.contains(&1))
}

fn from_rank_0(ranks: &Ranks, find: impl FnOnce() -> Result<Vec<usize>>) -> Result<Vec<usize>> {
    ranks.broadcast(&ranks.agree(if ranks.rank() == 0 { find() } else { Ok(Vec::new()) })?)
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
            split = split.assignment(&from_rank_0(ranks, || {
                let rows = match name {
                    MatrixName::File(_) => name.open(settings)?.header().map_or(0, |header| header.rows()),
                    MatrixName::Generated(family, scale) => family.rows(*scale)?,
                };
                NodeIds::counted(1, rows)?.read_parts::<usize>(path)?.into_vec()
            })?);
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
