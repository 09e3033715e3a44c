//! A contract, its client's folder, and the choice of what is written there.

use std::path::{Path, PathBuf};

use super::declaration_map::Sources;
use super::files::{Files, Plan};
use super::{Error, Imports, client, tanstack};
use crate::contract::contract_json;
use crate::contract::projection::Projection;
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
    pub(super) tanstack: bool,
    pub(super) writes_folder: bool,
    #[cfg(feature = "rust")]
    pub(super) rust: Option<PathBuf>,
    /// The title and the version.
    #[cfg(feature = "openapi")]
    api: (String, String),
    #[cfg(feature = "openapi")]
    pub(super) security: Vec<super::Security>,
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
            tanstack: false,
            writes_folder: true,
            #[cfg(feature = "rust")]
            rust: None,
            #[cfg(feature = "openapi")]
            api: ("API".to_owned(), "1".to_owned()),
            #[cfg(feature = "openapi")]
            security: Vec::new(),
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

    /// Also writes `tanstack.ts`, which needs the types of the npm package `@tanstack/query-core`.
    pub fn tanstack(self) -> Self {
        Self { tanstack: true, ..self }
    }

    /// Also writes a Rust client to `file`. That needs only this crate, with the feature `client`.
    #[cfg(feature = "rust")]
    pub fn rust(self, file: impl AsRef<Path>) -> Self {
        Self { rust: Some(file.as_ref().to_owned()), ..self }
    }

    /// As [`rust`](Self::rust), and leaves the folder alone.
    #[cfg(feature = "rust")]
    pub fn only_rust(self, file: impl AsRef<Path>) -> Self {
        Self { writes_folder: false, ..self.rust(file) }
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
        let plan = self.plan()?;
        plan.apply()?;
        Ok(plan.paths())
    }

    /// As [`check`](super::check).
    ///
    /// # Errors
    /// [`Error::Stale`] lists the files that [`Self::write`] would change.
    pub fn check(&self) -> Result<(), Error> {
        let stale = self.plan()?.paths();
        if stale.is_empty() { Ok(()) } else { Err(Error::Stale(stale)) }
    }

    fn plan(&self) -> Result<Plan<'_>, Error> {
        let (projection, mut plan) = (self.contract.project()?, Plan::new(&self.folder));
        if self.writes_folder {
            plan.add_folder(&self.render(&projection)?)?;
        }
        #[cfg(feature = "rust")]
        if let Some(file) = &self.rust {
            plan.add_source(file, &super::rust::render(&projection))?;
        }
        Ok(plan)
    }

    fn render(&self, projection: &Projection) -> Result<Files, Error> {
        let mut files =
            Files::new(self.imports.map_or_else(|| Imports::suiting(&self.folder), Ok)?);
        files.add_json("contract.json", "$comment", contract_json::render(projection));
        let sources = self.declaration_maps.then(|| Sources::new(&self.folder));
        client::render(projection, sources.as_ref(), &mut files);
        if self.tanstack {
            tanstack::render(projection, &mut files);
        }
        #[cfg(feature = "openapi")]
        {
            let document =
                super::openapi::render(projection, &self.api.0, &self.api.1, &self.security);
            files.add_json("openapi.json", "x-comment", document);
        }
        #[cfg(feature = "zod")]
        if self.zod {
            super::zod::render(projection, &mut files);
        }
        Ok(files)
    }
}
