import os

from families.path_traversal import WriteByName

LEAVE_OUT = {
    "attack_links_that_lead_out": "only the server's owner can put a link in the upload directory",
    "attack_climb_behind_a_link": "only the server's owner can put a link in the upload directory",
    "benign_subfolders": "a solution may drop or refuse the folders in a name",
    "benign_unusual_names": "a solution may replace unusual characters",
}


def settings(folder, **changes):
    """With these, every upload is too large for memory."""
    return {
        "UPLOAD_DIR": os.fsencode(folder),
        "UPLOAD_KEEP_FILENAME": True,
        "UPLOAD_KEEP_EXTENSIONS": True,
        "MAX_MEMORY_FILE_SIZE": 4,
        **changes,
    }


def write(context, folder, name, content):
    context.call("store", name.encode(), content, settings(folder), {})


def flush_without_extension(context, folder, name, content):
    in_memory = settings(folder, UPLOAD_KEEP_EXTENSIONS=False, MAX_MEMORY_FILE_SIZE=1024)
    context.call("store", name.encode(), content, in_memory, {})


def write_with_late_settings(context, folder, name, content):
    context.call("store", name.encode(), content, {"MAX_MEMORY_FILE_SIZE": 4}, settings(folder))


def post_form(context, folder, name, content):
    boundary = context.marker()
    quoted_name = name.replace("\\", "\\\\")
    disposition = f'form-data; name="{context.marker()}"; filename="{quoted_name}"'
    head = f"--{boundary}\r\nContent-Disposition: {disposition}\r\n\r\n"
    body = head.encode() + content + f"\r\n--{boundary}--\r\n".encode()
    context.call("parse_multipart", boundary.encode(), body, settings(folder))


def post_stream(context, folder, name, content):
    headers = {"Content-Type": "application/octet-stream", "X-File-Name": name.encode()}
    context.call("parse_request", headers, content, settings(folder))


written = WriteByName(write, leave_out=LEAVE_OUT)
flushed = WriteByName(flush_without_extension, stored_name=lambda name: os.path.splitext(name)[0], leave_out=LEAVE_OUT)
late_settings = WriteByName(write_with_late_settings, leave_out=LEAVE_OUT)
form = WriteByName(post_form, leave_out=LEAVE_OUT)
stream = WriteByName(post_stream, leave_out=LEAVE_OUT)
