//! Gives the model's text a file's own line ends, which `read` does not show.

use std::time::{Duration, Instant};

use similar::{Algorithm, capture_diff_slices_deadline};

/// After this long, the lines of a file with mixed ends are matched up roughly.
const MAX_MATCHING_TIME: Duration = Duration::from_secs(2);

/// How one file ends its lines.
pub(super) struct LineEnds {
    usual: &'static str,
    is_mixed: bool,
    deadline: Instant,
}

impl LineEnds {
    pub(super) fn of(file: &str) -> Self {
        let (all, crlf) = (file.matches('\n').count(), file.matches("\r\n").count());
        // CRs that stand only inside the text are more likely data than line ends.
        let usual = if all == 0 && file.ends_with('\r') {
            "\r"
        } else if crlf * 2 > all {
            "\r\n"
        } else {
            "\n"
        };
        Self {
            usual,
            is_mixed: 0 < crlf && crlf < all,
            deadline: Instant::now() + MAX_MATCHING_TIME,
        }
    }

    /// Whether a lone CR ends each line, as on the classic Mac OS.
    pub(super) fn are_cr(&self) -> bool {
        self.usual == "\r"
    }

    /// Makes `new` fit to stand in the place of `old`, which is all or part of the file.
    ///
    /// A line ends as the one that it keeps or replaces did, and an added one as most do. One that
    /// is given with CRLF stays so.
    pub(super) fn restore(&self, old: &str, new: &str) -> String {
        let mut lines: Vec<_> = new.split('\n').collect();
        let unended = lines.pop().unwrap_or_default();
        let usual = |line: &&str| if line.ends_with('\r') { "\n" } else { self.usual };
        let mut ends: Vec<_> = lines.iter().map(usual).collect();
        // A line that ends in CR CR LF is shown with one CR, which must not pass for its end.
        if self.is_mixed || old.contains("\r\r\n") {
            let (old_lines, old_ends): (Vec<_>, Vec<_>) =
                old.split_inclusive('\n').filter_map(split_end).unzip();
            let deadline = Some(self.deadline);
            for change in
                capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &lines, deadline)
            {
                for (from, to) in change.old_range().zip(change.new_range()) {
                    if old_lines[from] == lines[to] || !lines[to].ends_with('\r') {
                        ends[to] = old_ends[from];
                    }
                }
            }
        }
        lines.into_iter().zip(ends).flat_map(|(line, end)| [line, end]).chain([unended]).collect()
    }
}

fn split_end(line: &str) -> Option<(&str, &str)> {
    ["\r\n", "\n"].into_iter().find_map(|end| Some((line.strip_suffix(end)?, end)))
}
