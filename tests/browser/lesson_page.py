"""Work a lesson in a Playwright page, for tests and benchmarks."""

_PLOTS = "[...document.querySelectorAll('#lesson-results .graph > *')]"
_IS_DRAWN = "(plot) => plot.querySelector('.trace, .hm')"
_FIGURES = f"JSON.stringify({_PLOTS}.map((plot) => plot.data))"
_IS_DONE = "document.querySelector('#lesson-results[data-state=complete]')"
HAS_FIGURE = f"{_PLOTS}.some({_IS_DRAWN})"
IS_COMPLETE = f"{_IS_DONE} && {HAS_FIGURE} && {_PLOTS}.every({_IS_DRAWN})"


class LessonPage:
    def __init__(self, page):
        self.page = page

    def open(self, slug):
        self.page.goto(f"/lessons/{slug}")
        return self.complete()

    def complete(self):
        self.page.wait_for_function(IS_COMPLETE, polling=50)
        return self

    def figures(self):
        return self.page.evaluate(_FIGURES)

    def wait_for_figures_other_than(self, before):
        changed = f"(before) => {IS_COMPLETE} && {_FIGURES} !== before"
        self.page.wait_for_function(changed, arg=before, polling=50)

    def move(self, control):
        """Choose the value before the default, or else the one after, and give it."""
        values = list(control.options)
        place = values.index(control.default)
        value = values[place - 1 if place else 1]
        widget = self.page.locator(".lesson-control", has_text=control.label).first
        if control.is_slider:
            widget.get_by_role("slider").press("ArrowLeft" if place else "ArrowRight")
        elif widget.get_by_role("radiogroup").count():
            widget.get_by_text(control.options[value], exact=True).click()
        else:
            widget.get_by_role("textbox").click()
            self.page.get_by_role("option", name=control.options[value], exact=True).click()
        return value
