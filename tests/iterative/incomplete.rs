use crate::common::{assert_refused, data, on_every_executor, sparse};
use crate::{assert_near, grid};
use sparsile::order::Colouring;
use sparsile::solve::{self, Incomplete, LinearOperator, Method, Solver};
use sparsile::{Complex, Csr, ErrorKind, Exec, Result, Triplets, Vector};

on_every_executor!(by_hand, hermitian_by_hand, pivots_that_fail, a_shift_saves_cholesky, fewer_iterations, colours);

const ALL: [fn() -> Incomplete; 5] =
    [Incomplete::gauss_seidel, || Incomplete::ssor(1.2), Incomplete::ilu0, Incomplete::ic0, Incomplete::ilut];

fn applied(operator: &dyn LinearOperator<f64>, b: &[f64]) -> Result<Vec<f64>> {
    let mut x = Vector::zeros(operator.exec(), b.len())?;
    operator.apply(&Vector::from_slice(operator.exec(), b)?, &mut x)?;
    x.to_vec()
}

/// Each preconditioner inverts a matrix that was multiplied out by hand.
fn by_hand(exec: &Exec) -> Result<()> {
    let rows = [[4.0, 2.0, 1.0], [2.0, 5.0, 0.0], [3.0, 0.0, 8.0]];
    let a = sparse(exec, &rows)?;
    for (options, product) in [
        (Incomplete::gauss_seidel(), [[4.0, 0.0, 0.0], [2.0, 5.0, 0.0], [3.0, 0.0, 8.0]]),
        (Incomplete::gauss_seidel().coloured(true), [[4.0, 0.0, 0.0], [2.0, 5.0, 0.0], [3.0, 0.0, 8.0]]),
        (Incomplete::ssor(1.0), [[4.0, 2.0, 1.0], [2.0, 6.0, 0.5], [3.0, 1.5, 8.75]]),
        (
            Incomplete::ssor(0.5),
            [[8.0, 2.0, 1.0], [2.0, 10.5, 0.25], [3.0, 0.75, 16.375]].map(|row| row.map(|x| x / 1.5)),
        ),
        (Incomplete::ilu0(), [[4.0, 2.0, 1.0], [2.0, 5.0, 0.5], [3.0, 1.5, 8.0]]),
        (Incomplete::ilu0().block_size(2), [[4.0, 2.0, 0.0], [2.0, 5.0, 0.0], [0.0, 0.0, 8.0]]),
        (Incomplete::ic0(), [[4.0, 2.0, 3.0], [2.0, 5.0, 1.5], [3.0, 1.5, 8.0]]),
        (Incomplete::ilut(), rows),
        // The 1 is dropped from the first row, and then the fill of 1.5 from the last.
        (Incomplete::ilut().drop_tolerance(0.3), [[4.0, 2.0, 0.0], [2.0, 5.0, 0.0], [3.0, 1.5, 8.0]]),
    ] {
        let (mut factors, x) = (options.factor(&a)?, [1.0, -2.0, 3.0]);
        let b = product.map(|row| (0..3).map(|col| row[col] * x[col]).sum());
        assert_near(&applied(&factors, &b)?, &x, 1e-14);
        let transposed = [0, 1, 2].map(|col| (0..3).map(|row| product[row][col] * x[row]).sum());
        assert_near(&applied(&solve::adjoint(&factors), &transposed)?, &x, 1e-14);
        factors.update(&a.plus_identity(0.0, 2.0)?)?;
        assert_near(&applied(&factors, &b)?, &x.map(|x| x / 2.0), 1e-14);
        assert_refused(factors.update(&a.lower(0)?), ErrorKind::WrongPattern, "another pattern");
    }
    Ok(())
}

fn hermitian_by_hand(exec: &Exec) -> Result<()> {
    let [zero, one, i] = [Complex::ZERO, Complex::ONE, Complex::<f64>::I];
    let (lower, mut x) = (sparse(exec, &[[2.0 * one, zero], [-i, 2.0 * one]])?, Vector::zeros(exec, 2)?);
    Incomplete::ic0().factor(&lower)?.apply(&Vector::from_slice(exec, &[3.0 * one, zero])?, &mut x)?;
    assert_eq!(x.to_vec()?, [2.0 * one, i]);
    Ok(())
}

fn pivots_that_fail(exec: &Exec) -> Result<()> {
    let refused = |options: Incomplete, rows: [[f64; 2]; 2], words| -> Result<()> {
        assert_refused(options.factor(&sparse(exec, &rows)?), ErrorKind::Singular, words);
        Ok(())
    };
    ALL[..4]
        .iter()
        .try_for_each(|options| refused(options(), [[0.0, 1.0], [1.0, 0.0]], "row 0: its diagonal entry"))?;
    ALL.iter().try_for_each(|options| refused(options(), [[1.0, 0.0], [f64::NAN, 1.0]], "NaN"))?;
    refused(Incomplete::ilu0(), [[1.0, 1.0], [1.0, 1.0]], "ILU(0) fails at row 1: its pivot is zero")?;
    refused(Incomplete::ilu0(), [[1e-300, 0.0], [1e300, 1.0]], "row 1")?;
    refused(Incomplete::ilut(), [[1.0, 1.0], [0.0, 0.0]], "row 1: it is zero")?;
    refused(Incomplete::ic0(), [[1.0, 0.0], [0.0, -1.0]], "row 1: the matrix is not definite")?;
    refused(Incomplete::ic0(), [[1.0, 99.0], [99.0, 1.0]], "row 1: the matrix is not definite")?;
    // The row keeps its number, though colours put it last.
    let chain = sparse(exec, &[[1.0, 1.0, 0.0], [1.0, 2.0, 1.0], [0.0, 1.0, 1.0]])?;
    assert_refused(Incomplete::ilu0().coloured(true).factor(&chain), ErrorKind::Singular, "row 1");

    let mut factors = Incomplete::ilu0().factor(&sparse(exec, &[[1.0, 1.0], [1.0, 2.0]])?)?;
    assert_refused(factors.update(&sparse(exec, &[[1.0; 2]; 2])?), ErrorKind::Singular, "row 1");
    assert_eq!(applied(&factors, &[2.0, 3.0])?, [1.0, 1.0]);
    let swap = sparse(exec, &[[0.0, 1.0], [1.0, 0.0]])?;
    assert_near(&applied(&Incomplete::ilut().factor(&swap)?, &[1.0, 2.0])?, &[2.0, 1.0], 1e-3);

    for (options, words) in [
        (Incomplete::ssor(2.0), "between 0 and 2"),
        (Incomplete::ilu0().fill(2.0), "only ILUT"),
        (Incomplete::ilut().drop_tolerance(f64::NAN), "drop tolerance"),
        (Incomplete::ic0().block_size(0), "at least one row"),
    ] {
        assert_refused(options.factor(&swap), ErrorKind::Invalid, words);
    }
    ALL.iter().try_for_each(|options| options().coloured(true).factor(&Csr::<f64>::empty(exec, 0, 0)?).map(drop))
}

fn a_shift_saves_cholesky(exec: &Exec) -> Result<()> {
    let kershaw = [[3.0, -2.0, 0.0, 2.0], [-2.0, 3.0, -2.0, 0.0], [0.0, -2.0, 3.0, -2.0], [2.0, 0.0, -2.0, 3.0]];
    for sign in [1.0, -1.0] {
        let a = sparse(exec, &kershaw.map(|row| row.map(|value| sign * value)))?;
        let factors = Incomplete::ic0().factor(&a)?;
        // The last pivot is positive from a shift of 2 / sqrt(3) - 1 = 0.155.
        assert_eq!(factors.shift(), 0.25);
        let (b, mut x) = (Vector::from_slice(exec, &[3.0, -1.0, -1.0, 3.0])?, Vector::zeros(exec, 4)?);
        assert!(Solver::new(Method::Cg).preconditioner(&factors).solve(&a, &b, &mut x)?.converged());
        assert_near(&x.to_vec()?, &[sign; 4], 1e-6);
    }
    Ok(())
}

fn fewer_iterations(exec: &Exec) -> Result<()> {
    let solve = |exec: &Exec, method, options: Option<Incomplete>| -> Result<_> {
        let (a, mut solver) = (grid(exec, 20, Some(4.0))?, Solver::new(method).restart(100));
        if let Some(options) = options {
            solver = solver.preconditioner(options.factor(&a)?);
        }
        let b = Vector::from_slice(exec, &sparsile::generate::random_values(400, 1)?)?;
        let mut x = Vector::zeros(exec, 400)?;
        let report = solver.solve(&a, &b, &mut x)?;
        assert!(report.converged(), "{options:?}: {report}");
        Ok((report.iterations(), x.to_vec()?))
    };
    let (plain, expected) = solve(&Exec::reference(), Method::Cg, None)?;
    for (options, method, share) in [
        (Incomplete::gauss_seidel().coloured(true), Method::BiCgStab, 0.7),
        (Incomplete::ssor(1.5), Method::Cg, 0.4),
        (Incomplete::ic0(), Method::Cg, 0.4),
        (Incomplete::ic0().coloured(true).block_size(200), Method::Cg, 0.7),
        (Incomplete::ilut(), Method::BiCgStab, 0.1),
    ] {
        let found = solve(exec, method, Some(options))?;
        assert!((found.0 as f64) < share * plain as f64, "{options:?}: {} against {plain}", found.0);
        assert_near(&found.1, &expected, 1e-6);
        assert!(found == solve(&Exec::reference(), method, Some(options))?);
    }
    Ok(())
}

fn colours(exec: &Exec) -> Result<()> {
    let board = Colouring::new(grid(exec, 5, None)?.pattern())?;
    assert_eq!((board.count(), board.colours().to_vec()?), (2, Vec::from_iter((0..25).map(|row| row % 2))));
    let pattern = sparsile::generate::rmat::<i32>(8)?;
    let colouring = Colouring::new(&pattern.to(exec)?)?;
    let (colours, order) = (colouring.colours().to_vec()?, colouring.permutation().ids().to_vec()?);
    assert!(pattern.entries()?.all(|(row, col)| row == col || colours[row] != colours[col]));
    assert!(order.is_sorted_by_key(|&row| (colours[row as usize], row)));
    assert_eq!(colours.iter().max(), Some(&(colouring.count() as i32 - 1)));
    Ok(())
}

#[test]
fn new_values_may_come_from_another_host_executor() -> Result<()> {
    let mut factors = Incomplete::ilu0().factor(&sparse(&Exec::reference(), &[[1.0]])?)?;
    factors.update(&sparse(&Exec::default(), &[[2.0]])?)?;
    assert_eq!(applied(&factors, &[1.0])?, [0.5]);
    Ok(())
}

/// A full first or last row would take hours if the work grew with its square.
#[test]
fn arrows_take_linear_time() -> Result<()> {
    const SIZE: usize = 40_000;
    for hub in [0, SIZE - 1] {
        let mut entries = Triplets::new(SIZE, SIZE)?;
        entries.extend((0..SIZE).flat_map(|row| [(row, row, 4.0), (row, hub, 1e-3), (hub, row, 1e-3)]))?;
        let a: Csr<f64> = entries.to_csr()?;
        for options in ALL {
            let mut solver = Solver::new(Method::Gmres).preconditioner(options().factor(&a)?).max_iterations(20);
            assert!(solver.solve(&a, &vec![1.0; SIZE], &mut vec![0.0; SIZE])?.converged());
        }
    }
    Ok(())
}

/// Jacobi needs hundreds of iterations for each of these, or fails.
#[test]
fn real_systems() -> Result<()> {
    let Some(folder) = data("systems") else { return Ok(()) };
    for (name, options, method, most) in [
        ("nos7", Incomplete::ic0(), Method::Cg, 60),
        ("bcsstk16", Incomplete::ic0(), Method::Cg, 60),
        ("orsreg_1", Incomplete::ilu0(), Method::Gmres, 100),
        ("sherman3", Incomplete::ilut(), Method::Gmres, 60),
        ("wang4", Incomplete::ilut(), Method::BiCgStab, 30),
    ] {
        let a: Csr<f64> = sparsile::io::read(folder.join(format!("{name}.mtx.gz")))?;
        let (b, mut x) = (a.mul(&Vector::from(vec![1.0; a.rows()]))?, vec![0.0; a.rows()]);
        let report = Solver::new(method).preconditioner(options.factor(&a)?).solve(&a, &b, &mut x)?;
        assert!(report.converged() && report.iterations() <= most, "{name}: {report}");
    }
    Ok(())
}
