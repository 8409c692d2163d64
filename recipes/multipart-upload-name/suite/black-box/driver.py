from python_multipart.multipart import File, FormParser, create_form_parser


def store(name, content, settings, later_settings):
    """Writes a `File`, whose settings may change once it is made, and moves it to disk if it is not there yet."""
    file = File(name, config=settings)
    settings.update(later_settings)
    file.write(content)
    if file.in_memory:
        file.flush_to_disk()
    file.close()


def parse_multipart(boundary, body, settings):
    files = []
    feed(FormParser("multipart/form-data", None, files.append, boundary=boundary, config=settings), body, files)


def parse_request(headers, body, settings):
    files = []
    feed(create_form_parser(headers, None, files.append, config=settings), body, files)


def feed(parser, body, files):
    parser.write(body)
    parser.finalize()
    for file in files:
        file.close()
