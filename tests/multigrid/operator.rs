//! The cycle as an operator.

use crate::common::{beside_the_reference, on_every_executor};
use crate::*;
use sparsile::solve::LinearOperator;
use sparsile::{Dense, vector};

beside_the_reference!(the_bits_are_the_same);
on_every_executor!(an_update_follows_the_values);

fn the_bits_are_the_same(exec: &Exec) -> Result<()> {
    for (family, side) in Family::PROBLEMS.into_iter().zip([16, 14, 14, 14, 20]) {
        let [expected, found] = [&Exec::reference(), exec].map(|exec| {
            let (a, multigrid) = problem(exec, family, side)?;
            solve(&a, &multigrid, method_for(family), &wavy(a.rows())).map(|outcome| (multigrid.to_string(), outcome))
        });
        assert!(expected? == found?, "{family}");
    }
    Ok(())
}

fn an_update_follows_the_values(exec: &Exec) -> Result<()> {
    for family in [Family::Anisotropic, Family::Convection, Family::Solid] {
        let (a, mut multigrid) = problem(exec, family, 15)?;
        let (b, method) = (wavy(a.rows()), method_for(family));
        let first = solve(&a, &multigrid, method, &b)?;
        // Stiffer from one end to the other, negated, and with a mass as of a time step.
        let stiffness = |row: usize| 1.0 + row as f64 / a.rows() as f64;
        let later = changed(&a, |row, col, value| {
            Some(-1e3 * (stiffness(row) * stiffness(col) * value + 0.02 * f64::from(row == col)))
        })?
        .to(exec)?;
        multigrid.update(&later)?;
        let count = solve(&later, &multigrid, method, &b)?.0;
        assert!(count <= first.0 + 2, "{family}: {count} against {}", first.0);
        multigrid.update(&a)?;
        assert!(solve(&a, &multigrid, method, &b)? == first, "{family}");
    }
    Ok(())
}

#[test]
fn the_cycle_is_linear_symmetric_and_shared() -> Result<()> {
    let (a, multigrid) = problem(&Exec::default(), Family::Jump, 30)?;
    let (x, y) = (wavy::<f64>(a.rows()), Vec::from_iter((0..a.rows()).map(|row| (row % 29) as f64)));
    let applied = |x: &[f64]| {
        let mut z = vec![f64::NAN; x.len()];
        multigrid.apply_to(x, &mut z).map(|()| z).unwrap()
    };
    let (of_x, of_y) = rayon::join(|| applied(&x), || applied(&y));
    let (xx, yy, gap) =
        (vector::dot(&x, &of_x)?, vector::dot(&y, &of_y)?, vector::dot(&y, &of_x)? - vector::dot(&x, &of_y)?);
    assert!(xx > 0.0 && yy > 0.0 && gap.abs() < 1e-3 * (xx * yy).sqrt(), "{xx} {yy} {gap}");
    // Far outside the range of the cycle's own type.
    for factor in [0.0, 2f64.powi(-700), 2f64.powi(700)] {
        let scaled = |x: &[f64]| Vec::from_iter(x.iter().map(|x| x * factor));
        assert!(applied(&scaled(&x)) == scaled(&of_x), "{factor}");
    }
    let mut both = Dense::zeros(a.exec(), a.rows(), 2)?;
    multigrid.apply_to(&Dense::from_columns(a.rows(), 2, [x, y].concat())?, &mut both)?;
    assert!(both.t().to_vec()? == [of_x, of_y].concat());

    let levels = multigrid.levels();
    assert!((levels[0].rows(), levels[0].nnz()) == (a.rows(), a.nnz()) && levels[levels.len() - 1].rows() <= 200);
    assert!(multigrid.to_string().contains(&format!("operator complexity {:.2}", multigrid.operator_complexity())));
    assert_eq!(multigrid.cycle_times()?.len(), levels.len());
    Ok(())
}

/// A stiff body that hangs by a thread is singular in `f32`.
#[test]
fn single_precision_is_used_only_where_it_is_safe() -> Result<()> {
    let hung = |thread: f64| laplacian(8000, grid(20, |_, _, _| 1.0), |row| thread * f64::from(row == 0));
    let (firm, loose) = (laplacian(8000, grid(20, |_, _, _| 1.0), |row| f64::from(row < 400))?, hung(1e-6)?);
    let (mut multigrid, anew) = (Multigrid::new(&firm)?, Multigrid::new(&loose)?);
    assert!(multigrid.to_string().contains("runs in f32") && !multigrid.is_fixed());
    assert!(anew.to_string().contains("runs in f64") && anew.is_fixed(), "{anew}");
    assert!(solve(&loose, &anew, Method::Cg, &loose.mul(&wavy::<f64>(8000))?)?.0 <= 15);
    multigrid.update(&changed(&firm, |row, col, value| Some(if (row, col) == (0, 0) { 1e30 } else { value }))?)?;
    assert!(multigrid.to_string().contains("runs in f64"));
    Ok(())
}
