//! Each page with Rust in it, as a doctest.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    contract_tools: "docs/contract-tools.md",
    cookies: "docs/cookies.md",
    files: "docs/files.md",
    guide: "docs/guide.md",
    interceptors: "docs/interceptors.md",
    mcp_tools: "docs/mcp-tools.md",
    other_crates: "docs/other-crates.md",
    rust_client: "docs/rust-client.md",
    streams: "docs/streams.md",
    types: "docs/types.md",
}
