//! Several vector operations in one trip through memory.

use crate::error::{ensure, error};
use crate::executor::ArrayMut;
use crate::executor::op::{self, Access, Factor, FusedMemory, Gate, Multiplier, Step, Term};
use crate::executor::op::{MAX_GATES, MAX_STEPS, MAX_SUMS, MAX_VECTORS};
use crate::semiring::PlusTimes;
use crate::{Exec, Float, Operand, OperandMut, Result, Value};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Neg;

/// A vector of a [`Pass`], or the element-wise product of two.
#[derive(Clone, Copy, Debug)]
pub struct Slot(Term);

impl Slot {
    /// The element-wise product, which can be read but not written or multiplied again.
    pub fn times(self, other: Self) -> Self {
        let is_nested = self.0.weight.or(other.0.weight).is_some();
        Self(Term { vector: other.0.vector, weight: Some(if is_nested { u8::MAX } else { self.0.vector }) })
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

    fn multiplier(self) -> Multiplier {
        match self.0 {
            Kind::Constant(value) => Multiplier::Constant(Factor::beta::<T, PlusTimes>(value)),
            Kind::Stored { numerator, denominator, negated } => Multiplier::Stored { numerator, denominator, negated },
        }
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

/// Updates and sums of vectors that run as one kernel, with the bits they would have one by one.
///
/// Its scalars are the elements of a vector on the same executor, so a loop of passes never has to
/// wait for a device. A pass allocates nothing on the host. It holds up to six vectors, six steps,
/// two conditions, and three dot products or one norm.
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
    memory: FusedMemory<'a>,
    steps: Listed<Step, MAX_STEPS>,
    gates: Listed<Gate, MAX_GATES>,
    backwards: bool,
    element: PhantomData<T>,
}

/// Keeps the first `N` items, and counts all, so that too many can be refused later.
struct Listed<I, const N: usize> {
    items: [I; N],
    len: usize,
}

impl<I, const N: usize> Listed<I, N> {
    fn push(&mut self, item: I) {
        if let Some(place) = self.items.get_mut(self.len) {
            *place = item;
        }
        self.len += 1;
    }

    fn all(&self, what: &str) -> Result<&[I]> {
        self.items.get(..self.len).ok_or_else(|| error!(Invalid, "a pass holds up to {N} {what}, not {}", self.len))
    }
}

impl<'a, T: Float> Pass<'a, T> {
    /// A pass with no vectors. The first one decides its executor and its length.
    pub fn new() -> Self {
        Self {
            frame: None,
            memory: FusedMemory::default(),
            steps: Listed { items: [Step::Norm { term: Term { vector: 0, weight: None }, into: 0 }; _], len: 0 },
            gates: Listed { items: [Gate { scalar: 0, limit: 0.0 }; _], len: 0 },
            backwards: false,
            element: PhantomData,
        }
    }

    /// Adds a vector that steps can read.
    pub fn read(&mut self, vector: &'a (impl Operand<Element = T> + ?Sized)) -> Result<Slot> {
        let vector = vector.as_dense();
        self.add(vector.exec(), Access::Read(vector.strided))
    }

    /// Adds a vector that steps can read and write.
    pub fn write(&mut self, vector: &'a mut (impl OperandMut<Element = T> + ?Sized)) -> Result<Slot> {
        let vector = vector.as_dense_mut()?;
        self.add(vector.exec(), Access::Write(vector.strided))
    }

    fn add(&mut self, home: &'a Exec, access: Access<'a>) -> Result<Slot> {
        let vector = match &access {
            Access::Read(vector) => *vector,
            Access::Write(vector) => vector.strided(),
        };
        ensure!(vector.cols() == 1, Shape, "a {}x{} matrix is not a vector", vector.rows(), vector.cols());
        let (exec, length) = *self.frame.get_or_insert((home, vector.rows()));
        ensure!(vector.rows() == length, Shape, "vectors of {length} and {} elements do not match", vector.rows());
        exec.ensure_reaches(vector.span(), "a vector")?;
        let free = self.memory.vectors.iter().position(Option::is_none);
        let free = free.ok_or_else(|| error!(Invalid, "a pass holds up to {MAX_VECTORS} vectors"))?;
        self.memory.vectors[free] = Some(access);
        Ok(Slot(Term { vector: free as u8, weight: None }))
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
        let target = if target.0.weight.is_none() { target.0.vector } else { u8::MAX };
        self.steps.push(Step::Combine { target, terms: [(a.into().multiplier(), x.0), (b.into().multiplier(), y.0)] });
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
        self.steps.push(Step::Dot { left: x.0, right: y.0, into });
        self
    }

    /// Writes the [norm](super::norm) of `x` to the scalar `into`, once all steps are done.
    pub fn norm(&mut self, x: Slot, into: usize) -> &mut Self {
        self.steps.push(Step::Norm { term: x.0, into });
        self
    }

    /// Unless the real part of this scalar is finite and above `limit` in magnitude, the pass leaves
    /// its vectors alone and its sums are zero. Work that was queued ahead can thus stop by itself.
    pub fn only_if_above(&mut self, scalar: usize, limit: T::Real) -> &mut Self {
        self.gates.push(Gate { scalar, limit: limit.convert() });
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

    pub(crate) fn steps(&self) -> Result<&[Step]> {
        self.steps.all("steps")
    }

    /// With `block_sums`, which the caller has sized, the sums go there instead of to the scalars.
    pub(crate) fn launch(&mut self, scalars: Option<ArrayMut<'_>>, block_sums: Option<ArrayMut<'_>>) -> Result<()> {
        let (exec, length) = self.frame.ok_or_else(|| error!(Invalid, "the pass has no vector"))?;
        for scalars in scalars.iter().chain(&block_sums) {
            exec.ensure_reaches(scalars.array(), "the vector of scalars")?;
        }
        let count = scalars.as_ref().map_or(0, |scalars| scalars.array().len());
        check(self.steps()?, self.gates.all("conditions")?, &self.memory, count)?;
        exec.fused(op::Fused {
            length,
            steps: self.steps.all("steps")?,
            gates: self.gates.all("conditions")?,
            backwards: self.backwards,
            memory: FusedMemory { scalars, block_sums, ..self.memory.reborrow() },
            host: op::Fused::host::<T>(),
        })
    }
}

fn check(steps: &[Step], gates: &[Gate], memory: &FusedMemory<'_>, scalars: usize) -> Result<()> {
    let scalar = |position: usize| {
        ensure!(position < scalars, OutOfRange, "the pass uses scalar {position}, but it was given {scalars}");
        Ok(())
    };
    let term = |term: Term| {
        ensure!(term.weight != Some(u8::MAX), Invalid, "a step can multiply two vectors, but not three");
        let is_known = [term.vector].into_iter().chain(term.weight).all(|vector| memory.vector(vector).is_some());
        ensure!(is_known, Invalid, "a slot is from another pass");
        Ok(())
    };
    let sums: usize = steps.iter().map(Step::sums).sum();
    ensure!(sums <= MAX_SUMS, Invalid, "a pass holds up to {MAX_SUMS} dot products or one norm");
    gates.iter().try_for_each(|gate| scalar(gate.scalar))?;
    steps.iter().try_for_each(|step| match *step {
        Step::Combine { target, terms } => {
            let is_writable = matches!(memory.vectors.get(usize::from(target)), Some(Some(Access::Write(_))));
            ensure!(is_writable, Invalid, "the target of a step must be a slot from `write`");
            terms.into_iter().try_for_each(|(multiplier, source)| {
                if let Multiplier::Stored { numerator, denominator, .. } = multiplier {
                    scalar(numerator.max(denominator.unwrap_or(0)))?;
                }
                term(source)
            })
        }
        Step::Dot { left, right, into } => term(left).and(term(right)).and(scalar(into)),
        Step::Norm { term: source, into } => term(source).and(scalar(into)),
    })
}

impl<T: Float> Default for Pass<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Float> fmt::Debug for Pass<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let vectors = self.memory.vectors.iter().flatten().count();
        write!(f, "Pass<{}>({} steps on {vectors} vectors)", T::TYPE, self.steps.len)
    }
}
