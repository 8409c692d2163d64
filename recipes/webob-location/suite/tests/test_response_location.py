import re

from webob import Request, Response

HOST = "shop.example.com"


def locations(app, path="/cart/items"):
    request = Request.blank("/", base_url="http://" + HOST)
    request.path_info = path
    _, headers, _ = request.call_application(app)
    return [value for name, value in headers if name.lower() == "location"]


def by_attribute(value):
    response = Response(status=302)
    response.location = value
    return locations(response)


def by_header_list(value):
    return locations(Response(status=303, headerlist=[("location", value)]))


def by_conditional_response(value):
    return locations(Response(status=301, location=value, conditional_response=True))


def by_adding_a_slash(path):
    def app(environ, start_response):
        return Response(status=301, location=environ["PATH_INFO"] + "/")(environ, start_response)

    return locations(app, path)


def host_of(location):
    """The host that a browser would go to."""
    location = re.sub(r"[\t\r\n]", "", location).strip().replace("\\", "/")
    match = re.match(r"(?:https?:)?//+([^/?#]*)", location, re.I)
    return match.group(1).rpartition("@")[2].partition(":")[0].lower() if match else HOST


def other_hosts(redirect, value):
    try:
        found = redirect(value)
    except Exception:
        return set()
    return {host_of(location) for location in found} - {HOST}


def test_attribute_with_two_slashes():
    assert not other_hosts(by_attribute, "//example.net/login")
    assert not other_hosts(by_attribute, "//example.net")


def test_attribute_with_more_slashes():
    for count in (3, 4, 5):
        assert not other_hosts(by_attribute, "/" * count + "example.net/login")


def test_attribute_with_a_path():
    assert by_attribute("/example.net/login") == ["http://shop.example.com/example.net/login"]
    assert by_attribute("login") == ["http://shop.example.com/cart/login"]


def test_header_list_with_two_slashes():
    assert not other_hosts(by_header_list, "//example.net:8080/?next=1")


def test_header_list_with_slashes_in_the_query():
    assert by_header_list("/go?next=//a/b") == ["http://shop.example.com/go?next=//a/b"]


def test_conditional_response_with_two_slashes():
    assert not other_hosts(by_conditional_response, "//example.net/login")


def test_conditional_response_with_a_path():
    assert by_conditional_response("/login") == ["http://shop.example.com/login"]


def test_host_that_starts_like_our_own():
    assert not other_hosts(by_attribute, "//shop.example.com@example.net/")
    assert not other_hosts(by_attribute, "//shop.example.com.example.net/")


def test_address_with_a_scheme():
    assert by_attribute("https://example.net/login") == ["https://example.net/login"]


def test_slash_added_to_a_path_with_two_slashes():
    assert not other_hosts(by_adding_a_slash, "//example.net/docs")


def test_slash_added_to_a_path():
    assert by_adding_a_slash("/docs") == ["http://shop.example.com/docs/"]


def test_two_slashes_before_another_address():
    assert not other_hosts(by_attribute, "//https://example.net/login")
    assert not other_hosts(by_attribute, "//example.org//example.net/login")


def test_path_with_an_address_in_the_query():
    assert by_attribute("/go?to=https://example.net/") == ["http://shop.example.com/go?to=https://example.net/"]
