//! What a failed test run shows an environment to lack, so that the next plan can supply it.

use std::fmt::{self, Display, Formatter};

/// One thing that the next plan should do differently. An adapter only gets needs that it has found itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A package of the language's registry, which the project may not have declared.
    Package(String),
    /// A compiler or a library from conda-forge.
    SystemPackage(String),
    /// The install script of a package that is installed, which builds its native addon or puts a program in place.
    InstallScript(String),
    /// That the tests start in their own folder, where they look for their data.
    TestFolder,
    /// The output of the project's own build.
    Build,
    /// Something that compiles the project's code as the tests load it.
    Loader,
    /// A series of the runtime no later than this, by the number that tells its series apart.
    RuntimeAtMost(u32),
    /// A series no earlier than this.
    RuntimeAtLeast(u32),
    /// The series of the day of the fix.
    OlderRuntime,
    /// Today's versions of all dependencies.
    NewerDependencies,
}

impl Need {
    /// The names of the packages among some needs.
    pub fn packages(needs: &[Self]) -> impl Iterator<Item = &str> {
        needs.iter().filter_map(|need| match need {
            Self::Package(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

/// Completes the sentence "the tests also need".
impl Display for Need {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Package(name) | Self::SystemPackage(name) => name,
            Self::InstallScript(name) => return write!(formatter, "the install script of {name}"),
            Self::TestFolder => "to start in their own folder",
            Self::Build => "the project's build",
            Self::Loader => "their code to be compiled as it loads",
            Self::RuntimeAtMost(_) | Self::OlderRuntime => "an older runtime",
            Self::RuntimeAtLeast(_) => "a newer runtime",
            Self::NewerDependencies => "newer dependencies",
        })
    }
}
