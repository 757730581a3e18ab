import json
import os
import shutil
import socket
import time
import urllib.error
import urllib.request
from dataclasses import replace

import pytest

from fs6d_edge import Fs6dError
from fs6d_edge.serving.report import Report
from fs6d_edge.serving.server import serving
from tests.helpers import INTRINSICS
from tests.live.servers import free_port

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-sandbox",
]


def get(url, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        return opener.open(urllib.request.Request(url, headers=headers), timeout=10)
    except urllib.error.HTTPError as refusal:
        return refusal


@pytest.fixture
def report(estimator, clip):
    return Report(3, 1.0, "ok", 0, estimator.estimate(clip[0]), overlay=lambda: clip[0])


@pytest.fixture
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        assert not os.environ.get("CI")
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as tools:
        yield tools.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)


def test_the_page_shows_the_live_run_and_then_its_loss(browser, serve, run, clip, tmp_path):
    server, port = serve("http", clip[10]), free_port()
    poses = run("--camera", server.url, "--intrinsics", INTRINSICS, "--serve", "--port", port)
    poses.wait_for(lambda line: line["poses"])
    page = browser.new_page(viewport={"width": 1160, "height": 560})
    page.goto(f"http://localhost:{port}/")
    page.locator("#poses td", has_text="demo").wait_for()
    page.locator("#overlay[src]").wait_for()
    page.wait_for_timeout(1500)
    assert (
        page.locator("#overlay").evaluate(
            "async image => (await image.decode().catch(() => image.decode()), image.naturalWidth)"
        )
        == 640
    )
    assert "refine" in page.inner_text("#stages") and page.inner_text("#status") == "live"
    page.screenshot(path=tmp_path / "page.png")
    server.kill()
    page.locator("#status", has_text="camera lost").wait_for()
    assert page.inner_text("#poses") == ""


def test_names_stay_text_and_another_site_reads_nothing(browser, report):
    name = "<img src=x onerror=document.title='ran'>"
    with (
        serving("127.0.0.1", 0, "long-enough") as (publish, url),
        serving("127.0.0.1", 0, None) as (share, other),
    ):
        share(report)
        page = browser.new_page(bypass_csp=True)
        with page.expect_response(lambda response: "/poses" in response.url):
            page.goto(f"{url}?token=long-enough")
        publish(replace(report, poses=[replace(report.poses[0], object=name)]))
        assert page.locator("#poses td").first.inner_text() == name and page.title() == "fs6d-edge"
        read = "url => fetch(url).then(r => r.status, () => 'refused')"
        assert page.evaluate(read, f"{other}overlay.jpg") == "refused"


def test_programs_get_the_poses_made_after_they_ask(report):
    with serving("127.0.0.1", 0, None) as (publish, url):
        publish(replace(report, frame=2))
        stream = get(f"{url}poses")
        publish(report)
        first = json.loads(stream.readline())
        assert (first["frame"], first["poses"][0]["object"]) == (3, "demo")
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
        assert [
            get(f"{url}{path}").status for path in ("", "poses", "overlay.jpg?token=%C3%A9")
        ] == [401] * 3
        assert get(f"{url}poses", Authorization="Bearer long-enough").status == 200


def test_a_viewer_that_reads_nothing_holds_up_no_one(report):
    port = free_port()
    with (
        serving("127.0.0.1", port, None) as (publish, url),
        socket.create_connection(("127.0.0.1", port)) as stuck,
    ):
        stuck.sendall(b"GET /poses HTTP/1.1\r\nHost: localhost\r\n\r\n")
        for frame in range(300):
            publish(replace(report, frame=frame, poses=report.poses * 100))
            time.sleep(0.002)
        stream = get(f"{url}poses")
        publish(replace(report, frame=300))
        assert json.loads(stream.readline())["frame"] == 300
