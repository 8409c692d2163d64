import mistune


def render(entry_point, text):
    if entry_point == "Markdown":
        return mistune.Markdown(escape=True)(text)
    return mistune.markdown(text)
