"""Read what a page of whole cells shows, as its user would."""

import json


def stat(page, label):
    return page.locator(".stat", has=page.locator(".stat-label", has_text=label)).locator(
        ".stat-value"
    )


def table(page, id):
    """A table's rows, by their first value."""
    rows = json.loads(page.locator(f"#{id} .data-table").get_attribute("data-table"))["rows"]
    return {row[0]["value"]: [cell["value"] for cell in row[1:]] for row in rows}


def choose(page, menu, option):
    menu.click()
    page.get_by_role("option", name=option, exact=True).click()


def type_in_grid(page, id, row, column, text):
    cells = page.locator(f"#{id} tbody tr", has=page.get_by_text(row, exact=True))
    cells.locator(f'input[name="{column}"]').fill(text)


def upload(page, id, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.locator(f"#{id} input").set_input_files(file)
