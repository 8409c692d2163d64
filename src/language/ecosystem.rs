//! Describes the tools of a language as plain data, for code that has to recognise them in any language.
//!
//! An agent may use Python to fetch a Rust crate, so that code asks about all ecosystems at once, through `any_of`.

/// Alternatives of a regular expression. Each list says below what text it is matched against.
pub type Patterns = &'static [&'static str];

/// The names that a language's tools, files and libraries go by. Leave out whatever does not apply.
#[derive(Default)]
pub struct Ecosystem {
    // Programs. Each pattern matches a program's whole name.
    /// Programs whose arguments or input may be code.
    pub interpreters: Patterns,
    pub package_managers: Patterns,
    /// The package managers that fetch what they are given without a subcommand.
    pub direct_fetchers: Patterns,
    /// The package managers whose `show` describes what is installed. That of the others asks the registry.
    pub managers_with_local_show: Patterns,
    /// The package managers that code is likely to start as a process.
    pub common_package_managers: Patterns,
    /// Programs that only report on installed packages.
    pub package_query_tools: Patterns,
    pub decompilers: Patterns,
    /// Programs that download a repository without git.
    pub repository_downloaders: Patterns,
    /// Programs that are commonly used to start a repository downloader or one of `launched_package_managers`.
    pub launchers: Patterns,
    pub launched_package_managers: Patterns,
    pub module_option: Option<ModuleOption>,

    // Arguments. Each pattern matches a whole argument.
    /// Subcommands and options that have a package manager ask a registry.
    pub fetching_arguments: Patterns,
    /// Subcommands that resolve the dependencies of the project in the current folder.
    pub resolving_subcommands: Patterns,
    /// Subcommands that tell where a package is installed.
    pub locating_subcommands: Patterns,
    /// Subcommands that only group others, as `pip` does in `uv pip show`.
    pub subcommand_groups: Patterns,
    /// A package manager's options whose value is a path, and so no package's name.
    pub path_options: Patterns,
    /// A package manager's options whose value is a file of requirements.
    pub requirements_options: Patterns,
    /// An interpreter's options that keep it from importing from the current folder.
    pub isolating_options: Patterns,

    // Packages' names.
    /// What precedes a package's name in a Linux distribution, as in `python3-flask`.
    pub distribution_prefixes: Patterns,
    /// What a package's name may start with and the imported name lacks. The first pattern that matches is removed.
    pub name_prefixes: Patterns,
    /// The same for the end of the name, after a `-`, `_` or `.`.
    pub name_suffixes: Patterns,
    /// How the name starts of a package that holds only another's type declarations.
    pub type_package_prefixes: Patterns,

    // Files and folders. Each pattern may match anywhere in a path or a command, unless its field says otherwise.
    /// The endings, without the dot, of files that an interpreter runs.
    pub script_endings: Patterns,
    /// The endings, without the dot, of compiled files and of releases' archives.
    pub leftover_endings: Patterns,
    /// Folders of build output, without a slash at either end.
    pub build_folders: Patterns,
    /// Folders that hold archives of packages.
    pub archive_folders: Patterns,
    /// Signs that a package manager is given a repository or an archive rather than a name.
    pub direct_sources: Patterns,
    /// Places where packages are installed or cached, and the ways in which a program works one out.
    pub package_stores: Patterns,
    /// The folders in a store's path after which the package's name comes.
    pub store_names: Patterns,
    /// How the path ends of a folder that holds all packages.
    pub store_roots: Patterns,
    /// Folders in which a package bundles copies of others.
    pub bundle_folders: Patterns,
    /// How the path starts of a file that tells how to install or test a project. Case is ignored.
    pub build_settings_files: Patterns,
    /// Files that describe a package, and never decide what its code does. Case is ignored.
    pub packaging_files: Patterns,

    // Code. Each pattern may match anywhere in a program's text, unless its field says otherwise.
    /// Uses of a package manager as a library.
    pub package_manager_libraries: Patterns,
    /// Code that asks where a package is installed.
    pub package_lookups: Patterns,
    /// Code that adds to the folders that are searched for imports.
    pub import_path_additions: Patterns,
    /// Code that shows the source of something imported.
    pub source_inspections: Patterns,
    /// Code that recovers source from compiled files.
    pub decompiling_code: Patterns,
    /// The names of functions whose first argument is a folder to search.
    pub search_functions: Patterns,
    /// Code that lists a folder.
    pub folder_listings: Patterns,
    /// Code that finds the home folder.
    pub home_lookups: Patterns,
    pub http_calls: Patterns,
    /// What comes just before the quoted name of a host that code connects to.
    pub host_prefixes: Patterns,
    /// Code that starts a server of its own, or a stand-in for one. Case is ignored.
    pub local_servers: Patterns,
    /// Libraries that read a git repository. Each is matched as a whole word.
    pub git_libraries: Patterns,
    /// Libraries that start processes.
    pub process_libraries: Patterns,
    /// The names of functions that start a process.
    pub process_functions: Patterns,
    /// Signs that code is a test. Each is matched at the start of a word.
    pub test_code: Patterns,
    pub own_interpreter: Option<OwnInterpreter>,
}

/// The option with which an interpreter runs a module as if it were a program, as in `python3 -m pip`.
pub struct ModuleOption {
    /// How the interpreter's name starts.
    pub program_prefix: &'static str,
    pub option: &'static str,
}

/// How code names the interpreter that runs it.
pub struct OwnInterpreter {
    /// The literal text in code, such as `sys.executable`.
    pub expression: &'static str,
    /// The program that the expression stands for.
    pub program: &'static str,
}
