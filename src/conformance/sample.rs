//! Random choices from rows.

use super::inputs::name_of;
use super::{Ids, Outcome, agree, refusal};
use crate::random::Stream;
use crate::row_sampling::{Draw, RowSample, RowSampler};
use crate::{Exec, Index, MultiPattern, Result, Triplets, Vector, f16};

const SIZE: usize = 9000;

/// [`RowSampler`], and the matrices of a [`MultiPattern`].
#[inline]
pub fn sample(exec: &Exec) -> Result<()> {
    use Draw::*;
    let counted: [&[Draw]; 5] = [
        &[Distinct(15), Distinct(10), Distinct(5)],
        &[Repeated(3), Repeated(32), Distinct(0)],
        &[Distinct(32), Distinct(33), Repeated(50)],
        &[Draw::ALL, Distinct(700)],
        &[],
    ];
    let shared: [&[Draw]; 1] = [&[Shared(10), Shared(0), Shared(3), Distinct(2)]];
    let columns: [&[Draw]; 2] =
        [&[Columns(100), Columns(usize::MAX), Distinct(2), Columns(1)], &[Columns(0), Columns(5)]];
    steps::<i32>(exec, (false, false), &[&counted[..], &shared, &columns].concat())?;
    steps::<i32>(exec, (false, true), &[counted[0], counted[3], shared[0]])?;
    steps::<i32>(exec, (true, false), &counted)?;
    steps::<u64>(exec, (true, true), &counted[..4])?;
    steps::<u64>(exec, (false, false), &[counted[0], shared[0], columns[0]])?;
    matrices::<i32>(exec)
}

/// Rows of very different lengths, some empty, with repeats and items on the diagonal.
pub(super) fn rows<I: Index>() -> Result<MultiPattern<I>> {
    let (mut random, mut list) = (Stream::new(5), Triplets::new(SIZE, SIZE)?);
    for row in 0..SIZE {
        let len = if row % 11 == 3 { 0 } else { 3000 / (1 + row) + random.below(24) as usize };
        for _ in 0..len {
            let reach = random.below(SIZE as u64) + 1;
            list.push(row, if random.below(40) == 0 { row } else { random.below(reach) as usize }, ())?;
        }
    }
    Ok(list.to_multi_pattern()?.0)
}

/// Stretches of weights that are alike, that are far apart, and that are at the ends of the range.
fn weights(len: usize) -> Vector<f64> {
    const EDGES: [f64; 8] = [0.0, -0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, 1.0, f64::MAX, 3.0];
    let mut random = Stream::new(9);
    let weight = |at: usize| match at / 500 % 4 {
        0 => random.fraction(),
        1 => f64::from_bits(random.below(f64::INFINITY.to_bits())),
        2 => EDGES[random.below(8) as usize],
        _ => random.fraction() * (1_u64 << random.below(40)) as f64,
    };
    (0..len).map(weight).collect()
}

fn steps<I: Index>(exec: &Exec, (is_weighted, diagonal): (bool, bool), cases: &[&[Draw]]) -> Result<()> {
    let rows = rows::<I>()?;
    let labels = Vector::from_iter((0..rows.len()).rev().map(I::from_usize));
    let prepare = |exec: &Exec, weights: Option<&Vector<f64>>| {
        let weights = weights.map(|weights| weights.to(exec)).transpose()?;
        RowSampler::new(&rows.to(exec)?, &labels.to(exec)?, weights.as_ref(), diagonal)
    };
    let name = format!("sampling rows of {} (weights {is_weighted}, diagonal {diagonal})", name_of::<I>());
    let (reference, mut weights) = (Exec::reference(), is_weighted.then(|| weights(rows.len())));
    let samplers = [prepare(&reference, weights.as_ref())?, prepare(exec, weights.as_ref())?];
    let run_without = |ours: usize, start: &[usize], steps: &[Draw], omitted: Option<&Vector<I>>| {
        let omitted = omitted.map(|items| items.to(samplers[ours].exec())).transpose()?;
        let start = Vector::from_iter(start.iter().map(|&id| I::from_usize(id))).to(samplers[ours].exec())?;
        samplers[ours].sample_without(&start, omitted.as_ref(), steps, (3, start.len() as u64))
    };
    let run = |ours: usize, start: &[usize], steps: &[Draw]| run_without(ours, start, steps, None);
    // Both lists have repeats, and items past the last. The long one empties rows.
    let mut random = Stream::new(4);
    let mut item =
        |at: usize| I::from_usize(if at % 20 == 7 { usize::MAX } else { random.below(40 + 3 * at as u64) as usize });
    let omitted = [60, 40_000].map(|len| Vector::from_iter((0..len).map(&mut item)));

    let many = Vec::from_iter((0..300).map(|at| at * at % 8999));
    // A refused call comes first, as it must leave nothing behind.
    super::matches(exec, &name, refusal(run(1, &[5, SIZE, 7], cases[0])), &refusal(run(0, &[5, SIZE, 7], cases[0]))?)?;
    for steps in cases {
        for start in [&many[..], &[3], &[]] {
            let name = format!("{name}, {steps:?} from {} rows", start.len());
            super::matches(exec, &name, run(1, start, steps), &run(0, start, steps)?)?;
        }
        for omitted in &omitted {
            let (name, start) = (format!("{name}, {steps:?} without {} items", omitted.len()), &many[..40]);
            super::matches(
                exec,
                &name,
                run_without(1, start, steps, Some(omitted)),
                &run_without(0, start, steps, Some(omitted))?,
            )?;
        }
    }
    if let Some(weights) = &mut weights {
        for (at, bad) in [(70_000, f64::NAN), (40_000, f64::INFINITY), (9, -1e-320)] {
            weights.as_mut_slice()?[at] = bad;
            agree(exec, &name, |exec| refusal(prepare(exec, Some(weights))))?;
        }
    }
    Ok(())
}

fn matrices<I: Index>(exec: &Exec) -> Result<()> {
    let rows = rows::<I>()?;
    let values = Vector::from(super::inputs::values::<f32>(rows.len(), 2));
    agree(exec, "summing and averaging repeats", |exec| {
        let rows = rows.to(exec)?;
        let distinct = MultiPattern::from(rows.pattern().clone());
        Ok((rows.sum(&values.to(exec)?)?, (rows.mean::<f64>()?, (rows.mean::<f32>()?, distinct.mean::<f16>()?))))
    })
}

impl<I: Index> Outcome for RowSample<I> {
    fn ensure_matches(&self, expected: &Self) -> Result<()> {
        let same = |found: &Vector<I>, expected: &Vector<I>, what: &str| {
            Ids(found.to_vec()?).ensure_matches(&Ids(expected.to_vec()?)).map_err(|cause| cause.within(what))
        };
        let candidates = |sample: &Self| Vec::from_iter(sample.steps.iter().map(|step| step.candidates));
        super::same_lists(&candidates(self), &candidates(expected), |count| {
            count.map_or([0, 0], |count| [1, count as u64])
        })?;
        same(&self.places, &expected.places, "places")?;
        same(&self.lists[0], &expected.lists[0], "the first list")?;
        for (at, (found, wanted)) in self.steps.iter().zip(&expected.steps).enumerate() {
            same(&self.lists[at + 1], &expected.lists[at + 1], "list")
                .and_then(|()| found.items.ensure_matches(&wanted.items))
                .and_then(|()| same(&found.labels, &wanted.labels, "labels"))
                .map_err(|cause| cause.within(format_args!("step {at}")))?;
        }
        Ok(())
    }
}
