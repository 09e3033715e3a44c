//! Turns Markdown, diffs and plans into lines.
