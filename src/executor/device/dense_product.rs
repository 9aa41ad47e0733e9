use super::{Device, args, source};
use crate::Result;
use crate::executor::op::{self, CHUNK, Constant, Factor};

pub(crate) fn dense_product(device: &Device, mut op: op::DenseProduct<'_>) -> Result<()> {
    let (rows, cols, terms, element) = (op.a.rows(), op.b.cols(), op.a.cols(), op.a.element());
    // A thin tile is made longer, so that a group has enough to read.
    let most = if element.size() > 8 { 32 } else { 64 };
    let side = |len: usize, other: usize| {
        len.min(most.max(16 * most / other.min(most).next_power_of_two().max(4))).next_power_of_two().max(4)
    };
    let (height, width) = (side(rows, cols), side(cols, rows));
    let [down, across] = [height, width].map(|side| (side / 8).clamp(1, 4));
    // The largest tile is bound by reads of local memory, of which more sums in an item need fewer.
    let down = if (height, width) == (64, 64) && terms.min(op.slab) <= CHUNK { 8 } else { down };
    // Both operands' terms must fit local memory, and leave space for other groups.
    let depth =
        terms.min(32).next_power_of_two().min(1 << ((18 << 10) / ((height + width + 2) * element.size())).ilog2());
    let defines = [
        ("T", element.into()),
        ("CHUNK", CHUNK.into()),
        ("HAS_CHUNKS", (terms.min(op.slab) > CHUNK).into()),
        ("HEIGHT", height.into()),
        ("WIDTH", width.into()),
        ("DEPTH", depth.into()),
        ("DOWN", down.into()),
        ("ACROSS", across.into()),
        ("A_BY_ROWS", (op.a.strides().1 == 1 && !op.a.runs_down()).into()),
        ("B_BY_ROWS", (op.b.strides().0 != 1 && !op.b.runs_down()).into()),
    ];
    let groups = op.c.strided().rows() / rows * rows.div_ceil(height) * cols.div_ceil(width);
    let [(has_alpha, alpha), (has_beta, beta)] = [op.alpha, op.beta].map(|factor| match factor {
        Factor::Other(factor) => (true, factor),
        _ => (false, Constant::nearest(element, 0.0)),
    });
    let reads_c = op.beta != Factor::Zero;
    let args = args![
        rows,
        cols,
        terms,
        op.slab,
        op.a,
        op.conjugates_a,
        op.b,
        has_alpha,
        alpha,
        reads_c,
        has_beta,
        beta,
        &mut op.c
    ];
    device.program(source!("dense_product.cl"), &defines).launch(
        "dense_product",
        groups,
        height / down * (width / across),
        args,
    )
}
