//! The terminal face: a conversation that keeps the terminal's own scrollback.

mod editor;
mod render;
mod text;
