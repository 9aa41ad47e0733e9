//! The dense array that `numpy.save` writes.

use super::archive::{field_of, for_each_batch, read_header};
use crate::Result;
use crate::error::error;
use crate::io::assemble::{reserve, zeros};
use crate::io::number::Stored;
use crate::io::{Header, Symmetry};
use npyz::{NpyFile, NpyHeader, Order};
use std::fs::File;
use std::io::{BufReader, Read};

/// A file that has been read up to its numbers. A one-dimensional array counts as one column.
pub(in crate::io) struct Npy {
    pub header: Header,
    array: NpyHeader,
    file: BufReader<File>,
}

impl Npy {
    pub fn new(mut file: BufReader<File>) -> Result<Self> {
        let array = read_header(&mut file)?;
        let (rows, cols) = match *array.shape() {
            [rows] => (rows as usize, 1),
            [rows, cols] => (rows as usize, cols as usize),
            ref shape => return Err(error!(Unsupported, "an array of {} dimensions is not a matrix", shape.len())),
        };
        let (entries, field) = (array.len(), field_of(&array)?);
        Ok(Self {
            header: Header { rows, cols, entries, field, symmetry: Symmetry::General, dense: true },
            array,
            file,
        })
    }

    /// Every element, row after row.
    pub fn array<T: Stored>(mut self) -> Result<Vec<T>> {
        let (Header { rows, cols, .. }, order, mut listed) = (self.header, self.array.order(), Vec::new());
        for_each_batch(NpyFile::with_header(self.array, &mut self.file as &mut dyn Read), &mut |numbers| {
            reserve(&mut listed, numbers.len())?;
            numbers.iter().try_for_each(|&number| T::nearest(number).map(|value| listed.push(value)))
        })?;
        if order == Order::C {
            return Ok(listed);
        }
        let mut elements = zeros(listed.len())?;
        listed.into_iter().enumerate().for_each(|(at, value)| elements[at % rows * cols + at / rows] = value);
        Ok(elements)
    }
}
