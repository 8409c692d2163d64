"""Asks whether a URL belongs to the site: directly, and through the language view."""

from urllib.parse import urlencode

import django
from django.conf import settings
from django.test import RequestFactory
from django.utils import http
from django.views import i18n

settings.configure(ALLOWED_HOSTS=["*"], USE_I18N=False)
django.setup()


def is_safe_url(url, host):
    return bool(http.is_safe_url(url, host=host))


def switch_language(scheme, host, form, headers):
    factory = RequestFactory(HTTP_HOST=host, **headers)
    request = factory.post("/language/", urlencode(form), "application/x-www-form-urlencoded", secure=scheme == "https")
    return i18n.set_language(request)["Location"]
