//! Calls the services through the generated Rust client, with no server.

#[path = "../examples/add_card/api.rs"]
mod api;

use api::{BoardId, CardsMoveError, Column, NewCardInput, Remote};
use board::{Database, Member, Role};
use typert::Caller;
use typert::client::{Client, Error};

#[tokio::test]
async fn a_member_moves_a_card_that_exists() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let gateway = board::gateway(Database::open(&folder.path().join("board.db"))?)?;
    let remote = |caller| Remote::new(Client::in_process(gateway.clone(), caller));
    let profile =
        remote(Caller::default()).accounts().sign_up("Ada", "correct horse battery").await?;
    let ada = remote(Caller::acting_as(Member {
        id: profile.id,
        name: profile.name,
        role: Role::Member,
    }));

    let launch = || BoardId("launch".into());
    let card =
        ada.cards().add(launch(), NewCardInput { title: "Ship it".into(), column: None }).await?;
    ada.cards().r#move(launch(), card.id, Column::Done).await?;
    assert_eq!(ada.cards().list(launch()).await?[0].column, Column::Done);

    let missing = ada.cards().r#move(launch(), 99, Column::Done).await;
    assert!(matches!(
        missing,
        Err(Error::Declared(CardsMoveError::CardNotFound { card_id: 99 }, _))
    ));
    Ok(())
}
