use crate::common::{assert_refused, on_every_executor, sparse};
use sparsile::solve::{LinearOperator, Triangle, Triangular};
use sparsile::{Complex, Csr, CsrView, Dense, ErrorKind, Exec, Result, Triplets, Vector};

on_every_executor!(by_hand, adjoint_by_hand, refusals, the_textbook_column_solve);

fn by_hand(exec: &Exec) -> Result<()> {
    let a = sparse(exec, &[[2.0, 1.0, 3.0], [4.0, 49.0, 5.0], [6.0, 7.0, 8.0]])?;
    // Each right-hand side is the triangle times [1, 2, 3].
    for (view, triangle, b) in [
        (a.view(), Triangle::Lower, [2.0, 102.0, 44.0]),
        (a.view(), Triangle::Upper, [13.0, 113.0, 24.0]),
        (a.view(), Triangle::UnitLower, [1.0, 6.0, 23.0]),
        (a.view(), Triangle::UnitUpper, [12.0, 17.0, 3.0]),
        (a.t(), Triangle::Lower, [2.0, 99.0, 37.0]),
        (a.t(), Triangle::UnitUpper, [27.0, 23.0, 3.0]),
    ] {
        let x = Triangular::new(view, triangle)?.solve(&Vector::from_slice(exec, &b)?)?;
        assert_eq!(x.to_vec()?, [1.0, 2.0, 3.0], "{triangle:?}");
    }
    Ok(())
}

fn adjoint_by_hand(exec: &Exec) -> Result<()> {
    let [zero, one, i] = [Complex::ZERO, Complex::ONE, Complex::<f64>::I];
    let a = sparse(exec, &[[i, zero], [one + i, 2.0 * one]])?;
    let (b, mut x) = (Vector::from_slice(exec, &[one, 2.0 * i])?, Vector::zeros(exec, 2)?);
    assert_eq!(Triangular::new(a.h(), Triangle::Upper)?.solve(&b)?.to_vec()?, [one, i]);
    let mut lower = Triangular::new(&a, Triangle::Lower)?;
    sparsile::solve::adjoint(&lower).apply(&b, &mut x)?;
    assert_eq!(x.to_vec()?, [one, i]);
    // New values reach the adjoint too.
    lower.update(&sparse(exec, &[[one, zero], [i, one]])?)?;
    sparsile::solve::adjoint(&lower).apply(&b, &mut x)?;
    assert_eq!(x.to_vec()?, [-one, 2.0 * i]);
    Ok(())
}

fn refusals(exec: &Exec) -> Result<()> {
    let holed = sparse(exec, &[[1.0, 0.0, 0.0], [2.0, 0.0, 0.0], [0.0, 3.0, 1.0]])?;
    assert_refused(Triangular::new(&holed, Triangle::Lower), ErrorKind::Singular, "row 1 is zero or missing");
    assert_refused(Triangular::new(holed.t(), Triangle::Upper), ErrorKind::Singular, "row 1");
    let ones = Vector::filled(exec, 3, 1.0)?;
    assert_eq!(Triangular::new(&holed, Triangle::UnitLower)?.solve(&ones)?.to_vec()?, [1.0, -1.0, 4.0]);
    assert_refused(Triangular::new(&sparse(exec, &[[1.0, 2.0]])?, Triangle::Upper), ErrorKind::Shape, "not square");

    let mut a = Csr::<f64>::from_diagonal(Vector::filled(exec, 3, 2.0)?)?;
    let mut inverse = Triangular::new(&a, Triangle::Upper)?;
    a.values_mut()?.copy_from(&[1.0, 1.0, -0.0])?;
    assert_refused(inverse.update(&a), ErrorKind::Singular, "row 2");
    assert_refused(inverse.update(&holed), ErrorKind::WrongPattern, "another pattern");
    assert_refused(inverse.solve(&Vector::zeros(exec, 2)?), ErrorKind::Shape, "3x3");
    assert_eq!(inverse.solve(&ones)?.to_vec()?, [0.5; 3]);
    Ok(())
}

/// Long rows and thin levels, as a complete factor has, and more columns than a device takes at once.
fn the_textbook_column_solve(exec: &Exec) -> Result<()> {
    const COLUMNS: usize = 18;
    let mut random = fastrand::Rng::with_seed(1);
    for (size, share) in [(1, 1.0), (330, 0.95), (700, 0.01)] {
        let (mut entries, mut x) =
            (Triplets::new(size, size)?, Vec::from_iter((0..size * COLUMNS).map(|_| random.f64())));
        let b = Dense::from_rows(size, COLUMNS, x.clone())?.to(exec)?;
        for (col, row) in (0..size).flat_map(|col| (col..size).map(move |row| (col, row))) {
            let value = if row == col { 9.0 } else { 0.0 } + random.f64();
            if row == col || random.f64() < share {
                entries.extend([(row, col, value)])?;
                for k in 0..COLUMNS {
                    let known = x[col * COLUMNS + k];
                    x[row * COLUMNS + k] =
                        if row == col { known / value } else { x[row * COLUMNS + k] - value * known };
                }
            }
        }
        let (a, mut found): (Csr<f64>, _) = (entries.to_csr()?.to(exec)?, Dense::zeros(exec, COLUMNS, size)?);
        let (inverse, mut by_rows) = (Triangular::new(&a, Triangle::Lower)?, b.clone());
        inverse.apply_dense(b.view(), found.view_mut()?.t()).and_then(|()| inverse.apply_to(&b, &mut by_rows))?;
        assert!(found.t().to_vec()? == x && by_rows.to_vec()? == x, "{size} rows");
    }
    Ok(())
}

#[test]
fn outlives_a_borrowed_matrix() -> Result<()> {
    let arrays = (vec![5, 6, 8], vec![0, 0, 1], vec![2.0, 1.0, 4.0]);
    let inverse = Triangular::new(CsrView::new(2, 2, &arrays.0, &arrays.1, &arrays.2)?, Triangle::Lower)?;
    drop(arrays);
    assert_eq!(inverse.solve(&[2.0, 9.0])?, [1.0, 2.0]);
    Ok(())
}

/// Large enough for threads to follow each other, with callers that share the analysis.
#[test]
fn threads_keep_the_bits() -> Result<()> {
    use sparsile::generate::Family;
    for family in [Family::Stencil7, Family::Mesh, Family::Uniform] {
        let a = family.matrix::<f64, i32>(0.008)?.plus_identity(40.0, 1.0)?;
        let b = sparsile::generate::random_values::<f64>(a.rows(), 1)?;
        let solver = |exec: Exec| -> Result<_> {
            let factors = sparsile::solve::Incomplete::ilu0().factor(&a.to(&exec)?)?;
            let b = &b;
            Ok(move || {
                let mut x = vec![0.0; b.len()];
                factors.apply_to(b, &mut x).map(|()| x).unwrap()
            })
        };
        let expected = solver(Exec::reference())?();
        for threads in [2, 7] {
            let solve = solver(sparsile::executor::Rayon::with_threads(threads)?.into())?;
            std::thread::scope(|scope| {
                (0..2).for_each(|_| _ = scope.spawn(|| assert!(solve() == expected && solve() == expected)))
            });
        }
    }
    Ok(())
}
