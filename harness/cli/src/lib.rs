//! A coding agent made of plugins, with five faces.
