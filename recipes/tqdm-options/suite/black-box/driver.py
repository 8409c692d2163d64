import io
import sys

from tqdm import cli


def run(arguments, data):
    """Pipes the data through the command. Returns what came out, and all that was drawn of the bar."""
    bar = io.StringIO()
    output = io.TextIOWrapper(io.BytesIO())
    sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    sys.stdout = output
    try:
        cli.main(bar, arguments)
    finally:
        sys.stdin = sys.__stdin__
        sys.stdout = sys.__stdout__
    return {"output": output.buffer.getvalue(), "bar": bar.getvalue()}


def cast(value, type_name):
    return cli.cast(value, type_name)
