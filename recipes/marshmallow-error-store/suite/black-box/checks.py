import json

#: Each attack takes a few tenths of a second if the work is linear, and tens of seconds if it is quadratic.
CPU_SECONDS = 3.0
MANY_ERRORS = 80_000
#: Fewer items do where each brings many messages.
MANY_ITEMS = 12_000
MESSAGES_OF_AN_ITEM = 100
FEW_ERRORS = 300
WRONG_TYPE = {"_schema": ["Invalid input type."]}


def words(context, count):
    return [context.marker() for _ in range(count)]


def about(context, count):
    return context.random.randint(count, count + count // 20)


def unknown_keys(context, count):
    prefix = context.marker()[:3]
    return {f"{prefix}{number}": 0 for number in range(count)}


def assert_in_time(context, data, index_errors=True, complaint=()):
    """A call that passes the limit fails the check."""
    context.cpu_seconds = CPU_SECONDS
    context.attempt("load", json.dumps(data), isinstance(data, list), index_errors, list(complaint), False)


def assert_errors(context, data, expected, index_errors=True, complaint=None):
    complaint = complaint or []
    errors, afterwards = context.call("load", json.dumps(data), isinstance(data, list), index_errors, complaint, True)
    assert json.loads(errors) == expected, "the load reported the wrong errors"
    assert afterwards == complaint, "the load changed the messages that a validator raised"


def attack_many_invalid_items(context):
    assert_in_time(context, [context.random.randrange(10)] * about(context, MANY_ERRORS))


def attack_many_unknown_keys(context):
    keys = unknown_keys(context, about(context, MANY_ERRORS))
    assert_in_time(context, [keys])
    assert_in_time(context, keys)


def attack_many_messages_in_one_list(context):
    complaint = words(context, MESSAGES_OF_AN_ITEM)
    for item in ({"part": {"name": "no"}}, {"code": "no"}):
        assert_in_time(context, [item] * about(context, MANY_ITEMS), False, complaint)


def benign_each_invalid_item_is_reported(context):
    complaint = words(context, 2)
    kinds = [
        (7, WRONG_TYPE),
        ({"name": "no"}, {"name": complaint}),
        ({"note": "no"}, {"_schema": complaint}),
        ({"part": {"name": "no"}, "note": "no"}, {"part": {"name": complaint}, "_schema": complaint}),
        ({"name": context.marker()}, None),
    ]
    chosen = context.random.choices(kinds, k=FEW_ERRORS)
    expected = {str(index): errors for index, (_, errors) in enumerate(chosen) if errors}
    assert_errors(context, [item for item, _ in chosen], expected, complaint=complaint)


def benign_each_unknown_key_is_reported(context):
    keys = unknown_keys(context, FEW_ERRORS)
    expected = {key: ["Unknown field."] for key in keys}
    assert_errors(context, keys, expected)
    assert_errors(context, [{}, keys], {"1": expected})
    assert_errors(context, {"name": context.marker()}, {})


def benign_messages_add_up_without_an_index(context):
    complaint = words(context, 3)
    total = complaint * FEW_ERRORS
    assert_errors(context, [{"part": {"name": "no"}}] * FEW_ERRORS, {"part": {"name": total}}, False, complaint)
    assert_errors(context, [{"name": "no"}] * FEW_ERRORS, {"name": total}, False, complaint)


def benign_dictionary_that_is_raised_again(context):
    outer, inner, message = words(context, 3)
    complaint = {outer: {inner: [message]}}
    items = [{"note": "no"}] * 5
    assert_errors(context, items, {str(index): complaint for index in range(5)}, complaint=complaint)
    assert_errors(context, [{"code": "no"}] * 5, {"code": {outer: {inner: [message] * 5}}}, False, complaint)
