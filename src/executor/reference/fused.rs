use crate::executor::op::{self, Factor, FusedMemory, NormRange, SUM_BLOCK, SUM_LANES, Step, Term};
use crate::{Float, Result, Value};
use num_traits::Float as _;

pub(crate) fn fused<T: Float>(op: op::Fused<'_>) -> Result<()> {
    let op::Fused { length, steps, gates, mut memory, .. } = op;
    let scalars = memory.scalars().map_or(Ok(Vec::new()), |scalars| scalars.array().to_vec::<T>())?;
    let length_run = if gates.iter().all(|gate| gate.is_open(&scalars)) { length } else { 0 };

    // The terms of each sum.
    let mut sums: Vec<Vec<T>> = Vec::new();
    for step in steps {
        let elements = |term| elements::<T>(&memory, term, length_run);
        match *step {
            Step::Combine { target, terms } => {
                let mut kept = Vec::new();
                for (multiplier, term) in terms {
                    match multiplier.value(&scalars)? {
                        Factor::Zero => {}
                        Factor::One => kept.push(elements(term)?),
                        Factor::Other(factor) => kept.push(elements(term)?.iter().map(|&x| factor * x).collect()),
                    }
                }
                let mut target = memory.vector_mut(target).expect("targets were checked").host::<T>()?;
                for at in 0..length_run {
                    *target.at(at, 0) = kept.iter().map(|term| term[at]).reduce(T::plus).unwrap_or(T::ZERO);
                }
            }
            Step::Dot { left, right, .. } => {
                sums.push(elements(left)?.iter().zip(elements(right)?).map(|(x, y)| x.conjugate() * y).collect());
            }
            Step::Norm { term, .. } => {
                let elements = elements(term)?;
                sums.extend([0, 1, 2].map(|range| elements.iter().map(|&x| squares(x, range)).collect()));
            }
        }
    }

    let blocks = Vec::from_iter(sums.iter().map(|terms| Vec::from_iter(terms.chunks(SUM_BLOCK).map(block_sum))));
    if let Some(block_sums) = memory.block_sums() {
        for (at, sum) in block_sums.host::<T>()?.iter_mut().enumerate() {
            *sum = blocks[at % blocks.len()].get(at / blocks.len()).copied().unwrap_or(T::ZERO);
        }
    } else if let Some(scalars) = memory.scalars() {
        let scalars = scalars.host::<T>()?;
        op::publish(steps, &Vec::from_iter(blocks.into_iter().map(pairwise_sum)), |at, value| scalars[at] = value);
    }
    Ok(())
}

fn elements<T: Float>(memory: &FusedMemory<'_>, term: Term, length: usize) -> Result<Vec<T>> {
    let host = |position| memory.vector(position).expect("terms were checked").host::<T>();
    let (vector, weight) = (host(term.vector)?, term.weight.map(host).transpose()?);
    let element = |at| weight.map_or(vector.get(at, 0), |weight| weight.get(at, 0) * vector.get(at, 0));
    Ok((0..length).map(element).collect())
}

/// What an element adds to the sum of small (0), middling (1) or large (2) squares.
fn squares<T: Float>(element: T, wanted: usize) -> T {
    let NormRange { limit, scale } = NormRange::<T::Real>::default();
    let square = |part: T::Real| {
        let (range, scaled) = match part.abs() {
            size if size > limit => (2, part / scale),
            size if size < limit.recip() => (0, part * scale),
            _ => (1, part),
        };
        if range == wanted { scaled * scaled } else { Default::default() }
    };
    (square(element.parts().0) + square(element.parts().1)).convert()
}

fn block_sum<T: Float>(terms: &[T]) -> T {
    let mut lanes = vec![T::ZERO; SUM_LANES];
    for (at, &term) in terms.iter().enumerate() {
        lanes[at % SUM_LANES] += term;
    }
    while lanes.len() > 1 {
        let (low, high) = lanes.split_at(lanes.len() / 2);
        lanes = low.iter().zip(high).map(|(&low, &high)| low + high).collect();
    }
    lanes[0]
}

fn pairwise_sum<T: Float>(mut sums: Vec<T>) -> T {
    while sums.len() > 1 {
        sums = sums.chunks(2).filter_map(|pair| pair.iter().copied().reduce(T::plus)).collect();
    }
    sums.first().copied().unwrap_or(T::ZERO)
}
