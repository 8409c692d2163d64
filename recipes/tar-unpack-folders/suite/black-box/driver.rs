use tar::Archive;

/// Both functions take the destination and the archive's bytes.
fn call(function: &str, arguments: &[Value]) -> Reply {
    let destination = arguments[0].text();
    let mut archive = Archive::new(arguments[1].bytes());
    match function {
        "unpack" => {
            archive.unpack(destination)?;
            Ok(Value::Null)
        }
        // An entry that gives an error has no result, and the next is tried all the same.
        "unpack_each_entry" => {
            let mut results = Vec::new();
            for entry in archive.entries()? {
                results.push(entry?.unpack_in(destination).map_or(Value::Null, Value::Bool));
            }
            Ok(Value::List(results))
        }
        _ => Err(format!("the driver has no function {}", function).into()),
    }
}
