pub mod check;
pub mod findings;
pub mod list;
pub mod replay;
pub mod simulate;
pub mod verify;
