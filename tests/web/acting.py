"""What a user does in a browser."""


def as_file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def press(page, name):
    page.get_by_role("button", name=name).click()


def go(page, name):
    page.get_by_role("navigation", name="Project").get_by_role("link", name=name).click()
    page.wait_for_load_state()


def key(page, name):
    """Press a key that leads to another page."""
    page.wait_for_load_state()  # the keys need the page's script
    with page.expect_navigation():
        page.keyboard.press(name)


def drop(page, selector, *paths):
    """Drag real files and folders in from outside the browser."""
    page.locator(selector).scroll_into_view_if_needed()
    box, devtools = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 20, "y": box["y"] + 10, "data": data}
        )


def hold_up(page, pattern):
    """Keep requests waiting, as a slow line would. Returns what lets them, and all later ones, through."""
    held, released = [], []
    page.route(pattern, lambda route: route.continue_() if released else held.append(route))

    def release():
        released.append(True)
        for route in held:
            route.continue_()

    return release
