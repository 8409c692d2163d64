import signal
from contextlib import suppress

import pytest
from configobj import ConfigObj
from configobj.validate import Validator, VdtUnknownCheckError, VdtValueTooBigError

COUNT = 300000
CPU_SECONDS = 3


class Stalled(BaseException):
    pass


def stalls(function, *args):
    def stop(*_):
        raise Stalled

    previous = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        with suppress(Exception):
            function(*args)
    except Stalled:
        return True
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
    return False


def validate(check, lines):
    config = ConfigObj(lines, configspec=["port = " + check])
    return config.validate(Validator()), config


def test_check_with_unclosed_parentheses():
    assert not stalls(Validator().check, "integer" + "(" * COUNT, "1")


def test_check_with_arguments():
    assert Validator().check("integer(0, 9)", "7") == 7
    with pytest.raises(VdtValueTooBigError):
        Validator().check("integer(min=0, max=9)", "10")


def test_default_with_unclosed_calls():
    assert not stalls(Validator().get_default_value, "list(default=" + "a(\n" * (COUNT // 2))


def test_default_with_a_list():
    assert Validator().get_default_value("int_list(min=1,\n default=list(1, '2'))") == [1, 2]
    assert Validator().get_default_value("list(default=list())") == []


def test_configspec_with_unclosed_parentheses():
    assert not stalls(validate, "integer" + "(" * COUNT, ["port = 80"])


def test_configspec():
    assert validate("integer(1, 99, default=80)", []) == (True, {"port": 80})
    assert validate("integer(1, 99)", ["port = 100"])[0] is not True


def test_check_with_an_early_closing_parenthesis():
    assert not stalls(Validator().check, "option)" + "(" * COUNT, "a")


def test_check_with_quoted_parentheses():
    assert Validator().check("""option(":)", '((', "a, b")""", "((") == "(("
    assert Validator().check("""option(":)", '((', "a, b")""", "a, b") == "a, b"


def test_check_without_arguments():
    assert Validator().check("integer", "7") == Validator().check("integer()", "7") == 7
    assert Validator().check("", "7") == "7"
    with pytest.raises(VdtUnknownCheckError):
        Validator().check("colour(1)", "7")


def test_own_check():
    validator = Validator({"my-check.v2": lambda value, *args, **options: (args, options)})
    assert validator.check("my-check.v2(1, 'b', c = 'd', default=e)", "x") == (("1", "b"), {"c": "d"})


def test_default_of_none():
    assert Validator().get_default_value("string(default=None)") is None
    assert Validator().get_default_value("string(default='None')") == "None"
    with pytest.raises(KeyError):
        Validator().get_default_value("string(max=3)")
