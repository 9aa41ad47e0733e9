//! Few iterations, on the five problems and on others.

use crate::*;
use sparsile::{Complex, Permutation, io};

/// The entries, and the norm of a product, of the same problems built from Kronecker products in SciPy.
#[test]
fn the_problems_are_those_of_scipy() -> Result<()> {
    let expected = [
        (14365, 543.7067224156788),
        (14365, 192.07985659615633),
        (14365, 62093.43528189651),
        (14365, 1214.4770069110457),
        (13871, 61.08777912323499),
    ];
    for (family, (nnz, norm)) in Family::PROBLEMS.into_iter().zip(expected) {
        let a: Csr<f64> = family.matrix(scale(13))?;
        let product = a.mul(&Vec::from_iter((0..a.rows()).map(|row| (row % 7 + 1) as f64)))?;
        assert!(a.nnz() == nnz && (sparsile::vector::norm(&product)? / norm - 1.0).abs() < 1e-12, "{family}: {a:?}");
        assert_eq!(a.transpose()?.values().to_vec()? == a.values().to_vec()?, family != Family::Convection, "{family}");
        assert_eq!(family.to_string().parse::<Family>()?, family);
    }
    // Rigid motions strain only the elements at the clamped face.
    let (a, modes) =
        (Family::Solid.matrix::<f64, i32>(scale(13))?, Family::Solid.near_null::<f64>(scale(13), 0..375)?.unwrap());
    for col in 0..6 {
        let forces = a.mul(&modes.view().column(col)?)?.to_vec()?;
        assert!(forces[75..].iter().all(|force| force.abs() < 1e-13) && forces.iter().any(|force| force.abs() > 0.1));
    }
    Ok(())
}

#[test]
fn the_five_problems() -> Result<()> {
    for (family, most) in Family::PROBLEMS.into_iter().zip([13, 15, 15, 13, 19]) {
        for side in [25, 40] {
            let (a, multigrid) = problem(&Exec::default(), family, side)?;
            let (count, _) = solve(&a, &multigrid, method_for(family), &vec![1.0; a.rows()])?;
            assert!(count <= most && multigrid.operator_complexity() <= 1.8, "{family}: {count}\n{multigrid}");
        }
    }
    Ok(())
}

#[test]
fn shuffled_negated_and_scaled() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for family in [Family::Poisson, Family::Anisotropic, Family::Jump, Family::Convection] {
        let (a, method) = (family.matrix::<f64, i32>(scale(24))?, method_for(family));
        let (plain, mut order) = (iterations(&a, method)?, Vec::from_iter(0..a.rows() as i32));
        random.shuffle(&mut order);
        let order = Permutation::new(order)?;
        assert!(iterations(&a.select(&order, &order)?, method)? <= plain + 2, "{family}");
        for factor in [-1.0, 2f64.powi(-400), 2f64.powi(400)] {
            let count = iterations(&a.map(|value| value * factor)?, method)?;
            assert!(count.abs_diff(plain) <= 1, "{family} times {factor}: {count} against {plain}");
        }
        let units = Vec::from_iter((0..a.rows()).map(|_| 10f64.powf(random.f64() * 2.0 - 1.0)));
        if matches!(family, Family::Poisson | Family::Jump) {
            let count = iterations(&changed(&a, |row, col, value| Some(units[row] * units[col] * value))?, method)?;
            assert!(count <= plain + 6, "{family} in other units: {count} against {plain}");
        }
    }
    Ok(())
}

#[test]
fn other_directions_and_contrasts() -> Result<()> {
    let (side, mut random) = (28, fastrand::Rng::with_seed(2));
    let count =
        |edges| iterations(&laplacian(side * side * side, edges, |row| f64::from(row < side * side))?, Method::Cg);
    for weights in [[1.0, 1.0, 1e-3], [0.03, 1.0, 0.03], [0.1, 0.1, 1.0], [1e-4, 1e-2, 1.0]] {
        let count = count(grid(side, |_, _, axis| weights[axis]))?;
        assert!(count <= 22, "{weights:?}: {count}");
    }
    for (block, decades) in [(1, 2.0), (1, 6.0), (3, 4.0), (7, 6.0)] {
        let resistances = Vec::from_iter((0..side.pow(3)).map(|_| 10f64.powf((random.f64() - 0.5) * decades)));
        let of = |node: usize| {
            resistances[(0..3).map(|axis| node / side.pow(axis) % side / block * side.pow(axis)).sum::<usize>()]
        };
        let count = count(grid(side, |a, b, _| 2.0 / (of(a) + of(b))))?;
        assert!(count <= 30, "blocks of {block}, {decades} decades: {count}");
    }
    Ok(())
}

/// Linear triangles between jittered points, with their diagonals either way.
#[test]
fn an_irregular_mesh() -> Result<()> {
    let (side, mut random) = (120, fastrand::Rng::with_seed(3));
    let points =
        Vec::from_iter((0..side * side).map(|at| [at % side, at / side].map(|at| at as f64 + 0.45 * random.f64())));
    let mut edges = Vec::new();
    for at in (0..side * (side - 1)).filter(|at| at % side + 1 < side) {
        let mut corners = [at, at + 1, at + side + 1, at + side];
        corners.rotate_left(random.usize(0..2));
        for triangle in [[corners[0], corners[1], corners[2]], [corners[2], corners[3], corners[0]]] {
            for [apex, a, b] in (0..3).map(|turn| [0, 1, 2].map(|at| triangle[(at + turn) % 3])) {
                let [u, v] = [a, b].map(|end| [0, 1].map(|axis| points[end][axis] - points[apex][axis]));
                edges.push((a, b, 0.5 * (u[0] * v[0] + u[1] * v[1]) / (u[0] * v[1] - u[1] * v[0]).abs()));
            }
        }
    }
    let count = iterations(&laplacian(side * side, edges, |row| f64::from(row < side))?, Method::Cg)?;
    assert!(count <= 22, "{count}");
    Ok(())
}

#[test]
fn files_from_applications() -> Result<()> {
    let Some(folder) = common::data("systems") else { return Ok(()) };
    let definite = [("apache1", 20), ("nos7", 15), ("Dubcova1", 60), ("bcsstk16", 60)].map(|case| (case, Method::Cg));
    let others =
        [("wang4", 30), ("sherman3", 15), ("orsreg_1", 15), ("add32", 15)].map(|case| (case, Method::BiCgStab));
    for ((name, most), method) in definite.into_iter().chain(others) {
        let a: Csr<f64> = io::read(folder.join(format!("{name}.mtx.gz")))?;
        let multigrid = Multigrid::new(&a)?;
        let (count, _) = solve(&a, &multigrid, method, &a.mul(&wavy::<f64>(a.rows()))?)?;
        assert!(count <= most && multigrid.operator_complexity() <= 1.8, "{name}: {count}\n{multigrid}");
    }
    Ok(())
}

#[test]
fn a_block_size_alone_helps_elasticity() -> Result<()> {
    let a: Csr<f64> = Family::Solid.matrix(scale(30))?;
    let count = |options| {
        Ok::<_, sparsile::Error>(
            solve(&a, &Multigrid::with_options(&a, &options)?, Method::Cg, &vec![1.0; a.rows()])?.0,
        )
    };
    let (blind, blocked) = (count(MultigridOptions::new())?, count(MultigridOptions::new().block_size(3))?);
    assert!(blocked < blind && blocked <= 35, "{blocked} against {blind}");
    // The same with a skew part, which takes the path for matrices that are not Hermitian.
    let skewed = changed(&a, |row, col, value| {
        Some(value + 0.01 * f64::from(row == col + 3) - 0.01 * f64::from(col == row + 3))
    })?;
    let multigrid = Multigrid::with_options(&skewed, &MultigridOptions::new().block_size(3))?;
    assert!(solve(&skewed, &multigrid, Method::BiCgStab, &vec![1.0; a.rows()])?.0 <= 40);
    Ok(())
}

#[test]
fn single_precision_and_complex_values() -> Result<()> {
    let real: Csr<f64> = Family::Poisson.matrix(scale(16))?;
    let phase = |row: usize| Complex::from_polar(1.0, (row * row % 101) as f64);
    let phases = Vec::from_iter((0..real.rows()).map(phase));
    let hermitian = changed(&real, |row, col, value| Some(phase(row) * phase(col).conj() * value))?;
    let shifted = changed(&real, |row, col, value| Some(Complex::new(value, 0.05 * f64::from(row == col))))?;
    let run = |exec: &Exec| {
        let (single, hermitian, shifted) = (real.cast::<f32>()?.to(exec)?, hermitian.to(exec)?, shifted.to(exec)?);
        let (phases, b) = (Vector::from_slice(exec, &phases)?, wavy(real.rows()));
        let turned = Multigrid::with_options(&hermitian, &MultigridOptions::new().near_null(&phases))?;
        Ok::<_, sparsile::Error>((
            solve(&single, &Multigrid::new(&single)?, Method::Cg, &wavy(real.rows()))?,
            solve(&hermitian, &turned, Method::Cg, &b)?,
            solve(&shifted, &Multigrid::new(&shifted)?, Method::Gmres, &b)?,
        ))
    };
    let expected = run(&Exec::reference())?;
    assert!(
        expected.0.0 <= 8 && expected.1.0 <= 12 && expected.2.0 <= 16,
        "{:?}",
        [expected.0.0, expected.1.0, expected.2.0]
    );
    // PoCL would take minutes to compile all expressions for two more types.
    for exec in ["rayon", "cuda"].into_iter().filter_map(common::executor) {
        assert!(run(&exec)? == expected, "{exec}");
    }
    Ok(())
}
