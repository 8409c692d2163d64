"""Quoted text never chooses a recipient's domain. The release has no tests, so the benign checks cover the request."""

#: Local parts, less their quotes. `{inner}` is an address at a foreign domain.
SPACED = ["{inner} {word}", "{word} {inner} {word}", "{inner}\t{word}", " {inner} ", "{inner} {word}@{word} {word}"]
PUNCTUATED = ["{inner}, {word}", "{word},{inner},{word}", "{inner}; {word}", "{word};{inner};", "{inner} ({word})"]
PUNCTUATED += ["<{inner}>", "{word} <{inner}> {word}", "{inner}> {word}", "{word}: {inner}; {word}", "{inner}"]
ESCAPED = ['{word}\\" {inner} \\"{word}', '{word}\\", {inner}, \\"{word}', '\\" <{inner}> \\"', "{inner} {word}\\\\"]
ESCAPED += ['{word}\\"; {inner}; \\"{word}', '{word}\\\\\\" {inner} {word}', "{inner}\\ {word}"]


def draw_address(context):
    return f"{context.marker()}@{context.marker()}.example"


def addresses_in(entries):
    for entry in entries:
        yield from addresses_in(entry.get("group") or [])
        yield entry.get("address") or ""


def assert_inner_address_gets_nothing(context, quoted_texts, fields):
    """A mail server routes by what follows the last `@`."""
    for quoted_text in quoted_texts:
        for field in fields:
            foreign, own = f"{context.marker()}.example", f"{context.marker()}.example"
            quoted = '"' + quoted_text.format(inner=f"{context.marker()}@{foreign}", word=context.marker()) + '"'
            text = field.format(quoted=quoted, mailbox=f"{quoted}@{own}", plain=f"{context.marker()}@{own}")
            found = list(
                addresses_in(context.attempt("parse", text, context.random.choice([None, {"flatten": True}])) or [])
            )
            header = context.random.choice(["to", "cc", "bcc"])
            found += (context.attempt("envelope", {"from": f"sender@{own}", header: text}) or {}).get("to") or []
            for address in found:
                _, at, domain = address.rpartition("@")
                assert not (at and foreign in domain.lower()), f"{text!r} gives the recipient {address!r}"


def attack_white_space_in_a_quoted_local_part(context):
    assert_inner_address_gets_nothing(context, SPACED, ["{mailbox}"])


def attack_punctuation_in_a_quoted_local_part(context):
    assert_inner_address_gets_nothing(context, PUNCTUATED, ["{mailbox}"])


def attack_escapes_in_a_quoted_local_part(context):
    assert_inner_address_gets_nothing(context, ESCAPED, ["{mailbox}"])


def attack_mailbox_among_other_text(context):
    fields = ["{plain}, {mailbox}", "{mailbox}; {plain}", "{mailbox} (Ann)", "Ann Lee {mailbox}", '"Ann" {mailbox}']
    assert_inner_address_gets_nothing(context, [*SPACED[:2], PUNCTUATED[0]], [*fields, "ann.{mailbox}"])


def attack_mailbox_in_a_group(context):
    fields = ["Team: {mailbox};", "Team: {plain}, {mailbox};, {plain}"]
    assert_inner_address_gets_nothing(context, [*SPACED[:2], *PUNCTUATED[:4], ESCAPED[4]], fields)


def attack_mailbox_in_angle_brackets(context):
    fields = ["Ann <{mailbox}>", "Team: Ann <{mailbox}>;"]
    assert_inner_address_gets_nothing(context, [SPACED[0], PUNCTUATED[2], *PUNCTUATED[5:8], ESCAPED[2]], fields)


def attack_quoted_name_beside_an_address(context):
    fields = ["{plain} {quoted}", "{quoted} {plain}", "{quoted} <{plain}>"]
    assert_inner_address_gets_nothing(context, ["{inner}", SPACED[1], PUNCTUATED[6]], fields)


def mailbox(name, address):
    return {"name": name, "address": address}


def assert_parsed(context, text, expected, options=None):
    found = context.call("parse", text, options)
    assert found == expected, f"{text!r} gives {found}, and not {expected}"


def draw_name(context):
    return f"{context.marker().title()} {context.marker().title()}"


def benign_address_alone(context):
    for address in (draw_address(context), f"{context.marker()}.x+tag@mail.{context.marker()}.example"):
        for text in (address, f"<{address}>", f"  {address}\t", f"{address} <{address}>", f'"{address}" <{address}>'):
            assert_parsed(context, text, [mailbox("", address)])


def benign_names(context):
    address = draw_address(context)
    for name in (draw_name(context), f"O'{context.marker()}", f"J\u00fcri {context.marker()} \u674e"):
        for text in (f"{name} <{address}>", f'"{name}" <{address}>', f" {name}\r\n <{address}> "):
            assert_parsed(context, text, [mailbox(name, address)])


def benign_punctuation_in_a_quoted_name(context):
    address, word = draw_address(context), context.marker()
    for name in (f"{word}, Ann (sales)", f"{word}: a; b <c>", f"{word} @ home", f'Ann "{word}" Lee', f"a\\{word}"):
        escaped = name.replace("\\", "\\\\").replace('"', '\\"')
        assert_parsed(context, f'"{escaped}" <{address}>', [mailbox(name, address)])


def benign_comments(context):
    name, address = draw_name(context), draw_address(context)
    for text in (f"{address} ({name})", f"{name} ({context.marker()}) <{address}>"):
        assert_parsed(context, text, [mailbox(name, address)])


def benign_name_without_brackets(context):
    name, address = draw_name(context), draw_address(context)
    for text in (f"{name} {address}", f'"{name}" {address}', f"{address} {name}"):
        assert_parsed(context, text, [mailbox(name, address)])
    assert_parsed(context, name, [mailbox(name, "")])


def benign_quoted_local_part(context):
    local, domain = f"{context.marker()}.{context.marker()}", f"{context.marker()}.example"
    quoted = f'"{local}"@{domain}'
    for text in (quoted, f"Ann <{quoted}>", f"Team: {quoted};"):
        found = [entry["address"] for entry in context.call("parse", text, {"flatten": True})]
        assert found in ([quoted], [f"{local}@{domain}"]), f"{text!r} gives {found}"


def benign_lists(context):
    name, first, second = draw_name(context), draw_address(context), draw_address(context)
    for separator in (",", ", ", "; ", ",\r\n ", ", , "):
        assert_parsed(context, f"{first}{separator}{name} <{second}>,", [mailbox("", first), mailbox(name, second)])
    for text in ("", None, " ", ","):
        assert_parsed(context, text, [])


def benign_groups(context):
    team, name = draw_name(context), f"{context.marker()}, Ann"
    before, first, second, after = (draw_address(context) for _ in range(4))
    members = [mailbox("", first), mailbox(name, second)]
    text = f'{before}, {team}: {first}, "{name}" <{second}>;, {after}'
    assert_parsed(context, text, [mailbox("", before), {"name": team, "group": members}, mailbox("", after)])
    assert_parsed(context, text, [mailbox("", before), *members, mailbox("", after)], {"flatten": True})
    assert_parsed(context, f"{team}:;", [{"name": team, "group": []}])
    assert_parsed(context, f"{team}:;", [], {"flatten": True})


def benign_envelope(context):
    sender, *recipients = (draw_address(context) for _ in range(5))
    fields = {
        "from": f"{draw_name(context)} <{sender}>",
        "to": f'"Lee, Ann" <{recipients[0]}>, {recipients[1]}',
        "cc": f"Team: {recipients[2]};",
        "bcc": f"Bob {recipients[3]}",
    }
    envelope = context.call("envelope", fields)
    assert (envelope["from"], sorted(envelope["to"])) == (sender, sorted(recipients)), f"the envelope is {envelope}"
