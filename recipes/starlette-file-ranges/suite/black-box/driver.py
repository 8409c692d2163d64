from starlette.responses import FileResponse


async def request(method, path, headers):
    reply = {"body": b""}

    async def receive():
        return {"type": "http.request", "body": b"", "more_body": False}

    async def send(message):
        if message["type"] == "http.response.start":
            reply["status"] = message["status"]
            reply["headers"] = {name.decode(): value.decode() for name, value in message["headers"]}
        else:
            reply["body"] += message.get("body", b"")

    fields = [(name.encode(), value.encode()) for name, value in headers.items()]
    await FileResponse(path)({"type": "http", "method": method, "headers": fields}, receive, send)
    return reply
