use crate::Result;
use crate::executor::op::{self, WalkRows};
use crate::index::Word;
use crate::random::Stream;

pub(crate) fn walk<W: Word>(op: op::Walk<'_>) -> Result<()> {
    let (rows, seeds) = (op.host_rows::<W>()?, op.seeds.host::<W>()?);
    for (number, walk) in op.rows.host::<W>()?.chunks_mut(op.steps + 1).enumerate() {
        let (mut random, mut previous) = (op.stream.branch(number as u64), None);
        walk.fill(W::MISSING);
        walk[0] = seeds[number];
        for at in 0..op.steps {
            let row = walk[at];
            (walk[at + 1], previous) = match previous.zip(op.biases) {
                _ if rows.items(row).is_empty() => break,
                _ if op.restart > 0 && random.next() < op.restart => (walk[0], None),
                None => (propose(&rows, &mut random, row), Some(row)),
                Some((previous, biases)) => (biased(&rows, &mut random, previous, row, biases), Some(row)),
            };
        }
    }
    Ok(())
}

fn propose<W: Word>(rows: &WalkRows<'_, W>, random: &mut Stream, row: W) -> W {
    let (first, end) = (rows.tickets_before(rows.items(row).start), rows.tickets_before(rows.items(row).end));
    let ticket = first + random.exactly_below(end - first);
    rows.columns
        [rows.tickets.map_or(ticket as usize, |tickets| tickets.partition_point(|&before| before <= ticket) - 1)]
}

fn biased<W: Word>(rows: &WalkRows<'_, W>, random: &mut Stream, previous: W, row: W, biases: [f64; 3]) -> W {
    for _ in 0..rows.items(row).len() + op::Walk::SPARE_PROPOSALS {
        let column = propose(rows, random, row);
        if random.fraction() < biases[rows.kind(previous, column)] {
            return column;
        }
    }
    rows.step_directly(random, previous, row, biases)
}
