//! A task board: a lookup, a typed error, a guard and a stream, with no hand-written route.

mod boards;
mod cards;

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use typert::codegen::Generator;
use typert::{Caller, Contract, Denied, Gateway, MountError};

use crate::boards::{Board, Boards};
use crate::cards::Cards;

/// What the client is generated from, where it lives, and what it holds.
pub fn client() -> Generator {
    let contract = Contract::new().service::<Boards>().service::<Cards>();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/web/src/generated");
    Generator::new(&contract, folder).api("Board", "1").zod()
}

/// A gateway that serves the contract.
pub fn gateway() -> Result<Gateway, MountError> {
    let gateway = Gateway::new();
    let boards = Arc::new(Boards::new(&["Launch", "Ideas"]));
    gateway.resolver::<Board>(boards.resolver())?.keep();
    gateway.mount(boards)?.keep();
    gateway
        .service(Arc::new(Cards))
        .guard_method("add", signed_in)
        .guard_method("move", signed_in)
        .guard_method("remove", signed_in)
        .mount()?
        .keep();
    Ok(gateway)
}

/// Who is calling.
#[derive(Clone)]
struct User(String);

/// Anyone may read, but a change needs a name. A real app would check a session cookie here.
async fn signed_in(caller: Caller) -> Result<(), Denied> {
    let name = caller.header("x-user").filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| Denied::unauthorized("Enter your name to change the board."))?;
    caller.insert(User(percent_decode_str(name).decode_utf8_lossy().into_owned()));
    Ok(())
}
