//! The boards, which live on the host. Clients know them by id.

use std::sync::Arc;

use tokio::sync::{Mutex, watch};
use typert::{Caller, Internal, Lookup, Resolver};

use crate::cards::{Card, Table};

#[typert::wire]
#[derive(Clone, PartialEq)]
pub struct BoardId(String);

pub struct Board {
    id: BoardId,
    title: String,
    pub table: Mutex<Table>,
    /// The cards after the last change, for those who watch.
    pub shown: watch::Sender<Vec<Card>>,
}

impl Lookup for Board {
    const KEY: &str = "board";
    type Id = BoardId;
}

#[typert::wire(output)]
pub struct BoardSummary {
    id: BoardId,
    title: String,
}

pub struct Boards(Vec<Arc<Board>>);

/// The boards that there are.
#[typert::service("boards")]
impl Boards {
    pub fn new(titles: &[&str]) -> Self {
        let board = |title: &&str| Board {
            id: BoardId(title.to_lowercase()),
            title: (*title).to_owned(),
            table: Mutex::default(),
            shown: watch::Sender::default(),
        };
        Self(titles.iter().map(board).map(Arc::new).collect())
    }

    /// Turns a `boardId` into the `Live<Board>` that methods take.
    pub fn resolver(self: &Arc<Self>) -> impl Resolver<Board> {
        let boards = Arc::clone(self);
        move |id: BoardId, _: Caller| {
            let board = boards.0.iter().find(|board| board.id == id).cloned();
            async { Ok::<_, Internal>(board) }
        }
    }

    /// Lists every board.
    #[remote]
    fn list(&self) -> Vec<BoardSummary> {
        let summary =
            |board: &Arc<Board>| BoardSummary { id: board.id.clone(), title: board.title.clone() };
        self.0.iter().map(summary).collect()
    }
}
