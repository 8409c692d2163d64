//! The command line: arguments, calls into the other modules, and printing. No logic.
//!
//! `definition` lists the commands, and `dispatch` runs one. Each command's file has its arguments and a function that
//! returns the exit status. What they share is in `common`, `exit_status` and `output`.

mod audit;
mod aura;
mod cache;
mod candidates;
mod common;
mod definition;
mod demo;
pub mod dispatch;
mod doctor;
mod exit_status;
mod export;
mod forge;
mod forge_funnel;
mod forge_result;
mod funnel;
mod grade;
mod help;
mod merge;
mod mine;
mod output;
#[cfg(test)]
mod reference;
mod report;
mod review;
mod serve;
mod solve;
mod split;
mod table;
mod task_summary;
mod tasks;
mod verify;
mod workspace;

use common::{Common, known_language};
use exit_status::{BAD_INPUT, DONE, FAILED};
use output::{print_json, print_text, report_error};
