//! The faces of the harness, which translate between a peer and the kernel.
