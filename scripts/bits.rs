//! Prints hashes of the host's conformance cases and of whole solves, which `scripts/check-arm` compares.

use sparsile::eigen::{self, Eigen, Svd};
use sparsile::generate::{Family, random_values};
use sparsile::solve::{Auto, Method, Preconditioner};
use sparsile::{Complex, Csr, Exec, Float, Result, Value, conformance};

fn print<T: Value>(name: &str, values: &[T]) {
    let parts = values.iter().flat_map(|value| <[f64; 2]>::from(value.to_number().parts()));
    println!("{:016x} {name}", xxhash_rust::xxh3::xxh3_64(&Vec::from_iter(parts.flat_map(f64::to_le_bytes))));
}

fn solves<T: Float>(exec: &Exec, family: Family, scale: f64, factor: T) -> Result<()> {
    let mut a: Csr<T> = family.matrix(scale)?.to(exec)?;
    a.scale(factor)?;
    let b = a.mul(&random_values::<T>(a.cols(), 7)?)?;
    let ways = [
        Auto::new(),
        Auto::new().direct(),
        Auto::new().method(Method::Gmres).preconditioner(Preconditioner::Ilu0),
        Auto::new().method(Method::BiCgStab).preconditioner(Preconditioner::Ilut),
        Auto::new().preconditioner(Preconditioner::Multigrid).block_size(family.block_size()),
    ];
    for mut way in ways {
        let mut x = vec![T::ZERO; a.cols()];
        let outcome = way.solve(&a, &b, &mut x)?;
        assert!(outcome.solved(), "{family}: {outcome}");
        print(&format!("{family} in {}, {} iterations: {outcome}", T::TYPE, outcome.report().iterations()), &x);
    }
    Ok(())
}

fn spectra(exec: &Exec) -> Result<()> {
    use eigen::Method::*;
    let a: Csr<f64> = Family::Poisson.matrix(3e-5)?.to(exec)?;
    let ways = [
        (Lanczos, Eigen::largest(3)),
        (Lobpcg, Eigen::smallest(3)),
        (ShiftInvert, Eigen::nearest(3, 2.0)),
        (Dense, Eigen::smallest(3)),
    ];
    for (method, way) in ways {
        let pairs = way.method(method).solve(&a)?;
        print(
            &format!("eigenpairs by {:?}", pairs.method()),
            &[pairs.values(), &pairs.vectors().view().to_vec()?].concat(),
        );
    }
    let triplets = Svd::largest(3).solve(&Family::Convection.matrix::<f64, i32>(1e-4)?.to(exec)?)?;
    let (left, right) = (triplets.left().view().to_vec()?, triplets.right().view().to_vec()?);
    print("singular triplets", &[triplets.values(), &left, &right].concat());
    Ok(())
}

fn main() -> Result<()> {
    let exec = Exec::rayon();
    for family in Family::PROBLEMS {
        solves(&exec, family, 5e-4, 1f64)?;
    }
    solves(&exec, Family::Convection, 5e-4, Complex::new(0.6f32, 0.8))?;
    spectra(&exec)?;
    conformance::all(&exec)
}
