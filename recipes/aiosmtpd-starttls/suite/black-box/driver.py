import asyncio
import select
import socket
import ssl
import threading

from aiosmtpd.smtp import SMTP

PATIENCE_SECONDS = 10


def tls_context(protocol):
    """Both ends are in this process, so a cipher that needs no certificate will do."""
    context = ssl.SSLContext(protocol)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("AECDH:@SECLEVEL=0")
    return context


class Recorder:
    def __init__(self):
        self.seen = []

    def note(self, session, command, text):
        self.seen.append({"command": command, "text": text, "tls": session.ssl is not None})

    async def handle_NOOP(self, server, session, envelope, arg):
        self.note(session, "NOOP", arg or "")
        return f"250 {arg}"

    async def handle_DATA(self, server, session, envelope):
        parts = [session.host_name, session.peer[0], envelope.mail_from, *envelope.rcpt_tos, envelope.content.decode()]
        self.note(session, "DATA", " ".join(parts))
        return "250 OK"


class RecorderWithHook(Recorder):
    def __init__(self, verdict):
        super().__init__()
        self.verdict = verdict

    def handle_STARTTLS(self, server, session, envelope):
        self.note(session, "STARTTLS", " ".join(sorted({"cipher", "peercert"} & set(session.ssl))))
        return self.verdict


def read_reply(connection):
    """The last line of a reply. It is read a byte at a time, so that nothing after it is taken."""
    line = b""
    while not line.endswith(b"\n"):
        byte = connection.recv(1)
        if not byte:
            raise ConnectionError("the server closed the connection")
        line += byte
    return read_reply(connection) if line[3:4] == b"-" else line.decode("latin-1").rstrip()


def await_greeting(connection, has_crashed):
    """Gives up early on a server that raised an error instead of greeting."""
    for _ in range(PATIENCE_SECONDS * 5):
        if select.select([connection], [], [], 0.2)[0]:
            return read_reply(connection)
        if has_crashed.is_set():
            break
    raise ConnectionError("the server sent no greeting")


def play_client(address, plain, encrypted, has_crashed):
    replies = {"plain": [], "encrypted": []}
    connection = socket.create_connection(address, PATIENCE_SECONDS)
    try:
        replies["plain"].append(await_greeting(connection, has_crashed))
        for text, count in plain:
            connection.sendall(text.encode())
            for _ in range(count):
                replies["plain"].append(read_reply(connection))
        if replies["plain"][-1].startswith("220"):
            connection = tls_context(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(connection)
            connection.sendall(encrypted.encode())
            while not "".join(replies["encrypted"][-1:]).startswith("221"):
                replies["encrypted"].append(read_reply(connection))
    except OSError:
        pass
    finally:
        connection.close()
    return replies


async def serve(plain, encrypted, options):
    loop = asyncio.get_running_loop()
    has_crashed = threading.Event()
    loop.set_exception_handler(lambda loop, details: has_crashed.set())
    handler = RecorderWithHook(options["hook"]) if "hook" in options else Recorder()
    context = tls_context(ssl.PROTOCOL_TLS_SERVER) if options.get("tls", True) else None
    required = options.get("required", False)

    def protocol():
        return SMTP(handler, hostname="localhost", tls_context=context, require_starttls=required, loop=loop)

    server = await loop.create_server(protocol, "127.0.0.1", 0)
    try:
        address = server.sockets[0].getsockname()
        replies = await loop.run_in_executor(None, play_client, address, plain, encrypted, has_crashed)
    finally:
        server.close()
    return {**replies, "seen": handler.seen}


def converse(plain, encrypted, options):
    """Starts a server on the loopback, and talks to it.

    `plain` holds pairs of a text to send and a number of replies to read. If the last reply is a 220, the client starts
    TLS, sends `encrypted`, and reads until the server says goodbye.
    """
    return asyncio.run(serve(plain, encrypted, options))
