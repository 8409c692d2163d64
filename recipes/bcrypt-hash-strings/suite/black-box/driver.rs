use bcrypt::{BcryptError, HashParts, Version};

/// An error that the crate returns is a result here, so that only a panic is a refusal.
fn outcome(result: Result<Value, BcryptError>) -> Reply {
    Ok(result.unwrap_or_else(|error| {
        let kind = match error {
            BcryptError::InvalidHash(_) => "InvalidHash",
            BcryptError::Truncation(_) => "Truncation",
            _ => "other error",
        };
        Value::Text(kind.to_owned())
    }))
}

fn texts(parts: &HashParts) -> Value {
    let mut all = Vec::new();
    for version in [Version::TwoA, Version::TwoB, Version::TwoX, Version::TwoY] {
        let mut written = String::new();
        parts.write_for_version(version.clone(), &mut written).unwrap();
        all.push(Value::Text(written));
        all.push(Value::Text(parts.format_for_version(version)));
    }
    Value::List(all)
}

fn salt(value: &Value) -> [u8; 16] {
    value.bytes().try_into().unwrap()
}

fn call(function: &str, arguments: &[Value]) -> Reply {
    match function {
        "parse" => outcome(arguments[0].text().parse::<HashParts>().map(|parts| {
            Value::List(vec![Value::Number(parts.get_cost().into()), Value::Bytes(parts.get_salt_raw().to_vec()), texts(&parts)])
        })),
        "verify" => outcome(bcrypt::verify(arguments[0].bytes(), arguments[1].text()).map(Value::Bool)),
        "non_truncating_verify" => {
            outcome(bcrypt::non_truncating_verify(arguments[0].bytes(), arguments[1].text()).map(Value::Bool))
        }
        "hash" => outcome(
            bcrypt::hash_with_salt_bytes(arguments[0].bytes(), arguments[1].number() as u32, salt(&arguments[2]))
                .map(|text| Value::Bytes(text.to_vec())),
        ),
        "digest" => {
            let digest = bcrypt::bcrypt(arguments[1].number() as u32, salt(&arguments[2]), arguments[0].bytes());
            Ok(Value::Bytes(digest[..23].to_vec()))
        }
        _ => std::process::exit(1),
    }
}
