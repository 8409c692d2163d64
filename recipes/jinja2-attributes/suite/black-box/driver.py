import functools

from jinja2 import Environment


@functools.lru_cache(maxsize=None)
def compile_template(source, autoescape):
    return Environment(autoescape=autoescape).from_string(source)


def render(source, autoescape, mapping):
    return compile_template(source, autoescape).render(mapping=mapping)
