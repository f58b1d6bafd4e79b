pub mod check;
pub mod conform;
pub mod findings;
pub mod list;
pub mod replay;
pub mod simulate;
pub mod vectors;
pub mod verify;
