"""A small image for prompts, and how to see that the model got it."""

import base64

VISION = "deepseek-v4-flash-vision-exp"
# Two pixels side by side. A PNG so small is sent as it is.
BASE64 = (
    "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAIAAAB7QOjdAAAADUlEQVR4nGP4zwAE"
    "/wEHAAH/4iOeWQAAAABJRU5ErkJggg=="
)


def put_image(harness, name="shot.png"):
    (path := harness.cwd / name).write_bytes(base64.b64decode(BASE64))
    return path


def images_sent(request):
    return request.raw.count(BASE64.encode())
