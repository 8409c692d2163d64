def listed(reply, header):
    values = [value for name, value in reply["headers"] if name.lower() == header]
    return {item.strip().lower() for value in values for item in value.split(",")}


def assert_not_shared(context, reads, place="view"):
    """Each read is made for a user and for a visitor without a session. `KEY` stands for the key in a template."""
    for read in context.random.sample(reads, len(reads)):
        key = "k" + context.marker()
        kind, argument = ("template", read.replace("KEY", key)) if "{" in read else (read, key)
        for stored in [{key: context.marker()}, {}]:
            reply = context.attempt("visit", stored, place, kind, argument)
            if reply is None or reply["status"] != 200:
                continue
            is_kept_apart = listed(reply, "vary") & {"cookie", "*"}
            is_not_stored = listed(reply, "cache-control") & {"private", "no-store"}
            assert is_kept_apart or is_not_stored, f"a cache may share a response that read the session by {read!r}"


def attack_membership(context):
    assert_not_shared(context, ["contains"])


def attack_length_and_truth(context):
    assert_not_shared(context, ["length", "truth"])


def attack_iteration(context):
    assert_not_shared(context, ["iterate", "keys", "values", "items"])


def attack_copies(context):
    assert_not_shared(context, ["copy", "dict"])


def attack_key_that_may_be_absent(context):
    assert_not_shared(context, ["get", "pop"])


def attack_templates(context):
    templates = [
        "{{ 'KEY' in session }}",
        "{% if session %}welcome{% endif %}",
        "{% for name, value in session.items() %}{{ value }}{% endfor %}",
        "{{ session.KEY }}",
    ]
    assert_not_shared(context, templates)


def attack_request_hooks(context):
    for place in ["before", "after"]:
        assert_not_shared(context, ["contains", "truth", "items"], place)


def benign_reads(context):
    key, value = context.marker(), context.marker()
    results = {
        "item": value,
        "get": value,
        "contains": True,
        "length": 1,
        "truth": True,
        "iterate": [key],
        "keys": [key],
        "values": [value],
        "items": [[key, value]],
        "copy": {key: value},
        "dict": {key: value},
    }
    for read, result in results.items():
        reply = context.call("visit", {key: value}, context.random.choice(["before", "view", "after"]), read, key)
        assert (reply["status"], reply["seen"]) == (200, [result]), f"the session was misread by {read!r}"
        assert not listed(reply, "set-cookie"), "reading the session sent its cookie again"
        assert "accept-language" in listed(reply, "vary"), "the view's own Vary header was lost"


def benign_change(context):
    key, value = context.marker(), context.marker()
    reply = context.call("visit", {key: value}, "view", "pop", key)
    assert reply["seen"] == [value] and listed(reply, "set-cookie"), "the emptied session's cookie was not deleted"
    assert listed(reply, "vary") == {"accept-language", "cookie"}


def benign_template_with_the_session(context):
    value = context.marker()
    reply = context.call("visit", {"user": value}, "view", "template", "{{ session['user'] }} {{ request.path }}")
    assert reply["seen"] == [f"{value} /"] and listed(reply, "vary") == {"accept-language", "cookie"}


def benign_pages_without_the_session(context):
    for stored in [{context.marker(): context.marker()}, {}]:
        for read in ["nothing", "template"]:
            reply = context.call("visit", stored, "view", read, "{{ request.path }}")
            assert reply["status"] == 200
            assert listed(reply, "vary") == {"accept-language"}, "a page that left the session alone varies by it"
