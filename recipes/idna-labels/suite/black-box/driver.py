import idna
import idna.codec


def encode(name, uts46):
    return idna.encode(name, uts46=uts46)


def decode(name):
    return idna.decode(name)


def encode_by_codec(name):
    return idna.codec.Codec().encode(name)[0]


def alabel(label):
    return idna.alabel(label)


def ulabel(label):
    return idna.ulabel(label)


def check_label(label):
    return idna.check_label(label)
