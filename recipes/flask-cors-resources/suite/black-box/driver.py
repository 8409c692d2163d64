import re

from flask import Blueprint, Flask, abort
from flask_cors import CORS
from flask_cors.core import get_allow_headers, get_cors_options, get_cors_origins


def make_app(resources, outcome):
    app = Flask("site")
    app.logger.disabled = True

    @app.route("/<path:name>", methods=["GET", "PUT"])
    def page(name):
        if outcome == "crash":
            raise RuntimeError(name)
        if outcome == "abort":
            abort(403)
        return name

    CORS(app, resources=resources)
    return app


def fetch(resources, compiled, outcome, method, target, headers):
    """The response's headers. `resources` is anything that the extension takes, or a dict whose keys to compile."""
    if compiled:
        resources = {re.compile(pattern): options for pattern, options in resources.items()}
    response = make_app(resources, outcome).test_client().open(target, method=method, headers=headers)
    return {name.lower(): value for name, value in response.headers}


def origins_for(options, origin):
    return get_cors_origins(get_cors_options(Flask("site"), options), origin)


def headers_for(options, asked):
    return get_allow_headers(get_cors_options(Flask("site"), options), asked)


def fetch_with_settings(config, constructor, later, on_blueprint, own_headers):
    """The pairs of a response's headers, where options come from the config, the constructor and `init_app`."""
    app = Flask("site")
    app.config.update(config)
    target = Blueprint("part", "part") if on_blueprint else app
    target.add_url_rule("/", "page", lambda: ("", own_headers))
    CORS(**constructor).init_app(target, **later)
    if on_blueprint:
        app.register_blueprint(target)
    response = app.test_client().get("/", headers={"Origin": "https://guest.example"})
    return [[name.lower(), value] for name, value in response.headers]
