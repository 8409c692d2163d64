from configobj import ConfigObj
from configobj.validate import Validator


def new_validator(own_name):
    """A validator with a check of the user's own, which returns the arguments that it was given."""
    return Validator({own_name: lambda value, *arguments, **options: [list(arguments), options]})


def check(own_name, text, value):
    return new_validator(own_name).check(text, value)


def default_value(own_name, text):
    return new_validator(own_name).get_default_value(text)


def validate(own_name, text, lines):
    config = ConfigObj(lines, configspec=["setting = " + text])
    is_valid = config.validate(new_validator(own_name)) is True
    return {"is_valid": is_valid, "setting": config.get("setting")}
