//! The arrays of an `.npz`, whatever their types.

use crate::error::{ensure, error};
use crate::io::Field;
use crate::io::assemble::reserve;
use crate::io::file::read_error;
use crate::io::number::from_unsigned;
use crate::io::text::quoted;
use crate::{Complex, Number, Result, Value, f16};
use npyz::{DType, Deserialize, NpyFile, NpyHeader, TypeChar};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use zip::ZipArchive;

type Array<'a> = NpyFile<&'a mut dyn Read>;

pub(super) struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn new(file: BufReader<File>) -> Result<Self> {
        ZipArchive::new(file).map(Self).map_err(|cause| error!(Parse, "the .npz is cut short or damaged: {cause}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// Runs `read` on the array `name`. With `whole`, the checksum is then verified.
    fn with<R>(&mut self, name: &str, whole: bool, read: impl FnOnce(Array<'_>) -> Result<R>) -> Result<R> {
        ensure!(self.has(name), Parse, "there is no array {name:?}, so scipy.sparse.save_npz did not write this");
        let attempt = || {
            let member = self.0.by_name(&format!("{name}.npy")).map_err(|cause| error!(Parse, "{cause}"))?;
            let mut member = BufReader::new(member);
            let header = read_header(&mut member)?;
            let result = read(NpyFile::with_header(header, &mut member as &mut dyn Read))?;
            ensure!(!whole || member.fill_buf().map_err(read_error)?.is_empty(), Parse, "there is data after its end");
            Ok(result)
        };
        attempt().map_err(|cause| cause.within(format_args!("array {name:?}")))
    }

    /// The kind of an array's numbers, and how many it declares.
    pub fn describe(&mut self, name: &str) -> Result<(Field, u64)> {
        self.with(name, false, |array| Ok((field_of(&array)?, array.len())))
    }

    pub fn is_boolean(&mut self, name: &str) -> Result<bool> {
        self.with(name, false, |array| Ok(number_type(&array)?.0 == TypeChar::Bool))
    }

    /// A short string.
    pub fn word(&mut self, name: &str) -> Result<String> {
        self.with(name, true, |array| {
            ensure!(array.len() == 1 && array.dtype().num_bytes() < Some(256), Parse, "expected one short string");
            Ok(array.into_vec::<String>().map_err(read_error)?.concat())
        })
    }

    /// The converted numbers of an array that must have `len` of them.
    pub fn list<T>(&mut self, name: &str, len: u64, convert: impl Fn(Number) -> Result<T>) -> Result<Vec<T>> {
        let mut list = Vec::new();
        self.for_each_batch(name, len, &mut |numbers| {
            reserve(&mut list, numbers.len())?;
            for &number in numbers {
                list.push(convert(number).map_err(|cause| cause.within(format_args!("position {}", list.len())))?);
            }
            Ok(())
        })?;
        list.shrink_to_fit();
        Ok(list)
    }

    pub fn for_each_batch(
        &mut self,
        name: &str,
        len: u64,
        visit: &mut dyn FnMut(&[Number]) -> Result<()>,
    ) -> Result<()> {
        self.with(name, true, |array| {
            ensure!(array.len() == len, Parse, "expected {len} elements, found {}", array.len());
            for_each_batch(array, visit)
        })
    }
}

pub(super) fn for_each_batch(array: Array<'_>, visit: &mut dyn FnMut(&[Number]) -> Result<()>) -> Result<()> {
    let whole = |value: i64| Number::Integer(value);
    match number_type(&array)? {
        (TypeChar::Bool, 1) => batches(array, bool::to_number, visit),
        (TypeChar::Int, 1) => batches(array, |value: i8| whole(value.into()), visit),
        (TypeChar::Int, 2) => batches(array, |value: i16| whole(value.into()), visit),
        (TypeChar::Int, 4) => batches(array, i32::to_number, visit),
        (TypeChar::Int, 8) => batches(array, whole, visit),
        (TypeChar::Uint, 1) => batches(array, |value: u8| whole(value.into()), visit),
        (TypeChar::Uint, 2) => batches(array, |value: u16| whole(value.into()), visit),
        (TypeChar::Uint, 4) => batches(array, |value: u32| whole(value.into()), visit),
        (TypeChar::Uint, 8) => batches(array, from_unsigned, visit),
        (TypeChar::Float, 2) => batches(array, f16::to_number, visit),
        (TypeChar::Float, 4) => batches(array, f32::to_number, visit),
        (TypeChar::Float, 8) => batches(array, f64::to_number, visit),
        (TypeChar::Complex, 8) => batches(array, Complex::<f32>::to_number, visit),
        (TypeChar::Complex, 16) => batches(array, Complex::<f64>::to_number, visit),
        _ => Err(unsupported(&array)),
    }
}

pub(super) fn field_of(array: &NpyHeader) -> Result<Field> {
    Ok(match number_type(array)?.0 {
        TypeChar::Float => Field::Real,
        TypeChar::Complex => Field::Complex,
        _ => Field::Integer,
    })
}

/// Refuses first what `npyz` would trust: it allocates any length, recurses into any depth of
/// brackets, and multiplies the shape unchecked.
pub(super) fn read_header(member: &mut impl Read) -> Result<NpyHeader> {
    /// NumPy needs 118 bytes for a list of numbers.
    const LONGEST: usize = 1024;
    /// No product of numbers with so many in all has over 64 bits.
    const MOST_DIGITS: usize = 19;
    let mut bytes = vec![0; 12];
    member.read_exact(&mut bytes).map_err(read_error)?;
    // The length has 16 bits in version 1, and 32 later.
    let text_start = if bytes[6] == 1 { 10 } else { 12 };
    let len = bytes[8..text_start].iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    ensure!(len <= LONGEST, Parse, "the header is damaged");
    bytes.resize((text_start + len).max(12), 0);
    member.read_exact(&mut bytes[12..]).map_err(read_error)?;

    let text = &bytes[text_start..];
    let count = |wanted: &[u8]| text.iter().filter(|byte| wanted.contains(byte)).count();
    let is_plain = count(b"([{") <= 2 && count(b"0123456789") <= MOST_DIGITS && count(b"xX") == 0;
    let header = is_plain.then(|| NpyHeader::from_reader(&bytes[..]).ok()).flatten();
    header.ok_or_else(|| error!(Parse, "the header is damaged, or not that of plain numbers: {}", quoted(text)))
}

fn number_type(array: &NpyHeader) -> Result<(TypeChar, u64)> {
    match array.dtype() {
        DType::Plain(plain) => Ok((plain.type_char(), plain.size_field())),
        _ => Err(unsupported(array)),
    }
}

fn unsupported(array: &NpyHeader) -> crate::Error {
    error!(Unsupported, "cannot read the dtype {}; convert it with astype before saving", array.dtype().descr())
}

fn batches<E: Deserialize>(
    array: Array<'_>,
    to_number: impl Fn(E) -> Number,
    visit: &mut dyn FnMut(&[Number]) -> Result<()>,
) -> Result<()> {
    const BATCH: usize = 1024;
    let mut batch = Vec::with_capacity(BATCH);
    for element in array.data::<E>().map_err(|cause| error!(Parse, "{cause}"))? {
        batch.push(to_number(element.map_err(|cause| read_error(cause).within("cut short or damaged"))?));
        if batch.len() == BATCH {
            visit(&batch)?;
            batch.clear();
        }
    }
    visit(&batch)
}
