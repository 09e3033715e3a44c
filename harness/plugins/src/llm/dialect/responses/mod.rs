//! OpenAI's Responses. The server stores nothing, so each request holds the whole history.

mod answer;
mod event;
mod input;
mod request;

pub(super) use self::answer::Decoder;
pub(super) use self::request::body;
