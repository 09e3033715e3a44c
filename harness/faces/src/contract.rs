//! All the Typert services of the harness, from which its client is generated.

use harness_plugins::GoalService;
use typert::Contract;
use typert::codegen::Generator;

use crate::api::approvals::ApprovalService;
use crate::api::changes::ChangeService;
use crate::api::images::ImageService;
use crate::api::paths::PathService;
use crate::api::plugins::PluginService;
use crate::api::providers::ProviderService;
use crate::api::questions::QuestionService;
use crate::api::sessions::SessionService;
use crate::api::timeline::TimelineService;
use crate::api::trust::TrustService;
use crate::demo::faces::FaceService;

const CLIENT_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web-client/src/generated");
const RUST_CLIENT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/rust-client/tests/it/clients/harness.rs");

/// Writes or checks the committed clients of every service that the built-in plugins can mount.
pub fn generator() -> Generator {
    let contract = Contract::new()
        .service::<ApprovalService>()
        .service::<ChangeService>()
        .service::<FaceService>()
        .service::<GoalService>()
        .service::<ImageService>()
        .service::<PathService>()
        .service::<PluginService>()
        .service::<ProviderService>()
        .service::<QuestionService>()
        .service::<SessionService>()
        .service::<TimelineService>()
        .service::<TrustService>();
    Generator::new(&contract, CLIENT_FOLDER)
        .api("Harness API", env!("CARGO_PKG_VERSION"))
        .rust(RUST_CLIENT)
}
