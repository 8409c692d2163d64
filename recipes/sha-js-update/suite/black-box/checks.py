"""A digest depends on every byte of every input that `update` accepted."""

import hashlib

ALGORITHMS = ["sha1", "sha224", "sha256", "sha384", "sha512"]
WIDE_TYPES = ["Uint16Array", "Int16Array", "Uint32Array", "Int32Array", "Float32Array", "Float64Array", "BigInt64Array"]
#: A view's size and its start are multiples of this, which suits every type.
VIEW_BYTES = 16


def value(content, encoding=None):
    return {"value": content, "encoding": encoding} if encoding else {"value": content}


def view(context, type_name, content):
    """A view of the content, in the middle of a larger memory."""
    memory = letters(context, VIEW_BYTES) + content + letters(context, VIEW_BYTES)
    return {"type": type_name, "memory": memory, "start": VIEW_BYTES, "size": len(content)}


def letters(context, count):
    """As a part of a floating-point number, a letter never makes it NaN."""
    return bytes(context.random.choices(b"abcdefghijklmnopqrstuvwxyz", k=count))


def assert_all_differ(context, messages):
    """A message is a list of inputs. One that is refused collides with nothing."""
    for algorithm in ALGORITHMS:
        digests = []
        for inputs in messages:
            digest = context.attempt("digest", algorithm, inputs)
            assert digest is None or digest not in digests, "two different messages have the same digest"
            digests.append(digest)


def assert_read_as(context, inputs, content):
    for algorithm in ALGORITHMS:
        expected = hashlib.new(algorithm, content).hexdigest()
        assert context.call("digest", algorithm, inputs) == expected, f"the digest is not that of {content!r}"


def assert_every_byte_counts(context, type_name):
    """The views differ in one byte of their content, or in which part of one memory they show."""
    original = view(context, type_name, letters(context, VIEW_BYTES))
    messages = [[original], [{**original, "start": 0}]]
    for position in (0, 1, 7, VIEW_BYTES - 1):
        memory = bytearray(original["memory"])
        memory[VIEW_BYTES + position] ^= 1
        messages.append([{**original, "memory": memory}])
    assert_all_differ(context, messages)


def assert_numbers_are_not_cut_to_bytes(context, wrap):
    """`wrap` puts a list of numbers into an input. The lists differ only in what does not fit in a byte."""
    word = context.marker()
    messages = [[value(word)]]
    for excess in (0x100, 0x200, -0x100, 0.5):
        messages.append([value(wrap([byte + excess for byte in word.encode()]))])
    assert_all_differ(context, messages)


def indexed(numbers):
    return {"length": len(numbers), **dict(enumerate(numbers))}


def view_fields(numbers):
    return {"buffer": numbers, "byteOffset": 0, "byteLength": len(numbers)}


def attack_made_up_length(context):
    """Whatever the object counts as, the input before it and the input after it still have to count."""
    secret = context.marker()
    other_secret = secret.upper()
    tail = context.marker()
    for length in (-len(secret), -1, str(-len(secret)), context.marker()):
        odd = value({"length": length})
        messages = [[value(tail)], [value(secret), odd, value(tail.upper())]]
        messages += [[value(start), odd, value(tail)] for start in (secret, other_secret)]
        assert_all_differ(context, messages)


def attack_lists_of_values_that_are_not_bytes(context):
    assert_numbers_are_not_cut_to_bytes(context, list)
    assert_numbers_are_not_cut_to_bytes(context, indexed)
    word = context.marker()
    assert_all_differ(context, [[value([word])], [value([word.upper()])]])


def attack_objects_with_the_fields_of_a_view_or_a_buffer(context):
    assert_numbers_are_not_cut_to_bytes(context, view_fields)
    assert_numbers_are_not_cut_to_bytes(context, lambda numbers: {**view_fields(numbers), **indexed(numbers)})
    assert_numbers_are_not_cut_to_bytes(context, lambda numbers: {"type": "Buffer", "data": numbers})
    assert_numbers_are_not_cut_to_bytes(context, lambda numbers: {"_isBuffer": True, **indexed(numbers)})


def attack_wide_elements(context):
    for type_name in WIDE_TYPES:
        assert_every_byte_counts(context, type_name)


def attack_memory_without_elements(context):
    assert_every_byte_counts(context, "DataView")
    assert_every_byte_counts(context, "ArrayBuffer")


def benign_empty_inputs_between_others(context):
    secret = context.marker()
    tail = context.marker()
    empty = [value(b""), value(""), view(context, "Uint8Array", b"")]
    assert_read_as(context, [value(secret), *empty, value(tail)], (secret + tail).encode())


def benign_parts_of_a_larger_memory(context):
    for type_name in ("Uint8Array", "Buffer"):
        for content in (letters(context, VIEW_BYTES), context.random.randbytes(VIEW_BYTES) + b"\0\xff"):
            assert_read_as(context, [view(context, type_name, content)], content)


def benign_text(context):
    word = context.marker()
    for text in (word, word.upper(), f"{word}\u00e9\u0161", '{"length": -3}'):
        assert_read_as(context, [value(text)], text.encode())
    inputs = [value(word.encode().hex(), "hex"), value("\u00e9", "latin1"), value(word, "utf16le")]
    assert_read_as(context, inputs, word.encode() + b"\xe9" + word.encode("utf-16-le"))


def benign_inputs_that_cross_the_end_of_a_block(context):
    parts = [context.random.randbytes(size) for size in (63, 1, 65, 200, 127)]
    assert_read_as(context, [value(part) for part in parts], b"".join(parts))
