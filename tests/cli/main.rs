//! Every test here drives the real binary, real sandboxes and real package clients.
//! They share one cache under the target folder, which the first run fills from the network.

mod adapters;
mod assisting;
mod auditing;
mod bad_input;
mod bulk;
mod cheating;
mod configuring;
mod durability;
mod environments;
mod exporting;
mod forging;
mod formats;
mod grading;
mod importing;
mod measuring;
mod mining;
mod node_projects;
mod probing;
mod real_agents;
mod real_packages;
mod recipes;
mod relaying;
mod reporting;
mod reports;
mod reviewing;
mod sandboxes;
mod sharding;
mod shortcuts;
mod solving;
mod splitting;
mod suites;
mod support;
mod sweeping;
mod synthesizing;
mod workspaces;
