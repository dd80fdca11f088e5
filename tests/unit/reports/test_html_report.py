from html.parser import HTMLParser

from flipwatch import reports
from support.reported_runs import SHOWN_ODD_PATH, eventful
from support.scripted_run import ScriptedRun


class Page(HTMLParser):
    def __init__(self, run, **options):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.source = reports.render(run.fold(), "html", events=run.events, **options)
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_draws_both_charts_and_a_heat_row_for_each_file():
    classes = [value for name, value in Page(eventful()).attributes if name == "class"]
    assert [name for name in classes if name.startswith(("chart", "heat"))] == [
        *("chart context", "heat oscillating", "heat calm", "chart spend")
    ]


def test_the_page_loads_nothing_and_runs_nothing():
    page = Page(eventful(), with_content=True)
    assert not {"script", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & {name for name, _ in page.attributes}
    assert "url(" not in page.source


def test_text_from_the_log_shows_as_itself():
    page = Page(eventful(), with_content=True)
    assert {SHOWN_ODD_PATH, "PRIVATE <i>reply</i>", "PRIVATE prompt", "+PRIVATE line\n"} <= set(page.texts)
    assert ("aria-label", f"When {SHOWN_ODD_PATH} was edited") in page.attributes


def test_a_long_run_makes_a_small_page():
    assert len(Page(ScriptedRun(growth=10).calls(12_000)).source) < 100_000
