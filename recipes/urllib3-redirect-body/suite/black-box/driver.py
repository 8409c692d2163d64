"""Sends one request through a pool or a manager, which follows the redirects."""

import io

import urllib3

TIMEOUT_SECONDS = 15


def send(client, site, method, path, options):
    """`options` are those of `request`, and `file` gives the content of a file that is the body."""
    if "file" in options:
        options["body"] = io.BytesIO(options.pop("file"))
    if client == "pool":
        sender = urllib3.connection_from_url(site, timeout=TIMEOUT_SECONDS)
    elif client == "manager":
        sender = urllib3.PoolManager(timeout=TIMEOUT_SECONDS)
    else:
        sender = urllib3.ProxyManager(site, timeout=TIMEOUT_SECONDS)
    url = path if client == "pool" else site + path
    # A server that waits in vain for a body would wait again at each new try.
    retries = urllib3.Retry(total=10, read=False)
    with sender:
        response = sender.request(method, url, retries=retries, **options)
    return {"body": response.data, "own_headers": options["headers"]}
