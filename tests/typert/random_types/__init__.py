"""Draws Rust types, and checks that serde, the gateway, the schema and tsc agree on each.

`draw` makes a batch of `model` items, which `source` prints and `crate` builds together with the
Rust in `checker/`. `compare` sends each type the values of `requests`, with `schemas` and
`typescript` as the other two judges. `batch` joins these steps.
"""
