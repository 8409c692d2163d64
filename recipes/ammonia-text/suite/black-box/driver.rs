fn call(function: &str, arguments: &[Value]) -> Reply {
    match function {
        "clean_text" => Ok(Value::Text(ammonia::clean_text(arguments[0].text()))),
        _ => Err(format!("the driver has no function {}", function).into()),
    }
}
