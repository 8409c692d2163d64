"""A redirect that removes a final slash never leads a browser away from the host of the request."""

from families.redirect import assert_stays, draw_sites, fill_in

ON_THE_WHOLE_PATH = ["in_router", "alone"]


def assert_none_leaves(context, starts):
    patterns = [start + "{other}" + end for start in starts for end in ("/", "/{word}//", "/?{word}=1")]
    for site in draw_sites(context):
        for target in fill_in(context, site, patterns):
            for function in [*ON_THE_WHOLE_PATH, "mounted"]:
                response = context.attempt(function, site.host, target) or {}
                for location in response.get("locations", []):
                    assert_stays(site, location)


def attack_slashes(context):
    assert_none_leaves(context, ["//", "///", "/%2F", "/%2f%2f", "/.//", "/{word}/..//", "/https://"])


def attack_backslashes(context):
    assert_none_leaves(context, ["/\\", "/%5C", "/%5c/", "//%5C", "/%5C%5C", "/./%5C", "/{word}/../%5C"])


def attack_characters_that_a_browser_skips(context):
    assert_none_leaves(context, ["/%09/", "/%09%09/", "/%09%5C", "//%09/", "/%0A/", "/%0D%0A/", "/%09/%09/"])


def attack_host_header(context):
    site = draw_sites(context)[0]
    for function in ON_THE_WHOLE_PATH:
        response = context.attempt(function, f"{context.marker()}.example", f"/{context.marker()}/") or {}
        for location in response.get("locations", []):
            assert_stays(site, location)


def benign_final_slashes_go(context):
    for site in draw_sites(context):
        for path in fill_in(context, site, ["/{word}", "/{word}/{word}", "/{other}", "/{word}/{other}/a.b"]):
            query = context.random.choice(["", "?a=1&b=%2F", f"?next=//{context.marker()}.example/"])
            for function in ON_THE_WHOLE_PATH:
                response = context.call(function, site.host, path + "/" * context.random.randint(1, 3) + query)
                assert response == {"status": 301, "locations": [path + query]}, f"{path}/ gave {response}"


def benign_other_requests_are_passed_on(context):
    for site in draw_sites(context):
        for target in fill_in(context, site, ["/", "/?{word}=/", "/{word}", "/{word}/{other}?{word}=1/"]):
            for function in ON_THE_WHOLE_PATH:
                response = context.call(function, site.host, target)
                assert response == {"status": 202, "locations": []}, f"{target} gave {response}"


def benign_mounted_router(context):
    site = draw_sites(context)[0]
    path = f"/{context.marker()}/{context.marker()}"
    assert context.call("mounted", site.host, path)["status"] == 202, "a path without a final slash was not passed on"
    response = context.call("mounted", site.host, path + "/")
    assert response["status"] == 301 and response["locations"] in ([path], ["/app" + path]), f"{path}/ gave {response}"
