//! A contract, its client's folder, and the choice of what is written there.

use std::path::{Path, PathBuf};

use super::declaration_map::Sources;
use super::files::{Files, Plan};
use super::{Error, Imports, client};
use crate::contract::contract_json;
use crate::service::Contract;

/// [`write`](super::write) and [`check`](super::check), with options. Make it in one function, so
/// that the command line and the test agree.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    pub(super) contract: Contract,
    pub(super) folder: PathBuf,
    declaration_maps: bool,
    pub(super) imports: Option<Imports>,
    /// The title and the version.
    #[cfg(feature = "openapi")]
    api: (String, String),
    #[cfg(feature = "zod")]
    pub(super) zod: bool,
}

impl Generator {
    /// Generates the client of `contract` in `folder`.
    pub fn new(contract: &Contract, folder: impl AsRef<Path>) -> Self {
        Self {
            contract: contract.clone(),
            folder: folder.as_ref().to_owned(),
            declaration_maps: true,
            imports: None,
            #[cfg(feature = "openapi")]
            api: ("API".to_owned(), "1".to_owned()),
            #[cfg(feature = "zod")]
            zod: false,
        }
    }

    /// Names the API in `openapi.json`.
    #[cfg(feature = "openapi")]
    pub fn api(self, title: impl Into<String>, version: impl Into<String>) -> Self {
        Self { api: (title.into(), version.into()), ..self }
    }

    /// Also writes `zod.ts`, which needs the npm package `zod`.
    #[cfg(feature = "zod")]
    pub fn zod(self) -> Self {
        Self { zod: true, ..self }
    }

    /// Chooses how relative imports end. By default the nearest `tsconfig.json` or `deno.json` decides.
    pub fn imports(self, imports: Imports) -> Self {
        Self { imports: Some(imports), ..self }
    }

    /// Leaves out the files for "go to definition", which change whenever a method moves to another line.
    pub fn without_declaration_maps(self) -> Self {
        Self { declaration_maps: false, ..self }
    }

    /// As [`write`](super::write).
    ///
    /// # Errors
    /// If a type cannot be projected or a file of someone else's is in the way, nothing is written.
    pub fn write(&self) -> Result<Vec<PathBuf>, Error> {
        let files = self.render()?;
        let plan = Plan::new(&files, &self.folder)?;
        plan.apply()?;
        Ok(plan.paths())
    }

    /// As [`check`](super::check).
    ///
    /// # Errors
    /// [`Error::Stale`] lists the files that [`Self::write`] would change.
    pub fn check(&self) -> Result<(), Error> {
        let stale = Plan::new(&self.render()?, &self.folder)?.paths();
        if stale.is_empty() { Ok(()) } else { Err(Error::Stale(stale)) }
    }

    fn render(&self) -> Result<Files, Error> {
        let projection = self.contract.project()?;
        let mut files =
            Files::new(self.imports.map_or_else(|| Imports::suiting(&self.folder), Ok)?);
        files.add_json("contract.json", "$comment", contract_json::render(&projection));
        let sources = self.declaration_maps.then(|| Sources::new(&self.folder));
        client::render(&projection, sources.as_ref(), &mut files);
        #[cfg(feature = "openapi")]
        {
            let document = super::openapi::render(&projection, &self.api.0, &self.api.1);
            files.add_json("openapi.json", "x-comment", document);
        }
        #[cfg(feature = "zod")]
        if self.zod {
            super::zod::render(&projection, &mut files);
        }
        Ok(files)
    }
}
