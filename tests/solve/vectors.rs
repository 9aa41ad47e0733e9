use crate::common::{self, assert_refused};
use crate::on;
use sparsile::vector::{self, Coefficient, IndexMap, Pass};
use sparsile::{Complex, Dense, ErrorKind, Exec, Result, Vector};

fn updates(exec: &Exec) -> Result<()> {
    let (x, mut y) = (on(exec, &[1.0, 2.0])?, on(exec, &[f64::NAN, f64::INFINITY])?);
    vector::axpby(3.0, &x, 0.0, &mut y)?;
    vector::axpy(-1.0, &x, &mut y)?;
    vector::scale(2.0, &mut y)?;
    vector::axpby(1.0, &x, 0.5, &mut y)?;
    assert_eq!(y.to_vec()?, [3.0, 6.0]);
    let mut columns = Dense::zeros(exec, 2, 2)?;
    vector::multiply_elements(&x, &y, &mut columns.view_mut()?.column(1)?)?;
    assert_eq!(columns.to_vec()?, [0.0, 3.0, 0.0, 12.0]);
    Ok(())
}

fn dot_conjugates_its_left_side(exec: &Exec) -> Result<()> {
    let (x, y) = (on(exec, &[Complex::I, Complex::new(1.0, 2.0)])?, on(exec, &[Complex::I, Complex::new(3.0, 0.0)])?);
    assert_eq!(vector::dot(&x, &y)?, Complex::new(4.0, -6.0));
    Ok(())
}

/// The long sums leave something other than zero in the local memory of every compute unit.
fn empty_sums_are_zero(exec: &Exec) -> Result<()> {
    let (ones, empty) = (Vector::filled(exec, 1_000_000, 1f64)?, on::<f64>(exec, &[])?);
    for _ in 0..2 {
        assert_eq!((vector::dot(&ones, &ones)?, vector::dot(&empty, &empty)?), (1e6, 0.0));
        assert_eq!((vector::norm(&ones)?, vector::norm(&empty)?), (1e3, 0.0));
    }
    Ok(())
}

/// A 1 vanishes if it meets 1e8 before -1e8 has cancelled that.
fn sums_keep_the_stated_order(exec: &Exec) -> Result<()> {
    let ones = Vector::filled(exec, 9000, 1f32)?;
    for (minus, one, expected) in [
        (32, 64, 1.0),
        (64, 32, 0.0),
        (16, 1, 1.0),
        (1, 16, 0.0),
        (256, 512, 1.0),
        (512, 256, 0.0),
        (2048, 4096, 1.0),
        (8192, 4096, 0.0),
    ] {
        let mut x = vec![0f32; 9000];
        (x[0], x[minus], x[one]) = (1e8, -1e8, 1.0);
        assert_eq!(vector::dot(&on(exec, &x)?, &ones)?, expected, "-1e8 at {minus} and 1 at {one}");
    }
    Ok(())
}

fn norms_neither_overflow_nor_underflow(exec: &Exec) -> Result<()> {
    for exponent in [-1074, -700, -402, -401, 0, 398, 399, 700, 1021] {
        let unit = 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        assert_eq!(vector::norm(&on(exec, &[3.0 * unit, 0.0, -4.0 * unit])?)?, 5.0 * unit, "2^{exponent}");
    }
    for exponent in [-149, -80, -42, 0, 38, 80, 125] {
        let unit = 2f64.powi(exponent) as f32;
        assert_eq!(vector::norm(&on(exec, &[Complex::new(3.0 * unit, 4.0 * unit)])?)?, 5.0 * unit, "2^{exponent}");
    }
    assert_eq!(vector::norm(&on(exec, &[1e-300, 1.0, f64::NEG_INFINITY])?)?, f64::INFINITY);
    assert!(vector::norm(&on(exec, &[1e300, f64::NAN])?)?.is_nan());
    Ok(())
}

fn scalars_stay_on_the_executor(exec: &Exec) -> Result<()> {
    let (x, mut y, mut scalars) = (on(exec, &[1.0, 1.0])?, on(exec, &[1.0, 5.0])?, on(exec, &[9.0; 3])?);
    let mut pass = Pass::new();
    let (left, right) = (pass.read(&x)?, pass.read(&y)?);
    pass.dot(left, right, 0).dot(left, left, 1).run_with(&mut scalars)?;
    // The first time, x·y is above the limit. The second time it is what the first left.
    for _ in 0..2 {
        let mut pass = Pass::new();
        let (x, y) = (pass.read(&x)?, pass.write(&mut y)?);
        pass.only_if_above(0, 0.5).axpy(-Coefficient::ratio(0, 1), x, y).dot(x, y, 0).dot(y, y, 2);
        pass.run_with(&mut scalars)?;
    }
    assert_eq!((y.to_vec()?, scalars.to_vec()?), (vec![-2.0, 2.0], vec![0.0, 2.0, 0.0]));
    Ok(())
}

fn gathers_and_scatters(exec: &Exec) -> Result<()> {
    let map = IndexMap::new(4, on(exec, &[3, 0, 3])?)?;
    let (mut whole, mut listed) = (on(exec, &[10.0, 20.0, 30.0, 40.0])?, on(exec, &[1.0, 2.0, 3.0])?);
    map.scatter_add(&listed, &mut whole)?;
    assert_eq!(whole.to_vec()?, [12.0, 20.0, 30.0, 44.0]);
    map.scatter(&listed, &mut whole)?;
    map.gather(&whole, &mut listed)?;
    assert_eq!((whole.to_vec()?, listed.to_vec()?), (vec![2.0, 20.0, 30.0, 3.0], vec![3.0, 2.0, 3.0]));
    assert_refused(IndexMap::new(3, on(exec, &[3])?), ErrorKind::OutOfRange, "id 3");
    assert_refused(map.scatter(&whole, &mut listed), ErrorKind::Shape, "4 elements, not 3");
    Ok(())
}

common::on_every_executor!(
    updates,
    empty_sums_are_zero,
    dot_conjugates_its_left_side,
    sums_keep_the_stated_order,
    norms_neither_overflow_nor_underflow,
    scalars_stay_on_the_executor,
    gathers_and_scatters
);

#[test]
fn bad_passes_are_refused() -> Result<()> {
    let (x, mut y) = ([1.0, 2.0], [3.0, 4.0]);
    assert_refused(vector::axpy(1.0, &[1.0], &mut y), ErrorKind::Shape, "2 and 1");
    assert_refused(vector::norm(&Dense::from_rows(1, 2, x.to_vec())?), ErrorKind::Shape, "not a vector");
    assert_refused(Pass::<f64>::new().run(), ErrorKind::Invalid, "no vector");
    let mut other = Pass::new();
    let foreign = [other.read(&x)?, other.read(&x)?, other.read(&x)?][2];
    for (case, words) in
        ["from `write`", "another pass", "not three", "scalar 1", "one norm", "6 steps"].iter().enumerate()
    {
        let mut pass = Pass::new();
        let (x, y) = (pass.read(&x)?, pass.write(&mut y)?);
        pass.axpy(1.0, x, y);
        match case {
            0 => pass.axpy(1.0, y, x),
            1 => pass.axpy(1.0, foreign, y),
            2 => pass.axpy(1.0, x.times(x).times(y), y),
            3 => pass.axpy(Coefficient::ratio(0, 1), x, y),
            4 => pass.dot(x, y, 0).norm(x, 0),
            _ => (0..6).fold(&mut pass, |pass, _| pass.axpy(1.0, x, y)),
        };
        assert!(pass.run_with(&mut [0.0]).unwrap_err().to_string().contains(words), "{words}");
    }
    assert_eq!(y, [3.0, 4.0]);
    Ok(())
}
