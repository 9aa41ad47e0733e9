use super::{Device, args, source};
use crate::executor::op;
use crate::{ElementType, Result};

/// A launch stays far below the time after which a display's driver stops it.
const STEPS: u32 = 1 << 15;

pub(crate) fn dijkstra(device: &Device, mut op: op::Dijkstra<'_>) -> Result<()> {
    let (pattern, element, word) = (op.pattern, op.lengths.element(), op.pattern.word());
    let defines = [("T", element.into()), ("W", word.into()), ("IS_WHOLE", element.is_integer().into())];
    let program = device.program(source!("dijkstra.cl"), &defines);
    let (mut heap, mut places) = (device.allocate(word, pattern.rows())?, device.zeros(word, pattern.rows())?);
    let mut state = device.zeros(ElementType::U64, 6)?;
    loop {
        #[rustfmt::skip]
        let args = args![
            STEPS, op.greatest, op.starts.len(), op.starts, pattern.offsets, pattern.columns, op.lengths,
            &mut op.distances, &mut heap, &mut places, &mut state
        ];
        program.launch("settle", 1, 1, args)?;
        if state.array().read_index(0)? != 0 {
            return Ok(());
        }
    }
}
