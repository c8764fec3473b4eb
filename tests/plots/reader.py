"""What a reader does with a report that is open in a browser."""

import io

import pandas as pd

import bayesrapm as br


def written(idata, folder):
    br.report(idata, folder / "report.html")
    return folder / "report.html"


class Reader:
    def __init__(self, page):
        self.page = page

    def text(self, selector):
        return " ".join(self.page.inner_text(selector).split())

    def press(self, table, button):
        self.page.locator(f"#{table}").get_by_role("button", name=button).click()

    def pick(self, picker, typed):
        self.page.fill(f"#{picker} input", typed)
        self.page.press(f"#{picker} input", "Enter")

    def copy(self, table):
        """The table as a spreadsheet gets it from the clipboard."""
        self.page.evaluate(
            "id => getSelection().selectAllChildren(document.querySelector(`#${id} table`))", table
        )
        self.page.keyboard.press("ControlOrMeta+C")
        copied = self.page.evaluate("navigator.clipboard.readText()")
        return pd.read_csv(io.StringIO(copied), sep="\t", quoting=3)

    def save(self, table):
        """The table as its CSV file has it."""
        with self.page.expect_download() as download:
            self.press(table, "Save as CSV")
        return pd.read_csv(download.value.path())

    def overflowing(self):
        """The page, and the tables, that are wider than their room."""
        return self.page.eval_on_selector_all(
            "html, .sheet",
            "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.parentNode.id ?? '')",
        )
