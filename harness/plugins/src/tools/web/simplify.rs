//! Rewrites a page as HTML that is short, shallow and well nested, with absolute links.
//!
//! An HTML parser takes quadratic time on deep nesting and on many attributes, and the converter
//! recurses, so neither can be given a stranger's page as it is.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use reqwest::Url;

use super::tokens::{Token, Tokens};

/// Below it, tags are left out and their text is kept.
const MAX_DEPTH: usize = 100;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("&(?:amp|#([0-9]+)|#[xX]([0-9a-fA-F]+));").expect("the pattern is valid")
});

/// It stops soon after `max_bytes`, and then also gives `true`.
pub(super) fn simplify(html: &str, url: &Url, max_bytes: usize) -> (String, bool) {
    let mut page = Page { html: String::new(), open: Vec::new(), base: url.clone() };
    for token in Tokens(html) {
        let Some(room) = max_bytes.checked_sub(page.html.len()) else { return (page.html, true) };
        match token {
            Token::Text(text) => page.html.push_str(&text[..text.ceil_char_boundary(room + 1)]),
            Token::Start(name, attributes) => page.start(&name, &attributes),
            Token::End(name) => page.end(&name),
        }
    }
    let is_cut = page.html.len() > max_bytes;
    (page.html, is_cut)
}

struct Page {
    html: String,
    /// The elements that are open, the outermost first.
    open: Vec<&'static str>,
    base: Url,
}

impl Page {
    fn start(&mut self, name: &str, attributes: &[(&str, &str)]) {
        let get =
            |name| attributes.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1);
        if name == "base" {
            self.base = get("href").and_then(|it| self.absolute(it)).unwrap_or(self.base.clone());
        }
        let Some(name) = kept(name) else { return };
        self.end_unclosed_sibling(name);
        let is_void = ["br", "hr", "img"].contains(&name);
        if !is_void && self.open.len() == MAX_DEPTH {
            self.html.push(' ');
            return;
        }
        let link = |key| Some((key, self.absolute(get(key)?)?.as_str().replace('&', "&amp;")));
        let plain = |key| Some((key, get(key)?.to_owned()));
        let attributes = match name {
            "a" => [link("href"), None],
            "img" => [link("src"), plain("alt")],
            "ol" => [plain("start"), None],
            // It names the language.
            "pre" | "code" => [plain("class"), None],
            _ => [None, None],
        };
        self.html.extend(["<", name]);
        for (key, value) in attributes.into_iter().flatten() {
            self.html.extend([" ", key, "=\"", &value.replace('"', "&quot;"), "\""]);
        }
        self.html.push('>');
        self.open.extend((!is_void).then_some(name));
    }

    fn end(&mut self, name: &str) {
        let name = kept(name);
        if let Some(depth) = self.open.iter().rposition(|open| Some(*open) == name) {
            self.close_from(depth);
        }
    }

    /// HTML lets a page leave out some end tags.
    fn end_unclosed_sibling(&mut self, name: &str) {
        let (siblings, parents): (&[&str], &[&str]) = match name {
            "p" => (&["p"], &["div", "li", "dd", "td", "th", "blockquote"]),
            "li" => (&["li"], &["ul", "ol"]),
            "dt" | "dd" => (&["dt", "dd"], &["dl"]),
            "tr" => (&["tr"], &["table"]),
            "td" | "th" => (&["td", "th"], &["tr", "table"]),
            _ => return,
        };
        let nearest =
            self.open.iter().rposition(|it| siblings.contains(it) || parents.contains(it));
        if let Some(depth) = nearest.filter(|depth| siblings.contains(&self.open[*depth])) {
            self.close_from(depth);
        }
    }

    fn close_from(&mut self, depth: usize) {
        for name in self.open.drain(depth..).rev() {
            self.html.extend(["</", name, ">"]);
        }
    }

    /// `None` for `data:`, `javascript:` and the like.
    fn absolute(&self, link: &str) -> Option<Url> {
        let link = REFERENCE.replace_all(link, |found: &Captures| {
            let number = |group, radix| u32::from_str_radix(found.get(group)?.as_str(), radix).ok();
            number(1, 10).or(number(2, 16)).and_then(char::from_u32).unwrap_or('&').to_string()
        });
        let url = self.base.join(&link).ok()?;
        ["http", "https", "mailto"].contains(&url.scheme()).then_some(url)
    }
}

/// The element to write for this one, unless it means nothing in Markdown.
fn kept(name: &str) -> Option<&'static str> {
    const SAME: &str = "a b blockquote br caption code dd div dl dt em h1 h2 h3 h4 h5 h6 hr i img \
        li ol p pre strong table td th tr ul";
    match name {
        "address" | "article" | "aside" | "center" | "details" | "fieldset" | "figcaption"
        | "figure" | "footer" | "form" | "header" | "main" | "nav" | "section" | "summary"
        | "title" => Some("div"),
        "kbd" | "samp" | "tt" => Some("code"),
        _ => SAME.split(' ').find(|same| *same == name),
    }
}
