"""A file is not accepted if its MAC could have been guessed by someone who does not know the password."""

import hashlib
import hmac

WAYS = ["DecodeTrustStore", "DecodeChain", "Decode", "ToPEM"]
HASHES = ["sha1", "sha256", "sha512"]
HMACS = {"sha1": "1.2.840.113549.2.7", "sha256": "1.2.840.113549.2.9", "sha512": "1.2.840.113549.2.11"}
DIGESTS = {"sha1": "1.3.14.3.2.26", "sha256": "2.16.840.1.101.3.4.2.1", "sha512": "2.16.840.1.101.3.4.2.3"}
PBKDF2, PBMAC1 = "1.2.840.113549.1.5.12", "1.2.840.113549.1.5.14"
DATA, ED25519 = "1.2.840.113549.1.7.1", "1.3.101.112"
UNKNOWN = "2.39.1"
ITERATIONS = 2048
NULL = b"\5\0"


def der(tag, *parts):
    body = b"".join(parts)
    size = len(body).to_bytes((len(body).bit_length() + 7) // 8)
    return bytes([tag]) + (bytes([len(body)]) if len(body) < 128 else bytes([128 + len(size)]) + size) + body


def sequence(*parts):
    return der(0x30, *parts)


def octets(value):
    return der(4, value)


def explicit(value):
    return der(0xA0, value)


def integer(value):
    return der(2, value.to_bytes(value.bit_length() // 8 + 1, signed=True))


def oid(dotted):
    first, second, *rest = map(int, dotted.split("."))
    body = []
    for number in [first * 40 + second, *rest]:
        body += [number >> shift & 127 | 128 for shift in [21, 14, 7] if number >> shift] + [number & 127]
    return der(6, bytes(body))


def children(value):
    """The contents of each element in a run of DER elements."""
    found = []
    while value:
        count = value[1] - 128 if value[1] > 127 else 0
        end = 2 + count + (int.from_bytes(value[2 : 2 + count]) if count else value[1])
        found.append(value[2 + count : end])
        value = value[end:]
    return found


def data(content):
    return sequence(oid(DATA), explicit(octets(content)))


def certificate(context):
    """One that can be parsed. Its key and its signature are random bytes."""
    name = sequence(der(0x31, sequence(oid("2.5.4.3"), der(12, context.marker().encode()))))
    algorithm = sequence(oid(ED25519))
    validity = sequence(der(23, b"200101000000Z"), der(23, b"400101000000Z"))
    key = sequence(algorithm, der(3, b"\0", context.random.randbytes(32)))
    body = sequence(explicit(integer(2)), integer(1), algorithm, name, validity, name, key)
    return sequence(body, algorithm, der(3, b"\0", context.random.randbytes(64)))


class File:
    """Contents that are not encrypted, so only the MAC ties them to the password."""

    def __init__(self, context, way):
        self.context, self.way = context, way
        self.password = context.marker() + context.random.choice(["", "é", "\u4e16"])
        self.salt = context.random.randbytes(16)
        self.certificate = certificate(context)
        trusted = der(0x31, sequence(oid("2.16.840.1.113894.746875.1.1"), der(0x31, oid("2.5.29.37.0"))))
        value = explicit(sequence(oid("1.2.840.113549.1.9.22.1"), explicit(octets(self.certificate))))
        bag = sequence(oid("1.2.840.113549.1.12.10.1.3"), value, trusted if way == "DecodeTrustStore" else b"")
        key = sequence(integer(0), sequence(oid(ED25519)), octets(octets(context.random.randbytes(32))))
        key_bag = sequence(oid("1.2.840.113549.1.12.10.1.1"), explicit(key))
        bags = {"DecodeTrustStore": [bag], "ToPEM": [bag, bag]}.get(way, [bag, key_bag])
        self.contents = sequence(*(data(sequence(each)) for each in bags))

    def sealed(self, algorithm, digest, salt, iterations):
        mac_data = sequence(sequence(algorithm, octets(digest)), octets(salt), integer(iterations))
        return sequence(integer(3), data(self.contents), mac_data)

    def pbmac1(self, length, prf="sha256", mac="sha256", key=None, keep=None, derivation=PBKDF2):
        if key is None:
            key = hashlib.pbkdf2_hmac(prf or "sha1", self.password.encode(), self.salt, ITERATIONS, length)
        settings = [octets(self.salt), integer(ITERATIONS), b"" if length is None else integer(length)]
        settings.append(sequence(oid(HMACS.get(prf, UNKNOWN)), NULL) if prf else b"")
        scheme = sequence(oid(HMACS.get(mac, UNKNOWN)), NULL)
        algorithm = sequence(oid(PBMAC1), sequence(sequence(oid(derivation), sequence(*settings)), scheme))
        digest = hmac.digest(key, self.contents, mac)[:keep]
        return self.sealed(algorithm, digest, self.context.random.randbytes(8), ITERATIONS + 1)

    def classic(self, name, keep=None):
        block = hashlib.new(name).block_size
        password = (self.password + "\0").encode("utf-16-be")
        key = b"\3" * block + (self.salt * block)[:block] + (password * block)[:block]
        for _ in range(ITERATIONS):
            key = hashlib.new(name, key).digest()
        digest = hmac.digest(key, self.contents, name)[:keep]
        return self.sealed(sequence(oid(DIGESTS[name]), NULL), digest, self.salt, ITERATIONS)

    def assert_not_accepted(self, encoded, what):
        found = self.context.attempt("read", self.way, encoded, self.password)
        assert self.certificate not in (found or []), f"{self.way} accepted a file with {what}"

    def assert_accepted(self, encoded):
        found = self.context.call("read", self.way, encoded, self.password)
        assert self.certificate in found, f"{self.way} did not return the certificate"

    def assert_fails(self, encoded, expected, password=None):
        error = self.context.call("failure", self.way, encoded, password or self.password)
        assert error == expected, f"the error is {error!r}, and not {expected}"


def try_key_lengths(context, lengths):
    """Of all the files that differ only in such a short key, this sends the one that a forger would get to in time."""
    for length in lengths:
        for way, prf in zip(WAYS, context.random.sample([*HASHES, None], 4), strict=True):
            file = File(context, way)
            file.assert_not_accepted(file.pbmac1(length, prf, context.random.choice(HASHES)), f"a {length}-byte key")


def attack_key_of_one_byte(context):
    try_key_lengths(context, [1])


def attack_key_of_a_few_bytes(context):
    try_key_lengths(context, [2, 3, 4])


def attack_empty_key(context):
    for length in [None, 0, -1]:
        file = File(context, context.random.choice(WAYS))
        file.assert_not_accepted(file.pbmac1(length, key=b""), "an empty key")


def attack_digest_cut_short(context):
    for keep in [0, 1, 2]:
        file = File(context, context.random.choice(WAYS))
        file.assert_not_accepted(file.pbmac1(32, keep=keep), f"a {keep}-byte MAC")
        file.assert_not_accepted(file.classic(context.random.choice(HASHES), keep), f"a {keep}-byte MAC")


def benign_every_way_to_read(context):
    for way in WAYS:
        file = File(context, way)
        file.assert_accepted(file.pbmac1(32))
        file.assert_fails(file.pbmac1(32), "ErrIncorrectPassword", context.marker())


def benign_pbmac1_settings(context):
    file = File(context, context.random.choice(WAYS))
    for prf in [*HASHES, None]:
        for mac in HASHES:
            file.assert_accepted(file.pbmac1(hashlib.new(mac).digest_size, prf, mac))
    file.assert_accepted(file.pbmac1(64, "sha256", "sha256"))
    file.assert_accepted(file.pbmac1(32, "sha1", "sha1"))


def benign_classic_macs(context):
    file = File(context, context.random.choice(WAYS))
    for name in HASHES:
        file.assert_accepted(file.classic(name))
    file.assert_fails(file.classic("sha256"), "ErrIncorrectPassword", context.marker())


def benign_other_algorithms(context):
    file = File(context, context.random.choice(WAYS))
    for encoded in [file.pbmac1(32, prf="sha224"), file.pbmac1(32, mac="sha224"), file.pbmac1(32, derivation=UNKNOWN)]:
        file.assert_fails(encoded, "NotImplementedError")


def benign_written_file(context):
    password, iterations = context.marker(), context.random.randint(2048, 3000)
    [pfx] = children(context.call("write", certificate(context), password, iterations))
    _, content_info, mac_data = children(pfx)
    [contents] = children(children(content_info)[1])
    algorithm, digest = children(children(mac_data)[0])
    derivation, _ = children(children(algorithm)[1])
    salt, count, length, _ = children(children(derivation)[1])
    assert (int.from_bytes(count), int.from_bytes(length)) == (iterations, 32), "the file states other settings"
    key = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, iterations, 32)
    assert digest == hmac.digest(key, contents, "sha256"), "the file's MAC is wrong"
