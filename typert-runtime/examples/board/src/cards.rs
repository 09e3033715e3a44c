//! The cards on a board.

use tokio_stream::StreamExt;
use tokio_stream::wrappers::WatchStream;
use typert::{Caller, Live, Resume, Stream};

use crate::User;
use crate::boards::Board;

/// More work than this cannot be in progress.
const DOING_LIMIT: usize = 3;

#[typert::wire]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Column {
    Todo,
    Doing,
    Done,
}

#[typert::wire(output)]
#[derive(Clone)]
pub struct Card {
    id: u32,
    title: String,
    column: Column,
    /// Who added it.
    author: String,
}

#[typert::wire]
pub struct NewCard {
    /// What is to be done.
    #[schemars(length(min = 1, max = 80))]
    title: String,
    /// `todo` if left out.
    column: Option<Column>,
}

#[typert::error]
#[derive(Debug, thiserror::Error)]
pub enum CardError {
    /// Finish something before starting more.
    #[error("only {limit} cards can be in progress")]
    ColumnFull { limit: usize },
    #[error("there is no card {card_id}")]
    CardNotFound { card_id: u32 },
}

#[derive(Default)]
pub struct Table {
    cards: Vec<Card>,
    last_id: u32,
}

impl Table {
    fn position(&self, card_id: u32) -> Result<usize, CardError> {
        self.cards
            .iter()
            .position(|card| card.id == card_id)
            .ok_or(CardError::CardNotFound { card_id })
    }

    fn check_room(&self, column: Column) -> Result<(), CardError> {
        let count = self.cards.iter().filter(|card| card.column == column).count();
        if column == Column::Doing && count >= DOING_LIMIT {
            return Err(CardError::ColumnFull { limit: DOING_LIMIT });
        }
        Ok(())
    }
}

pub struct Cards;

/// The cards on a board.
#[typert::service("cards")]
impl Cards {
    /// Lists a board's cards, oldest first.
    #[remote]
    async fn list(&self, board: Live<Board>) -> Vec<Card> {
        board.table.lock().await.cards.clone()
    }

    /// Gives a board's cards at once, and again after each change.
    #[remote]
    fn watch(&self, board: Live<Board>, resume: Resume<()>) -> Stream<Vec<Card>> {
        // Each item is the whole board, so a client that comes back needs no more cursor than `()`.
        resume.stream(WatchStream::new(board.shown.subscribe()).map(|cards| ((), cards)))
    }

    /// Adds a card in the caller's name.
    #[remote]
    async fn add(
        &self,
        board: Live<Board>,
        card: NewCard,
        caller: Caller,
    ) -> Result<Card, CardError> {
        let mut table = board.table.lock().await;
        let column = card.column.unwrap_or(Column::Todo);
        table.check_room(column)?;
        table.last_id += 1;
        let author = caller.get::<User>().map(|user| user.0).unwrap_or_default();
        let card = Card { id: table.last_id, title: card.title, column, author };
        table.cards.push(card.clone());
        board.shown.send_replace(table.cards.clone());
        Ok(card)
    }

    /// Moves a card to another column.
    #[remote("move")]
    async fn move_card(
        &self,
        board: Live<Board>,
        card_id: u32,
        to: Column,
    ) -> Result<(), CardError> {
        let mut table = board.table.lock().await;
        let position = table.position(card_id)?;
        if table.cards[position].column != to {
            table.check_room(to)?;
            table.cards[position].column = to;
            board.shown.send_replace(table.cards.clone());
        }
        Ok(())
    }

    /// Takes a card off the board.
    #[remote]
    async fn remove(&self, board: Live<Board>, card_id: u32) -> Result<(), CardError> {
        let mut table = board.table.lock().await;
        let position = table.position(card_id)?;
        table.cards.remove(position);
        board.shown.send_replace(table.cards.clone());
        Ok(())
    }
}
