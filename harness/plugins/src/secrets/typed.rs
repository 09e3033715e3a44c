//! Tells whether something that the user typed holds a secret, so that a face does not store it.

use std::path::Path;
use std::sync::LazyLock;

use cordis::Context;
use regex::Regex;

use super::detect::{is_secret, secrets_in};
use super::{Redactor, SecretVariable, has_dotenv_name, scrub};
use crate::credentials::stored_secrets;
use crate::disk::read_small_text;

/// `NAME=value` or `--name value`, anywhere in a line. The groups are the name and the value.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let form = r#"([0-9A-Za-z_]+=|--[0-9A-Za-z-]+[ =])["']?([^\s"'$`;]+)"#;
    Regex::new(form).expect("the form is valid")
});

/// Whether `text` holds a secret: one that is stored, in the environment or in a `.env` file of
/// `cwd`, one that its form gives away, or one that a `!` command sets under a secret's name.
pub fn holds_secret(ctx: &Context, cwd: &Path, text: &str) -> bool {
    secrets_in(text).next().is_some()
        || text.strip_prefix('!').is_some_and(sets_secret)
        || known_secrets(ctx, cwd).file(text.to_owned()) != text
}

fn sets_secret(script: &str) -> bool {
    scrub(script).is_some()
        || ASSIGNMENT.captures_iter(script).any(|found| is_secret(&found[1], &found[2]))
}

fn known_secrets(ctx: &Context, cwd: &Path) -> Redactor {
    let mut redactor = Redactor::default();
    let declared = ctx.contributions::<SecretVariable>();
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let (name, value) = (name.to_str()?, value.to_str()?.trim());
        (is_secret(name, value) || declared.iter().any(|it| it.0 == name)).then(|| value.to_owned())
    });
    variables.chain(stored_secrets(ctx)).for_each(|secret| redactor.learn_secret(secret));
    let files = cwd.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for text in files.filter(|path| has_dotenv_name(path)).filter_map(|it| read_small_text(&it)) {
        redactor.learn(&text);
    }
    redactor
}
