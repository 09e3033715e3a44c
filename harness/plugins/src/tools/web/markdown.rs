//! Turns HTML into Markdown.

use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};

/// `html` must have been [simplified](super::simplify).
pub(super) fn from_html(html: &str) -> std::io::Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let builder = HtmlToMarkdown::builder().options(options).add_handler(vec!["a"], link);
    builder.add_handler(vec!["table", "tbody", "tr", "td", "th"], table_part).build().convert(html)
}

/// The library escapes characters in a URL, and a model would copy the backslashes into its next
/// call. It also keeps links that have no text, such as icons.
fn link(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let context = if element.context.literal { element.context } else { Context::BLOCK };
    let content = handlers.walk_children_content(element.node, context);
    let attributes = element.node.attrs();
    let Some(url) = attributes.get("href").filter(|_| !context.literal) else {
        return Some(content.into());
    };
    let text = Vec::from_iter(content.split_whitespace()).join(" ");
    let space = |is_there| if is_there { " " } else { "" };
    let before = space(content.starts_with(char::is_whitespace));
    let after = space(content.ends_with(char::is_whitespace));
    (!text.is_empty()).then(|| format!("{before}[{text}]({url}){after}").into())
}

/// The library fills each row up to the widest, which makes a hostile table's size quadratic.
fn table_part(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = handlers.walk_children_content(element.node, Context::BLOCK);
    let content = content.trim();
    let markdown = match element.tag {
        "tr" => format!("| {content}\n"),
        "tbody" => match content.split_once('\n') {
            Some((head, rows)) if head.ends_with(" |") => {
                format!("{head}\n|{}\n{rows}\n", " --- |".repeat(head.matches(" |").count()))
            }
            _ => format!("{content}\n"),
        },
        "table" => format!("\n\n{content}\n\n"),
        // A cell with several blocks, or with a table, belongs to a table that lays out the page.
        _ if content.contains("\n\n") || content.starts_with("| ") => format!(" {content} |"),
        _ => format!(" {} |", content.replace('|', "\\|").replace('\n', " ")),
    };
    Some(markdown.into())
}
