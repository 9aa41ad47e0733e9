//! Epochs of batches.

use crate::common::{assert_refused, on_every_executor};
use crate::sample::tangle;
use sparsile::graph::{Loader, Sample, SampleOptions, Sampler};
use sparsile::{ErrorKind, Exec, Result, Vector};

on_every_executor!(epochs_cover_the_seeds_and_resume_anywhere, options_and_bad_input);

fn sampler(exec: &Exec) -> Result<Sampler> {
    Sampler::new(&tangle(exec, 300, 4000)?.0, &SampleOptions::neighbours([3, 2]).rng_seed(11))
}

/// The seeds and the last edges of each batch.
fn contents(batches: impl Iterator<Item = Result<Sample>>) -> Result<Vec<(Vec<i32>, Vec<i32>)>> {
    batches
        .map(|sample| sample.and_then(|it| Ok((it.seeds().to_vec()?, it.blocks()[1].edge_ids().to_vec()?))))
        .collect()
}

fn epochs_cover_the_seeds_and_resume_anywhere(exec: &Exec) -> Result<()> {
    let seeds = Vec::from_iter(100..250);
    let (sampler, oracle) = (sampler(exec)?, Loader::new(&sampler(&Exec::reference())?, seeds.clone(), 16)?);
    let loader = Loader::new(&sampler, seeds.clone(), 16)?;
    let epoch = contents(loader.epoch(3)?)?;
    assert_eq!(epoch, contents(oracle.epoch(3)?)?);
    assert_eq!(Vec::from_iter(epoch.iter().map(|batch| batch.0.len())), [16, 16, 16, 16, 16, 16, 16, 16, 16, 6]);
    let mut order = Vec::from_iter(epoch.iter().flat_map(|batch| batch.0.clone()));
    assert!(order != seeds && epoch[0].0 != contents(loader.epoch(4)?.take(1))?[0].0);
    order.sort();
    assert_eq!(order, seeds);

    assert_eq!(contents(loader.epoch(3)?.skip(7))?, epoch[7..]);
    assert_eq!(contents(loader.epoch(3)?.step_by(4))?, [0, 4, 8].map(|batch| epoch[batch].clone()));
    assert!(loader.epoch(3)?.skip(7).len() == 3 && loader.epoch(3)?.nth(usize::MAX).is_none());
    let alone = sampler.sample(&Vector::from_slice(exec, &epoch[2].0)?, 32);
    assert_eq!(contents([alone].into_iter())?, epoch[2..3]);
    Ok(())
}

fn options_and_bad_input(exec: &Exec) -> Result<()> {
    let sampler = sampler(exec)?;
    let loader = Loader::new(&sampler, vec![5, 4, 3, 2, 1], 2)?.shuffle(false).drop_last(true);
    assert_eq!(Vec::from_iter(contents(loader.epoch(9)?)?.into_iter().map(|batch| batch.0)), [[5, 4], [3, 2]]);
    assert_eq!(Loader::new(&sampler, vec![], 2)?.epoch(0)?.count(), 0);
    assert_eq!(contents(Loader::new(&sampler, vec![7], usize::MAX)?.epoch(0)?)?[0].0, [7]);
    assert_refused(Loader::new(&sampler, vec![1], 0), ErrorKind::Invalid, "batch size");
    assert_refused(Loader::new(&sampler, vec![1, 300], 1), ErrorKind::OutOfRange, "seed node 300");
    Ok(())
}

#[test]
fn every_order_is_as_likely() -> Result<()> {
    let loader = Loader::new(&sampler(&Exec::reference())?, vec![0, 1, 2], 3)?;
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    for epoch in 0..6000 {
        *counts.entry(contents(loader.epoch(epoch)?)?.remove(0).0).or_default() += 1;
    }
    assert!(counts.len() == 6 && counts.values().all(|count| count.abs_diff(1000) < 145), "{counts:?}");
    Ok(())
}
