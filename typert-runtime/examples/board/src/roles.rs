//! Who may call. A method says so by taking a `Member` or an `Admin`.

use rusqlite::Row;
use typert::{Caller, Denied, FromCaller};

use crate::sessions::Session;

#[typert::wire(output)]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Member,
    Admin,
}

/// Anyone who is logged in, in either role.
#[derive(Clone)]
pub struct Member {
    pub id: u32,
    pub name: String,
    pub role: Role,
}

impl Member {
    pub(crate) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        let role = if row.get_ref("role")? == "admin".into() { Role::Admin } else { Role::Member };
        Ok(Self { id: row.get("id")?, name: row.get("name")?, role })
    }
}

impl FromCaller for Member {
    async fn from_caller(caller: &Caller) -> Result<Self, Denied> {
        let session: Session = caller.resolve().await?;
        let member = session.member(&caller.require()?).await.map_err(Denied::internal)?;
        member.ok_or_else(|| Denied::unauthorized("Log in first."))
    }
}

/// Proof that the caller is a member with the admin role.
pub struct Admin;

impl FromCaller for Admin {
    async fn from_caller(caller: &Caller) -> Result<Self, Denied> {
        match caller.resolve::<Member>().await?.role {
            Role::Admin => Ok(Self),
            Role::Member => Err(Denied::forbidden("Only an admin can do this.")),
        }
    }
}
