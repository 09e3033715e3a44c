//! A tree of plugins, and the cordis.yml that describes it.
