//! Several right-hand sides, solved side by side so that they share each pass over the matrix.
//!
//! The solve of one column is a future that pauses at each product. Once all have paused, their products are done
//! as one. No thread or runtime takes part, and each column gets the bits that it would alone.

use super::LinearOperator;
use super::compose::Side;
use super::packing::Packing;
use crate::executor::Trace;
use crate::executor::op::{Effect, Output};
use crate::{Float, Operand, OperandMut, Result, Vector};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

/// An expression can move this many vectors at once.
pub(super) const MOST_COLUMNS: usize = 8;

/// What a method can multiply by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Product {
    Matrix(Side),
    Preconditioner(Side),
}

/// Where a column leaves the product that it waits for, and finds the result.
pub(super) struct Mailbox<T>(RefCell<Option<Request<T>>>);

struct Request<T> {
    product: Product,
    x: Vector<T>,
    y: Vector<T>,
    outcome: Option<Result<()>>,
}

#[derive(Clone, Copy)]
pub(super) struct Operators<'a, T> {
    pub a: &'a dyn LinearOperator<T>,
    pub packing: &'a RefCell<Packing>,
    pub preconditioner: Option<&'a dyn LinearOperator<T>>,
}

impl<'a, T: Float> Operators<'a, T> {
    pub fn share_columns(self) -> bool {
        self.a.shares_columns() || self.preconditioner.is_some_and(|inverse| inverse.shares_columns())
    }

    fn of(self, product: Product) -> (&'a dyn LinearOperator<T>, Side) {
        match product {
            Product::Matrix(side) => (self.a, side),
            Product::Preconditioner(side) => (self.preconditioner.expect("the method has checked"), side),
        }
    }

    pub fn apply(self, product: Product, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        match self.of(product) {
            _ if product == Product::Matrix(Side::Plain) => self.a.apply_or_pack(x, y, &mut self.packing.borrow_mut()),
            (operator, Side::Plain) => operator.apply(x, y),
            (operator, Side::Adjoint) => operator.apply_adjoint(x.as_dense(), y.as_dense_mut()?),
        }
    }

    /// [`Self::apply`], together with the other columns if that gains.
    pub async fn share(
        self,
        mailbox: Option<&Mailbox<T>>,
        product: Product,
        x: &Vector<T>,
        y: &mut Vector<T>,
    ) -> Result<()> {
        let Some(Mailbox(mailbox)) = mailbox.filter(|_| self.of(product).0.shares_columns()) else {
            return self.apply(product, x, y);
        };
        // Clones share their memory, so nothing is copied.
        mailbox.replace(Some(Request { product, x: x.clone(), y: std::mem::replace(y, x.clone()), outcome: None }));
        let take = |_: &mut Context<'_>| {
            mailbox.borrow_mut().take_if(|request| request.outcome.is_some()).map_or(Poll::Pending, Poll::Ready)
        };
        let done = std::future::poll_fn(take).await;
        *y = done.y;
        done.outcome.unwrap_or(Ok(()))
    }

    /// Runs a task for each of the `items`, and returns their results. The first error ends them all.
    pub fn side_by_side<I, R>(
        self,
        mut items: impl ExactSizeIterator<Item = I>,
        task: impl AsyncFn(I, Option<&Mailbox<T>>) -> Result<R>,
    ) -> Result<SmallVec<[R; 1]>> {
        let mut context = Context::from_waker(Waker::noop());
        if items.len() == 1 {
            return match pin!(task(items.next().expect("there is one"), None)).poll(&mut context) {
                Poll::Ready(outcome) => outcome.map(|result| [result].into()),
                Poll::Pending => unreachable!("a lone column never pauses"),
            };
        }
        let mailboxes = Vec::from_iter((0..items.len()).map(|_| Mailbox(RefCell::new(None))));
        let mut tasks =
            Vec::from_iter(items.zip(&mailboxes).map(|(item, mailbox)| (Box::pin(task(item, Some(mailbox))), None)));
        let len = self.a.shape().0.max(self.a.shape().1).saturating_mul(tasks.len());
        let mut blocks = [Vector::unwritten(self.a.exec(), len)?, Vector::unwritten(self.a.exec(), len)?];
        loop {
            for (task, result) in tasks.iter_mut().filter(|(_, result)| result.is_none()) {
                if let Poll::Ready(outcome) = Pin::as_mut(task).poll(&mut context) {
                    *result = Some(outcome?);
                }
            }
            if !self.serve(&mailboxes, &mut blocks) {
                return Ok(tasks.into_iter().filter_map(|(_, result)| result).collect());
            }
        }
    }

    /// Does the product that most columns wait for, which brings the others back in step. Returns whether any waits.
    fn serve(self, mailboxes: &[Mailbox<T>], blocks: &mut [Vector<T>; 2]) -> bool {
        let mut all = SmallVec::<[_; MOST_COLUMNS]>::from_iter(mailboxes.iter().map(|mailbox| mailbox.0.borrow_mut()));
        let wanted = || all.iter().filter_map(|request| request.as_ref().map(|request| request.product));
        let Some(product) = wanted().max_by_key(|&product| wanted().filter(|&other| other == product).count()) else {
            return false;
        };
        let requests =
            all.iter_mut().filter_map(|request| request.as_mut()).filter(|request| request.product == product);
        let mut requests = SmallVec::<[_; MOST_COLUMNS]>::from_iter(requests);
        let outcome = match &mut requests[..] {
            [lone] => self.apply(product, &lone.x, &mut lone.y),
            several => self.apply_together(product, several, blocks),
        };
        requests.iter_mut().for_each(|request| request.outcome = Some(outcome.clone()));
        true
    }

    fn apply_together(
        self,
        product: Product,
        requests: &mut [&mut Request<T>],
        [x, y]: &mut [Vector<T>; 2],
    ) -> Result<()> {
        let ((operator, side), exec, width) = (self.of(product), self.a.exec(), requests.len());
        let (rows, cols) = side.orient(operator.shape());
        let mut x = x.view_mut()?.slice(0..cols * width)?.into_matrix(cols, width, (width, 1))?;
        let mut y = y.view_mut()?.slice(0..rows * width)?.into_matrix(rows, width, (width, 1))?;

        let (mut trace, mut outputs) = (Trace::new(exec, cols), SmallVec::<[_; MOST_COLUMNS]>::new());
        let block = x.strided.reborrow().into_strided();
        for (col, request) in requests.iter().enumerate() {
            let (value, target) = (trace.load(request.x.array(), T::TYPE), block.block(0..cols, col..col + 1)?);
            outputs.push(Output { effect: Effect::Store, value, target, second: None });
        }
        trace.run(&outputs)?;
        drop((trace, outputs));

        side.apply(operator, x.as_dense(), y.reborrow())?;
        let (mut trace, mut outputs) = (Trace::new(exec, rows), SmallVec::<[_; MOST_COLUMNS]>::new());
        for (col, request) in requests.iter_mut().enumerate() {
            let value = trace.load(y.strided.strided().block(0..rows, col..col + 1)?, T::TYPE);
            outputs.push(Output::store(value, request.y.array_mut()?));
        }
        trace.run(&outputs)
    }
}
