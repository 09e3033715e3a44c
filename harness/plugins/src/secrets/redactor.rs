//! Blanks stored keys and what private `.env` files hold, wherever a tool would show them.

use std::collections::BTreeMap;
use std::ops::Bound;

use aho_corasick::{AhoCorasick, MatchKind};

use super::detect::{is_secret, replace_forms, secrets_in};
use super::dotenv::{Assignment, assignments};
use super::{Environment, named};

/// What stands in a secret's place.
pub(crate) const REDACTED: &str = "[hidden by the sandbox]";

#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// Secrets, which are blanked wherever they stand.
    secrets: Replacements,
    /// The files' other lines, such as `PORT=3000`.
    lines: Replacements,
    /// Whether an unknown secret is blanked in output too, if it has the form or the name of one.
    blanks_forms: bool,
}

impl Redactor {
    /// Adds what a file holds. Nothing is forgotten, so moving the file uncovers nothing.
    pub(crate) fn learn(&mut self, file: &str) {
        let (mut secrets, mut lines) = (Vec::new(), Vec::new());
        for Assignment { name, value, written } in assignments(file) {
            let line = (written.to_owned(), format!("{name}={REDACTED}"));
            if is_secret(name, value) {
                secrets.push(line);
            } else if !value.is_empty() {
                lines.push(line);
            }
            let passwords = secrets_in(value).map(|login| {
                login.trim_end_matches('@').split_once(':').map_or(login, |(_, password)| password)
            });
            let whole = value.lines().filter(|line| is_secret(name, value) || looks_random(line));
            let distinct = whole.chain(passwords).filter(|secret| is_distinct(secret));
            secrets.extend(distinct.map(|secret| (secret.to_owned(), REDACTED.to_owned())));
        }
        self.secrets.extend(secrets);
        self.lines.extend(lines);
    }

    pub(crate) fn learn_secret(&mut self, secret: String) {
        self.secrets.extend(is_distinct(&secret).then(|| (secret, REDACTED.to_owned())));
    }

    /// For a command of the user's own, from which no file is hidden. It also blanks the secrets
    /// that `script` spells out, those kept from `environment`, and whatever looks like one.
    pub(crate) fn for_user(mut self, script: &str, environment: &Environment) -> Self {
        // The harness's own variables are all withheld, though most are plain paths.
        let withheld = environment.withheld.iter().filter_map(|name| {
            std::env::var(name).ok().filter(|it| !name.starts_with("DSH_") || is_secret(name, it))
        });
        let typed =
            named::in_script(script).into_iter().chain(secrets_in(script)).map(str::to_owned);
        let distinct = typed.chain(withheld).filter(|secret| is_distinct(secret));
        self.secrets.extend(distinct.map(|secret| (secret, REDACTED.to_owned())));
        Self { blanks_forms: true, ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.secrets.by_text.is_empty() && self.lines.by_text.is_empty()
    }

    /// For what a command printed. A line counts where it stands as in its file, or as `grep` and
    /// `cat -n` show it.
    pub(crate) fn output(&self, text: String) -> String {
        let text = self.file(self.lines.apply(text, |before, after| {
            let before = before.trim_end_matches("export ").trim_end_matches(['#', ' ']);
            (before.is_empty() || before.ends_with(['\n', '\r', '\t', ':', '\u{feff}']))
                && !after.starts_with(|it: char| !it.is_whitespace())
        }));
        if !self.blanks_forms {
            return text;
        }
        named::replace_in_output(&replace_forms(&text, REDACTED), REDACTED)
    }

    /// For another file's text. Only secrets go, since the model may edit the rest.
    pub(crate) fn file(&self, text: String) -> String {
        self.secrets.apply(text, |_, _| true)
    }

    /// For bytes that must be kept exactly, or not at all.
    pub(crate) fn finds_secret(&self, bytes: &[u8]) -> bool {
        self.secrets.matcher.as_ref().is_some_and(|matcher| matcher.is_match(bytes))
    }

    /// For text that is cut, or not yet whole. Leaves off an end that may be the start of a secret.
    pub(crate) fn safe_start<'a>(&self, text: &'a str) -> &'a str {
        let end = self.secrets.unfinished_from(text).min(self.lines.unfinished_from(text));
        // That end can overlap a whole secret, which must not be split either.
        let end = self.secrets.before_match(text, self.lines.before_match(text, end));
        &text[..end]
    }
}

/// A password such as `postgres` is also an ordinary word, and blanking it would give it away.
fn is_distinct(secret: &str) -> bool {
    let is_word = secret.bytes().all(|byte| byte.is_ascii_lowercase());
    secret.len() >= if is_word { 12 } else { 6 }
}

fn looks_random(value: &str) -> bool {
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let is_address = value.contains([' ', ':', '.']) || value.starts_with('/');
    value.len() >= 12 && (2..value.len()).contains(&digits) && !is_address
}

#[derive(Clone, Default)]
struct Replacements {
    by_text: BTreeMap<String, String>,
    matcher: Option<AhoCorasick>,
}

impl Replacements {
    fn extend(&mut self, more: impl IntoIterator<Item = (String, String)>) {
        let before = self.by_text.len();
        self.by_text.extend(more);
        if self.by_text.len() > before {
            let mut builder = AhoCorasick::builder();
            let built = builder.match_kind(MatchKind::LeftmostLongest).build(self.by_text.keys());
            self.matcher = built.ok();
        }
    }

    /// Where the longest end of `text` starts that more text could make a match of.
    fn unfinished_from(&self, text: &str) -> usize {
        let longest = self.matcher.as_ref().map_or(0, AhoCorasick::max_pattern_len);
        let is_unfinished = |end: &str| {
            let mut later = self.by_text.range::<str, _>((Bound::Excluded(end), Bound::Unbounded));
            later.next().is_some_and(|(known, _)| known.starts_with(end))
        };
        let mut starts = text.len().saturating_sub(longest)..text.len();
        starts.find(|&start| text.get(start..).is_some_and(is_unfinished)).unwrap_or(text.len())
    }

    /// Moves `cut` back to the start of a match that it would split.
    fn before_match(&self, text: &str, cut: usize) -> usize {
        let mut matches = self.matcher.iter().flat_map(|matcher| matcher.find_iter(text));
        matches.find(|found| found.range().contains(&cut)).map_or(cut, |found| found.start())
    }

    /// `counts` is given the text before a match, and that after it.
    fn apply(&self, text: String, counts: impl Fn(&str, &str) -> bool) -> String {
        let Some(matcher) = &self.matcher else { return text };
        let mut result = String::new();
        matcher.replace_all_with(&text, &mut result, |found, matched, result| {
            let counts = counts(&text[..found.start()], &text[found.end()..]);
            result.push_str(self.by_text.get(matched).filter(|_| counts).map_or(matched, |it| it));
            true
        });
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_everywhere_and_plain_values_only_beside_their_names() {
        let mut redactor = Redactor::default();
        redactor.learn("MODE=development\nAPI_KEY='k-12345'\nURL=pg://me:pw-6789@db/x\n");
        let shown = |text: &str| redactor.output(text.into()).replace(REDACTED, "…");
        assert_eq!(shown("1:MODE=development\nin development"), "1:MODE=…\nin development");
        assert_eq!(shown("ENV MODE=development"), "ENV MODE=development");
        assert_eq!(shown("MODE=development2"), "MODE=development2");
        assert_eq!(shown("k-12345 and pw-6789"), "… and …");
        assert_eq!(redactor.file("MODE=development".into()), "MODE=development");
    }

    #[test]
    fn a_cut_splits_no_secret() {
        let mut redactor = Redactor::default();
        redactor.learn("API_KEY=k-12345A\n");
        for (text, safe) in [("é k-123", "é "), ("é k-12345A", "é "), ("k-12345A!", "k-12345A!")]
        {
            assert_eq!(redactor.safe_start(text), safe);
        }
    }
}
