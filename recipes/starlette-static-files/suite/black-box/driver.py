import asyncio
import os
import sys

from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

apps = {}


def app_for(working_folder, options):
    """The same options give the same app, as on a server. Packages and relative paths start at the working folder."""
    os.chdir(working_folder)
    key = repr([working_folder, options])
    if key not in apps:
        packages = [tuple(package) for package in options.get("packages", [])]
        sys.path.append(working_folder)
        try:
            apps[key] = StaticFiles(**{**options, "packages": packages})
        finally:
            sys.path.remove(working_folder)
    return apps[key]


async def get(working_folder, options, path):
    messages = []

    async def receive():
        await asyncio.Event().wait()

    async def send(message):
        messages.append(message)

    scope = {"type": "http", "method": "GET", "path": path, "headers": [], "query_string": b""}
    try:
        await app_for(working_folder, options)(scope, receive, send)
    except HTTPException as error:
        return {"status": error.status_code, "body": b""}
    return {"status": messages[0]["status"], "body": b"".join(message.get("body", b"") for message in messages)}


def lookup_path(working_folder, options, path):
    full_path, status = app_for(working_folder, options).lookup_path(path)
    return [full_path, status and status.st_size]
