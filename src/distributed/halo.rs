//! Bringing each rank the elements of `x` that its boundary rows read.

use super::ranks::Route;
use super::{Distribution, Ranks};
use crate::vector::IndexMap;
use crate::{Dense, DenseView, Exec, Float, Result, Value, Vector};

pub(super) struct Halo {
    /// The global columns that this rank's boundary rows have, its own among them, in order. A row's
    /// terms thus keep the order that they have on one process.
    pub columns: Vec<usize>,
    route: Route,
    /// This rank's elements, for each rank that reads them.
    sent: IndexMap,
}

/// The messages of a product with some number of columns.
pub(super) struct Buffers<T> {
    outgoing: Dense<T>,
    pub incoming: Dense<T>,
    /// Their copies on the host, which MPI works on.
    staged: (Vec<T>, Vec<T>),
}

impl Halo {
    pub fn new(cols: &Distribution, columns: Vec<usize>) -> Result<Self> {
        let (ranks, range, (route, _)) = (cols.ranks(), cols.range(), cols.route(&columns)?);
        let asked =
            Vector::from_iter(ranks.deliver(&route, &columns)?.into_iter().map(|col| (col - range.start) as i32));
        let sent = ranks.agree(asked.to(ranks.exec()).and_then(|asked| IndexMap::new(range.len(), asked)))?;
        Ok(Self { columns, route: route.reversed(), sent })
    }

    /// The other ranks that this one hears from, and how many elements each sends.
    pub fn neighbours(&self, rank: usize) -> Vec<(usize, usize)> {
        self.route
            .receives
            .iter()
            .filter(|(other, _)| *other != rank)
            .map(|(other, rows)| (*other, rows.len()))
            .collect()
    }

    pub fn buffers<T: Float>(&self, exec: &Exec, width: usize) -> Result<Buffers<T>> {
        let outgoing = Dense::zeros(exec, self.route.outgoing(), width)?;
        let incoming = Dense::zeros(exec, self.route.incoming(), width)?;
        Ok(Buffers { staged: (outgoing.to_vec()?, incoming.to_vec()?), outgoing, incoming })
    }

    /// Fills `buffers.incoming`, and runs `meanwhile` while the messages travel.
    ///
    /// A rank whose `x` is an error still takes part, with NaNs, so that its neighbours never hang.
    pub fn exchange<T: Float>(
        &self,
        ranks: &Ranks,
        x: Result<DenseView<'_, T>>,
        buffers: &mut Buffers<T>,
        mut meanwhile: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let Buffers { outgoing, incoming, staged } = buffers;
        let (rows, width, is_host) = (incoming.rows(), incoming.cols(), incoming.exec().is_host());
        let mut ready = x.and_then(|x| {
            self.sent.gather(&x, outgoing)?;
            if is_host {
                Ok(())
            } else {
                crate::OperandMut::as_dense_mut(&mut staged.0)?.copy_from(outgoing.elements())
            }
        });
        if ready.is_err() {
            staged.0.fill(f64::NAN.convert());
        }
        // On the host, MPI works on the buffers themselves.
        let sent = if is_host && ready.is_ok() { outgoing.elements().as_slice()? } else { &staged.0 };
        let received = match incoming.view_mut()?.strided.into_array().filter(|_| is_host) {
            Some(array) => array.host()?,
            None => &mut staged.1[..],
        };
        ranks.exchange(&self.route, width, sent, received, &mut || {
            if ready.is_ok() {
                ready = meanwhile();
            }
        })?;
        ready?;
        if is_host { Ok(()) } else { incoming.copy_from(&DenseView::new(&staged.1, rows, width, (width, 1))?) }
    }
}
