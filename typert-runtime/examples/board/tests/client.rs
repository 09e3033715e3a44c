//! Fails when a type cannot be projected, or when the committed client is stale.

#[test]
fn the_client_is_up_to_date() -> Result<(), typert::codegen::Error> {
    board::client().check()
}
