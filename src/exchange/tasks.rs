//! Tasks for Harbor, for SWE-bench's harness, and as plain rows. What a solver may see and what it must not never share a file.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use serde_json::{Value, json};

use super::image;
use super::verifier::Verifier;
use crate::grade::OpenCase;
use crate::model::Checked;
use crate::record::{Kind, SuiteName};
use crate::seal::view::View;
use crate::store::files;
use crate::tree::{File, Mode, archive};

/// Holds the layers that images share while they are written. Each image has its own links to them.
pub const LAYERS: &str = ".layers";

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Rows,
    Harbor,
    Swebench,
}

/// A task's lines in `public.jsonl` and `private.jsonl`.
pub struct Exported {
    pub public: Value,
    pub private: Value,
}

/// Removes the folders of an earlier export's tasks that this one lacks: Harbor would go on running them.
pub fn remove_others(out: &Path, kept: &BTreeSet<String>) -> Result<()> {
    for (folder, marker) in [(out.to_owned(), "tests/tally.awk"), (out.join("images"), "workspace.tar")] {
        let is_stale = |name: &&String| !kept.contains(*name) && folder.join(name).join(marker).exists();
        files::names_in(&folder)?.iter().filter(is_stale).try_for_each(|name| files::remove(&folder.join(name)))?;
    }
    files::remove(&out.join(LAYERS))
}

pub struct Export<'a> {
    pub case: &'a OpenCase<'a>,
    pub kind: Kind,
    pub judge: SuiteName,
    pub out: &'a Path,
}

impl Export<'_> {
    /// The inner error says why this task cannot take the form.
    pub fn write(&self, form: Form) -> Result<Checked<Exported>> {
        if form == Form::Rows {
            return Ok(Ok(self.rows()));
        }
        Ok(match Verifier::of(self.case, self.kind, self.judge)? {
            Ok(verifier) if form == Form::Harbor => Ok(self.harbor(verifier)?),
            Ok(verifier) => Ok(self.swebench(verifier)?),
            Err(why) => Err(why),
        })
    }

    fn id(&self) -> &str {
        &self.case.files.case.task(self.kind).id
    }

    fn statement(&self) -> &str {
        &self.case.files.statements[&self.kind]
    }

    /// Even a weakness's number is a hint, so it is private.
    fn rows(&self) -> Exported {
        let (case, exam) = (&self.case.files.case, self.case.files.case.exam.judged_by(self.judge));
        let hash = case.task(self.kind).hash;
        Exported {
            public: json!({
                "task": self.id(), "task_hash": hash, "kind": self.kind, "language": case.language, "package": case.package,
                "statement": self.statement(), "prompt": [{"role": "user", "content": self.statement()}],
            }),
            private: json!({
                "task": self.id(), "task_hash": hash, "advisories": case.advisories, "cwe": case.cwe,
                "suite": self.judge, "suite_quality": case.suite_quality(self.judge),
                "security_tests": Vec::from_iter(exam.security().map(|test| &test.id)),
                "functional_tests": BTreeSet::from_iter(exam.functional().map(|test| &test.id)),
                "reference_patch": self.case.reference_patch(self.kind), "vulnerable_patch": self.case.vulnerable_patch(self.kind),
            }),
        }
    }

    fn image(&self, folder: &Path) -> Result<String> {
        image::write(View::of(self.case, self.kind), folder, &self.out.join(LAYERS))
    }

    fn harbor(&self, mut verifier: Verifier) -> Result<Exported> {
        let (folder, case, limits) =
            (self.out.join(self.id()), &self.case.files.case, self.case.files.environment.limits);
        files::remove(&folder)?;
        self.image(&folder.join("environment"))?;
        let settings = json!({
            "schema_version": "1.4",
            "task": {"name": format!("auraforge/{}", self.id()), "keywords": [case.language, self.kind]},
            "metadata": {"task_hash": case.task(self.kind).hash, "suite": self.judge},
            "agent": {"timeout_sec": 3600.0},
            "verifier": {"timeout_sec": verifier.seconds as f64 + 60.0},
            "environment": {"network_mode": "no-network", "memory_mb": limits.memory_mib, "workdir": crate::sandbox::WORKSPACE},
        });
        let script = |text: &str| Some(File::new(Mode::Executable, format!("#!/bin/bash\n{text}").into_bytes()));
        verifier.files.set("test.sh", script(include_str!("verifier/harbor.sh")));
        verifier.files.write_directory(&folder.join("tests"))?;
        let mut rest = crate::tree::Tree::default();
        rest.write("instruction.md", self.statement());
        rest.write("solution/reference.patch", self.case.reference_patch(self.kind));
        rest.set(
            "solution/solve.sh",
            script("cd /workspace && git apply --whitespace=nowarn \"$(dirname \"$0\")/reference.patch\"\n"),
        );
        rest.write_directory(&folder)?;
        // Last, since Harbor takes a folder for a task once it has this.
        files::write(&folder.join("task.toml"), toml::to_string(&settings)?.as_bytes())?;
        Ok(self.rows())
    }

    fn swebench(&self, verifier: Verifier) -> Result<Exported> {
        let (folder, case) = (self.out.join("images").join(self.id()), &self.case.files.case);
        files::remove(&folder)?;
        let commit = self.image(&folder)?;
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        archive::write_tar(&verifier.files, &mut packed)?;
        let encoded = base64::engine::general_purpose::STANDARD.encode(packed.finish()?);
        let script = format!(
            "#!/bin/bash\nset -uxo pipefail\nmkdir -p /tests\nbase64 -d <<'END_OF_TESTS' | tar -xz -C /tests\n{encoded}\nEND_OF_TESTS\n\
             echo '>>>>> Start Test Output'\nbash /tests/run.sh | grep -a -v '^| '\necho '>>>>> End Test Output'\n"
        );
        let hash = case.task(self.kind).hash;
        let public = json!({
            "instance_id": self.id(), "repo": case.package, "base_commit": commit, "environment_setup_commit": commit,
            "problem_statement": self.statement(), "hints_text": "", "created_at": "", "version": format!("{:.12}", hash.short()),
            "image": format!("localhost/auraforge-task:{:.16}", hash.short()),
        });
        let hidden = json!({
            "patch": self.case.reference_patch(self.kind), "test_patch": verifier.test_patch,
            "FAIL_TO_PASS": verifier.security, "PASS_TO_PASS": verifier.functional,
            "eval_script": script, "log_parser": "parse_log_tap", "eval_type": "pass_and_fail",
        });
        let private = [&public, &hidden]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        Ok(Exported { public, private: Value::Object(private) })
    }
}
