import json
import os
import re
import shutil
import socket
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import replace

import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.serving.report import Report
from fs6d_edge.serving.server import serving
from tests.helpers import INTRINSICS

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-sandbox",
]
# The picture is replaced many times a second, which makes a decoding that has begun fail.
_DECODED_WIDTH = """async image => {
    await image.decode().catch(() => image.decode());
    return image.naturalWidth;
}"""
_FETCH_STATUS = "url => fetch(url).then(response => response.status, () => 'refused')"


def get(url, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        return opener.open(urllib.request.Request(url, headers=headers), timeout=10)
    except urllib.error.HTTPError as refusal:
        return refusal


@pytest.fixture
def report(estimator, clip):
    poses = estimator.estimate(clip[0])
    return Report(frame=3, time=1.0, status="ok", dropped=0, poses=poses, overlay=lambda: clip[0])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        assert not os.environ.get("CI")
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as tools:
        yield tools.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)


@pytest.fixture
def new_page(browser):
    yield browser.new_page
    for context in browser.contexts:
        context.close()


def test_the_page_shows_the_live_run_and_then_its_loss(new_page, serve, run, clip, tmp_path):
    server = serve("http", clip[10])
    options = ["--intrinsics", INTRINSICS, "--max-age", "inf", "--serve", "--port", 0]
    running = run("--camera", server.url, *options)
    running.wait_for(lambda line: line["poses"])
    (port,) = re.findall(r"Serving http://127\.0\.0\.1:(\d+)/", running.log.read_text())

    page = new_page(viewport={"width": 1160, "height": 560})
    page.goto(f"http://localhost:{port}/")
    page.locator("#poses td", has_text="demo").wait_for()
    page.locator("#overlay[src]").wait_for()
    page.wait_for_timeout(1500)
    assert page.locator("#overlay").evaluate(_DECODED_WIDTH) == 640
    assert "refine" in page.inner_text("#stages")
    assert page.inner_text("#status") == "live"
    assert page.inner_text("#frame") == "In the camera's frame."
    page.screenshot(path=tmp_path / "page.png")

    server.kill()
    page.locator("#status", has_text="camera lost").wait_for()
    assert page.inner_text("#poses") == ""


def test_names_stay_text_and_another_site_reads_nothing(new_page, report):
    name = "<img src=x onerror=document.title='ran'>"
    with (
        serving("127.0.0.1", 0, "long-enough") as (publish, url),
        serving("127.0.0.1", 0, None) as (share, other),
    ):
        share(report)
        page = new_page(bypass_csp=True)
        with page.expect_response(lambda response: "/poses" in response.url):
            page.goto(f"{url}?token=long-enough")
        publish(replace(report, poses=[replace(report.poses[0], object=name)]))
        assert page.locator("#poses td").first.inner_text() == name
        assert page.title() == "fs6d-edge"
        assert page.evaluate(_FETCH_STATUS, f"{other}overlay.jpg") == "refused"


def test_programs_get_the_poses_made_after_they_ask(report):
    with serving("127.0.0.1", 0, None) as (publish, url):
        publish(replace(report, frame=2))
        stream = get(f"{url}poses")
        publish(report)
        first = json.loads(stream.readline())
        assert first["frame"] == 3
        assert first["poses"][0]["object"] == "demo"
        publish(Report(None, 2.0, "lost", 0))
        assert json.loads(stream.readline())["status"] == "lost"
        assert get(f"{url}overlay.jpg").status == 204


@pytest.mark.parametrize(
    "headers",
    [{"Host": "site.example"}, {"Origin": "http://site.example"}, {"Sec_Fetch_Site": "cross-site"}],
)
def test_requests_on_behalf_of_other_sites_are_refused(report, headers):
    with serving("127.0.0.1", 0, None) as (publish, url):
        publish(report)
        assert get(f"{url}overlay.jpg").status == 200
        assert get(f"{url}overlay.jpg", **headers).status == 403


def test_a_token_is_needed_beyond_loopback_and_then_asked_of_everyone(report):
    with pytest.raises(Fs6dError, match="needs a token"), serving("0.0.0.0", 0, None):
        pass
    with serving("127.0.0.1", 0, "long-enough") as (publish, url):
        publish(report)
        for path in ("", "poses", "overlay.jpg?token=%C3%A9"):
            assert get(f"{url}{path}").status == 401
        assert get(f"{url}poses", Authorization="Bearer long-enough").status == 200


def test_a_viewer_that_reads_nothing_holds_up_no_one(report):
    with (
        serving("127.0.0.1", 0, None) as (publish, url),
        socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(url).port)) as stuck,
    ):
        stuck.sendall(b"GET /poses HTTP/1.1\r\nHost: localhost\r\n\r\n")
        bulky_pose = replace(report.poses[0], object="x" * 100_000)  # soon fills the socket
        for frame in range(300):
            publish(replace(report, frame=frame, poses=[bulky_pose]))
            time.sleep(0.002)
        stream = get(f"{url}poses")
        publish(replace(report, frame=300))
        assert json.loads(stream.readline())["frame"] == 300
