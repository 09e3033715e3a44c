//! Blanks what private `.env` files hold, wherever a tool would show it.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};

use super::detect::{is_secret, secrets_in};
use super::dotenv::{Assignment, assignments};

/// What stands in a secret's place.
pub(crate) const REDACTED: &str = "[hidden by the sandbox]";

#[derive(Clone, Default)]
pub(crate) struct Redactor {
    /// Texts that are a secret wherever they stand.
    values: Replacements,
    /// Those, and every `NAME=value` of the files.
    values_and_lines: Replacements,
}

impl Redactor {
    /// Adds what a file holds. Nothing is forgotten, so moving the file uncovers nothing.
    pub(crate) fn learn(&mut self, file: &str) {
        let (mut values, mut lines) = (Vec::new(), Vec::new());
        for Assignment { name, value, written } in assignments(file) {
            if !value.is_empty() {
                lines.push((written.to_owned(), format!("{name}={REDACTED}")));
            }
            let passwords = secrets_in(value).map(|login| {
                login.trim_end_matches('@').split_once(':').map_or(login, |(_, password)| password)
            });
            let whole = value.lines().filter(|line| is_secret(name, value) || looks_random(line));
            let distinct = whole.chain(passwords).filter(|secret| is_distinct(secret));
            values.extend(distinct.map(|secret| (secret.to_owned(), REDACTED.to_owned())));
        }
        self.values_and_lines.extend(lines.into_iter().chain(values.clone()));
        self.values.extend(values);
    }

    /// For what a command printed.
    pub(crate) fn output(&self, text: String) -> String {
        self.values_and_lines.apply(text)
    }

    /// For another file's text. A line such as `PORT=3000` stays, since the model may edit it.
    pub(crate) fn file(&self, text: String) -> String {
        self.values.apply(text)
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

    fn apply(&self, text: String) -> String {
        match &self.matcher {
            Some(matcher) => matcher.replace_all(&text, &self.by_text.values().collect::<Vec<_>>()),
            None => text,
        }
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
        assert_eq!(shown("MODE=development, in development"), "MODE=…, in development");
        assert_eq!(shown("k-12345 and pw-6789"), "… and …");
        assert_eq!(redactor.file("MODE=development".into()), "MODE=development");
    }
}
