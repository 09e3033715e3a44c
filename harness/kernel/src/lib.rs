//! The session log, the agent loop, and the traits that plugins fill.
