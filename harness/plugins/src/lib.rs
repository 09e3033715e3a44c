//! The plugins that every face of the harness shares.
