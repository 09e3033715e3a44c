//! The editor in which a prompt is written.
