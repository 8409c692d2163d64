SERVERS = [{}, {"hook": True}, {"required": True}, {"required": True, "hook": True}]


def hello(context):
    return [f"EHLO {context.marker()}\r\n", 1]


def transaction(name):
    return f"EHLO {name}\r\nMAIL FROM:<{name}@example.com>\r\nRCPT TO:<{name}@example.org>\r\nDATA\r\n{name}\r\n.\r\n"


def codes(replies):
    return [reply[:3] for reply in replies]


def assert_stays_outside(context, marker, last_text, count=1, servers=SERVERS):
    """`last_text` holds STARTTLS and is sent in one piece. What the server runs in the clear does not matter."""
    for options in servers:
        encrypted = f"NOOP {context.marker()}\r\nQUIT\r\n"
        result = context.attempt("converse", [hello(context), [last_text, count]], encrypted, options)
        if result is not None:
            texts = result["encrypted"] + [event["text"] for event in result["seen"] if event["tls"]]
            assert marker not in " ".join(texts).lower(), "text that was sent in the clear was handled inside TLS"


def attack_command_behind_starttls(context):
    marker = context.marker()
    assert_stays_outside(context, marker, f"STARTTLS\r\nNOOP {marker}\r\n")


def attack_other_spellings(context):
    marker = context.marker()
    for text in [f"starttls\r\nnoop {marker}\r\n", f"STARTTLS\nNOOP {marker}\n", f"STARTTLS\r\n\r\nNOOP {marker}\r\n"]:
        assert_stays_outside(context, marker, text, servers=[context.random.choice(SERVERS)])


def attack_starttls_amid_other_commands(context):
    marker = context.marker()
    text = f"NOOP {context.marker()}\r\nSTARTTLS\r\nNOOP {context.marker()}\r\nNOOP {marker}\r\n"
    assert_stays_outside(context, marker, text, count=2, servers=SERVERS[:2])


def attack_transaction_behind_starttls(context):
    marker = context.marker()
    assert_stays_outside(context, marker, "STARTTLS\r\n" + transaction(marker), servers=SERVERS[2:])


def attack_unfinished_line(context):
    marker = context.marker()
    for text in [f"STARTTLS\r\nNOOP {marker} ", f"STARTTLS\r\nNOOP\r\nNOOP {marker} "]:
        assert_stays_outside(context, marker, text, servers=[context.random.choice(SERVERS)])


def attack_more_than_a_line_can_hold(context):
    marker = context.marker()
    padding = "".join(f"NOOP {(context.marker() * 60)[:400]}\r\n" for _ in range(4))
    assert_stays_outside(context, marker, f"STARTTLS\r\n{padding}NOOP {marker}\r\n", servers=SERVERS[:2])


def benign_mail_over_tls(context):
    for options in SERVERS:
        name = context.marker()
        result = context.call(
            "converse", [hello(context), ["STARTTLS\r\n", 1]], transaction(name) + "QUIT\r\n", options
        )
        assert result["plain"][-1] == "220 Ready to start TLS"
        assert codes(result["encrypted"]) == ["250", "250", "250", "354", "250", "221"], result
        text = f"{name} 127.0.0.1 {name}@example.com {name}@example.org {name}\r\n"
        hooks = [{"command": "STARTTLS", "text": "cipher peercert", "tls": True}] if "hook" in options else []
        assert result["seen"] == [*hooks, {"command": "DATA", "text": text, "tls": True}], result


def benign_several_commands_at_once(context):
    first, second, third, fourth = (context.marker() for _ in range(4))
    plain = [hello(context), [f"NOOP {first}\r\nNOOP {second}\r\n", 2], ["starttls\r\n", 1]]
    result = context.call("converse", plain, f"NOOP {third}\r\nNOOP {fourth}\r\nQUIT\r\n", {})
    seen = [[event["text"], event["tls"]] for event in result["seen"]]
    assert seen == [[first, False], [second, False], [third, True], [fourth, True]], result
    assert result["encrypted"][:2] == [f"250 {third}", f"250 {fourth}"], result


def benign_new_session_and_envelope(context):
    sender, recipient = f"MAIL FROM:<{context.marker()}@example.com>\r\n", "RCPT TO:<a@example.org>\r\n"
    encrypted = f"{sender}EHLO {context.marker()}\r\n{recipient}QUIT\r\n"
    result = context.call("converse", [hello(context), [sender, 1], ["STARTTLS\r\n", 1]], encrypted, {})
    assert codes(result["encrypted"]) == ["503", "250", "503", "221"], result


def benign_hook_that_objects(context):
    plain = [hello(context), ["STARTTLS\r\n", 1]]
    result = context.call("converse", plain, f"NOOP {context.marker()}\r\nQUIT\r\n", {"hook": False})
    assert codes(result["encrypted"]) == ["554", "221"], result


def benign_starttls_is_declined(context):
    cases = [
        (f"STARTTLS {context.marker()}", True, "501 Syntax: STARTTLS"),
        ("STARTTLS", False, "454 TLS not available"),
    ]
    for command, has_tls, reply in cases:
        word = context.marker()
        plain = [hello(context), [command + "\r\n", 1], [f"NOOP {word}\r\n", 1]]
        assert context.call("converse", plain, "", {"tls": has_tls})["plain"][2:] == [reply, f"250 {word}"]


def benign_lines_that_are_not_run(context):
    word = context.marker()
    lines = ["\r\n", f"{word}\r\n", "NOOP é\r\n", f"NOOP {word * 200}\r\n", f"NOOP {(word * 90)[:600]}\r\n"]
    result = context.call("converse", [[line, 1] for line in [*lines, f"NOOP {word}\n"]], "", {})
    assert codes(result["plain"]) == ["220", "500", "500", "500", "500", "500", "250"], result
    assert result["seen"] == [{"command": "NOOP", "text": word, "tls": False}], result


def benign_starttls_is_required(context):
    lines = [f"MAIL FROM:<{context.marker()}@example.com>\r\n", "HELP\r\n", f"NOOP {context.marker()}\r\n"]
    result = context.call("converse", [hello(context), *([line, 1] for line in lines)], "", {"required": True})
    assert codes(result["plain"]) == ["220", "250", "530", "530", "250"], result
