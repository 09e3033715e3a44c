//! Images. A message names one, and its bytes are a blob of the session.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Block, Message};
use crate::log::{BlobId, SessionId, Store, StoreError};

/// A stored image, as DSH describes one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attachment {
    /// `sha256:` and the name of its blob.
    pub attachment_id: String,
    /// Such as `image/png`.
    pub media_type: String,
    /// Its size, name and the like.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Attachment {
    /// Providers scale an image down to about this many tokens.
    pub(super) const ESTIMATED_TOKENS: u64 = 1600;

    fn blob(&self) -> Option<BlobId> {
        self.attachment_id.strip_prefix("sha256:")?.parse().ok()
    }
}

/// The bytes of the images that a request's messages name.
#[derive(Debug, Clone, Default)]
pub struct Images(HashMap<BlobId, Arc<[u8]>>);

impl Images {
    /// `None` if the session lacks the blob, as one imported from DSH does.
    pub fn get(&self, attachment: &Attachment) -> Option<&[u8]> {
        self.0.get(&attachment.blob()?).map(|bytes| &**bytes)
    }

    pub(super) async fn load(
        store: &dyn Store,
        session: &SessionId,
        messages: &[Arc<Message>],
    ) -> Result<Self, StoreError> {
        let mut images = Self::default();
        let named = messages.iter().flat_map(|message| attachments(&message.content));
        for blob in Vec::from_iter(named.filter_map(Attachment::blob)) {
            if !images.0.contains_key(&blob)
                && let Some(bytes) = store.blob(session, &blob).await?
            {
                images.0.insert(blob, bytes.into());
            }
        }
        Ok(images)
    }
}

/// The images among `blocks`, with those inside tool results, in order.
pub fn attachments(blocks: &[Block]) -> Vec<&Attachment> {
    let each = blocks.iter().flat_map(|block| match block {
        Block::Image { attachment } => vec![&**attachment],
        Block::ToolResult { content, .. } => attachments(content),
        _ => Vec::new(),
    });
    each.collect()
}
