//! What the editor is told of this agent.

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema as acp;

/// `can_log_in` if the editor can run this command in a terminal, with more arguments.
pub(super) fn response(can_log_in: bool) -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .session_capabilities(sessions)
        .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true));
    let login = acp::AuthMethodTerminal::new("login", "Store an API key")
        .description("Runs `harness login`, which asks for the provider's key")
        .args(vec!["--login".to_owned()]);
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .auth_methods(can_log_in.then_some(acp::AuthMethod::Terminal(login)).into_iter().collect())
        .agent_info(acp::Implementation::new("typert-harness", env!("CARGO_PKG_VERSION")))
}
