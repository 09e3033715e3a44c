//! Approvals, as the editor sees them.

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    ToolCallStatus, ToolCallUpdate,
};
use async_trait::async_trait;
use harness_kernel::agent::Agent;
use harness_kernel::tool::{ApprovalOutcome, ApprovalRequest, Approver};

use super::calls::{describe, verbatim};
use super::relay::{Order, Relay};

/// Puts one agent's requests for approval to the editor.
pub(super) struct EditorApprover {
    pub(super) agent: Agent,
    pub(super) editor: ConnectionTo<Client>,
    pub(super) relay: Relay,
}

#[async_trait]
impl Approver for EditorApprover {
    async fn show(&self, request: ApprovalRequest) -> ApprovalOutcome {
        // The editor should know the call before it is asked about it.
        self.relay.order(Order::CatchUp).await.ok();
        let choices = choices(&request);
        let (session, call_id) = (request.session_id.to_string(), request.call_id);
        let fields = describe(&request.presentation)
            .status(ToolCallStatus::Pending)
            .content(vec![verbatim(&request.reason)])
            .raw_input(serde_json::from_str::<serde_json::Value>(&request.arguments).ok());
        let options = choices.iter().map(|(option, _)| option.clone()).collect();
        let call = ToolCallUpdate::new(call_id, fields);
        // If this future is dropped, the crate sends the editor `$/cancel_request`.
        let answer =
            self.editor.send_request(RequestPermissionRequest::new(session, call, options));
        match answer.block_task().await.map(|response| response.outcome) {
            Ok(RequestPermissionOutcome::Selected(selected)) => {
                let choice = choices.iter().find(|(it, _)| it.option_id == selected.option_id);
                choice.map_or(ApprovalOutcome::Rejected, |(_, outcome)| *outcome)
            }
            Ok(RequestPermissionOutcome::Cancelled) => {
                self.agent.cancel();
                ApprovalOutcome::Cancelled
            }
            Ok(_) => ApprovalOutcome::Rejected,
            Err(_) => ApprovalOutcome::Unavailable,
        }
    }
}

/// The options to offer, and what each means.
fn choices(request: &ApprovalRequest) -> Vec<(PermissionOption, ApprovalOutcome)> {
    use ApprovalOutcome::{AllowedAlways, AllowedForSession, AllowedOnce, Rejected};
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
    let option = |id, name: &str, kind| PermissionOption::new(id, name, kind);
    let reject = (option("reject-once", "Reject", RejectOnce), Rejected);
    // The protocol has one kind for every yes that is remembered.
    let for_session = |what: &str| {
        let name = format!("Allow {what} in this session");
        (option("allow-for-session", &name, AllowAlways), AllowedForSession)
    };
    let Some(host) = &request.host else {
        let once = (option("allow-once", "Allow once", AllowOnce), AllowedOnce);
        let kind = request.command_kind.as_ref().map(|kind| for_session(&format!("`{kind}`")));
        return [once].into_iter().chain(kind).chain([reject]).collect();
    };
    vec![
        (option("allow-once", &format!("Allow {host} once"), AllowOnce), AllowedOnce),
        for_session(host),
        (option("allow-always", &format!("Always allow {host}"), AllowAlways), AllowedAlways),
        reject,
    ]
}
