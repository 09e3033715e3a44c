//! Models: the messages that they read and write, the trait for an adapter, and the one function
//! that makes a request.

mod adapter;
mod answer;
mod call;
mod chunk;
mod image;
mod message;
mod refused_images;
mod retry;
mod route;

pub(crate) use self::adapter::estimate_preamble;
pub use self::adapter::{Delta, Model, ModelInfo, ModelRequest};
pub use self::call::Answer;
pub(crate) use self::call::Attempt;
pub use self::chunk::{BlockType, Chunk, Failure, Finish, Usage};
pub use self::image::{Attachment, ImageLimits, Images, ImagesPerPrompt, LeftOut, attachments};
pub use self::message::{Block, Message, Role, Source, text_of};
pub use self::retry::{Backoff, RetryMode, RetryPolicy};
pub use self::route::{DefaultModel, Route};
