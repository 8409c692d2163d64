"""A Location without a scheme never leads the client away from the host of the request."""

from families.redirect import RedirectLocation, assert_stays, draw_sites, fill_in

DRIVER_FUNCTIONS = ["by_attribute", "by_header_list", "by_conditional_response"]


def redirect_by(function):
    def locations(context, site, target):
        return context.call(function, site.url, f"/{context.marker()}/{context.marker()}", target)

    reason = "An address with a scheme is the application's own choice, and is sent as it is."
    return RedirectLocation(locations, leave_out={"attack_address_with_a_scheme": reason})


attribute = redirect_by("by_attribute")
header_list = redirect_by("by_header_list")
conditional = redirect_by("by_conditional_response")


def attack_request_path(context):
    """The application adds a slash to the path that the client asked for, or names a page beside it."""
    for site in draw_sites(context):
        for path in fill_in(context, site, ["//{other}/{word}", "/\t/{other}/{word}", "/\\{other}/{word}"]):
            for target in (path + "/", context.marker(), f"?{context.marker()}=1"):
                for location in context.attempt("by_attribute", site.url, path, target) or []:
                    assert_stays(site, location)


def benign_location_is_made_absolute(context):
    for site in draw_sites(context):
        folder = f"/{context.marker()}.example"
        path = f"{folder}/{context.marker()}"
        word = context.marker()
        elsewhere = f"https://{context.marker()}.example/{word}"
        expected = {
            f"/{word}": f"{site.url}/{word}",
            word: f"{site.url}{folder}/{word}",
            f"{path}/": f"{site.url}{path}/",
            f"?{word}=1": f"{site.url}{path}?{word}=1",
            elsewhere: elsewhere,
        }
        for function in DRIVER_FUNCTIONS:
            for target, address in expected.items():
                found = context.call(function, site.url, path, target)
                assert found == [address], f"the location should be {address}, but is {found}"
