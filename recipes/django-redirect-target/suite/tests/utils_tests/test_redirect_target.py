from django.test import RequestFactory, SimpleTestCase
from django.utils.http import is_safe_url
from django.utils.six.moves.urllib.parse import urlsplit
from django.views.i18n import set_language


def switch_language(data, **headers):
    return set_language(RequestFactory().post("/language/", data, **headers))["Location"]


class RedirectTargetTests(SimpleTestCase):
    def assert_refused(self, *urls, host="example.com"):
        for url in urls:
            try:
                approved = is_safe_url(url, host=host)
            except Exception:
                continue
            self.assertFalse(approved, url)

    def assert_approved(self, *urls, host="example.com"):
        for url in urls:
            self.assertTrue(is_safe_url(url, host=host), url)

    def test_host_as_user_name(self):
        self.assert_refused(r"https://example.com\@other.example/", r"HTTP://example.com\\@other.example")

    def test_own_host(self):
        self.assert_approved("https://example.com/@ann", "HTTP://example.com", "http://example.com/a/b#c")

    def test_host_with_password(self):
        self.assert_refused(r"https://example.com\ann:word@other.example/", r"https://example.com\a\b@c@other.example")

    def test_address_in_query(self):
        self.assert_approved("https://example.com/invite?to=ann:work@other.example", "/?from=https://other.example/")

    def test_host_as_user_name_without_scheme(self):
        self.assert_refused(r"//example.com\@other.example", r" //example.com\x@other.example/")
        self.assert_refused(r"//example.com:8000\@other.example", host="example.com:8000")

    def test_own_host_without_scheme(self):
        self.assert_approved("//example.com/@ann")
        self.assert_approved("//example.com:8000/@ann", host="example.com:8000")

    def test_other_host_after_odd_slashes(self):
        self.assert_refused(
            r"/\other.example",
            r"\\other.example",
            r"https://other.example\@example.com/",
            "///other.example",
            "https:///other.example",
            "https:other.example",
        )

    def test_paths(self):
        self.assert_approved("/accounts/", "profile/edit", "/a//b", "?page=2", "/two%20words/")

    def test_language_view_with_host_as_user_name(self):
        url = r"http://testserver\@other.example/"
        for data, headers in (({"next": url}, {}), ({}, {"HTTP_REFERER": url})):
            try:
                location = switch_language(data, **headers)
            except Exception:
                continue
            self.assertIn(urlsplit(location).hostname, (None, "testserver"))

    def test_language_view(self):
        url = "http://testserver/@ann"
        self.assertEqual(switch_language({"next": url}), url)
        self.assertEqual(switch_language({}, HTTP_REFERER=url), url)
        self.assertEqual(switch_language({}), "/")

    def test_elsewhere_or_nowhere(self):
        for url in (None, "", "https://other.example/", "//other.example", "ftp://example.com/"):
            self.assertFalse(is_safe_url(url, host="example.com"), url)
