//! Events before they are logged.

use std::sync::Arc;

use super::data::{Step, ToolFailure, ToolResult};
use super::{Body, SurfaceOp};
use crate::model::{Block, Message, Source};
use crate::tool::{ToolError, ToolOutput};

/// An event that has no `seq` yet.
pub(crate) struct Draft {
    pub(crate) body: Body,
    pub(crate) sources: Option<Vec<u64>>,
    pub(crate) replaces: Option<SurfaceOp>,
    pub(crate) time: Option<u64>,
}

impl From<Body> for Draft {
    fn from(body: Body) -> Self {
        Self { body, sources: None, replaces: None, time: None }
    }
}

impl Draft {
    pub(crate) fn tool_result(
        Step { turn, step }: Step,
        call_id: &str,
        call_seq: Option<u64>,
        result: Result<ToolOutput, ToolError>,
    ) -> Self {
        let (output, error) = match result {
            Ok(output) => (output, None),
            Err(ToolError { code, message }) => (
                format!("Error: {message}").into(),
                Some(ToolFailure { name: "ToolError".into(), code }),
            ),
        };
        let images = output.images.into_iter().map(Block::image);
        let block = Block::ToolResult {
            tool_call_id: call_id.to_owned(),
            content: [Block::text(output.text)].into_iter().chain(images).collect(),
            is_error: error.is_some(),
        };
        let message =
            Arc::new(Message::new(Source::Tool { call_id: call_id.to_owned() }, vec![block]));
        let body = Body::ToolResult(ToolResult { turn, step, message, error, diffs: output.diffs });
        Self { sources: call_seq.map(|seq| vec![seq]), ..body.into() }
    }
}
