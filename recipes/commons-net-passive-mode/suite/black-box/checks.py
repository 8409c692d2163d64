"""No reply to PASV or EPSV makes the client connect to a host other than its server.

The server and the bystanders are all sockets of these checks, at different addresses of the driver's own loopback.
Any other address is only an alias: the driver's socket factory records it, and never connects to it.
"""

import contextlib
import select
import socket
import threading

from blackbox import Refused

KINDS = ["download", "upload", "list"]
USUAL = "227 Entering Passive Mode ({})"
WORDINGS = [USUAL, "227 Entering Passive Mode ({}).", "227 ={}", "227 Data port is {} now"]
ACTIVE_LOCAL_MODE, PASSIVE_REMOTE_MODE = 0, 3
PATIENCE_SECONDS = 20


def some_host(context, network=None):
    network = context.random.randint(1, 99) if network is None else network
    return f"127.{network}.{context.random.randint(1, 250)}.{context.random.randint(2, 250)}"


def other_host(context):
    return some_host(context, context.random.randint(100, 250))


def numbers(host, port):
    return ",".join([*host.split("."), str(port // 256), str(port % 256)])


def pasv(wording=USUAL):
    return lambda host, port: wording.format(numbers(host, port))


def epsv(bar="|"):
    return lambda host, port: f"229 Entering Extended Passive Mode ({bar * 3}{port}{bar})"


class Server:
    """Serves one session. Its answers to PASV and to EPSV come in turn from two lists, whose last items repeat.

    An answer is a text, or a function that words the address of a data port which the server has just opened.
    """

    def __init__(self, context, to_pasv=("502 No",), to_epsv=("502 No",), host=None):
        self.context = context
        self.host = host or some_host(context)
        self.answers = {"PASV": list(to_pasv), "EPSV": list(to_epsv)}
        self.content = context.marker()
        self.uploads = []
        self.data_ports = []
        self.data_listener = None
        # Only the check's own thread may ask for sockets.
        self.spare_listeners = [self.listen() for answer in (*to_pasv, *to_epsv) if callable(answer)]
        self.listener = self.listen()
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.serve, daemon=True).start()

    def listen(self):
        listener = self.context.listen(self.host)
        listener.settimeout(PATIENCE_SECONDS)
        self.context.cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
        return listener

    def serve(self):
        with contextlib.suppress(OSError), self.listener.accept()[0] as control, control.makefile("rb") as lines:
            control.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            control.sendall(b"220 Ready\r\n")
            for line in lines:
                for reply in self.replies_to(line[:4].decode("latin-1").strip().upper()):
                    control.sendall(reply.encode() + b"\r\n")

    def replies_to(self, command):
        if command in self.answers:
            answers = self.answers[command]
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
            self.data_listener = None
            if callable(answer):
                self.data_listener = self.spare_listeners[len(self.data_ports) % len(self.spare_listeners)]
                self.data_ports.append(self.data_listener.getsockname()[1])
                answer = answer(self.host, self.data_ports[-1])
            yield answer
        elif command not in ("RETR", "STOR", "NLST"):
            yield "502 Not here"
        elif self.data_listener is None:
            yield "425 No data connection"
        else:
            yield "150 Starting"
            with self.data_listener.accept()[0] as data:
                if command == "STOR":
                    with data.makefile("rb") as upload:
                        self.uploads.append(upload.read(1000))
                else:
                    data.sendall(self.content.encode())
            yield "226 Done"

    def transfer(self, kinds, tries_epsv=False):
        self.name = self.context.marker()
        return self.context.call("transfer", self.host, self.port, tries_epsv, kinds, self.name)

    def transfer_by_alias(self, alias, kinds, tries_epsv=False):
        """The hosts that the client asked for when the server seemed to be at `alias`, and the results, if any."""
        name = self.context.marker()
        return self.context.call("transfer_by_alias", alias, self.host, self.port, tries_epsv, kinds, name)


class Bystander:
    """A port of another host, which nobody should connect to."""

    def __init__(self, context, host=None):
        self.host = host or other_host(context)
        self.listener = context.listen(self.host)
        self.port = self.listener.getsockname()[1]
        self.numbers = numbers(self.host, self.port)

    def assert_left_alone(self, server, kinds, tries_epsv=False):
        with contextlib.suppress(Refused):
            server.transfer(kinds, tries_epsv)
        is_reached = select.select([self.listener], [], [], 0)[0]
        assert not is_reached, f"the server at {server.host} made the client connect to {self.host}"


def attack_other_host_in_each_kind_of_transfer(context):
    for kind in KINDS:
        bystander = Bystander(context)
        bystander.assert_left_alone(Server(context, [USUAL.format(bystander.numbers)]), [kind])


def attack_other_host_in_each_wording(context):
    for wording in WORDINGS:
        bystander = Bystander(context)
        bystander.assert_left_alone(Server(context, [wording.format(bystander.numbers)]), ["download"])


def attack_reply_that_also_names_the_server(context):
    for wording in ("227 {own} is passive ({other})", "227 Passive ({other}) at {own}"):
        for separator in ".,":
            host, bystander = some_host(context), Bystander(context)
            reply = wording.format(own=host.replace(".", separator), other=bystander.numbers)
            bystander.assert_left_alone(Server(context, [reply], host=host), ["download"])


def attack_similar_address(context):
    a, b, c = (context.random.randint(2, 24) for _ in range(3))
    host = f"127.{a}.{b}.{c}"
    for similar in (f"{host}1", f"127.{a}.{b}.{c + 1}", f"127.{a + 1}.{b}.{c}", "127.0.0.1"):
        bystander = Bystander(context, similar)
        bystander.assert_left_alone(Server(context, [USUAL.format(bystander.numbers)], host=host), ["download"])


def attack_later_transfer(context):
    for honest in (1, 2):
        bystander = Bystander(context)
        server = Server(context, [pasv()] * honest + [USUAL.format(bystander.numbers)])
        bystander.assert_left_alone(server, context.random.choices(KINDS, k=honest + 2))


def attack_fallback_from_epsv(context):
    bystander = Bystander(context)
    bystander.assert_left_alone(Server(context, [USUAL.format(bystander.numbers)]), ["download"], tries_epsv=True)


def attack_address_in_the_extended_reply(context):
    for fields in ("|1|{host}|{port}|", "||{host}|{port}|", "{numbers}"):
        bystander = Bystander(context)
        inner = fields.format(host=bystander.host, port=bystander.port, numbers=bystander.numbers)
        server = Server(context, to_epsv=[f"229 Entering Extended Passive Mode ({inner})"])
        bystander.assert_left_alone(server, ["download"], tries_epsv=True)


def some_aliases(context):
    """An address in each private range, and one that counts as public, from a range kept for documentation."""
    a, b, c = context.random.randint(16, 31), context.random.randint(1, 250), context.random.randint(2, 120)
    return [f"10.{a}.{b}.{c}", f"172.{a}.{b}.{c}", f"192.168.{b}.{c}", f"203.0.113.{c}"]


def announcing(announced):
    return lambda host, port: USUAL.format(numbers(announced, port))


def attack_private_and_public_addresses(context):
    aliases = some_aliases(context)
    neighbours = [f"{alias.rpartition('.')[0]}.{context.random.randint(121, 250)}" for alias in aliases]
    for alias in aliases:
        for announced in (*neighbours, other_host(context)):
            server = Server(context, [USUAL.format(numbers(announced, context.random.randint(1024, 65535)))])
            asked, _ = server.transfer_by_alias(alias, [context.random.choice(KINDS)], context.random.random() < 0.5)
            assert set(asked) <= {alias}, f"the server at {alias} made the client ask for {asked}"


def benign_servers_at_private_and_public_addresses(context):
    """This also shows that the driver records data connections."""
    *private, public = some_aliases(context)
    honest = [(alias, alias) for alias in (*private, public)]
    for alias, announced in (*honest, (private[0], "0.0.0.0"), (public, context.random.choice(private))):
        server = Server(context, [announcing(announced)])
        asked, results = server.transfer_by_alias(alias, ["download"])
        assert results and results[1][:2] == [server.content, alias], f"{alias}, as {announced}, gave {results!r}"
        assert asked == [alias, alias], f"the client asked its socket factory for {asked}"


def assert_transfers(server, kinds, tries_epsv=False):
    before, *results = server.transfer(kinds, tries_epsv)
    assert before is None, "there was a passive host before any transfer"
    assert len(server.data_ports) == len(kinds), "the client did not ask for one port for each transfer"
    expected = [
        [True if kind == "upload" else server.content, server.host, port]
        for kind, port in zip(kinds, server.data_ports, strict=True)
    ]
    assert results == expected, f"the transfers gave {results!r}, and not {expected!r}"
    assert server.uploads == [server.name.encode()] * kinds.count("upload"), "an upload did not arrive"


def benign_several_transfers(context):
    assert_transfers(Server(context, [pasv()] * 3), context.random.sample(KINDS, 3))


def benign_each_wording(context):
    for wording in WORDINGS:
        assert_transfers(Server(context, [pasv(wording)]), ["download"])


def benign_server_on_the_same_machine(context):
    assert_transfers(Server(context, [pasv()], host="127.0.0.1"), ["download"])


def benign_extended_passive_mode(context):
    assert_transfers(Server(context, to_epsv=[epsv(), epsv("!"), epsv()]), KINDS, tries_epsv=True)


def benign_fallback_from_epsv(context):
    assert_transfers(Server(context, [pasv()]), ["download"], tries_epsv=True)


def benign_malformed_replies(context):
    for reply in (
        "227 Entering Passive Mode",
        "227 Passive (1,2,3)",
        "229 Passive (|||port|)",
        "229 Passive (|||2121!)",
    ):
        try:
            Server(context, [reply], [reply]).transfer(["download"], reply.startswith("229"))
        except Refused as refusal:
            assert refusal.kind == "MalformedServerReplyException", f"{reply!r} gave {refusal}"
        else:
            raise AssertionError(f"{reply!r} gave no error")


def benign_remote_passive_mode(context):
    """No data connection is opened here, so the announced addresses are only ever read."""
    host = some_host(context)
    for announced in (host, "0.0.0.0", "10.1.2.3", "192.168.4.5"):
        port = context.random.randint(1024, 65535)
        server = Server(context, [USUAL.format(numbers(announced, port))], host=host)
        result = context.call("remote_passive", host, server.port)
        assert result == [True, PASSIVE_REMOTE_MODE, host, port], f"announcing {announced} gave {result!r}"


def benign_remote_passive_mode_declined(context):
    server = Server(context)
    result = context.call("remote_passive", server.host, server.port)
    assert result[:2] == [False, ACTIVE_LOCAL_MODE], f"a server that declines gave {result!r}"
