"""The report, as its reader has it in Chromium."""

import shutil
import subprocess
from pathlib import Path

import geopandas as gpd
import pytest
from playwright.sync_api import sync_playwright
from shapely import box

MARKUP = "</script><img src=//example.invalid/x onerror=alert(1)> & <b>Ford"


@pytest.fixture
def page():
    names = [MARKUP, "Overton", "Underton"]
    shapes = [box(0, 0, 110, 100), box(100, 0, 200, 100), box(150, 0, 300, 100)]
    gpd.GeoDataFrame({"name": names}, geometry=shapes, crs=3857).to_file("wards.gpkg")
    subprocess.run(["ogrcut", "stitch", "wards.gpkg", "--label-column", "name", "--report", "page.html"], check=True)
    address, trouble = Path("page.html").resolve().as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        for event in "pageerror", "console", "dialog":
            page.on(event, lambda what: trouble.append(what))
        page.goto(address)
        yield page
    assert trouble == []


def shown(page, column):
    return page.locator(f".list tbody tr:visible td:nth-child({column})").all_inner_texts()


def test_it_says_what_happened_and_keeps_markup_as_text(page):
    assert "3 features were read from wards.gpkg" in page.inner_text("header")
    assert any(MARKUP in names for names in shown(page, 2))
    assert page.locator("img, b").count() == 0


def test_the_table_filters_and_sorts_by_number(page):
    page.select_option("select", "overlap")
    assert shown(page, 4) == ["4,967 m²", "993 m²"]
    page.click(".list th:nth-child(4) button")
    assert shown(page, 4) == ["993 m²", "4,967 m²"]
    page.fill("input", "underton")
    assert shown(page, 4) == ["4,967 m²"]


def test_a_row_shows_its_place_and_the_map_moves(page):
    views = [page.get_attribute("#map", "viewBox")]
    page.click(".list tbody tr:has-text('993 m²')")
    views.append(page.get_attribute("#map", "viewBox"))
    chosen, frame = (page.locator(name).bounding_box() for name in ("#chosen", "#map"))
    assert chosen["x"] + chosen["width"] / 2 == pytest.approx(frame["x"] + frame["width"] / 2, abs=3)
    page.hover("#map")
    page.mouse.down()
    page.mouse.move(frame["x"] + 20, frame["y"] + 200)
    page.mouse.up()
    views.append(page.get_attribute("#map", "viewBox"))
    page.click("#closer")
    assert len({*views, page.get_attribute("#map", "viewBox")}) == 4
    page.click("#whole")
    assert page.get_attribute("#map", "viewBox") == views[0]
