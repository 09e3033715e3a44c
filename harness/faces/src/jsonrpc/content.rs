//! The `contentBlocks` of a prompt: text, and images in base64.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cordis::Context;
use harness_kernel::Error;
use harness_kernel::agent::Agent;
use harness_kernel::model::Block;
use harness_plugins::images::Image;
use serde::Deserialize;

use super::frame::RpcError;
use crate::session::prompt::{attach, check_image_count};

/// Blocks that say or show something. `I` is an image as it was sent, or once it has been checked.
pub(super) struct Content<I = Encoded>(Vec<Part<I>>);

enum Part<I> {
    Text(String),
    Image(I),
}

pub(super) struct Encoded {
    bytes: Vec<u8>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct Fields {
    r#type: Kind,
    text: Option<String>,
    data: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Text,
    Image,
}

impl<'de> Deserialize<'de> for Part<Encoded> {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        use serde::de::Error;

        let Fields { r#type, text, data, name } = Fields::deserialize(input)?;
        if let Kind::Text = r#type {
            return text.map(Self::Text).ok_or_else(|| Error::missing_field("text"));
        }
        let data = data.filter(|data| !data.is_empty());
        let data =
            data.ok_or_else(|| D::Error::custom("an image needs `data`, its bytes in base64"))?;
        let bytes = BASE64_STANDARD.decode(data);
        let bytes =
            bytes.map_err(|cause| D::Error::custom(format!("`data` is not base64: {cause}")))?;
        Ok(Self::Image(Encoded { bytes, name }))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let parts = Vec::<Part<Encoded>>::deserialize(input)?;
        if parts.iter().all(|part| matches!(part, Part::Text(text) if text.trim().is_empty())) {
            return Err(serde::de::Error::custom("the prompt is empty"));
        }
        Ok(Self(parts))
    }
}

impl Content {
    /// Checks and scales the images, which needs no session.
    pub(super) async fn check(self, ctx: &Context) -> Result<Content<Image>, RpcError> {
        check_image_count(self.0.iter().filter(|part| matches!(part, Part::Image(_))).count())?;
        let mut parts = Vec::new();
        for (at, part) in self.0.into_iter().enumerate() {
            parts.push(match part {
                Part::Text(text) => Part::Text(text),
                Part::Image(Encoded { bytes, name }) => {
                    let image = Image::from_bytes(ctx, bytes, name.as_deref()).await;
                    Part::Image(image.map_err(|error| {
                        RpcError::invalid_params(format!("contentBlocks[{at}]: {error}"))
                    })?)
                }
            });
        }
        Ok(Content(parts))
    }
}

impl Content<Image> {
    /// Stores the images in the agent's session.
    pub(super) async fn store(self, agent: &Agent) -> Result<Vec<Block>, Error> {
        let mut blocks = Vec::new();
        for part in self.0 {
            match part {
                Part::Text(text) => blocks.push(Block::text(text)),
                Part::Image(image) => blocks.extend(attach(agent, vec![image]).await?),
            }
        }
        Ok(blocks)
    }
}
