use std::borrow::Cow;

fn call(function: &str, arguments: &[Value]) -> Reply {
    let words = arguments[0].list();
    match function {
        "join" => Ok(Value::Text(shlex::join(words.iter().map(Value::text)))),
        "join_bytes" => Ok(Value::Bytes(shlex::bytes::join(words.iter().map(Value::bytes)))),
        "quote_each" => Ok(Value::List(words.iter().map(|word| Value::Text(shlex::quote(word.text()).into_owned())).collect())),
        "quote_each_bytes" => {
            Ok(Value::List(words.iter().map(|word| Value::Bytes(shlex::bytes::quote(word.bytes()).into_owned())).collect()))
        }
        "are_borrowed" => Ok(Value::Bool(words.iter().map(Value::text).all(|word| {
            matches!(shlex::quote(word), Cow::Borrowed(_)) && matches!(shlex::bytes::quote(word.as_bytes()), Cow::Borrowed(_))
        }))),
        "join_and_split" => {
            let read = shlex::split(&shlex::join(words.iter().map(Value::text))).ok_or("the line cannot be split")?;
            Ok(Value::List(read.into_iter().map(Value::Text).collect()))
        }
        _ => std::process::exit(1),
    }
}
