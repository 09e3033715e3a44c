//! Adds a card through the generated Rust client, which needs none of the server's code:
//!
//!     PASSWORD=… cargo run --example add_card -- http://127.0.0.1:3000 Ada "Write the docs"

mod api;

use api::{BoardId, CardsAddError, Column, NewCardInput, Remote};
use typert::client::{Client, Error};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let ([url, name, title], Ok(password)) = (&arguments[..], std::env::var("PASSWORD")) else {
        return Err("usage: PASSWORD=… add_card URL NAME TITLE".into());
    };

    let client = Client::http(url)?;
    let login = Remote::new(client.clone()).accounts().log_in(name, &password).reply().await?;
    let cookie = login.headers.get("set-cookie").ok_or("the login set no cookie")?.to_str()?;
    let remote = Remote::new(client.header("cookie", cookie.split(';').next().unwrap_or(cookie)));

    let card = NewCardInput { title: title.clone(), column: Some(Column::Doing) };
    match remote.cards().add(BoardId("launch".into()), card).await {
        Ok(card) => println!("added card {}", card.id),
        Err(Error::Declared(CardsAddError::ColumnFull { limit }, _)) => {
            println!("{limit} cards are in progress already");
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
