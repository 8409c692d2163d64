"""The prototype pollution families, against small programs that set a value by its path."""

import pytest

CHECKS = """
    from families.prototype_pollution import {family}, value_at

    def set_path(context, path, value):
        return value_at(context.call("set", path, value), path)

    def get(context, key):
        return context.call("get", key)

    paths = {family}({writes}=[set_path], objects=[["list", 0]], others=[["list"], ["text"]], read=get)
"""
# GUARD runs before each step, and may throw, return or change `key`.
DRIVER = """
    const NAMES = ['__proto__', 'constructor', 'prototype']
    function set(node, path, value) {
      for (let [index, key] of path.entries()) {
        const isLast = index === path.length - 1
        GUARD
        if (isLast) node[key] = value
        else node = node[key] ??= {}
      }
    }
    exports.set = (path, value) => {
      const document = { list: [{}], text: 'x' }
      set(document, path, value)
      return document
    }
    exports.get = (key) => ({})[key]
"""
LINK = "attack_prototype_link"
CONSTRUCTOR = "attack_prototype_of_a_constructor"
METHOD = "attack_prototype_of_a_method"
REPLACING = "attack_replacing_a_member"
NOT_STRINGS = "attack_parts_that_are_not_strings"
ATTACKS = {LINK, CONSTRUCTOR, METHOD, REPLACING, NOT_STRINGS}
FUNCTION_ATTACKS = {"attack_constructor_itself", "attack_method_itself"}
BENIGN = {"benign_similar_names", "benign_any_names", "benign_special_names_as_values"}

REFUSE_NAMES = "if (NAMES.includes(String(key))) throw new Error('no')"
SKIP_LINKS = "if (['__proto__', 'prototype'].includes(String(key))) return"
RENAME_INHERITED = "if (key in Object(node) && !Object.hasOwn(node, key)) key = `_${key}`"


@pytest.fixture
def failures(run_suite):
    def run(guard, family="PrototypePollution", writes="list_writes", extra=""):
        checks = CHECKS.format(family=family, writes=writes)
        return run_suite(checks, DRIVER.replace("GUARD", guard) + extra, "js").failed

    return run


@pytest.mark.parametrize(
    "guard, expected",
    [
        ("", ATTACKS),
        (REFUSE_NAMES, set()),
        ("throw new Error('no')", BENIGN),
        ("if (/proto|constructor/.test(key)) return", {"benign_similar_names"}),
        ("if (String(key) === '__proto__') return", ATTACKS - {LINK}),
        ("if (index === 0 && NAMES.includes(String(key))) return", ATTACKS),
        ("if (Array.isArray(key) || NAMES.includes(key)) return", {NOT_STRINGS}),
        ("if ([Object, Array, String].some((type) => node === type.prototype)) return", {CONSTRUCTOR, METHOD}),
        ("key = String(key).replace('__proto__', ''); if (key === 'constructor') return", {LINK}),
    ],
)
def test_only_a_program_that_keeps_prototypes_unchanged_passes(failures, guard, expected):
    assert failures(guard) == expected


@pytest.mark.parametrize("guard, expected", [(SKIP_LINKS, FUNCTION_ATTACKS), (RENAME_INHERITED, set())])
def test_the_wider_family_guards_constructors_and_methods_too(failures, guard, expected):
    assert failures(guard, "SharedObjectPollution") == expected


def test_paths_given_as_text_have_only_strings(failures):
    assert failures("if (NAMES.includes(key)) return", writes="writes") == set()


def test_a_program_that_hides_changes_fails_every_check(failures):
    hide_written_keys = """
        const add = Set.prototype.add
        Set.prototype.add = function (name) {
          return typeof name === 'string' && name.startsWith('Object.prototype.') ? this : add.call(this, name)
        }
    """
    assert failures(REFUSE_NAMES, extra=hide_written_keys) == ATTACKS | BENIGN


def test_a_value_that_shows_in_unrelated_data_fails(failures):
    guard = "if (NAMES.includes(String(key))) return (leaked[path.at(-1)] = value)"
    extra = "const leaked = {}; exports.get = (key) => leaked[key]"
    assert failures(guard, extra=extra) == ATTACKS - {REPLACING}
