//! The generated families have the sizes and the character that they are described with.

mod common;

use common::assert_refused;
use sparsile::executor::Rayon;
use sparsile::generate::{Family, random_values, rmat};
use sparsile::{Csr, ErrorKind, Pattern, Result};

fn row_lengths(pattern: &Pattern) -> Result<Vec<i32>> {
    Ok(pattern.as_slices()?.0.windows(2).map(|ends| ends[1] - ends[0]).collect())
}

#[test]
fn stencils_have_their_exact_sizes() -> Result<()> {
    let size = |family: Family, scale| family.pattern::<u64>(scale).map(|pattern| (pattern.rows(), pattern.nnz()));
    assert_eq!(size(Family::Stencil7, 0.001)?, (8000, 7 * 8000 - 6 * 400));
    assert_eq!(size(Family::Stencil27, 1.0 / 512.0)?, (4096, 46usize.pow(3)));
    assert_eq!(size(Family::Elasticity, 1.0 / 512.0)?, (3 * 512, 9 * 22usize.pow(3)));
    let (_, columns) = Family::Stencil7.pattern::<i32>(0.001).map(|pattern| (pattern.rows(), pattern.column_ids()))?;
    assert_eq!(columns.as_slice()?[..9], [0, 1, 20, 400, 0, 1, 2, 21, 401]);
    Ok(())
}

#[test]
fn the_mesh_is_symmetric_with_half_the_edges() -> Result<()> {
    let mesh: Pattern = Family::Mesh.pattern(1.0 / 512.0)?;
    assert!(mesh.same_as(mesh.transpose()?.pattern())?);
    let expected = (58usize.pow(3) + 8000) / 2;
    assert!(mesh.nnz().abs_diff(expected) < expected / 100, "{mesh:?}");
    Ok(())
}

#[test]
fn random_families_have_their_row_lengths() -> Result<()> {
    let circuit = row_lengths(&Family::Circuit.pattern(0.01)?)?;
    assert_eq!(circuit.iter().filter(|&&len| len > 7400).count(), 8);
    assert!((395_000..405_000).contains(&circuit.iter().filter(|&&len| len < 30).sum::<i32>()));

    let uniform = row_lengths(&Family::Uniform.pattern(0.01)?)?;
    let variance = uniform.iter().map(|&len| f64::from(len - 16).powi(2)).sum::<f64>() / 40_000.0;
    assert!((15.0..17.0).contains(&variance) && (635_000..645_000).contains(&uniform.iter().sum::<i32>()));

    // Rows and columns have the same odds, though they are drawn in different ways.
    let graph: Pattern = rmat(14)?;
    for lengths in [row_lengths(&graph)?, row_lengths(graph.transpose()?.pattern())?] {
        let (longest, empty) = (lengths.iter().max().unwrap(), lengths.iter().filter(|&&len| len == 0).count());
        assert!((2250..2600).contains(longest) && (5200..5600).contains(&empty), "{longest}, {empty}");
    }
    Ok(())
}

#[test]
fn threads_and_index_types_change_nothing() -> Result<()> {
    for family in Family::BENCHMARKS {
        let one: Csr<f32> = Rayon::with_threads(1)?.install(|| family.matrix(0.002))?;
        let five: Csr<f32, usize> = Rayon::with_threads(5)?.install(|| family.matrix(0.002))?;
        assert!(one.pattern().same_as(&five.pattern().cast_index()?)?, "{family}");
        assert_eq!(one.values().as_slice()?, five.values().as_slice()?, "{family}");
        assert_eq!(family.pattern::<i32>(1e-30)?.cols(), if family == Family::Elasticity { 3 } else { 1 });
    }
    Ok(())
}

#[test]
fn values_lie_in_their_ranges() -> Result<()> {
    let reals = random_values::<f64>(40_000, 1)?;
    assert!(reals.iter().all(|value| (0.5..1.5).contains(value)));
    assert!((reals.iter().sum::<f64>() - 40_000.0).abs() < 200.0);
    assert_ne!(reals[..10], random_values::<f64>(10, 2)?);
    assert!(random_values::<i32>(1000, 1)?.iter().all(|value| (1..=9).contains(value)));
    Ok(())
}

#[test]
fn names_round_trip_and_bad_requests_are_refused() -> Result<()> {
    for family in Family::BENCHMARKS {
        assert_eq!(family.to_string().parse::<Family>()?, family);
        for scale in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_refused(family.pattern::<i32>(scale), ErrorKind::Invalid, "positive");
        }
        assert_refused(family.pattern::<i32>(1e4), ErrorKind::Overflow, "64-bit");
        assert_refused(family.pattern::<i64>(1e10), ErrorKind::OutOfMemory, "memory");
        assert_refused(family.pattern::<i64>(1e300), ErrorKind::Overflow, "rows");
    }
    assert_refused("grid".parse::<Family>(), ErrorKind::Invalid, "stencil7, stencil27");
    Ok(())
}
