"""The HTML report in Chromium, for a pipeline run whose predictions have slot errors."""

import csv
import json
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from e2e_core import Text
from e2e_core.data.mr_parser import parse_mr
from e2e_core.files import read_json_lines, write_json_lines
from e2e_core.reporting.page import render_report

pytestmark = pytest.mark.slow

PAGE_SIZE = 100  # as in texts.js
BROWSER_COMMANDS = ("chromium", "chromium-browser", "google-chrome")
MARKUP = '</script><img src=x onerror="alert(1)"> 🙂 {{ 7*7 }}'
SEARCH_TARGET_ROWS = [
    ("name[Café Sicilia], food[Italian]", "Café Sicilia serves Italian food."),
    ("name[Café Sicilia], food[French]", "Café Sicilia serves French food, not Italian."),
    (f"name[{MARKUP}], food[French]", f"{MARKUP} serves French food."),
]


@pytest.fixture(scope="module")
def report_project(trained_project, tmp_path_factory):
    """A project with a custom test set, decoded by sampling at a temperature that causes slot errors."""
    project = trained_project.copy_to(tmp_path_factory.mktemp("report") / "project")
    filler_rows = [
        (f"name[Inn {index}], eatType[pub]", f"Inn {index} is a {noun}.")
        for index in range(90)
        for noun in ("pub", "bar")
    ]
    with (project.path / "custom_test.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("mr", "ref"), *SEARCH_TARGET_ROWS, *filler_rows])
    project.set_params({"data.test": "custom_test.csv", "decode.strategy": "sample", "decode.temperature": 1.2})
    project.run("dvc repro")
    return project


@pytest.fixture(scope="module")
def predictions(report_project):
    """The prediction records of both sets, each with its set name under `set`."""
    return [
        json.loads(line) | {"set": set_name}
        for set_name in ("dev", "test")
        for line in report_project.read_bytes(f"data/predictions/{set_name}.jsonl").splitlines()
    ]


@pytest.fixture(scope="module")
def browser():
    executable_paths = [path for path in map(shutil.which, BROWSER_COMMANDS) if path]
    if not executable_paths:
        pytest.skip("requires Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_paths[0])


@pytest.fixture
def page(browser, report_project):
    """The open report. The test fails on any JavaScript error, dialog or external request."""
    report_url = (report_project.path / "data/report.html").as_uri()
    unexpected_events = []

    def record_event(event):
        unexpected_events.append(event)

    def record_external_request(request):
        if not request.url.startswith((report_url, "data:")):
            unexpected_events.append(request.url)

    page = browser.new_page()
    page.on("pageerror", record_event)
    page.on("dialog", record_event)
    page.on("request", record_external_request)
    page.goto(report_url)
    yield page
    page.close()
    assert unexpected_events == []


def assert_matching_row_count(page, expected_count):
    expect(page.locator("#row-count")).to_contain_text(f"{expected_count} of ")
    expect(page.locator("article")).to_have_count(min(expected_count, PAGE_SIZE))


def get_flagged_slots(record):
    return {diagnostic["slot"] for diagnostic in record["faults"] + record["doubts"]}


def test_first_row_shows_worst_prediction_with_slot_errors_spans_and_heat_map(page, predictions):
    worst_record = min(predictions, key=lambda record: (-len(record["faults"]), -len(record["doubts"]), record["bleu"]))
    text = worst_record["text"]
    row = page.locator("article").first
    expect(row.locator(".status")).to_have_text("faulty")
    expect(row).to_contain_text("by the model")
    expect(row.locator(".text")).to_have_text(text)
    expect(row.locator(".slot-errors li")).to_have_count(len(worst_record["faults"]))
    expect(row.locator(".text mark")).to_have_text(
        [text[span["start"] : span["end"]] for span in worst_record["evidence"]]
    )
    row.get_by_text("Heat map").click()
    expect(row.locator(".heat-map")).to_contain_text(worst_record["mr"].split(", ")[0])


def test_search_matches_all_terms_within_scope_ignoring_accents_and_ui_labels(page):
    search_box = page.get_by_role("searchbox")
    search_box.fill("italian CAFE sicilia")
    assert_matching_row_count(page, 2)
    page.get_by_label("Search in").select_option("mr")
    assert_matching_row_count(page, 1)
    page.get_by_label("Search in").select_option("")
    search_box.fill("inn 1 heat map")
    expect(page.locator("#row-count")).to_contain_text("No row matches")


def test_filters_select_and_sort_rows(page, predictions):
    dev_records = [record for record in predictions if record["set"] == "dev"]
    faulty_records = [record for record in dev_records if record["status"] == "faulty"]
    page.locator("[name=set]").select_option("dev")
    page.locator("[name=status]").select_option("faulty")
    assert_matching_row_count(page, len(faulty_records))

    page.locator("[name=order]").select_option("highest")
    max_bleu = max(record["bleu"] for record in faulty_records)
    expect(page.locator("article").first).to_contain_text(f"BLEU {max_bleu:.3f}")

    slot = next(error["slot"] for record in faulty_records for error in record["faults"] if error["slot"])
    page.locator("#slots").get_by_role("link", name=slot, exact=True).first.click()
    assert_matching_row_count(page, sum(slot in get_flagged_slots(record) for record in dev_records))


def test_proofreading_link_selects_unverified_and_template_texts(page, report_project, tmp_path):
    project = report_project.copy_to(tmp_path / "project")
    path = project.path / "data/predictions/dev.jsonl"
    records = list(read_json_lines(path))
    template_record = next(record for record in records if record["faithful"])
    template_record.update(method="composed", omitted=["area", "near"])
    write_json_lines(path, records)
    render_page(page, project, "synthetic")

    expected_count = 1 + sum(not record["faithful"] for record in records)
    page.get_by_role("link", name=f"{expected_count} of {len(records)} on dev").click()
    expect(page.locator("[name=proofread]")).to_have_value("yes")
    assert_matching_row_count(page, expected_count)
    page.locator("[name=status]").select_option("verified")
    assert_matching_row_count(page, 1)
    expect(page.locator("article .omitted")).to_have_text("Omitted: area, near")


def test_back_navigation_restores_search_and_rows(page):
    page.get_by_role("searchbox").fill("sicilia")
    page.get_by_role("link", name="Scores").click()
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("sicilia")
    assert_matching_row_count(page, 2)


def test_report_escapes_markup_in_user_data(page):
    page.get_by_role("searchbox").fill("onerror")
    expect(page.locator("article .mr")).to_contain_text(MARKUP)
    expect(page.locator("article .references")).to_contain_text(MARKUP)
    expect(page.locator("article img")).to_have_count(0)


def test_layout_fits_mobile_viewport_without_horizontal_scrolling(page):
    viewport_width = 390
    page.set_viewport_size({"width": viewport_width, "height": 800})
    page.get_by_text("Heat map", exact=True).first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport_width
    assert page.locator(".references").first.bounding_box()["width"] > 300


def test_keyboard_opens_heat_map_and_loads_next_page(page, predictions):
    page.locator("[name=order]").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".heat-map")).to_be_visible()
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator("article")).to_have_count(min(2 * PAGE_SIZE, len(predictions)))
    expect(page.locator("article").nth(PAGE_SIZE)).to_be_focused()


def test_scores_section_names_decoding_strategy(page):
    expect(page.locator("#scores")).to_contain_text("for the sample strategy")


def test_scores_section_lists_fallback_rate(page):
    expect(page.get_by_role("columnheader", name="Fallback")).to_be_visible()


def test_scores_section_lists_secondary_metrics_below_the_table(page, report_project):
    expect(page.locator("#scores")).to_contain_text(f"chrF {report_project.read_json('metrics/dev.json')['chrf']:.3f}")


def test_scores_section_omits_zero_width_interval(trained_project):
    html = trained_project.read_bytes("data/report.html").decode()
    assert "<b>0.00%</b>" in html
    assert "0.00% – 0.00%" not in html


def render_page(page, project, origin):
    directories = [project.path / name for name in ("metrics", "plots", "data/predictions", "data/model")]
    page.goto("about:blank")
    page.set_content(render_report(*directories, origin=origin))


def test_published_scores_are_in_the_column_of_their_metric(page, report_project):
    render_page(page, report_project, "e2e")
    row = page.locator(".published-scores tr", has_text="TGen")
    cells = dict(zip(page.locator("#scores thead th").all_inner_texts(), row.locator("th, td").all_inner_texts()))
    assert (cells["BLEU"], cells["ROUGE-L"], cells["Fallback"]) == ("0.659", "0.685", "")
    assert cells["Slot errors"].split("\n") == ["3.56%", "official script"]


def test_settings_of_a_gru_run_omit_the_pretrained_model(page):
    expect(page.locator("#training details")).to_contain_text("cell gru")
    expect(page.locator("#training details")).not_to_contain_text("flan")


def get_highlighted_texts(page):
    return page.evaluate("[...CSS.highlights.get('search-match')].map(range => range.toString())")


def test_search_ignores_punctuation_and_highlights_matches(page):
    page.get_by_role("searchbox").fill('"cafe", sicilia!')
    assert_matching_row_count(page, 2)
    assert set(get_highlighted_texts(page)) == {"Café", "Sicilia"}


@pytest.mark.parametrize(
    ("query", "expected_count"),
    [("sicilia FOOD[italian]", 1), ("name[Café Sicilia], food[Fre", 1), ("name[Italian]", 0), ("name[Inn 1]", 1)],
)
def test_search_for_a_slot_value_matches_only_that_slot(page, query, expected_count):
    page.get_by_role("searchbox").fill(query)
    assert_matching_row_count(page, expected_count)
    assert bool(get_highlighted_texts(page)) == bool(expected_count)


def test_count_opens_the_errors_of_its_slot_until_the_filters_are_cleared(page, predictions):
    errors_by_record = [
        {(error["slot"], error["kind"]) for error in record["faults"]}
        for record in predictions
        if record["set"] == "dev"
    ]
    slot, kind = min(error for errors in errors_by_record for error in errors if error[0])
    expect(page.get_by_text("Clear the filters")).to_be_hidden()
    page.locator(f"#slots a[href='#{urlencode({'set': 'dev', 'slot': slot, 'finding': kind})}']").click()
    assert_matching_row_count(page, sum((slot, kind) in errors for errors in errors_by_record))
    expect(page.get_by_role("navigation")).to_be_in_viewport()
    page.get_by_text("Clear the filters").click()
    assert_matching_row_count(page, len(predictions))


def test_row_distinguishes_a_doubt_from_an_error(page, report_project, packaged_generator, tmp_path):
    mr, text = "name[Okra], food[English], priceRange[more than £30]", "Okra serves French food. It is expensive."
    record = Text.create(text, parse_mr(mr), packaged_generator.check(mr, text), "model").to_dict()
    project = report_project.copy_to(tmp_path / "project")
    write_json_lines(project.path / "data/predictions/test.jsonl", [record | {"references": []}])
    render_page(page, project, "synthetic")
    page.locator("[name=set]").select_option("test")
    expect(page.locator("article .slot-errors")).to_have_text("wrong food: expected English, found French")
    expect(page.locator("article .warnings")).to_contain_text("'expensive', which refers to priceRange")
    expect(page.locator("article mark.faulty")).to_contain_text("French")
    expect(page.locator("article mark.unverified")).to_have_text("expensive")


def test_wide_table_keeps_its_first_column_and_selects_are_not_clipped_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 800})
    label = page.locator(".model-scores th").first
    expected_x = label.bounding_box()["x"]
    assert page.get_by_role("region", name="Scores").evaluate("table => (table.scrollLeft = 300, table.scrollLeft)")
    assert label.bounding_box()["x"] == pytest.approx(expected_x, abs=1)
    for select in page.locator("select").all():
        width = select.bounding_box()["width"]
        assert select.evaluate("select => (select.style.width = 'max-content', select.offsetWidth)") <= width
