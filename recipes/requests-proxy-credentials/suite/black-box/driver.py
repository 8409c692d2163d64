"""Sends requests through proxies. Each function returns the text of the last response."""

import contextlib
import os
import warnings

import requests

TIMEOUT_SECONDS = 20

# The servers of the checks have a certificate that nobody has signed.
warnings.simplefilter("ignore")
# Reading the machine's authorities for each connection would take most of the suite's time.
os.environ["SSL_CERT_FILE"] = os.devnull


@contextlib.contextmanager
def new_session(variables):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(variables)
    with requests.Session() as session:
        session.verify = False
        yield session


def fetch(method, url, body, proxies, variables):
    with new_session(variables) as session:
        return session.request(method, url, data=body, proxies=proxies, verify=False, timeout=TIMEOUT_SECONDS).text


def send_prepared(url, variables):
    with new_session(variables) as session:
        return session.send(requests.Request("GET", url).prepare(), proxies={}, timeout=TIMEOUT_SECONDS).text


def follow_by_hand(url, proxies):
    with new_session({}) as session:
        session.proxies = proxies
        response = session.get(url, allow_redirects=False, verify=False, timeout=TIMEOUT_SECONDS)
        while response.next:
            response = session.send(response.next, allow_redirects=False, timeout=TIMEOUT_SECONDS)
        return response.text
