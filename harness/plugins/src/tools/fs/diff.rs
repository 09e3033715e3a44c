//! What a person is shown of a change.

use std::path::Path;

use harness_kernel::tool::Diff;

const CONTEXT_LINES: usize = 3;
const MAX_BYTES: usize = 256 << 10;

/// The lines from the first change to the last, with a few around them, unless that is too much to log.
pub(super) fn diff(path: &Path, old: Option<&str>, new: &str) -> Option<Diff> {
    let (old, new) = old.map_or((None, new), |old| {
        let start = shared(lines(old).zip(lines(new)));
        let (old, new) = (&old[start..], &new[start..]);
        let end = shared(lines(old).rev().zip(lines(new).rev()));
        (Some(&old[..old.len() - end]), &new[..new.len() - end])
    });
    let fits = old.map_or(0, str::len) + new.len() <= MAX_BYTES;
    fits.then(|| Diff {
        path: path.to_owned(),
        old_text: old.map(String::from),
        new_text: new.into(),
    })
}

fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.split_inclusive('\n')
}

/// The bytes of the equal lines that `pairs` begins with, less those kept as context.
fn shared<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> usize {
    let equal = pairs.take_while(|(old, new)| old == new);
    let dropped = equal.clone().count().saturating_sub(CONTEXT_LINES);
    equal.take(dropped).map(|(line, _)| line.len()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_lines_are_left_out() {
        let text = |middle| format!("1\n2\n3\n4\n{middle}5\n6\n7\n8");
        let diff = diff(Path::new("/f"), Some(&text("")), &text("new\n")).unwrap();
        assert_eq!(diff.old_text.unwrap(), "2\n3\n4\n5\n6\n7\n");
        assert_eq!(diff.new_text, "2\n3\n4\nnew\n5\n6\n7\n");
    }
}
