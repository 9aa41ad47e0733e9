//! The files that a command names, which are checked before it starts.

use crate::input::MatrixName;
use sparsile::Result;
use sparsile::io::{Content, Outputs};
use std::path::PathBuf;

#[derive(Default)]
pub struct Files {
    inputs: Vec<PathBuf>,
    outputs: Vec<(PathBuf, Content)>,
}

impl Files {
    pub fn reads<'a>(mut self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        self.inputs.extend(paths.into_iter().cloned());
        self
    }

    pub fn reads_matrix(self, name: &MatrixName) -> Self {
        match name {
            MatrixName::File(path) => self.reads([path]),
            MatrixName::Generated(..) => self,
        }
    }

    pub fn writes<'a>(mut self, paths: impl IntoIterator<Item = &'a PathBuf>, content: Content) -> Self {
        self.outputs.extend(paths.into_iter().map(|path| (path.clone(), content)));
        self
    }

    pub fn check(self) -> Result<Outputs> {
        let mut outputs = Outputs::new(self.inputs);
        self.outputs.into_iter().try_for_each(|(path, content)| outputs.add(path, content))?;
        Ok(outputs)
    }
}
