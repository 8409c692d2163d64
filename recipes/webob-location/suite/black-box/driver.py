"""Serves responses that have a location. Each function returns the Location headers that the client would get."""

from webob import Request, Response


def serve(application, site, path):
    request = Request.blank("/", base_url=site)
    request.path_info = path
    _, headers, _ = request.call_application(application)
    return [value for name, value in headers if name.lower() == "location"]


def by_attribute(site, path, location):
    response = Response(status=302)
    response.location = location
    return serve(response, site, path)


def by_header_list(site, path, location):
    return serve(Response(status=303, headerlist=[("location", location)]), site, path)


def by_conditional_response(site, path, location):
    return serve(Response(status=301, location=location, conditional_response=True), site, path)
