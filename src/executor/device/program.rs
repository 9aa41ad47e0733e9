//! Turns a kernel file and its settings into a compiled program, once.

use super::{Device, Dialect, Handle, Properties};
use crate::error::{ensure, error};
use crate::executor::memory::{is_sanitized, lock};
use crate::executor::op::{Arithmetic, Constant};
use crate::{ElementType, Result};
use std::collections::hash_map::{Entry, HashMap};
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Items in a group, for kernels that have no reason for another number: `GROUP` in their text.
pub(super) const GROUP: usize = 256;
/// Items in a team: a warp where there are warps.
pub(super) const TEAM: usize = 32;

/// Files of `kernels/` that are compiled together, each a name and its text.
pub(super) struct Source(pub &'static [(&'static str, &'static str)]);

/// A `&'static Source` of the named files, in order.
macro_rules! source {
    ($($file:literal),+) => {{
        static SOURCE: $crate::executor::device::program::Source = $crate::executor::device::program::Source(&[$((
            $file,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $file)),
        )),+]);
        &SOURCE
    }};
}

pub(super) use source;

/// What a macro is set to before a kernel file. Each different list is one more compilation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Define {
    Type(ElementType),
    Number(usize),
    /// Sets the macro to the arithmetic type, and defines `ZERO`, `add` and `mul` for it.
    Semiring(Arithmetic),
}

impl From<ElementType> for Define {
    fn from(element: ElementType) -> Self {
        Self::Type(element)
    }
}

impl From<usize> for Define {
    fn from(number: usize) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Define {
    fn from(flag: bool) -> Self {
        Self::Number(flag.into())
    }
}

impl From<Arithmetic> for Define {
    fn from(arithmetic: Arithmetic) -> Self {
        Self::Semiring(arithmetic)
    }
}

pub(super) type Defines<'a> = &'a [(&'static str, Define)];

/// The variants made so far: for each source by its address, and for generated text by the hash of its key.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<usize, Vec<Arc<Variant>>>>, Mutex<HashMap<u128, Arc<Variant>>>);

#[derive(Default)]
pub(super) struct Variant {
    /// Goes before the files.
    generated: String,
    defines: Vec<(&'static str, Define)>,
    /// Locked during compilation, so that threads that want the same program compile it once.
    compiled: Mutex<Option<Compiled>>,
}

struct Compiled {
    program: Handle,
    kernels: Vec<(&'static str, Handle)>,
}

/// A source with its settings. It is compiled when a kernel of it is first launched.
pub(super) struct Program<'a> {
    pub device: &'a Device,
    pub source: &'static Source,
    pub variant: Arc<Variant>,
}

impl Device {
    pub(crate) fn memo(&self) -> &crate::executor::Memo {
        &self.0.memo
    }

    fn programs(&self) -> &Cache {
        self.0.memo.get().unwrap_or_else(|| self.0.memo.insert(Cache::default()))
    }

    pub(super) fn program(&self, source: &'static Source, defines: Defines<'_>) -> Program<'_> {
        let mut cache = lock(&self.programs().0);
        let variants = cache.entry(std::ptr::from_ref(source).addr()).or_default();
        let variant = variants.iter().find(|variant| variant.defines == defines).cloned().unwrap_or_else(|| {
            let variant = Arc::new(Variant { defines: defines.to_vec(), ..Variant::default() });
            variants.push(variant.clone());
            variant
        });
        Program { device: self, source, variant }
    }

    /// `source` after a text of which `key` tells all, so that it is written only once.
    pub(super) fn generated(
        &self,
        source: &'static Source,
        key: &[u64],
        text: impl FnOnce() -> Result<String>,
    ) -> Result<Program<'_>> {
        let variant = match lock(&self.programs().1).entry(xxhash_rust::xxh3::xxh3_128(crate::element::bytes_of(key))) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => {
                place.insert(Arc::new(Variant { generated: text()?, ..Variant::default() })).clone()
            }
        };
        Ok(Program { device: self, source, variant })
    }

    pub(super) fn ensure_has(&self, element: ElementType) -> Result<()> {
        let Properties { has_f64, name, model, .. } = self.properties();
        let is_double = element.real() == ElementType::F64;
        ensure!(
            *has_f64 || !is_double,
            Unsupported,
            "{name} ({model}) has no f64; cast to f32, or choose another executor"
        );
        Ok(())
    }

    /// Whether a product with this many entries leaves compute units idle, so that launches and
    /// latency cost more than bytes. That was measured only with warps; with one unit none is small.
    pub(crate) fn is_small(&self, entries: usize) -> bool {
        const ENTRIES_OF_A_UNIT: usize = 8192;
        self.has_warps() && entries < self.properties().compute_units.saturating_sub(1) * ENTRIES_OF_A_UNIT
    }

    /// The bytes that a kernel's `SHARED` arrays may take. CUDA gives more only to memory sized at launch.
    pub(super) fn static_local_memory(&self) -> usize {
        self.properties().local_memory.min(48 << 10)
    }

    pub(crate) fn has_warps(&self) -> bool {
        self.teams() > 1
    }

    /// Teams in a group of a kernel whose teams go their own ways: `TEAMS` in its text. Without
    /// warps a team's operations are barriers of the whole group, so it must be alone in it.
    pub(super) fn teams(&self) -> usize {
        match self.properties().dialect {
            Dialect::Cuda | Dialect::NvidiaOpenCl => GROUP / TEAM,
            Dialect::OpenCl => 1,
        }
    }
}

impl Program<'_> {
    pub(super) fn kernel(&self, name: &'static str) -> Result<Handle> {
        let driver = self.device.driver();
        let mut slot = lock(&self.variant.compiled);
        let compiled = match &mut *slot {
            Some(compiled) => compiled,
            None => {
                self.save_as_cuda()?;
                let program = driver.compile(&self.text(driver.properties().dialect)?)?;
                slot.insert(Compiled { program, kernels: Vec::new() })
            }
        };
        if let Some(&(_, kernel)) = compiled.kernels.iter().find(|(known, _)| *known == name) {
            return Ok(kernel);
        }
        // SAFETY: this driver compiled the program.
        let kernel = unsafe { driver.kernel(compiled.program, name) }?;
        compiled.kernels.push((name, kernel));
        Ok(kernel)
    }

    /// With `SPARSILE_SAVE_KERNELS` set to a folder, writes the program's CUDA text there. A run on
    /// any device thus shows what a machine without a GPU must compile to check the CUDA kernels.
    fn save_as_cuda(&self) -> Result<()> {
        let Some(folder) = std::env::var_os("SPARSILE_SAVE_KERNELS").map(PathBuf::from) else {
            return Ok(());
        };
        let text = self.text(Dialect::Cuda)?;
        let name = self.source.0.last().map_or("", |(name, _)| name).replace(".cl", "").replace('/', "-");
        let path = folder.join(format!("{name}-{:016x}.cu", xxhash_rust::xxh3::xxh3_64(text.as_bytes())));
        let saved = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text));
        saved.map_err(|cause| error!(Io, "cannot write {}: {cause}", path.display()))
    }

    /// The whole text: settings, the dialect's prelude, the shared types, then the files.
    fn text(&self, dialect: Dialect) -> Result<String> {
        let properties = self.device.properties();
        let mut text =
            format!("#define GROUP {GROUP}\n#define TEAM {TEAM}\n#define HAS_F64 {}\n", u8::from(properties.has_f64));
        let _ = writeln!(text, "#define SANITIZED {}", u8::from(is_sanitized()));
        let mut semiring = None;
        for &(name, define) in &self.variant.defines {
            let element = match define {
                Define::Number(number) => {
                    let _ = writeln!(text, "#define {name} {number}");
                    continue;
                }
                Define::Type(element) => element,
                Define::Semiring(arithmetic) => {
                    semiring = Some(semiring_text(name, arithmetic, &properties.name)?);
                    arithmetic.element()
                }
            };
            self.device.ensure_has(element)?;
            let _ = writeln!(text, "#define {name} {}", type_name(element));
        }
        let mut append = |name: &str, file: &str| text.extend(["#line 1 \"", name, "\"\n", file, "\n"]);
        for &(name, file) in prelude(dialect).iter().chain(source!("types.cl", "group.cl").0) {
            append(name, file);
        }
        append("semiring", semiring.as_deref().unwrap_or_default());
        append("generated", &self.variant.generated);
        for &(name, file) in self.source.0 {
            append(name, file);
        }
        Ok(text)
    }
}

fn prelude(dialect: Dialect) -> &'static [(&'static str, &'static str)] {
    match dialect {
        Dialect::Cuda => source!("cuda/prelude.cu", "cuda/ptx.h").0,
        Dialect::NvidiaOpenCl => source!("opencl/prelude.cl", "cuda/ptx.h").0,
        Dialect::OpenCl => source!("opencl/prelude.cl", "opencl/portable.cl").0,
    }
}

fn semiring_text(name: &str, arithmetic: Arithmetic, device: &str) -> Result<String> {
    // A user's text calls the type `C`, and may give any number for a true `bool`.
    let test = if arithmetic.element() == ElementType::Bool { " != 0" } else { "" };
    let [add, mul] = match (arithmetic.source, arithmetic.recorder) {
        (Some(source), _) => [source.add(), source.mul()].map(|text| format!("return ({text}){test};")),
        (None, Some(record)) => record()?.map(|(program, result)| super::map::function_body(program, result)),
        (None, None) => {
            let name = arithmetic.name;
            return Err(error!(
                Unsupported,
                "{device} cannot run the semiring {name}; make it with `define_semiring!`"
            ));
        }
    };
    let operation = |function: &str, body: &str| {
        format!("FUNCTION {name} {function}({name} a, {name} b) {{\n#ifndef C\ntypedef {name} C;\n#endif\n{body}\n}}\n")
    };
    Ok(format!(
        "#define ZERO {}\n#define plus(a, b) PLUS({name}, a, b)\n#define times(a, b) TIMES({name}, a, b)\n{}{}",
        literal(arithmetic.zero),
        operation("add", &add),
        operation("mul", &mul)
    ))
}

/// An expression with exactly the bits of `constant`.
pub(super) fn literal(constant: Constant) -> String {
    let hex = |bytes: &[u8]| {
        let mut wide = [0; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        format!("{:#x}", u64::from_le_bytes(wide))
    };
    let (name, bytes) = (type_name(constant.element()), constant.bytes());
    let real = |bytes: &[u8]| format!("f{}_from_bits({})", bytes.len() * 8, hex(bytes));
    match constant.element() {
        ElementType::F32 | ElementType::F64 => real(bytes),
        ElementType::C32 | ElementType::C64 => {
            let (re, im) = bytes.split_at(bytes.len() / 2);
            format!("{name}_make({}, {})", real(re), real(im))
        }
        _ => format!("(({name}){})", hex(bytes)),
    }
}

pub(super) fn type_name(element: ElementType) -> &'static str {
    match element {
        ElementType::Unit => "unit",
        ElementType::Bool => "flag",
        ElementType::I32 => "i32",
        ElementType::I64 => "i64",
        ElementType::U32 => "u32",
        ElementType::U64 => "u64",
        ElementType::F16 => "f16",
        ElementType::Bf16 => "bf16",
        ElementType::F32 => "f32",
        ElementType::F64 => "f64",
        ElementType::C32 => "c32",
        ElementType::C64 => "c64",
    }
}

/// A type of the same size, for kernels that only move elements, so that they are compiled once for
/// each size and need no `f64`. 16-byte elements keep their own type.
pub(super) fn bits_of(element: ElementType) -> ElementType {
    if element == ElementType::Bf16 { ElementType::F16 } else { element.bits() }
}
