"""Test the values of command-line options."""

import sys
from contextlib import suppress
from io import BytesIO, StringIO

from pytest import fixture, raises
from tqdm.cli import TqdmTypeError, cast, main

# Each makes a folder called "marker". The second needs no builtins.
EXPRESSIONS = [
    "__import__('os').mkdir('marker')",
    "[c.__init__.__globals__['mkdir']('marker') for c in ().__class__.__base__.__subclasses__()"
    " if c.__name__=='_wrap_close']",
]
SPELLINGS = ["{e}", '{v}"+{e}+"', "{v}'+{e}+'", '{v}",{e})#', '{v}\\"+{e})#', '{v}\\"+{e}#', '{v}"\n+{e}+"']


@fixture
def run(monkeypatch, capsysbinary, tmp_path):
    monkeypatch.chdir(tmp_path)

    def inner(*argv, data=b"a\nb\nc\n"):
        monkeypatch.setattr(sys, "stdin", BytesIO(data))
        bar = StringIO()
        main(bar, list(argv))
        assert capsysbinary.readouterr().out == data
        return bar.getvalue().split("\r")[-1].strip()

    return inner


@fixture
def is_executed(run, tmp_path):
    def inner(option, ordinary):
        for expression in EXPRESSIONS:
            for spelling in SPELLINGS:
                value = spelling.format(v=ordinary, e=expression)
                for argv in ([option, value], [f"{option}={value}"]):
                    with suppress(Exception, SystemExit):
                        run(*argv)
        return (tmp_path / "marker").exists()

    return inner


def test_text_with_expression(is_executed):
    assert not is_executed("--desc", "copy")
    assert not is_executed("--unit", "row")
    assert not is_executed("--ascii", "123#")


def test_text(run):
    assert run("--desc", "Ann's files (1+1)").startswith("Ann's files (1+1): 3it")
    assert run("--unit=row").startswith("3row")
    assert run("--desc", "007", "--bar_format", "{desc}/{n}") == "007/3"


def test_integer_with_expression(is_executed):
    assert not is_executed("--ncols", "60")


def test_integer(run):
    assert len(run("--ncols", "60", "--total", "3", "--ascii")) == 60


def test_float_with_expression(is_executed):
    assert not is_executed("--mininterval", "0.5")


def test_float(run):
    assert run("--mininterval=0.5", "--unit_divisor=1e3", "--bar_format={unit_divisor}") == "1000.0"


def test_either_type_with_expression(is_executed):
    assert not is_executed("--total", "3")
    assert not is_executed("--unit_scale", "2")
    assert not is_executed("--postfix", "a")
    assert not is_executed("--lock_args", "")


def test_either_type(run):
    assert run("--total", "6", "--bar_format", "{n}/{total}") == "3/6"
    assert run("--total", "7.5", "--bar_format", "{n}/{total}") == "3/7.5"


def test_character_with_expression(is_executed):
    assert not is_executed("--delim", ",")
    assert not is_executed("--delim", r"\t")


def test_character(run):
    assert run("--delim", ",", data=b"a,b,c,d").startswith("4it")
    assert run("--delim", r"\t", data=b"a\tb").startswith("2it")
    assert run("--delim", r"\x1f", data=b"a\x1fb\x1fc").startswith("3it")


def test_values_that_do_not_fit():
    for value, typ in [("1.5", "int"), ("many", "float"), ("many", "int or float"), ("1", "dict or *")]:
        with raises(TqdmTypeError):
            cast(value, typ)
