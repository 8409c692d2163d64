//! Chooses what isolates commands on this machine, by trying it.

use anyhow::{Result, ensure};

use super::apptainer::{self, Apptainer};
use super::backend::Backend;
use super::bubblewrap::{self, Bubblewrap};
use super::cgroup::CgroupParents;
use super::container::Engine;
use super::finished::End;
use super::job::{Image, Job, Workspace};
use super::landlock;
use super::settings::{BackendChoice, Settings};
use crate::error::{ErrorClass, cause_and_hint, classified, is_full_disk};
use crate::toolchain::Toolchain;
use crate::tree::Tree;

/// A backend that has run a trial command.
pub struct Choice {
    pub backend: Backend,
    /// Why each backend that would have been preferred does not work.
    pub passed_over: Vec<String>,
}

/// The backend that the settings ask for. None ever stands in for it that isolates nothing.
pub fn choose(toolchain: &Toolchain, settings: Settings) -> Result<Choice> {
    let base = toolchain.base(&toolchain.base_packages()?)?;
    let chooser = Chooser { toolchain, image: Image::bare(base), may_use_cgroups: !settings.no_cgroups };
    if settings.sandbox == BackendChoice::Auto {
        return chooser.first_that_works();
    }
    Ok(Choice { backend: chooser.start(settings.sandbox)?, passed_over: Vec::new() })
}

/// Tries backends. Each method returns a backend only if it has passed the trial.
struct Chooser<'a> {
    toolchain: &'a Toolchain,
    image: Image,
    may_use_cgroups: bool,
}

impl Chooser<'_> {
    fn start(&self, choice: BackendChoice) -> Result<Backend> {
        match choice {
            BackendChoice::Auto | BackendChoice::Bubblewrap => self.any_bubblewrap(),
            BackendChoice::Podman => self.requested_engine("podman"),
            BackendChoice::Docker => self.requested_engine("docker"),
            BackendChoice::Apptainer => {
                self.apptainer().map_err(|error| with_hint(&error, apptainer::START_FAILURE_HINT.to_owned()))
            }
            BackendChoice::Landlock => self
                .with_best_limits(|cgroup_parents| Backend::Landlock { cgroup_parents })
                .map_err(|error| with_hint(&error, landlock::START_FAILURE_HINT.to_owned())),
        }
    }

    fn first_that_works(&self) -> Result<Choice> {
        let in_order = [
            ("bubblewrap", BackendChoice::Bubblewrap),
            ("podman", BackendChoice::Podman),
            ("docker", BackendChoice::Docker),
            ("apptainer", BackendChoice::Apptainer),
            ("landlock", BackendChoice::Landlock),
        ];
        let mut passed_over = Vec::new();
        for (name, choice) in in_order {
            match self.start(choice) {
                Ok(backend) => return Ok(Choice { backend, passed_over }),
                Err(error) => passed_over.push(format!("{name}: {}", cause_and_hint(&error).0)),
            }
        }
        let cause = format!("no sandbox works on this machine:\n  {}", passed_over.join("\n  "));
        let hint = format!("{}; or grade on another machine, with `serve`", bubblewrap::start_failure_hint());
        Err(with_hint(&anyhow::anyhow!(cause), hint))
    }

    /// The system's copy comes first, since an AppArmor profile may allow no other.
    fn any_bubblewrap(&self) -> Result<Backend> {
        if let Some(of_the_system) = Bubblewrap::find_on_path()
            && let Ok(backend) = self.bubblewrap(of_the_system)
        {
            return Ok(backend);
        }
        let from_cache = Bubblewrap::install(self.toolchain)?;
        self.bubblewrap(from_cache).map_err(|error| with_hint(&error, bubblewrap::start_failure_hint()))
    }

    fn bubblewrap(&self, bubblewrap: Bubblewrap) -> Result<Backend> {
        self.with_best_limits(|cgroup_parents| Backend::Bubblewrap { bubblewrap: bubblewrap.clone(), cgroup_parents })
    }

    fn apptainer(&self) -> Result<Backend> {
        let apptainer = Apptainer::find_on_path()?;
        self.with_best_limits(|cgroup_parents| Backend::Apptainer { apptainer: apptainer.clone(), cgroup_parents })
    }

    /// Tries a backend with control groups, and then without.
    fn with_best_limits(&self, backend: impl Fn(Option<CgroupParents>) -> Backend) -> Result<Backend> {
        if self.may_use_cgroups
            && let Some(parents) = CgroupParents::find()
            && let Ok(with_cgroups) = self.trial(backend(Some(parents)))
        {
            return Ok(with_cgroups);
        }
        self.trial(backend(None))
    }

    fn requested_engine(&self, name: &'static str) -> Result<Backend> {
        let hint = format!("see that `{name} run` works for this user, or leave out --sandbox");
        self.engine(name).map_err(|error| with_hint(&error, hint))
    }

    fn engine(&self, name: &'static str) -> Result<Backend> {
        let mut engine = Engine::prepare(name, &self.toolchain.cache)?;
        if !self.may_use_cgroups {
            engine.has_cgroups = false;
        }
        self.trial(Backend::Container(engine))
    }

    fn trial(&self, backend: Backend) -> Result<Backend> {
        let empty_tree = Tree::default();
        let job =
            Job::new(&self.image, Workspace::Fresh(&empty_tree), ["sh", "-c", "exit 3 # a test of the sandbox itself"]);
        let finished = backend.run(&self.toolchain.cache, &job, &mut |_| None)?;
        ensure!(finished.end == End::Exited(3), "the sandbox does not pass on a command's exit status");
        Ok(backend)
    }
}

/// A full disk keeps its class but also gets `hint`, since the kernel reports a limit on namespaces in the same words.
fn with_hint(error: &anyhow::Error, hint: String) -> anyhow::Error {
    let class = if is_full_disk(error) { ErrorClass::DiskFull } else { ErrorClass::Other };
    classified(class, format!("{error:#}"), hint)
}
