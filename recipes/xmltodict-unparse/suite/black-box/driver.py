import io
from urllib.parse import unquote

import xmltodict


def unparse(data, options):
    """`options` are those of `unparse`, with `decode_keys` for a preprocessor and `to_stream` for an output."""
    options = dict(options)
    if options.pop("decode_keys", False):
        options["preprocessor"] = lambda key, value: (unquote(key), value)
    if options.pop("to_stream", False):
        stream = io.StringIO()
        xmltodict.unparse(data, output=stream, **options)
        return stream.getvalue()
    return xmltodict.unparse(data, **options)
