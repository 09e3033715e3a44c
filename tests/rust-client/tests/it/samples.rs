//! Types that a generated Rust client could get wrong. `src/lib.rs` is their client.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};

use typert::{AsString, Patch};

/// An example for the server, which must not become a test of the client:
///
/// ```
/// compile_error!("fenced");
/// ```
///
///     compile_error!("indented");
///
/// > ~~~
/// > compile_error!("quoted");
/// > ~~~
///
/// <div>
/// ```rust
///
/// ```
/// compile_error!("after a block of HTML");
#[doc = "A lone \r and a turn of \u{202e}direction."]
#[typert::wire(name = "Option")]
struct Names {
    r#type: bool,
    #[serde(rename = "self")]
    own: bool,
    #[serde(rename = "userId")]
    camel: u8,
    user_id: u8,
    #[serde(rename = "2fa")]
    second: Option<Boxed>,
    #[serde(rename = "제목")]
    title: String,
    list: Vec<Text>,
}

#[typert::wire(name = "String")]
struct Text(String);

#[typert::wire(name = "Box")]
struct Boxed {
    next: Option<Box<Boxed>>,
    remote: Odd,
}

#[typert::wire(name = "Remote")]
#[serde(rename_all = "kebab-case")]
enum Odd {
    None,
    #[serde(rename = "Self")]
    Own(Okay),
    Moved {
        x: i16,
    },
}

#[typert::wire(name = "Ok")]
struct Okay(u8, [u8; 13]);

#[typert::wire]
struct Settings {
    due: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(default)]
    size: u32,
}

/// The author's own, though its name is like a generated one.
#[typert::wire]
struct ThemeInput {
    #[typert(patch)]
    color: Patch<String>,
}

#[typert::wire(output)]
struct Theme {
    color: Option<String>,
}

#[typert::wire]
#[serde(deny_unknown_fields)]
struct Short {
    id: u8,
}

#[typert::wire]
struct Long {
    id: u8,
    name: String,
}

/// Each variant's keys are among the next one's, at the top or further in.
#[typert::wire]
#[serde(untagged)]
enum Subset {
    Short(Short),
    Long(Long),
    InnerShort { inner: Short },
    InnerLong { inner: Long },
    Nothing,
}

#[typert::wire]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Empty,
    Count(AsString<i128>),
    Point { x: f64 },
}

/// Every variant holds the next level.
#[typert::wire]
struct Chain {
    next: Option<Box<Chain>>,
    #[serde(flatten)]
    link: Link,
}

#[typert::wire]
enum Link {
    Weak(Option<u8>),
    Strong(Option<u8>),
}

#[typert::wire]
struct Numbers {
    #[schemars(range(min = -200, max = 100))]
    small: i64,
    wide: u64,
    ratio: f32,
    by_number: BTreeMap<i32, (bool,)>,
}

#[typert::wire]
struct Sha(#[schemars(regex(pattern = "^[0-9a-f]{7}$"))] String);

#[typert::wire]
struct Few(#[schemars(range(max = 10))] u8);

/// Only limits and formats tell these apart.
#[typert::wire(output)]
#[serde(untagged)]
enum Alike {
    V4(Ipv4Addr),
    V6(Ipv6Addr),
    Commit(Sha),
    Branch(String),
    Few(Few),
    Many(u8),
    Commits(Vec<Option<Sha>>),
    Branches(Vec<String>),
}

pub(crate) struct Samples;

#[typert::service("new")]
impl Samples {
    #[remote]
    fn names(&self, r#fn: Names) -> Names {
        r#fn
    }

    #[remote("into")]
    fn settings(&self, value: Settings) -> Settings {
        value
    }

    #[remote]
    fn theme(&self, value: ThemeInput) -> Theme {
        let mut color = Some("red".to_owned());
        value.color.apply(&mut color);
        Theme { color }
    }

    #[remote]
    fn subsets(&self, value: Vec<Subset>) -> Vec<Subset> {
        value
    }

    #[remote]
    fn alike(&self) -> Vec<Alike> {
        let sha = || Sha("abc1234".into());
        vec![
            Alike::V4(Ipv4Addr::LOCALHOST),
            Alike::V6(Ipv6Addr::LOCALHOST),
            Alike::Commit(sha()),
            Alike::Branch("main".into()),
            Alike::Few(Few(10)),
            Alike::Many(200),
            Alike::Commits(vec![Some(sha()), None]),
            Alike::Branches(vec![sha().0, "main".into()]),
        ]
    }

    #[remote]
    fn adjacent(&self, value: Vec<Adjacent>) -> Vec<Adjacent> {
        value
    }

    #[remote]
    fn chain(&self, value: Chain) -> Chain {
        value
    }

    #[remote]
    fn numbers(&self, value: Numbers) -> Numbers {
        value
    }
}
