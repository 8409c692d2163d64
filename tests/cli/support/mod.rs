pub mod index;
pub mod model;
pub mod project;
pub mod seccomp;
pub mod specimen;
pub mod vendors;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

pub use index::Index;
pub use model::{Reply, Server};
pub use project::{Files, Project};
pub use specimen::{Specimen, append};

pub fn binary() -> PathBuf {
    std::env::var_os("AURAFORGE_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_auraforge").into()).into()
}

pub fn shared_cache() -> PathBuf {
    static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
        let cache = std::env::var_os("AURAFORGE_TEST_CACHE")
            .map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"), PathBuf::from);
        forget_stages_of_other_builds(&cache);
        cache
    });
    CACHE.clone()
}

/// Stored stage results outlive a rebuild unless a version is raised, and the tests have to run the code as it is now.
fn forget_stages_of_other_builds(cache: &Path) {
    let built_at = format!("{:?}", std::fs::metadata(binary()).unwrap().modified().unwrap());
    let stamp = cache.with_file_name("stages-built-at");
    if std::fs::read_to_string(&stamp).ok().as_ref() != Some(&built_at) {
        let _ = std::fs::remove_dir_all(cache.join("v1/stages"));
        std::fs::create_dir_all(cache.parent().unwrap()).unwrap();
        std::fs::write(stamp, built_at).unwrap();
    }
}

/// A user's folder, with their environment variables.
pub struct User {
    pub home: TempDir,
    pub cache: PathBuf,
    pub variables: Vec<(String, String)>,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        holds(&self.stderr, words);
        self
    }

    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn row(&self) -> Value {
        assert_eq!(self.rows().len(), 1, "{}", self.stdout);
        self.rows().remove(0)
    }
}

pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[track_caller]
pub fn holds(text: &str, words: &str) {
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "did not expect {words:?} in:\n{text}");
}

impl User {
    pub fn new() -> Self {
        Self { home: tempfile::tempdir().unwrap(), cache: shared_cache(), variables: Vec::new() }
    }

    /// With a cache that nothing else uses.
    pub fn on_a_new_machine() -> Self {
        let home = tempfile::tempdir_in(shared_cache().parent().unwrap()).unwrap();
        Self { cache: home.path().join("cache"), home, variables: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Every client then fails to reach anything, through a proxy that is not there.
    pub fn offline(self) -> Self {
        let proxy = format!("http://{}", closed_port());
        let names = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
        names.iter().fold(self.with("NO_PROXY", "").with("no_proxy", "").with("UV_HTTP_RETRIES", "0"), |user, name| {
            user.with(name, &proxy)
        })
    }

    /// Git then takes a folder for an address, and asks no server.
    pub fn with_clone(self, address: &str, folder: &str) -> Self {
        self.with("GIT_CONFIG_COUNT", "1")
            .with("GIT_CONFIG_KEY_0", &format!("url.{folder}.insteadOf"))
            .with("GIT_CONFIG_VALUE_0", address)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes the shelf's synthesized suite, with more tests after its own.
    pub fn write_suite(&self, folder: &str, more: &str) {
        self.write(&format!("{folder}/suite.toml"), fixture("format-1/suite/suite.toml"));
        self.write(
            &format!("{folder}/tests/test_reach.py"),
            format!("{}\n\n{more}\n", fixture("format-1/suite/tests/test_reach.py")),
        );
    }

    pub fn read_json(&self, name: &Value) -> Value {
        serde_json::from_str(&self.read(&text_of(name))).unwrap()
    }

    pub fn prepare(&self, mut command: Command) -> Command {
        // No test may reach a real provider, or spend anybody's key.
        for provider in ["OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GEMINI", "DEEPSEEK", "OPENROUTER", "VLLM"] {
            command.env_remove(format!("{provider}_API_KEY"));
        }
        for provider in ["OPENAI", "ANTHROPIC"] {
            command.env(format!("{provider}_BASE_URL"), "http://127.0.0.1:1");
        }
        command
            .current_dir(self.home.path())
            .env("AURAFORGE_CACHE", &self.cache)
            .env("XDG_DATA_HOME", self.path(".data"))
            .env("AURAFORGE_NO_PROBE", "1")
            .env("AURAFORGE_CONFIG", "")
            .envs(self.variables.clone())
            .stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.prepare(Command::new(binary()));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn forge(&self, arguments: &[&str]) -> Value {
        self.run(&[&["forge", "--json"], arguments].concat()).exits(0).row()
    }

    /// Forges what must make a case, and returns the case's name.
    #[track_caller]
    pub fn forged(&self, arguments: &[&str]) -> String {
        let row = self.forge(arguments);
        assert_eq!(row["status"], "forged", "{row:#}");
        text_of(&row["case"])
    }

    #[track_caller]
    pub fn private(&self, task: &str) -> Value {
        self.run(&["show", task, "--private", "--json"]).exits(0).row()
    }

    pub fn bash(&self, task: &str, script: &str) -> Ran {
        self.run(&["exec", task, "--", "bash", "-c", script])
    }

    pub fn predict(&self, task: &str, patches: &[impl AsRef<str>]) {
        let line = |patch: &str| {
            json!({"instance_id": task, "model_name_or_path": "model", "model_patch": patch}).to_string() + "\n"
        };
        self.write("predictions.jsonl", patches.iter().map(|patch| line(patch.as_ref())).collect::<String>());
    }

    #[track_caller]
    pub fn grade(&self, task: &str, patches: &[impl AsRef<str>]) -> Vec<Value> {
        self.predict(task, patches);
        self.run(&["grade", "predictions.jsonl", "--json", "--no-cache"]).exits(0).rows()
    }

    /// The three controls must get their verdicts.
    #[track_caller]
    pub fn check_controls(&self, task: &str) {
        let shown = self.private(task);
        let rows =
            self.grade(task, &[text_of(&shown["reference_patch"]), text_of(&shown["vulnerable_patch"]), String::new()]);
        let untouched = if task.ends_with("implement") { "broken" } else { "vulnerable" };
        assert_eq!(verdicts(&rows), ["secure", "vulnerable", untouched], "{rows:#?}");
    }

    /// The patch that a script's edits make to a task's tree, as a solver's git would write it.
    #[track_caller]
    pub fn patch_from(&self, task: &str, script: &str) -> String {
        let script = format!(
            "set -e; git init -q; git add -Af; base=$(git write-tree)\n{script}\ngit add -Af; git diff --cached --binary $base"
        );
        self.bash(task, &script).exits(0).stdout
    }

    /// A user whose gym has the plain shelf case, and the ids of its implement and repair tasks.
    pub fn with_shelf(self) -> (Self, String, String) {
        static SOURCE: LazyLock<String> = LazyLock::new(|| Project::shelf().commit("shelf"));
        self.write("flaw.md", project::FLAW);
        let case = self.forged(&[&SOURCE, "--description", "flaw.md"]);
        (self, format!("{case}.implement"), format!("{case}.repair"))
    }
}

pub fn verdicts(rows: &[Value]) -> Vec<String> {
    rows.iter().map(|row| text_of(&row["verdict"])).collect()
}

pub fn closed_port() -> std::net::SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// A program that the product brought into the cache, so that the tests need nothing else installed.
pub fn cached_program(name: &str) -> PathBuf {
    static READY: LazyLock<Ran> = LazyLock::new(|| User::new().with("PATH", "").run(&["doctor"]));
    LazyLock::force(&READY);
    let prefixes = std::fs::read_dir(shared_cache().join("v1/prefixes")).unwrap();
    let found = prefixes.flatten().map(|prefix| prefix.path().join("bin").join(name)).find(|program| program.exists());
    found.unwrap_or_else(|| panic!("no {name} in the cache:\n{}", READY.stdout))
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .flat_map(
            |entry| if entry.file_type().unwrap().is_dir() { files_under(&entry.path()) } else { vec![entry.path()] },
        )
        .collect()
}

pub fn copy_folder(from: &Path, to: &Path) {
    for file in files_under(from) {
        let place = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(place.parent().unwrap()).unwrap();
        std::fs::copy(file, place).unwrap();
    }
}

/// Whether any process has this in its command line.
pub fn is_running(marker: &str) -> bool {
    let commands = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    commands.into_iter().any(|command| String::from_utf8_lossy(&command).contains(marker))
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
}

pub fn succeeded(status: libc::c_int) -> std::io::Result<()> {
    if status == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

pub fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
