from flask import Flask, render_template_string, session

READS = {
    "nothing": lambda key: None,
    "item": lambda key: session[key],
    "get": lambda key: session.get(key),
    "pop": lambda key: session.pop(key, None),
    "contains": lambda key: key in session,
    "length": lambda key: len(session),
    "truth": lambda key: bool(session),
    "iterate": lambda key: [name for name in session],
    "keys": lambda key: [name for name in session.keys()],
    "values": lambda key: [value for value in session.values()],
    "items": lambda key: [pair for pair in session.items()],
    "copy": lambda key: dict(session.copy()),
    "dict": lambda key: dict(session),
    "template": render_template_string,
}


def visit(stored, place, read, argument):
    """Stores a session in one request. In the next, reads it in the view, or in a hook `before` or `after` it."""
    app = Flask("site")
    app.secret_key = "a secret for this driver"
    seen = []

    def look(here):
        if here == place:
            seen.append(READS[read](argument))

    @app.post("/")
    def store():
        session.update(stored)
        return ""

    @app.get("/")
    def page():
        look("view")
        return "", {"Vary": "Accept-Language"}

    @app.before_request
    def before():
        look("before")

    @app.after_request
    def after(response):
        look("after")
        return response

    client = app.test_client()
    wanted, place = place, None
    if stored:
        client.post("/")
    place = wanted
    response = client.get("/")
    return {"status": response.status_code, "seen": seen, "headers": [list(header) for header in response.headers]}
