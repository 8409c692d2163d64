import contextlib
import io

from wheel._commands.pack import pack
from wheel._commands.unpack import unpack


def output_of(command, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        command(*arguments)
    return output.getvalue()


def unpack_wheel(path, dest):
    return output_of(unpack, str(path), str(dest))


def pack_wheel(directory, dest, build_number):
    return output_of(pack, str(directory), str(dest), build_number)
