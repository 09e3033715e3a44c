//! How the ending of imports is chosen.
