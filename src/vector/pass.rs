//! Several vector operations in one trip through memory.

use crate::error::{ensure, error};
use crate::executor::op::{Effect, MapOptions, Output, Reduction};
use crate::executor::{Array, ArrayMut, Layout, Rehearsal, Strided, Trace};
use crate::expression::{NormRange, Op, Symbol};
use crate::listed::Listed;
use crate::{Exec, Float, Operand, OperandMut, Result, Value};
use smallvec::SmallVec;
use std::fmt;
use std::ops::Neg;

const MAX_VECTORS: usize = 6;
const MAX_STEPS: usize = 6;
const MAX_GATES: usize = 2;
pub(crate) const MAX_SUMS: usize = 3;

/// A vector of a [`Pass`], or the element-wise product of two.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    vector: u8,
    /// The left factor.
    weight: Option<u8>,
}

impl Slot {
    /// The element-wise product, which can be read but not written or multiplied again.
    pub fn times(self, other: Self) -> Self {
        let is_nested = self.weight.or(other.weight).is_some();
        Self { vector: other.vector, weight: Some(if is_nested { u8::MAX } else { self.vector }) }
    }
}

/// A factor in a [`Pass`]: any number, or one that its scalars hold when it starts.
#[derive(Clone, Copy, Debug)]
pub struct Coefficient<T>(Kind<T>);

#[derive(Clone, Copy, Debug)]
enum Kind<T> {
    Constant(T),
    Stored { numerator: usize, denominator: Option<usize>, negated: bool },
}

impl<T: Float> Coefficient<T> {
    /// The scalar at this position.
    pub fn scalar(position: usize) -> Self {
        Self(Kind::Stored { numerator: position, denominator: None, negated: false })
    }

    /// The quotient of the scalars at these positions, or zero if the second is zero.
    pub fn ratio(numerator: usize, denominator: usize) -> Self {
        Self(Kind::Stored { numerator, denominator: Some(denominator), negated: false })
    }
}

impl<T: Float> From<T> for Coefficient<T> {
    fn from(value: T) -> Self {
        Self(Kind::Constant(value))
    }
}

impl<T: Float> Neg for Coefficient<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(match self.0 {
            Kind::Constant(value) => Kind::Constant(-value),
            Kind::Stored { numerator, denominator, negated } => {
                Kind::Stored { numerator, denominator, negated: !negated }
            }
        })
    }
}

#[derive(Clone, Copy)]
enum Step<T> {
    Combine { target: Slot, terms: [(Kind<T>, Slot); 2] },
    Dot { left: Slot, right: Slot, into: usize },
    Norm { x: Slot, into: usize },
}

/// Updates and sums of vectors that run as one kernel, with the bits they would have one by one.
///
/// Its scalars are the elements of a vector on the same executor, so a loop of passes never has to
/// wait for a device. A pass allocates nothing on the host. It holds up to six vectors, six steps,
/// two conditions, and three dot products or one norm. For other arithmetic, see [`expr`](crate::expr).
///
/// ```
/// use sparsile::vector::{Coefficient, Pass};
///
/// let (q, mut r, mut scalars) = ([1.0, 2.0], [5.0, 8.0], [6.0, 3.0, 0.0]);
/// let mut pass = Pass::new();
/// let (q_slot, r_slot) = (pass.read(&q)?, pass.write(&mut r)?);
/// pass.axpy(-Coefficient::ratio(0, 1), q_slot, r_slot).dot(r_slot, r_slot, 2).run_with(&mut scalars)?;
/// assert_eq!((r, scalars[2]), ([3.0, 4.0], 25.0));
/// # Ok::<(), sparsile::Error>(())
/// ```
pub struct Pass<'a, T> {
    /// The executor and the length of the first vector.
    frame: Option<(&'a Exec, usize)>,
    /// Each with whether it was borrowed for writing.
    vectors: Listed<(Strided<'a>, bool), MAX_VECTORS>,
    steps: Listed<Step<T>, MAX_STEPS>,
    gates: Listed<(usize, f64), MAX_GATES>,
    backwards: bool,
}

impl<'a, T: Float> Pass<'a, T> {
    /// A pass with no vectors. The first one decides its executor and its length.
    pub fn new() -> Self {
        let (vectors, gates) = (Listed::new((Array::units(0).into(), false)), Listed::new((0, 0.0)));
        let steps = Listed::new(Step::Norm { x: Slot { vector: 0, weight: None }, into: 0 });
        Self { frame: None, vectors, steps, gates, backwards: false }
    }

    /// Adds a vector that steps can read.
    pub fn read(&mut self, vector: &'a (impl Operand<Element = T> + ?Sized)) -> Result<Slot> {
        let vector = vector.as_dense();
        self.add(vector.exec(), vector.strided, false)
    }

    /// Adds a vector that steps can read and write.
    pub fn write(&mut self, vector: &'a mut (impl OperandMut<Element = T> + ?Sized)) -> Result<Slot> {
        let vector = vector.as_dense_mut()?;
        self.add(vector.exec(), vector.strided.into_strided(), true)
    }

    fn add(&mut self, home: &'a Exec, vector: Strided<'a>, is_writable: bool) -> Result<Slot> {
        ensure!(vector.cols() == 1, Shape, "a {}x{} matrix is not a vector", vector.rows(), vector.cols());
        let (exec, length) = *self.frame.get_or_insert((home, vector.rows()));
        ensure!(vector.rows() == length, Shape, "vectors of {length} and {} elements do not match", vector.rows());
        exec.ensure_reaches(vector.span(), "a vector")?;
        ensure!(self.vectors.len() < MAX_VECTORS, Invalid, "a pass holds up to {MAX_VECTORS} vectors");
        Ok(Slot { vector: self.vectors.push((vector, is_writable)) as u8, weight: None })
    }

    /// `target = a x + b y`. A vector whose factor is the number zero is not read.
    pub fn combine(
        &mut self,
        target: Slot,
        a: impl Into<Coefficient<T>>,
        x: Slot,
        b: impl Into<Coefficient<T>>,
        y: Slot,
    ) -> &mut Self {
        self.steps.push(Step::Combine { target, terms: [(a.into().0, x), (b.into().0, y)] });
        self
    }

    /// `y = a x + y`
    pub fn axpy(&mut self, a: impl Into<Coefficient<T>>, x: Slot, y: Slot) -> &mut Self {
        self.combine(y, a, x, T::ONE, y)
    }

    /// `target = a x`
    pub fn assign(&mut self, target: Slot, a: impl Into<Coefficient<T>>, x: Slot) -> &mut Self {
        self.combine(target, a, x, T::ZERO, x)
    }

    /// Writes the sum of `conj(x[i]) y[i]` to the scalar `into`, once all steps are done.
    pub fn dot(&mut self, x: Slot, y: Slot, into: usize) -> &mut Self {
        self.steps.push(Step::Dot { left: x, right: y, into });
        self
    }

    /// Writes the [norm](super::norm) of `x` to the scalar `into`, once all steps are done.
    pub fn norm(&mut self, x: Slot, into: usize) -> &mut Self {
        self.steps.push(Step::Norm { x, into });
        self
    }

    /// Unless the real part of this scalar is finite and above `limit` in magnitude, the pass leaves
    /// its vectors alone and its sums are zero. Work that was queued ahead can thus stop by itself.
    pub fn only_if_above(&mut self, scalar: usize, limit: T::Real) -> &mut Self {
        self.gates.push((scalar, limit.into()));
        self
    }

    /// Starts from the ends of the vectors, which is faster if the work before left those in the
    /// cache. Results do not change.
    pub fn backwards(&mut self) -> &mut Self {
        self.backwards = true;
        self
    }

    /// Runs a pass that uses no scalars.
    pub fn run(&mut self) -> Result<()> {
        self.launch(None, None)
    }

    /// Runs the pass with these scalars, which must have no gaps.
    pub fn run_with(&mut self, scalars: &mut (impl OperandMut<Element = T> + ?Sized)) -> Result<()> {
        let scalars = scalars.as_dense_mut()?.strided.into_array();
        self.launch(Some(scalars.ok_or_else(|| error!(Invalid, "the scalars must have no gaps"))?), None)
    }

    #[cfg(feature = "mpi")]
    pub(crate) fn length(&self) -> Option<usize> {
        self.frame.map(|(_, length)| length)
    }

    /// How many sums the steps make.
    pub(crate) fn sums(&self) -> usize {
        let of_step = |step: &Step<T>| match step {
            Step::Combine { .. } => 0,
            Step::Dot { .. } => 1,
            Step::Norm { .. } => 3,
        };
        self.steps.iter().map(of_step).sum()
    }

    /// Turns the totals of the steps, in their order, into their scalars.
    pub(crate) fn publish(&self, exec: &Exec, totals: Array<'_>, scalars: Strided<'_>) -> Result<()> {
        let (mut trace, mut next) = (Trace::new(exec, 1), 0.0);
        let totals = trace.source(totals, T::TYPE);
        let mut total = || {
            next += 1.0;
            totals.at(Symbol::literal(crate::ElementType::U32, next - 1.0))
        };
        let mut outputs = SmallVec::<[_; MAX_SUMS]>::new();
        for step in self.steps.iter() {
            let (value, into) = match *step {
                Step::Combine { .. } => continue,
                Step::Dot { into, .. } => (total(), into),
                Step::Norm { into, .. } => {
                    let [small, middle, large] = [(); 3].map(|()| total().re());
                    let (zero, scale) = (small.like(0.0), small.like(NormRange::of(T::TYPE).scale));
                    let root = |sum: Symbol, lesser: Symbol| (sum + lesser / scale / scale).unary(Op::Sqrt);
                    let unless_large = middle.eq(zero).select(small.unary(Op::Sqrt) / scale, root(middle, small));
                    (zero.lt(large).select(root(large, middle) * scale, unless_large).convert(T::TYPE), into)
                }
            };
            outputs.push(Output { effect: Effect::Store, value, target: scalar(scalars, into)?, second: None });
        }
        trace.run(&outputs)
    }

    /// With `block_sums`, which the caller has sized, the sums go there instead of to the scalars,
    /// block after block.
    pub(crate) fn launch(&mut self, scalars: Option<ArrayMut<'_>>, block_sums: Option<ArrayMut<'_>>) -> Result<()> {
        let (exec, _) = self.frame.ok_or_else(|| error!(Invalid, "the pass has no vector"))?;
        for scalars in scalars.iter().chain(&block_sums) {
            exec.ensure_reaches(scalars.array(), "the vector of scalars")?;
        }
        let count = self.sums();
        ensure!(count <= MAX_SUMS, Invalid, "a pass holds up to {MAX_SUMS} dot products or one norm");
        self.steps.ensure_whole("a pass", "steps")?;
        self.gates.ensure_whole("a pass", "conditions")?;
        let scalars = scalars.as_ref().map_or(self.vectors[0].0.block(0..0, 0..1)?, |scalars| scalars.array().into());
        if let Some(sums) = &block_sums {
            let sums = Strided::new(sums.array(), Layout::row_major(sums.array().len() / count.max(1), count))?;
            return self.evaluate(scalars, Effect::SumBlocks, |sum, _| sums.block(0..sums.rows(), sum..sum + 1));
        }
        let to_total = Effect::Reduce(Reduction::Sum);
        if !self.steps.iter().any(|step| matches!(step, Step::Norm { .. })) {
            return self.evaluate(scalars, to_total, |_, into| scalar(scalars, into));
        }
        let (mut on_host, mut on_device) =
            ([T::ZERO; MAX_SUMS], (!exec.is_host()).then(|| exec.allocate(T::TYPE, MAX_SUMS)).transpose()?);
        let totals = on_device.as_mut().map_or(ArrayMut::from(&mut on_host[..]), |totals| totals.array_mut());
        self.evaluate(scalars, to_total, |sum, _| scalar(totals.array().into(), sum))?;
        self.publish(exec, totals.array(), scalars)
    }

    /// Runs the steps as one expression. `target` gets the number of a sum, and its scalar's.
    fn evaluate<'t>(
        &self,
        scalars: Strided<'_>,
        effect: Effect,
        target: impl Fn(usize, usize) -> Result<Strided<'t>>,
    ) -> Result<()> {
        let (exec, length) = self.frame.expect("the caller has checked");
        let mut trace = Trace::new(exec, length);
        let mut values =
            SmallVec::<[_; MAX_VECTORS]>::from_iter(self.vectors.iter().map(|vector| trace.load(vector.0, T::TYPE)));
        let (stored, mut outputs, mut written) = (trace.source(scalars, T::TYPE), SmallVec::<[_; 9]>::new(), 0);
        let stored = |at: usize| ensure_scalar(scalars, at).map(|()| stored.at(Symbol::scalar(at as u64)));
        let read = |values: &[Symbol], slot: Slot| {
            ensure!(slot.weight != Some(u8::MAX), Invalid, "a step can multiply two vectors, but not three");
            let vector = |at: u8| {
                values.get(usize::from(at)).copied().ok_or_else(|| error!(Invalid, "a slot is from another pass"))
            };
            slot.weight.map_or(vector(slot.vector), |weight| Ok(vector(weight)? * vector(slot.vector)?))
        };
        // The host reads its scalars at once, which costs less than a longer expression.
        let on_host = scalars
            .as_array()
            .filter(|_| exec.is_host() && exec.downcast::<Rehearsal>().is_none())
            .map(|scalars| scalars.host::<T>())
            .transpose()?;
        let known = |at: usize| ensure_scalar(scalars, at).map(|()| on_host.map_or(T::ZERO, |scalars| scalars[at]));
        let term = |factor: Kind<T>, x: Symbol| match factor {
            Kind::Stored { numerator, denominator, negated } if on_host.is_some() => {
                let (value, divisor) = (known(numerator)?, denominator.map(known).transpose()?);
                let factor =
                    divisor.map_or(value, |divisor| if divisor == T::ZERO { T::ZERO } else { value.over(divisor) });
                Ok(Some(Symbol::scalar(if negated { -factor } else { factor }) * x))
            }
            Kind::Constant(factor) if factor == T::ZERO => Ok(None),
            Kind::Constant(factor) => Ok(Some(if factor == T::ONE { x } else { Symbol::scalar(factor) * x })),
            Kind::Stored { numerator, denominator, negated } => {
                let mut factor = stored(numerator)?;
                if let Some(divisor) = denominator.map(stored).transpose()? {
                    let zero = divisor.like(0.0);
                    factor = divisor.eq(zero).select(zero, factor / divisor);
                }
                Ok::<_, crate::Error>(Some(if negated { -factor } else { factor } * x))
            }
        };
        let mut sum = |value, into| {
            ensure_scalar(scalars, into)?;
            target(outputs.len(), into).map(|target| outputs.push(Output { effect, value, target, second: None }))
        };
        for step in self.steps.iter() {
            match *step {
                Step::Combine { target: Slot { vector, weight }, terms: [(a, x), (b, y)] } => {
                    let is_writable =
                        weight.is_none() && matches!(self.vectors.get(usize::from(vector)), Some((_, true)));
                    ensure!(is_writable, Invalid, "the target of a step must be a slot from `write`");
                    let terms = term(a, read(&values, x)?)?.into_iter().chain(term(b, read(&values, y)?)?);
                    values[usize::from(vector)] =
                        terms.reduce(|a, b| a + b).unwrap_or_else(|| Symbol::literal(T::TYPE, 0.0));
                    written |= 1 << vector;
                }
                Step::Dot { left, right, into } => sum(read(&values, left)?.conj() * read(&values, right)?, into)?,
                Step::Norm { x, into } => {
                    let x = read(&values, x)?;
                    (0..3).try_for_each(|range| {
                        sum(Symbol::record(Op::Square, T::TYPE.real(), range, &[x]).convert(T::TYPE), into)
                    })?;
                }
            }
        }
        for (at, &(target, _)) in self.vectors.iter().enumerate().filter(|(at, _)| written >> at & 1 == 1) {
            outputs.push(Output { effect: Effect::Store, value: values[at], target, second: None });
        }
        let (mut gate, infinity) = (None, Symbol::literal(T::TYPE.real(), f64::INFINITY));
        for &(at, limit) in self.gates.iter() {
            if on_host.is_some() {
                let size = known(at)?.parts().0.into().abs();
                gate = gate.or_else(|| (!(size > limit && size.is_finite())).then(|| Symbol::scalar(false)));
                continue;
            }
            let size = stored(at)?.re().abs();
            let is_open = Symbol::scalar::<T::Real>(limit.convert()).lt(size) & size.lt(infinity);
            gate = Some(gate.map_or(is_open, |gate| gate & is_open));
        }
        trace.run_with(&outputs, MapOptions { gate, backwards: self.backwards })
    }
}

fn scalar(scalars: Strided<'_>, position: usize) -> Result<Strided<'_>> {
    ensure_scalar(scalars, position).and_then(|()| scalars.block(position..position + 1, 0..1))
}

#[inline]
fn ensure_scalar(scalars: Strided<'_>, position: usize) -> Result<()> {
    let count = scalars.rows();
    ensure!(position < count, OutOfRange, "the pass uses scalar {position}, but it was given {count}");
    Ok(())
}

impl<T: Float> Default for Pass<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Float> fmt::Debug for Pass<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pass<{}>({} steps on {} vectors)", T::TYPE, self.steps.len(), self.vectors.len())
    }
}
