//! The boards. Clients know them by id, and methods get them as `Live<Board>`.

use std::sync::Arc;

use rusqlite::{OptionalExtension, Row};
use typert::{Caller, Internal, Issue, Lookup, State};

use crate::errors::FormError;
use crate::roles::Admin;
use crate::{Database, Member, Transaction};

#[typert::wire]
pub struct BoardId(String);

/// A board that exists.
pub struct Board {
    pub id: String,
}

impl Lookup for Board {
    const KEY: &str = "board";
    type Id = BoardId;
}

/// The resolver, which turns a `boardId` into a `Board`.
pub async fn find(BoardId(id): BoardId, caller: Caller) -> Result<Option<Arc<Board>>, Internal> {
    let database: Database = caller.require()?;
    let sql = "SELECT id FROM boards WHERE id = ?";
    let id = database.read(|db| db.query_one(sql, [id], |row| row.get("id")).optional()).await?;
    Ok(id.map(|id| Arc::new(Board { id })))
}

#[typert::wire(output)]
pub struct BoardSummary {
    id: BoardId,
    title: String,
}

impl BoardSummary {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { id: BoardId(row.get("id")?), title: row.get("title")? })
    }
}

pub struct Boards;

/// The boards that there are.
#[typert::service("boards")]
impl Boards {
    /// Lists every board.
    #[remote(query, tool)]
    async fn list(
        &self,
        _member: Member,
        database: State<Database>,
    ) -> Result<Vec<BoardSummary>, Internal> {
        let sql = "SELECT id, title FROM boards ORDER BY rowid";
        Ok(database
            .read(|db| db.prepare(sql)?.query_map([], BoardSummary::from_row)?.collect())
            .await?)
    }

    /// Makes an empty board.
    #[remote(tool)]
    async fn create(
        &self,
        #[schemars(length(min = 1, max = 40))] title: String,
        _admin: Admin,
        transaction: State<Transaction>,
    ) -> Result<BoardSummary, FormError> {
        let sql =
            "INSERT INTO boards (title) VALUES (?) ON CONFLICT DO NOTHING RETURNING id, title";
        transaction
            .run(|db| db.query_one(sql, [title], BoardSummary::from_row).optional())
            .await?
            .ok_or_else(|| {
                Issue::new("taken", "There is a board of this name.").at("/title").into()
            })
    }
}
