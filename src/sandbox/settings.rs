//! The command-line options that choose how commands are isolated. Their doc comments are the `--help` text.

// What isolates commands, as `--sandbox` names it.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum BackendChoice {
    /// The first of the following that works
    #[default]
    Auto,
    Bubblewrap,
    Podman,
    Docker,
    Apptainer,
    Landlock,
}

// A doc comment on this struct could replace the description of every command that includes it.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct Settings {
    /// What isolates commands
    #[arg(long, env = "AURAFORGE_SANDBOX", default_value = "auto", help_heading = "Common options")]
    pub sandbox: BackendChoice,
    /// Limit each process with rlimits, even where control groups could limit a whole sandbox
    #[arg(long, env = "AURAFORGE_NO_CGROUPS", value_parser = clap::builder::FalseyValueParser::new(), help_heading = "Common options")]
    pub no_cgroups: bool,
    /// Run every grade as the gate did, with all its tests, and no runner loaded ahead or shared
    #[arg(long, env = "AURAFORGE_NO_SHORTCUTS", value_parser = clap::builder::FalseyValueParser::new(), help_heading = "Common options")]
    pub no_shortcuts: bool,
}
