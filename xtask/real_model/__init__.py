"""Drives the harness with a small real model on llama.cpp: `cargo xtask real-model`."""
