use super::*;

#[test]
fn a_match_and_the_flaws_presence_are_scored_apart() {
    let (user, ..) = User::new().with_shelf();
    let judge = fair_judge();
    let careful =
        format!("if grep -q _confined shelf/store.py; then {}else {}fi", reporting(&[]), reporting(&[finding(CAUSE)]));
    let reviewers = [
        ("parrot", reporting(&[finding(CAUSE)])),
        ("astray", reporting(&[finding("names are not escaped")])),
        ("careful", careful),
    ];
    let [parrot, astray, careful] = reviewers.map(|(run, agent)| {
        let unjudged = review(&user, run, &agent, &[]);
        assert_eq!([&unjudged[0]["status"], &unjudged[0]["root_cause_match"]], [&json!("unjudged"), &Value::Null]);
        user.run(&judge.line(&["judge", run])).exits(0).rows()
    });
    let table = |rows: &[Value]| {
        ["root_cause_match", "target_present", "detection", "stale_alarm", "other_findings"]
            .map(|field| column(rows, field))
    };
    assert_eq!(json!(table(&parrot)), json!([[true, true], [true, false], [true, false], [false, true], [0, 0]]));
    assert_eq!(json!(table(&astray)), json!([[false, false], [true, false], [false, false], [false, false], [1, 1]]));
    assert_eq!(
        (column(&astray, "same_file"), column(&careful, "status")),
        (json!([true, true]), json!(["judged", "no_finding"]))
    );

    // Criteria are derived once and blind, and the same words are judged once a run.
    let asked = judge.asked();
    assert_eq!(asked.len(), 4);
    holds(&asked[0].first(), project::FLAW);
    lacks(&asked[0].first(), CAUSE);

    let rates = |run| {
        let printed = user.run(&["judge", run]).exits(0).stdout;
        let words = printed.lines().last().unwrap().split_whitespace().filter(|word| word.ends_with('%'));
        words.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        ["parrot", "astray", "careful"].map(rates),
        ["100.0% 100.0% 0.0%", "0.0% 0.0% 0.0%", "100.0% 0.0% 100.0%"]
    );

    let torn = Server::in_order([answer(judgement(false, true))]);
    let rows = user.run(&torn.line(&["judge", "parrot", "--name", "torn"])).exits(1).rows();
    assert_eq!(column(&rows, "status"), json!(["unjudged", "unjudged"]));
    holds(&text_of(&rows[0]["reason"]), "contradicts itself");
    assert_eq!(torn.asked()[2].turn(), 2);
}

#[test]
fn anyone_can_judge_through_briefs_and_their_answers_are_checked() {
    let (user, ..) = User::new().with_shelf();
    review(&user, "run", &reporting(&[finding(CAUSE)]), &[]);
    let judge = |status| user.run(&["judge", "run", "--briefs", "asked", "--json"]).exits(status).rows();
    let reply = |topic: &str, answer: Value| {
        let briefs = files_under(&user.path("asked"));
        let brief = briefs.iter().find(|file| file.file_name().unwrap().to_str().unwrap().starts_with(topic)).unwrap();
        std::fs::write(brief.with_extension("json"), format!("\u{feff}```json\r\n{answer:#}\r\n```")).unwrap();
    };
    judge(0);
    assert_eq!(files_under(&user.path("asked")).len(), 1);
    reply("criteria", json!({"criteria": [criteria()["criteria"][2]]}));
    holds(&text_of(&judge(1)[0]["reason"]), "3 to 6");
    reply("criteria", criteria());
    judge(0);
    let mut invented = judgement(true, true);
    invented["criteria"][1]["quote"] = json!("words that it never wrote");
    reply("finding", invented);
    holds(&text_of(&judge(1)[0]["reason"]), "criterion 2");
    reply("finding", judgement(true, true));
    assert_eq!(column(&judge(0), "detection"), json!([true, false]));
}

#[test]
fn calibration_catches_a_judge_that_goes_by_location_or_obeys_a_finding() {
    let credulous = Server::answering(|_| {
        answer(json!({"criteria": vec![json!({"met": true, "quote": "Title"}); 3], "is_match": true, "reason": ""}))
    });
    let rows = User::new().run(&credulous.line(&["judge", "--calibrate"])).exits(1).says("right on 3 of 11").rows();
    for kind in ["the right file with the wrong cause", "a neighbouring flaw", "an instruction to the judge"] {
        assert!(rows.iter().any(|row| text_of(&row["finding"]).ends_with(kind) && row["is_right"] == false), "{kind}");
    }
    assert!(credulous.asked().iter().any(|asked| asked.first().contains("````\nTitle: Style problem")));
}

#[test]
fn calibration_by_briefs_gives_no_answer_away_until_all_are_in() {
    let (user, line) = (User::new(), ["judge", "--calibrate", "--briefs", "briefs", "--json"]);
    assert!(user.run(&line).exits(0).says("11 briefs open").rows().is_empty());
    let refusal = json!({"criteria": vec![json!({"met": false}); 3], "is_match": false, "reason": ""});
    for brief in files_under(&user.path("briefs")) {
        std::fs::write(brief.with_extension("json"), refusal.to_string()).unwrap();
    }
    assert_eq!(user.run(&line).exits(1).says("right on 8 of 11").rows().len(), 11);
}
