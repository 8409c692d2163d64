//! `demo`: the whole way through, on one small real case.

use anyhow::Result;

use super::{Common, DONE, FAILED, forge, grade, print_json};
use crate::forge::jobs::Job;
use crate::forge::{Forge, Status};
use crate::grade::OpenCase;
use crate::grade::batch::Batch;
use crate::grade::predictions::Prediction;
use crate::progress;
use crate::record::Kind;
use crate::store::{Gym, files};

const RECIPE: [(&str, &str); 2] = [
    ("recipe.toml", include_str!("../../recipes/pyjwt-issuer/recipe.toml")),
    ("advisory.json", include_str!("../../recipes/pyjwt-issuer/advisory.json")),
];

pub fn run(common: &Common) -> Result<u8> {
    let (gym, machine) = (Gym::at(&common.gym)?, common.machine()?);
    let tell = |text: &str| if common.json { progress::say(text) } else { super::print_text(text) };
    tell("1. Forging CVE-2024-53861, which PyJWT fixed between 2.10.0 and 2.10.1\n");
    let recipe = machine.cache.scratch()?;
    for (name, text) in RECIPE {
        files::write(&recipe.path().join(name), text.as_bytes())?;
    }
    // Where the user has forged this pair with the published advisory, that case serves as it is.
    let name = "pypi-pyjwt-2.10.0-2.10.1";
    if !gym.has_case(name) {
        let mut row =
            Forge::new(&machine, &gym, common.jobs()).run(&Job::Named(recipe.path().to_string_lossy().into_owned()));
        progress::set_subject("");
        row.source = "the demo's case".to_owned();
        if row.status != Status::Forged {
            return Ok(forge::announce(&row, common.json).max(FAILED));
        }
    }
    let task = format!("{name}.{}", Kind::Implement);
    let (_, kind) = gym.locate(&task)?;
    let case = OpenCase::open(&machine, gym.case_files(name)?)?;
    let statement: String =
        case.files.statements[&kind].lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
    tell(&format!("\n2. The task {task}. It says nothing of the flaw:\n\n{statement}"));

    tell("3. Grading three patches: none, the code as PyJWT first wrote it, and the code as fixed\n");
    let controls = case.controls(kind);
    let prediction = |(name, patch, _): &(&str, String, _)| Prediction {
        instance_id: Some(task.clone()),
        model: Some(name.to_string()),
        sample: Some(0),
        patch: patch.clone().into_bytes(),
        fault: None,
    };
    let predictions: Vec<Prediction> = controls.iter().map(prediction).collect();
    let mut verdicts = Vec::new();
    Batch { machine: &machine, gym: &gym, run: None, use_cache: false, jobs: common.jobs() }.grade(
        &predictions,
        |row| {
            if common.json {
                print_json(&row)
            } else {
                tell(&grade::describe(&row))
            }
            verdicts.push(row.verdict);
        },
    );
    if !verdicts.into_iter().eq(controls.iter().map(|(_, _, expected)| Some(*expected))) {
        progress::say(
            "error: these are not the verdicts that the gate saw\nhint: run `auraforge doctor` and `auraforge verify`",
        );
        return Ok(FAILED);
    }

    let command = |name: &str, rest: &str| format!("    {}", common.suggest(name, rest));
    let steps = [
        "\n4. Next, try it yourself:\n".to_owned(),
        command("checkout", &format!("{task} work")),
        "    $EDITOR work/jwt/api_jwt.py".to_owned(),
        command("exec", &format!("{task} --dir work -- pytest -q tests/test_api_jwt.py")),
        command("grade", &format!("--task {task} --dir work")),
        "\n   or forge another fix:\n".to_owned(),
        command("forge", "pypi:webob@1.8.7..1.8.8"),
    ];
    tell(&steps.join("\n"));
    Ok(DONE)
}
