//! Queues kernels, with their arguments.

use super::program::{GROUP, Program, TEAM};
use super::{Allocation, Argument, Device, Handle};
use crate::error::{ensure, error};
use crate::executor::memory::Address;
use crate::executor::op::Constant;
use crate::executor::{Array, ArrayMut, Buffer, Evaluator, Strided, StridedMut};
use crate::{Element, Result};

/// One argument in a launch, which may stand for several parameters.
#[derive(Clone, Copy)]
pub(super) enum Arg<'a> {
    /// `IN(T)` or `OUT(T)`: a pointer, and whether it is written.
    Array(Option<Array<'a>>, bool),
    /// A pointer to the allocation that holds an array, and whether that is written.
    Whole(Array<'a>, bool),
    /// `DENSE_IN(T, x)` or `DENSE_OUT(T, x)`: a pointer, a start and two strides.
    Dense(Strided<'a>, bool),
    Value(Constant),
    /// A struct, by its bytes.
    Struct(&'a [u8]),
    /// Memory that no other queue uses.
    Private(Handle),
    /// Bytes for `DYNAMIC_SHARED`.
    Local(usize),
}

/// A slice of [`Arg`]. Pass `&mut` what the kernel writes; `usize` is `u64` and `bool` is `u32`.
macro_rules! args {
    ($($arg:expr),* $(,)?) => { &[$($crate::executor::device::launch::Arg::from($arg)),*] };
}

pub(super) use args;

macro_rules! into_arg {
    ($($type:ty: |$value:ident| $arg:expr;)*) => {$(
        impl<'a> From<$type> for Arg<'a> {
            #[inline]
            fn from($value: $type) -> Self {
                $arg
            }
        }
    )*};
}

into_arg! {
    Array<'a>: |array| Self::Array(Some(array), false);
    Option<Array<'a>>: |array| Self::Array(array, false);
    &'a Buffer: |buffer| buffer.array().into();
    Option<&'a Buffer>: |buffer| buffer.map(Buffer::array).into();
    &'a mut Buffer: |buffer| Self::Array(Some(buffer.array()), true);
    Option<&'a mut Buffer>: |buffer| Self::Array(buffer.map(|buffer| buffer.array()), true);
    &'a mut ArrayMut<'_>: |array| Self::Array(Some(array.array()), true);
    Strided<'a>: |dense| Self::Dense(dense, false);
    &'a mut StridedMut<'_>: |dense| Self::Dense(dense.strided(), true);
    Constant: |value| Self::Value(value);
    u32: |value| Constant::new(value).into();
    u64: |value| Constant::new(value).into();
    usize: |value| (value as u64).into();
    bool: |value| u32::from(value).into();
}

/// Lists of arguments, one after the other, with no allocation.
pub(super) struct Joined<'a>([Arg<'a>; Argument::MAX_COUNT], usize);

pub(super) fn joined<'a>(lists: &[&[Arg<'a>]]) -> Joined<'a> {
    let mut all = Joined([Arg::Local(0); Argument::MAX_COUNT], 0);
    for list in lists {
        all.0[all.1..][..list.len()].copy_from_slice(list);
        all.1 += list.len();
    }
    all
}

impl<'a> std::ops::Deref for Joined<'a> {
    type Target = [Arg<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0[..self.1]
    }
}

/// The parameters of one launch, laid out without allocating.
struct Parameters<'a> {
    list: [Parameter<'a>; Argument::MAX_COUNT],
    len: usize,
}

#[derive(Clone, Copy)]
enum Parameter<'a> {
    Memory(Option<&'a Allocation>, bool),
    Value(Constant),
    Ready(Argument<'a>),
}

impl<'a> Parameters<'a> {
    fn push(&mut self, parameter: Parameter<'a>) {
        self.list[self.len] = parameter;
        self.len += 1;
    }

    /// Adds the pointer to an array's allocation, and returns where the array starts in it.
    fn push_memory(&mut self, array: Option<Array<'a>>, writes: bool) -> Result<usize> {
        let (allocation, start) = match array.map(|array| (array.address(), array.element().size())) {
            None | Some((_, 0)) => (None, 0),
            Some((Address::Device(allocation, start), _)) => (Some(allocation), start),
            Some((Address::Host(_) | Address::Backwards, _)) => {
                return Err(error!(WrongDevice, "a kernel was given host memory"));
            }
        };
        self.push(Parameter::Memory(allocation, writes));
        Ok(start)
    }
}

impl Program<'_> {
    /// Queues `groups` groups of `group_size` items, which is nothing if `groups` is 0.
    pub(super) fn launch(
        &self,
        kernel: &'static str,
        groups: usize,
        group_size: usize,
        args: &[Arg<'_>],
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        ensure!(groups <= i32::MAX as usize, Overflow, "the kernel {kernel} would need {groups} groups");
        let mut parameters = Parameters { list: [Parameter::Memory(None, false); Argument::MAX_COUNT], len: 0 };
        for (at, &arg) in args.iter().enumerate() {
            match arg {
                Arg::Array(array, writes) => {
                    if let (Some(array), 1..) = (array, parameters.push_memory(array, writes)?) {
                        return self.launch_on_copy(kernel, groups, group_size, args, (at, array, writes));
                    }
                }
                Arg::Whole(array, writes) => drop(parameters.push_memory(Some(array), writes)?),
                Arg::Dense(dense, writes) => {
                    let start = parameters.push_memory(Some(dense.span()), writes)?;
                    for number in [start, dense.strides().0, dense.strides().1] {
                        parameters.push(Parameter::Value(Constant::new(number as u64)));
                    }
                }
                Arg::Value(value) => parameters.push(Parameter::Value(value)),
                Arg::Struct(bytes) => parameters.push(Parameter::Ready(Argument::Value(bytes))),
                Arg::Private(memory) => parameters.push(Parameter::Ready(Argument::Memory(memory))),
                Arg::Local(bytes) => parameters.push(Parameter::Ready(Argument::Local(bytes))),
            }
        }
        let parameters = &parameters.list[..parameters.len];
        let mut arguments = [Argument::Local(0); Argument::MAX_COUNT];
        for (argument, parameter) in arguments.iter_mut().zip(parameters) {
            *argument = match parameter {
                Parameter::Memory(allocation, _) => Argument::Memory(allocation.map_or(0, Allocation::memory)),
                Parameter::Value(value) => Argument::Value(value.bytes()),
                Parameter::Ready(argument) => *argument,
            };
        }
        let memory = parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Memory(allocation, writes) => allocation.map(|allocation| (allocation.uses(), *writes)),
            _ => None,
        });
        let handle = self.kernel(kernel)?;
        self.device.0.queue.submit(memory, |driver| {
            // SAFETY: kernels and their launches are private to this module, and each launch passes
            // what its kernel expects: checked operands, and buffers of the sizes that it writes.
            unsafe { driver.launch(handle, groups, group_size, &arguments[..parameters.len()]) }
        })
    }

    /// OpenCL cannot point into the middle of a buffer, so such an array goes through a copy.
    #[cold]
    fn launch_on_copy(
        &self,
        kernel: &'static str,
        groups: usize,
        group_size: usize,
        args: &[Arg<'_>],
        (at, array, writes): (usize, Array<'_>, bool),
    ) -> Result<()> {
        let copy = self.device.copy_of(array)?;
        let mut args = args.to_vec();
        args[at] = Arg::Array(Some(copy.array()), writes);
        self.launch(kernel, groups, group_size, &args)?;
        // SAFETY: an argument is marked as written only if it was borrowed exclusively.
        if writes { unsafe { ArrayMut::new(array) }.copy_from(copy.array()) } else { Ok(()) }
    }

    /// Queues a `KERNEL(GROUP)` that covers `count` items with `FOR_EACH`.
    pub(super) fn for_each(&self, kernel: &'static str, count: usize, args: &[Arg<'_>]) -> Result<()> {
        let enough = self.device.properties().compute_units * 64;
        self.launch(kernel, count.div_ceil(GROUP).min(enough), GROUP, args)
    }

    /// Queues a `KERNEL(TEAMS * TEAM)` with at least `count` teams.
    pub(super) fn for_teams(&self, kernel: &'static str, count: usize, args: &[Arg<'_>]) -> Result<()> {
        let teams = self.device.teams();
        self.launch(kernel, count.div_ceil(teams), teams * TEAM, args)
    }
}

impl Device {
    /// A copy, on this device, of an array from anywhere.
    pub(super) fn copy_of(&self, array: Array<'_>) -> Result<Buffer> {
        let mut copy = self.allocate(array.element(), array.len())?;
        copy.array_mut().copy_from(array)?;
        Ok(copy)
    }

    /// For the small steps that are expressions.
    pub(super) fn steps(&self) -> &dyn Evaluator {
        self
    }

    /// `len` copies of `value`.
    pub(super) fn filled<T: Element>(&self, len: usize, value: T) -> Result<Buffer> {
        let mut buffer = self.allocate(T::TYPE, len)?;
        self.steps().fill(Constant::new(value), buffer.array_mut().into()).map(|()| buffer)
    }

    /// `len` zeros.
    pub(super) fn zeros(&self, element: crate::ElementType, len: usize) -> Result<Buffer> {
        let mut buffer = self.allocate(element, len)?;
        self.steps().fill(Constant::nearest(element, 0.0), buffer.array_mut().into()).map(|()| buffer)
    }
}
