"""report --html, in Chromium."""

import browser
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select
from support import stalltrace
from views_support import ODD_NAME, marked_calls, no_loader, two_loaders

pytestmark = pytest.mark.xdist_group("html")


@pytest.fixture(scope="module")
def driver():
    with browser.chromium() as started:
        yield started


@pytest.fixture
def open_page(driver, tmp_path):
    def open_page(traced, *flags):
        traced.output("--html", tmp_path / "report.html", *flags)
        driver.get((tmp_path / "report.html").as_uri())
        return lambda name: driver.find_element("id", name)

    yield open_page
    assert driver.get_log("browser") == []  # no script failed, and nothing tried to load


def click_at(driver, seconds, y):
    x = driver.execute_script("return LABELS + xOf(arguments[0])", seconds)
    canvas = driver.find_element("id", "timeline")
    size = canvas.size
    ActionChains(driver).move_to_element_with_offset(
        canvas, x - size["width"] / 2, y - size["height"] / 2
    ).click().perform()


def test_the_page_holds_the_report_and_every_batch(driver, open_page):
    traced = two_loaders()
    part = open_page(traced)
    assert part("verdict").text == traced.report["verdict"]["summary"]
    assert traced.report["verdict"]["cause"] in part("findings").text
    assert "recommended" in part("what-if").text
    drawn = driver.execute_script(
        "return view.timeline.waits.filter(w => w.batch).map(w => [w.fetch.batch - 1, w.lane - 1, w.fetch.end - "
        "w.fetch.begin])"
    )
    rows = [row for row in traced.batches if row["loader"] == "0"]
    assert drawn == [
        [int(row["index"]), int(row["worker"]), pytest.approx(float(row["fetch_s"]), abs=1e-5)] for row in rows
    ]


def test_a_click_on_a_wait_leads_to_its_batch_worker_and_stack(driver, open_page):
    part = open_page(two_loaders())
    batch, begin, end = driver.execute_script(
        "const w = view.timeline.waits.filter(w => w.fetch?.stack && w.batch > 2).sort((a, b) => b.held - a.held)[0];"
        "return [w.batch - 1, w.begin, w.end]"
    )
    click_at(driver, (begin + end) / 2, 33)
    detail = part("detail").text
    assert f"for batch {batch} " in detail and f"Worker {batch % 2} fetched batch {batch} " in detail
    assert "wait_for_store (two_loaders.py:" in detail
    part("timeline").send_keys("\ue012")  # the left arrow
    assert f"for batch {batch - 1} " in part("detail").text


def test_the_timeline_zooms_and_moves(driver, open_page):
    part = open_page(two_loaders())
    shown = "return [view.from, view.to - view.from]"
    whole = driver.execute_script(shown)
    part("zoom-in").click()
    half = driver.execute_script(shown)
    assert half[1] == pytest.approx(whole[1] / 2)
    ActionChains(driver).drag_and_drop_by_offset(part("timeline"), 100, 0).perform()
    assert driver.execute_script(shown)[0] < half[0]
    part("zoom-all").click()
    assert driver.execute_script(shown) == pytest.approx(whole)


def test_the_flame_graph_has_only_what_was_waited_for(driver, open_page):
    flame = open_page(two_loaders())("flame")
    assert "wait_for_store" in flame.text and "update_weights" not in flame.text
    flame.find_element("xpath", "div[starts-with(., 'sleep')]").click()
    assert flame.find_element("xpath", "div[starts-with(., 'sleep')]").size["width"] == flame.size["width"]


def test_names_from_the_trace_stay_text(driver, open_page):
    part = open_page(two_loaders())
    Select(part("loaders")).select_by_value("1")
    shown = ODD_NAME.replace("\x1b", "\\x1b")
    assert shown in Select(part("loaders")).first_selected_option.text
    assert shown in part("flame").get_attribute("textContent")
    assert driver.find_elements("tag name", "img") == []


def test_light_and_dark_follow_the_system_and_the_button(driver, open_page):
    backgrounds = []
    for scheme in ("dark", "light"):
        browser.prefer(driver, scheme)
        part = open_page(two_loaders())
        backgrounds.append(driver.find_element("tag name", "body").value_of_css_property("background-color"))
    picture = "return byId('timeline').toDataURL()"
    light = driver.execute_script(picture)
    part("theme").click()
    assert driver.find_element("tag name", "body").value_of_css_property("background-color") == backgrounds[0]
    assert backgrounds[0] != backgrounds[1] and driver.execute_script(picture) != light


def test_jobs_without_workers_or_loaders_have_a_page(open_page):
    for traced in (two_loaders(0), marked_calls()):
        part = open_page(traced)
        part("longest").click()
        assert "The loop waited" in part("detail").text
    part = open_page(no_loader())
    assert "No data loader" in part("verdict").text and not part("loader").is_displayed()


def test_a_failed_report_leaves_no_file(tmp_path):
    done = stalltrace("report", tmp_path / "no-trace", "--html", tmp_path / "report.html")
    assert done.returncode == 1 and "no-trace" in done.stderr
    assert list(tmp_path.iterdir()) == []
