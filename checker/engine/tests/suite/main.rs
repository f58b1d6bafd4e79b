//! The engine, on models that are small enough to judge by eye or by brute force.

mod equality;
mod itf;
mod limits;
mod liveness;
mod oracle;
mod runs;
mod safety;
mod threads;
mod toy;
