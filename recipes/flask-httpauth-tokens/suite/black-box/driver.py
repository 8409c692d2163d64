from flask import Flask
from flask_httpauth import HTTPBasicAuth, HTTPTokenAuth, MultiAuth


def visit(users, setup, headers):
    """Requests a guarded page of a site whose `users` are pairs of name and stored token."""
    tokens = HTTPTokenAuth(**setup.get("options", {}))
    basic = HTTPBasicAuth()
    basic.verify_password(lambda name, password: name if name and [name, password] == setup.get("account") else None)

    def find_user(token):
        return next((name for name, stored in users if stored == token), None)

    async def find_user_later(token):
        return find_user(token)

    tokens.verify_token(find_user_later if setup.get("is_async") else find_user)
    tokens.get_user_roles(lambda user: "staff")
    guards = {"alone": tokens, "main": MultiAuth(tokens, basic), "additional": MultiAuth(basic, tokens)}
    guard = guards[setup.get("place", "alone")]
    app = Flask("site")
    app.logger.disabled = True

    @app.route("/")
    @guard.login_required(**setup.get("route", {}))
    def page():
        return {"user": guard.current_user() or None}

    response = app.test_client().get("/", headers=headers)
    return {"status": response.status_code, "page": response.get_json(silent=True)}
